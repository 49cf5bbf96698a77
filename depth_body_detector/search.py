"""The search of a stream's frames, helped by what the earlier ones showed."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array
from .changes import ChangeDetector
from .detections import Detections, box_overlaps
from .detector import Detector
from .frame import Frame
from .settings import MODELS_THRESHOLD
from .stages.expected import with_expected
from .stages.windows import Windows
from .tracking import Expectation

NO_WINDOWS = Windows.of([])
DOUBTFUL = 0.4  # a score from this share of the threshold on may pass it in the next frame, with no change but noise
# Little shows of somebody this near, and losing them releases a robot's stop rule. So, as in ByteTrack, a low score
# continues their track, for a while.
CLOSE, CLOSE_SCORE, CLOSE_PATIENCE = 1.2, 0.1, 2.0  # metres; the lowest score; seconds since one passed the threshold
SAME_IOU, SAME_DISTANCE = 0.4, 0.3  # with the last box, and metres from the expected distance


class Search:
    """Skips a view that stays empty and unchanged, and always looks where a tracked person is expected."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._changes = detector, ChangeDetector()
        self._was_empty, self._seen_close = False, -math.inf

    def windows(self, frame: Frame, seconds: float | None, expected: Sequence[Expectation]) -> Windows:
        model = self._detector.model
        is_due = seconds is None or not self._was_empty or self._changes.needs_search(frame, seconds)
        return with_expected(model, frame, model.propose(frame) if is_due else NO_WINDOWS, expected)

    def lowest_score(self, expected: Sequence[Expectation]) -> float:
        """That of the detections which `accept` must see."""
        if any(person.position[2] < CLOSE for person in expected):
            return CLOSE_SCORE
        return self._detector.min_score * (DOUBTFUL if self._was_empty else 1)

    def accept(self, found: Detections, seconds: float | None, expected: Sequence[Expectation]) -> Array:
        """Which of the detections are people."""
        threshold = self._detector.min_score
        accepted = found.scores >= threshold
        if seconds is None:
            return accepted
        scores, distances = found.scores.tolist(), found.positions[:, 2].tolist()
        self._was_empty = not scores or scores[0] < DOUBTFUL * threshold
        if not self._was_empty:
            self._changes.reset()
        rows = zip(scores, distances, strict=True)
        if any(score >= threshold and distance < CLOSE + SAME_DISTANCE for score, distance in rows):
            self._seen_close = seconds
        is_patient = abs(seconds - self._seen_close) < CLOSE_PATIENCE
        if is_patient and scores and scores[-1] < threshold and self._detector.settings.min_score == MODELS_THRESHOLD:
            for person in (person for person in expected if person.position[2] < CLOSE):
                is_them = (box_overlaps(found.boxes, person.box) > SAME_IOU) & (found.scores >= CLOSE_SCORE)
                is_them &= np.abs(found.positions[:, 2] - person.position[2]) < SAME_DISTANCE
                accepted[is_them.nonzero()[0][:1]] = True
        return accepted
