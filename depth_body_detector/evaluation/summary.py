"""From labelled frames to metrics: overall and by group, each with a bootstrap interval."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..detections import Detections
from ..io.labels import Label, as_detections
from ..tracking import NO_TRACK
from .candidate_recall import distance_of
from .identity import IdentityCounts, TrackedFrame, count_identities
from .job import LabelledFrame
from .keypoints import has_keypoints, match_keypoints, pose_errors
from .metrics import IGNORED, Matches, Ranking, match
from .options import METRICS

FORMAT_VERSION = 1
DISTANCES = {1: "under 1 m", 2: "1 to 2 m", 3: "2 to 3 m", 5: "3 to 5 m", 7: "5 to 7 m", math.inf: "7 m and more"}
OCCLUSIONS = ("none", "partial", "heavy")
LEAST_BLOCKS = 10
LEAST_FOR_INTERVALS = 10  # frames and people in a group; fewer would give intervals far too narrow
CURVE_POINTS = 500
SCENE_METRICS = tuple(name for name in METRICS if name not in ("ap", "keypoint_ap"))
# A false positive has no posture or distance, so groups of people have no precision.
PEOPLE_METRICS = (
    "miss_at_0.1_fppi",
    "recall",
    "candidate_recall",
    "position_error_m",
    "distance_error_m",
    "joint_error_m",
    "facing_error_deg",
    "posture_accuracy",
)
MEANS = ("candidate_recall", "joint_error_m", "posture_accuracy")  # of what is measured for each person; else medians


def _occlusion(label: Label) -> str | None:
    if label.visible_share is not None:
        return OCCLUSIONS[(label.visible_share < 0.9) + (label.visible_share < 0.5)]
    return None if label.partial is None else OCCLUSIONS[label.partial]


GROUPINGS: dict[str, Callable[[Label], str | None]] = {
    "distance": lambda label: next((name for limit, name in DISTANCES.items() if distance_of(label) < limit), None),
    "posture": lambda label: label.posture,
    "occlusion": _occlusion,
    "kind": lambda label: label.kind,
}


class Scoring:
    """One detector's predictions, matched with the labels."""

    def __init__(self, frames: Sequence[LabelledFrame], detector: int, threshold: float) -> None:
        self.frames, self.threshold = frames, threshold
        self.predictions = [frame.predictions[detector] for frame in frames]
        self.people = [prediction.people or Detections.empty() for prediction in self.predictions]
        self.matches = [
            match(people.boxes, people.scores, [it.box for it in frame.labels], [it.ignored for it in frame.labels])
            for people, frame in zip(self.people, frames, strict=True)
        ]
        self.blocks = _blocks(frames)
        self._keypoint_matches = None
        if any(it.keypoints is not None for it in self.people) and any(
            has_keypoints(it) for frame in frames for it in frame.labels
        ):
            self._keypoint_matches = [
                match_keypoints(it, frame.labels) for it, frame in zip(self.people, frames, strict=True)
            ]
        self._identities = self._count_identities()

    def summary(self, resamples: int) -> dict[str, Any]:
        everything = range(len(self.frames))
        scenes: dict[str, list[int]] = defaultdict(list)
        for row, frame in enumerate(self.frames):
            scenes[frame.scene].append(row)
        by = {"scene": {name: self._group(rows, SCENE_METRICS, resamples) for name, rows in scenes.items()}}
        labels = [label for frame in self.frames for label in frame.labels if not label.ignored]
        natural = [*DISTANCES.values(), *OCCLUSIONS]
        for grouping, group_of in GROUPINGS.items():
            names = sorted(filter(None, set(map(group_of, labels))))
            by[grouping] = {
                name: self._group(everything, PEOPLE_METRICS, resamples, lambda label: group_of(label) == name)  # noqa: B023
                for name in sorted(names, key=lambda name: natural.index(name) if name in natural else len(natural))
            }
        return {
            "threshold": self.threshold,
            "unanswered_frames": sum(prediction.people is None for prediction in self.predictions),
            **self._group(everything, tuple(METRICS), resamples),
            "by": {grouping: groups for grouping, groups in by.items() if groups},
            "curve": self._curve(),
        }

    def _group(
        self,
        rows: Sequence[int],
        names: Sequence[str],
        resamples: int,
        belongs: Callable[[Label], bool] = lambda _: True,
    ) -> dict[str, Any]:
        """The metrics of the people who belong, in these frames."""
        matches, measurements = [], defaultdict(list)
        for position, row in enumerate(rows):
            labels, found = self.frames[row].labels, self.matches[row]
            members = [index for index, label in enumerate(labels) if not label.ignored and belongs(label)]
            matches.append(_restricted(found, members, len(labels), "ap" in names))
            for name, value in self._measurements(row, members):
                measurements[name].append((position, value))
        ranking, columns = Ranking(matches), {name: np.array(pairs).T for name, pairs in measurements.items()}
        by_oks = None
        if self._keypoint_matches and "keypoint_ap50" in names:
            by_oks = Ranking([self._keypoint_matches[row] for row in rows])

        def measure(repeats: Array) -> list[float]:
            metrics = ranking.metrics(repeats)
            values = {"ap50": metrics.ap50, "ap": metrics.ap, **metrics.at(self.threshold)}
            values |= {"miss_at_0.1_fppi": metrics.miss_at(0.1), "log_average_miss": metrics.log_average_miss}
            if by_oks:
                metrics = by_oks.metrics(repeats)
                values |= {"keypoint_ap50": metrics.ap50, "keypoint_ap": metrics.ap}
            for name, (positions, column) in columns.items():
                if len(drawn := column.repeat(repeats[positions.astype(int)])):
                    values[name] = drawn.mean() if name in MEANS else np.median(drawn)
            return [values.get(name, math.nan) for name in names]

        values, people = measure(np.ones(len(matches), int)), sum(found.people for found in matches)
        if "ap" not in names and (len(matches) < LEAST_FOR_INTERVALS or 0 < people < LEAST_FOR_INTERVALS):
            resamples = 0
        draws = np.array([measure(repeats) for repeats in _resampled(self.blocks[list(rows)], resamples)])
        result: dict[str, Any] = {"frames": len(matches), "people": people}
        result |= {name: None if math.isnan(value) else float(value) for name, value in zip(names, values, strict=True)}
        sequences = {(self.frames[row].recording, self.frames[row].scene) for row in rows} & self._identities.keys()
        if "idf1" in names and sequences:  # a sequence cannot be resampled, so these have no intervals
            counts = sum((self._identities[key] for key in sequences), IdentityCounts())
            result |= {"idf1": counts.idf1, "id_switches": counts.switches}
        result["intervals"] = {
            name: np.nanpercentile(column, [2.5, 97.5]).tolist()
            for name, column in zip(names, draws.T, strict=False)
            if not np.isnan(column).all()
        }
        return result

    def _measurements(self, row: int, members: list[int]) -> list[tuple[str, float]]:
        """What is measured for each person: their coverage, and their errors if found at the threshold."""
        found, covered = self.matches[row], self.predictions[row].covered
        values = [("candidate_recall", float(covered[index])) for index in members] if covered else []
        for detection, index, score in zip(found.order, found.labels[0].tolist(), found.scores, strict=True):
            if index in members and score >= self.threshold:
                label, position = self.frames[row].labels[index], self.people[row].positions[detection]
                values.append(("distance_error_m", abs(position[2] - distance_of(label))))
                if label.position:
                    values.append(("position_error_m", math.dist(position, label.position)))
                values += pose_errors(self.people[row], detection, label)
        return [(name, value) for name, value in values if not math.isnan(value)]

    def _count_identities(self) -> dict[tuple[int, str], IdentityCounts]:
        """For each recording and scene whose frames have stamps and whose labels have ids, if the detector tracks."""
        sequences: dict[tuple[int, str], list[TrackedFrame]] = defaultdict(list)
        keys = {
            (it.recording, it.scene)
            for it in self.frames
            if it.stamp_ns is not None and any(label.track_id is not None and not label.ignored for label in it.labels)
        }
        if not any(it.track_ids is not None and (it.track_ids != NO_TRACK).any() for it in self.people):
            return {}
        for frame, people in zip(self.frames, self.people, strict=True):
            if (frame.recording, frame.scene) in keys:
                truth, people = as_detections(frame.labels), people[people.scores >= self.threshold]
                tracks = np.full(len(people), NO_TRACK) if people.track_ids is None else people.track_ids
                ignored = [label.ignored for label in frame.labels]
                sequences[frame.recording, frame.scene].append(
                    (np.asarray(truth.track_ids), truth.boxes, ignored, tracks, people.boxes)
                )
        return {key: count_identities(frames) for key, frames in sequences.items()}

    def _curve(self) -> dict[str, list[float]]:
        """What a threshold at each score would give. Long curves are thinned, least at few false positives."""
        metrics = Ranking(self.matches).metrics()
        counts = np.flatnonzero(np.diff(metrics.thresholds, append=-np.inf)) + 1
        counts = counts[metrics.true_positives[counts] + metrics.false_positives[counts] > 0]
        if not metrics.people or not len(counts):
            return {"score": [], "fppi": [], "miss": [], "precision": []}
        true_positives, false_positives = metrics.true_positives[counts], metrics.false_positives[counts]
        travelled = true_positives / metrics.people + np.log1p(false_positives) / math.log(2 + false_positives[-1])
        kept = np.flatnonzero(np.diff(np.floor(travelled * CURVE_POINTS / 2), append=np.inf))
        columns = {
            "score": metrics.thresholds[counts - 1],
            "fppi": metrics.fppi[counts],
            "miss": metrics.miss[counts],
            "precision": true_positives / (true_positives + false_positives),
        }
        return {name: column[kept].round(7).tolist() for name, column in columns.items()}


def _restricted(found: Matches, members: list[int], count: int, all_ious: bool) -> Matches:
    """The matches as if everybody but the members were ignored."""
    labels = found.labels if all_ious else found.labels[:1]
    if len(members) < found.people:
        is_other = np.ones(count, bool)
        is_other[members] = False
        labels = np.where((labels >= 0) & is_other[labels.clip(0)], IGNORED, labels)
    return replace(found, labels=labels, people=len(members))


def _blocks(frames: Sequence[LabelledFrame]) -> Array:
    """Frames of the same second of a recording are much alike, so they are drawn together."""
    keys = [
        (frame.recording, frame.scene, -1 - frame.index if frame.stamp_ns is None else frame.stamp_ns // 10**9)
        for frame in frames
    ]
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _resampled(blocks: Array, resamples: int) -> Iterator[Array]:
    """How often each frame is drawn. The seed is fixed: detectors get the same draws, and runs repeat."""
    blocks = np.unique(blocks, return_inverse=True)[1]
    if blocks.max() + 1 < LEAST_BLOCKS:
        blocks = np.arange(len(blocks)) * min(LEAST_BLOCKS, len(blocks)) // len(blocks)
    count, random = blocks.max() + 1, np.random.default_rng(0)
    for _ in range(resamples if count > 1 else 0):
        yield np.bincount(random.integers(count, size=count), minlength=count)[blocks]
