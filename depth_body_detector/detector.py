"""People in one frame: candidates, gate, classifier, non-maximum suppression."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .arrays import Array, ragged
from .camera import Camera
from .detections import Detections
from .errors import InputError
from .frame import Frame, read_ignore_mask
from .manifest import ModelFolder
from .model import Model
from .settings import MODELS_THRESHOLD, Settings
from .stages.bodies import body_masks, body_points, medians
from .stages.gate import inside
from .stages.windows import Windows


class Detector:
    """Finds people in depth frames. It keeps nothing from one frame to the next."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self._ignored = read_ignore_mask(settings.ignore_mask)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default", **settings: Any) -> Detector:
        """Load a shipped model by name, or a model folder, with any of `Settings`."""
        checked = Settings.from_mapping(settings)
        return cls(Model.load(ModelFolder.open(model), checked), checked)

    @property
    def min_score(self) -> float:
        return self.model.threshold if self.settings.min_score == MODELS_THRESHOLD else self.settings.min_score

    def update(self, **settings: Any) -> None:
        """Change the threshold or the range."""
        changed = Settings.from_mapping({**vars(self.settings), **settings})
        for name in settings:
            if not Settings.declarations()[name].live:
                raise InputError(f"{name} cannot change after loading")
        self.settings = changed

    def detect(self, depth: Array, camera: Camera, *, masks: bool = False) -> Detections:
        """Find the people in a (rows, columns) frame of `uint16` millimetres or float metres."""
        frame = self.frame(depth, camera)
        return self.find(frame, self.model.propose(frame), masks=masks)

    def frame(self, depth: Array, camera: Camera) -> Frame:
        return Frame(depth, camera, self.settings, self._ignored)

    def find(self, frame: Frame, windows: Windows, *, masks: bool = False, lowest: float = 1.0) -> Detections:
        """The people in these windows of the frame, and the rejected ones down to a score of `lowest`."""
        if not len(windows):
            return _nobody(frame, masks)
        outputs = self.model.classify(frame, windows)
        scores, boxes, bodies = outputs["scores"], inside(frame, windows.to_pixels(outputs["boxes"])), outputs["bodies"]
        passed = scores >= min(self.min_score, lowest)
        found = (passed & (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])).nonzero()[0]
        if not len(found):
            return _nobody(frame, masks)
        points = body_points(frame, windows[found], bodies[found])
        positions = medians(points)

        best = self.model.suppress(boxes[found], scores[found], positions[:, 2])
        best = [index for index in best if self.settings.min_range <= positions[index, 2] <= self.settings.max_range]
        kept, positions = found[best], positions[best]
        pixels = body_masks(frame, windows[kept], bodies[kept], boxes[kept], positions[:, 2]) if masks else None
        visible = ragged([points[index] for index in best])
        return frame.restore(Detections(boxes[kept], scores[kept].astype(float), positions, pixels, points=visible))


def _nobody(frame: Frame, masks: bool) -> Detections:
    pixels = np.zeros((0, *frame.raw.shape), bool) if masks else None
    return Detections(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 3)), pixels, points=ragged([]))
