"""From observations to figures: overall and by group, each with a bootstrap interval."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..detections import Detections
from ..io.coco import Label
from .coverage import distance_of
from .metrics import IGNORED, Matches, Ranking, match
from .options import FIGURES
from .trial import Observation

FORMAT_VERSION = 1
DISTANCES = {1: "under 1 m", 2: "1 to 2 m", 3: "2 to 3 m", 5: "3 to 5 m", 7: "5 to 7 m", math.inf: "7 m and more"}
OCCLUSIONS = ("none", "partial", "heavy")
LEAST_BLOCKS = 10
LEAST_FOR_INTERVALS = 10  # frames and people in a group; fewer would give intervals far too narrow
CURVE_POINTS = 500
SCENE_FIGURES = tuple(name for name in FIGURES if name != "ap")
# A false alarm has no posture or distance, so groups of people have no precision.
PEOPLE_FIGURES = ("miss_at_0.1_fppi", "recall", "candidate_recall", "position_error_m", "distance_error_m")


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
    """One detector's answers, matched with the labels."""

    def __init__(self, observations: Sequence[Observation], detector: int, threshold: float) -> None:
        self.observations, self.threshold = observations, threshold
        self.answers = [frame.answers[detector] for frame in observations]
        self.people = [answer.people or Detections.empty() for answer in self.answers]
        self.matches = [
            match(people.boxes, people.scores, [it.box for it in frame.labels], [it.ignored for it in frame.labels])
            for people, frame in zip(self.people, observations, strict=True)
        ]
        self.blocks = _blocks(observations)

    def summary(self, resamples: int) -> dict[str, Any]:
        everything = range(len(self.observations))
        scenes: dict[str, list[int]] = defaultdict(list)
        for place, frame in enumerate(self.observations):
            scenes[frame.scene].append(place)
        by = {"scene": {name: self._group(places, SCENE_FIGURES, resamples) for name, places in scenes.items()}}
        labels = [label for frame in self.observations for label in frame.labels if not label.ignored]
        natural = [*DISTANCES.values(), *OCCLUSIONS]
        for grouping, group_of in GROUPINGS.items():
            names = sorted(filter(None, set(map(group_of, labels))))
            by[grouping] = {
                name: self._group(everything, PEOPLE_FIGURES, resamples, lambda label: group_of(label) == name)  # noqa: B023
                for name in sorted(names, key=lambda name: natural.index(name) if name in natural else len(natural))
            }
        return {
            "threshold": self.threshold,
            "unanswered_frames": sum(answer.people is None for answer in self.answers),
            **self._group(everything, tuple(FIGURES), resamples),
            "by": {grouping: groups for grouping, groups in by.items() if groups},
            "curve": self._curve(),
        }

    def _group(
        self,
        places: Sequence[int],
        names: Sequence[str],
        resamples: int,
        belongs: Callable[[Label], bool] = lambda _: True,
    ) -> dict[str, Any]:
        """The figures of the people who belong, in these frames."""
        matches, measurements = [], defaultdict(list)
        for row, place in enumerate(places):
            labels, found = self.observations[place].labels, self.matches[place]
            members = [index for index, label in enumerate(labels) if not label.ignored and belongs(label)]
            matches.append(_restricted(found, members, len(labels), "ap" in names))
            for name, value in self._measurements(place, members):
                measurements[name].append((row, value))
        ranking, columns = Ranking(matches), {name: np.array(pairs).T for name, pairs in measurements.items()}

        def measure(repeats: Array) -> list[float]:
            figures = ranking.figures(repeats)
            values = {"ap50": figures.ap50, "ap": figures.ap, **figures.at(self.threshold)}
            values |= {"miss_at_0.1_fppi": figures.miss_at(0.1), "log_average_miss": figures.log_average_miss}
            for name, (rows, column) in columns.items():
                if len(drawn := column.repeat(repeats[rows.astype(int)])):
                    values[name] = drawn.mean() if name == "candidate_recall" else np.median(drawn)
            return [values.get(name, math.nan) for name in names]

        values, people = measure(np.ones(len(matches), int)), sum(found.people for found in matches)
        if "ap" not in names and (len(matches) < LEAST_FOR_INTERVALS or 0 < people < LEAST_FOR_INTERVALS):
            resamples = 0
        draws = np.array([measure(repeats) for repeats in _resampled(self.blocks[list(places)], resamples)])
        result: dict[str, Any] = {"frames": len(matches), "people": people}
        result |= {name: None if math.isnan(value) else float(value) for name, value in zip(names, values, strict=True)}
        result["intervals"] = {
            name: np.nanpercentile(column, [2.5, 97.5]).tolist()
            for name, column in zip(names, draws.T, strict=False)
            if not np.isnan(column).all()
        }
        return result

    def _measurements(self, place: int, members: list[int]) -> list[tuple[str, float]]:
        """What is measured for each person: their coverage, and their errors if found at the threshold."""
        found, covered = self.matches[place], self.answers[place].covered
        values = [("candidate_recall", float(covered[index])) for index in members] if covered else []
        for detection, index, score in zip(found.order, found.labels[0].tolist(), found.scores, strict=True):
            if index in members and score >= self.threshold:
                label, position = self.observations[place].labels[index], self.people[place].positions[detection]
                values.append(("distance_error_m", abs(position[2] - distance_of(label))))
                if label.position:
                    values.append(("position_error_m", math.dist(position, label.position)))
        return [(name, value) for name, value in values if not math.isnan(value)]

    def _curve(self) -> dict[str, list[float]]:
        """At each score, what a threshold there would give. Long curves are thinned, least where alarms are few."""
        figures = Ranking(self.matches).figures()
        counts = np.flatnonzero(np.diff(figures.thresholds, append=-np.inf)) + 1
        counts = counts[figures.hits[counts] + figures.false_alarms[counts] > 0]
        if not figures.people or not len(counts):
            return {"score": [], "fppi": [], "miss": [], "precision": []}
        hits, false_alarms = figures.hits[counts], figures.false_alarms[counts]
        travelled = hits / figures.people + np.log1p(false_alarms) / math.log(2 + false_alarms[-1])
        kept = np.flatnonzero(np.diff(np.floor(travelled * CURVE_POINTS / 2), append=np.inf))
        columns = {
            "score": figures.thresholds[counts - 1],
            "fppi": figures.fppi[counts],
            "miss": figures.miss[counts],
            "precision": hits / (hits + false_alarms),
        }
        return {name: column[kept].round(7).tolist() for name, column in columns.items()}


def _restricted(found: Matches, members: list[int], count: int, all_overlaps: bool) -> Matches:
    """The matches as if everybody but the members were ignored."""
    labels = found.labels if all_overlaps else found.labels[:1]
    if len(members) < found.people:
        is_other = np.ones(count, bool)
        is_other[members] = False
        labels = np.where((labels >= 0) & is_other[labels.clip(0)], IGNORED, labels)
    return replace(found, labels=labels, people=len(members))


def _blocks(observations: Sequence[Observation]) -> Array:
    """Frames of the same second of a recording are much alike, so they are drawn together."""
    keys = [
        (frame.recording, frame.scene, -1 - frame.index if frame.stamp_ns is None else frame.stamp_ns // 10**9)
        for frame in observations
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
