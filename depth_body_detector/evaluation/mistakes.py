"""A detector's worst misses and false alarms, as pictures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..drawing import PALETTE, depth_image, draw_box
from ..errors import InputError
from .candidate_recall import distance_of
from .job import EvaluateJob
from .metrics import FALSE_POSITIVE
from .summary import Scoring

SHOWN = 8  # of each kind
IMAGE_WIDTH = 480
MISTAKE, DETECTION, LABEL = (40, 60, 255), (255, 130, 0), PALETTE[2]


@dataclass(frozen=True)
class Mistake:
    badness: tuple[float, ...]
    row: int  # among the observations
    box: Sequence[float]
    caption: str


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
                cause = "the frame got no answer" if prediction.people is None else "no candidate"
            facts = [cause, label.kind, label.posture, f"{distance_of(label):.1f} m" if distance_of(label) > 0 else ""]
            area = (label.box[2] - label.box[0]) * (label.box[3] - label.box[1])
            mistakes.append(Mistake((-scores.get(index, 0), area), row, label.box, ", ".join(filter(None, facts))))
    return mistakes


def false_positives(scoring: Scoring) -> list[Mistake]:
    return [
        Mistake((score,), row, scoring.people[row].boxes[detection], f"scored {score:.2f}")
        for row, found in enumerate(scoring.matches)
        for detection, label, score in zip(found.order, found.labels[0], found.scores, strict=True)
        if label == FALSE_POSITIVE and score >= scoring.threshold
    ]


def worst(mistakes: list[Mistake], scoring: Scoring) -> list[Mistake]:
    """Each scene and each second gets its turn, so that one cupboard does not fill the page."""
    seen: Counter[object] = Counter()
    turns: list[tuple[int, int, int, Mistake]] = []
    for mistake in sorted(mistakes, key=lambda mistake: mistake.badness, reverse=True):
        scene, block = scoring.frames[mistake.row].scene, int(scoring.blocks[mistake.row])
        turns.append((seen[block], seen[scene] // 2, len(turns), mistake))
        seen.update([block] if seen[block] else [block, scene])
    return [mistake for *_, mistake in sorted(sorted(turns)[:SHOWN], key=lambda turn: turn[2])]


def frame_images(jobs: Sequence[EvaluateJob], wanted: set[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], Array]]:
    """Read again the frames with these numbers of recording and frame. Unreadable ones are left out."""
    for number in {number for number, _ in wanted}:
        job, last = jobs[number], max(index for recording, index in wanted if recording == number)
        with suppress(InputError), job.open(job.source) as recording:
            for frame in recording:
                if (number, frame.index) in wanted:
                    with suppress(InputError):
                        image = frame.load()[0]
                        picture = depth_image(image, job.settings.depth_scale) if image.ndim == 2 else image.copy()
                        yield (number, frame.index), picture
                if frame.index >= last:
                    break


def illustrate(mistake: Mistake, scoring: Scoring, picture: Array) -> Array:
    scale = IMAGE_WIDTH / picture.shape[1]
    picture = cv2.resize(picture, (IMAGE_WIDTH, max(round(picture.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA)
    people = scoring.people[mistake.row]
    for label in scoring.frames[mistake.row].labels:
        draw_box(picture, np.multiply(label.box, scale), LABEL, "ignored" if label.ignored else "", thickness=2)
    for box in people.boxes[people.scores >= scoring.threshold]:
        draw_box(picture, box * scale, DETECTION, thickness=2)
    draw_box(picture, np.multiply(mistake.box, scale), MISTAKE, thickness=4)
    return picture
