"""The second paper's detector, on colour images."""

from __future__ import annotations

import os
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..depth import check_size
from ..detections import Detections
from ..errors import InputError, ModelError
from ..manifest import ModelFolder, threshold_in
from ..settings import MODELS_THRESHOLD, Settings, require_known
from ..stages.suppression import Suppression
from .edges import BODY_ROWS, WINDOW, colour_edges
from .scan import BORDER, levels
from .scorer import Scorer

KIND = "silhouette"
PAPERS_WINDOW = (134, 70)  # the same window with three more pixels on each side
WHITE, MAX_GAIN = 200, 8  # a dim image is brightened until its highlights reach this level
SUPPRESS = Suppression(overlap=0.3, containment=0.6)


class SilhouetteDetector:
    """Finds upright people in colour images by their outline."""

    def __init__(self, scorer: Scorer, threshold: float) -> None:
        self.scorer, self.threshold, self.min_score = scorer, threshold, threshold

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "silhouette", **settings: Any) -> SilhouetteDetector:
        """Load a shipped model by name, or a model folder. The one setting is `min_score`."""
        folder = ModelFolder.open(model)
        with folder.interpreting():
            kind = folder.manifest["kind"]
            if kind != KIND:
                raise ModelError(f"model {folder.path} is of kind {kind!r}, which does not take colour")
            threshold = threshold_in(folder.manifest)
        detector = cls(Scorer.load(folder), threshold)
        detector.update(**settings)
        return detector

    def update(self, **settings: Any) -> None:
        """Change `min_score`."""
        for name, value in settings.items():
            require_known(name, ["min_score"])
            checked = Settings(min_score=value).min_score
            self.min_score = self.threshold if checked == MODELS_THRESHOLD else checked

    def score(self, window: Array) -> float:
        """How human a BGR window is, 0 to 1. It is resized to 64x128, of which a person fills the middle 96 rows."""
        window = checked_image(window)
        return float(self.scorer.scores([self.scorer.foreground(colour_edges(as_window(window)))])[0])

    def detect(self, image: Array, *, lowest: float = 1.0) -> Detections:
        """Find the people in a BGR image. Colour tells no distance, so their positions are NaN.

        With `lowest`, the rejected ones down to that score are given too.
        """
        image = checked_image(image)
        rows, columns = image.shape[:2]
        if rows < BODY_ROWS or columns < WINDOW[1] - 2 * BORDER:
            raise InputError(f"the image is {columns}x{rows} pixels, too small for a person {BODY_ROWS} pixels tall")
        all_boxes, all_scores = [], []
        for level in levels(brightened(image), self.scorer):
            all_boxes.append(level.boxes())
            windows = (self.scorer.foreground(level.edges, top, left) for top, left in level.corners)
            all_scores.append(self.scorer.scores(windows, level.prior_odds))
        boxes, scores = np.concatenate(all_boxes).clip(0, (columns, rows) * 2), np.concatenate(all_scores)
        people = Detections(boxes, scores, np.full((len(scores), 3), np.nan))[scores >= min(self.min_score, lowest)]
        kept = SUPPRESS(people.boxes.tolist(), people.scores.tolist(), [0.0] * len(people))
        return people[np.array(kept, np.intp)]


def checked_image(image: Array) -> Array:
    """A BGR, BGRA or grey image as BGR, or the reason why it is none."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image must be a numpy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"the image must be of type uint8, not {image.dtype.name}; this model does not take depth")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"the image must have the shape (rows, columns, 3), not {image.shape}")
    check_size(*image.shape[:2])
    if image.shape[2:] in ((), (1,)):
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return np.ascontiguousarray(image[..., :3])


def brightened(image: Array) -> Array:
    """Edges are found by fixed thresholds, which would see nobody in an underexposed image."""
    gain = WHITE / max(float(np.percentile(image[::8, ::8], 99)), WHITE / MAX_GAIN)
    return cv2.convertScaleAbs(image, alpha=gain) if gain > 1 else image


def as_window(image: Array) -> Array:
    if image.shape[:2] == PAPERS_WINDOW:
        return np.ascontiguousarray(image[3:-3, 3:-3])
    shrinking = image.shape[0] > WINDOW[0]
    return cv2.resize(image, WINDOW[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
