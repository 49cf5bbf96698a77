"""A detector's worst misses and false positives, as images."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array
from ..detections import box_overlaps
from ..drawing import PALETTE, depth_image, draw_box
from ..errors import InputError
from ..io.labels import labels_from
from .candidate_recall import distance_of
from .job import EvaluateJob
from .metrics import FALSE_POSITIVE
from .summary import Scoring

SHOWN = 8  # of each kind
SAME_PLACE = 0.3  # IoU
RECENT_SUBJECTS = 100
IMAGE_WIDTH = 480
MISTAKE, DETECTION, LABEL = (40, 60, 255), (255, 130, 0), PALETTE[2]


@dataclass(frozen=True)
class Mistake:
    badness: tuple[float, ...]
    row: int  # among the labelled frames
    box: Sequence[float]
    caption: str
    track_id: int | None
    is_label: bool = False  # a label's id is certain
    frames: int = 1  # in which it is made


def misses(scoring: Scoring) -> list[Mistake]:
    """The people missed at the threshold: first those whom no lower one would find, and of these the largest."""
    mistakes = []
    for row, (frame, found) in enumerate(zip(scoring.frames, scoring.matches, strict=True)):
        scores = dict(zip(found.labels[0].tolist(), found.scores.tolist(), strict=True))
        prediction = scoring.predictions[row]
        for index, label in enumerate(frame.labels):
            if label.ignored or scores.get(index, -np.inf) >= scoring.threshold:
                continue
            cause = f"scored {scores[index]:.2f}" if index in scores else "no box fits"
            if prediction.people is None or (
                prediction.covered and not prediction.covered[index] and index not in scores
            ):
                cause = "the frame gave no result" if prediction.people is None else "no candidate"
            facts = [cause, label.kind, label.posture, f"{distance_of(label):.1f} m" if distance_of(label) > 0 else ""]
            area = (label.box[2] - label.box[0]) * (label.box[3] - label.box[1])
            caption = ", ".join(filter(None, facts))
            mistakes.append(Mistake((-scores.get(index, 0), area), row, label.box, caption, label.track_id, True))
    return mistakes


def false_positives(scoring: Scoring) -> list[Mistake]:
    mistakes = []
    for row, found in enumerate(scoring.matches):
        wrong = found.order[(found.labels[0] == FALSE_POSITIVE) & (found.scores >= scoring.threshold)]
        for it in labels_from(scoring.people[row][wrong]) if len(wrong) else ():
            mistakes.append(Mistake((it.score or 0,), row, it.box, f"scored {it.score:.2f}", it.track_id))
    return mistakes


def worst(mistakes: list[Mistake], scoring: Scoring) -> list[Mistake]:
    """The worst frame of each person or object. Scenes and seconds take turns, so that none fills the page."""
    subjects = [
        replace(max(same, key=lambda it: it.badness), frames=len(same)) for same in _by_subject(mistakes, scoring)
    ]
    seen: Counter[object] = Counter()
    turns: list[tuple[int, int, int, Mistake]] = []
    for mistake in sorted(subjects, key=lambda mistake: mistake.badness, reverse=True):
        scene, block = scoring.frames[mistake.row].scene, int(scoring.blocks[mistake.row])
        turns.append((seen[block], seen[scene] // 2, len(turns), mistake))
        seen.update([block] if seen[block] else [block, scene])
    return [mistake for *_, mistake in sorted(sorted(turns)[:SHOWN], key=lambda turn: turn[2])]


def _by_subject(mistakes: list[Mistake], scoring: Scoring) -> list[list[Mistake]]:
    """Mistakes are about the same if they share a track id, or else if a box is where a recent one was."""
    scenes: dict[object, list[list[Mistake]]] = defaultdict(list)
    tracked: dict[object, list[Mistake]] = {}
    for mistake in mistakes:
        frame = scoring.frames[mistake.row]
        subjects, key = scenes[frame.recording, frame.scene], (frame.recording, frame.scene, mistake.track_id)
        same = tracked.get(key)
        if same is None and not (mistake.is_label and mistake.track_id is not None):
            recent = [it for it in subjects[-RECENT_SUBJECTS:] if it[-1].row != mistake.row]
            ious = box_overlaps(np.array([it[-1].box for it in recent]).reshape(-1, 4), np.array(mistake.box))
            same = recent[ious.argmax()] if ious.max(initial=0) >= SAME_PLACE else None
        if same is None:
            subjects.append(same := [])
        same.append(mistake)
        if mistake.track_id is not None:
            tracked[key] = same
    return [same for subjects in scenes.values() for same in subjects]


def frame_images(
    jobs: Sequence[EvaluateJob], wanted: dict[tuple[int, int], float]
) -> Iterator[tuple[tuple[int, int], Array]]:
    """Draw the frames of these numbers of recording and frame, each at its depth scale, if they can be read."""
    for number in {number for number, _ in wanted}:
        job, last = jobs[number], max(index for recording, index in wanted if recording == number)
        with suppress(InputError), job.open(job.source) as recording:
            for frame in recording:
                if (number, frame.index) in wanted:
                    with suppress(InputError):
                        image = frame.load()[0]
                        canvas = depth_image(image, wanted[number, frame.index]) if image.ndim == 2 else image.copy()
                        yield (number, frame.index), canvas
                if frame.index >= last:
                    break


def illustrate(mistake: Mistake, scoring: Scoring, canvas: Array) -> Array:
    scale = IMAGE_WIDTH / canvas.shape[1]
    canvas = cv2.resize(canvas, (IMAGE_WIDTH, max(round(canvas.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA)
    people = scoring.people[mistake.row]
    for label in scoring.frames[mistake.row].labels:
        draw_box(canvas, np.multiply(label.box, scale), LABEL, "ignored" if label.ignored else "", thickness=2)
    for box in people.boxes[people.scores >= scoring.threshold]:
        draw_box(canvas, box * scale, DETECTION, thickness=2)
    draw_box(canvas, np.multiply(mistake.box, scale), MISTAKE, thickness=4)
    return canvas
