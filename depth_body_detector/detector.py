"""People in one frame: candidates, gate, classifier, non-maximum suppression."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .arrays import Array, ragged
from .camera import Camera
from .detections import Detections
from .errors import InputError, ModelError
from .frame import Frame
from .ignore_mask import IgnoreMask
from .manifest import ModelFolder
from .model import Model
from .settings import MODELS_THRESHOLD, Settings
from .stages.bodies import body_masks, body_points, median
from .stages.windows import Windows, has_area

NOBODY = Detections.empty().with_columns(points=ragged([]))
NO_KEYPOINTS = (
    "this model has no keypoint network; "
    "`depth-body-detector train --recipe keypoints --from MODEL --out NEW` adds one to a model of the default recipe"
)


class Detector:
    """Finds people in depth frames. It keeps nothing from one frame to the next."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._loaded, self.model, self.settings = model, model.reaching(settings.max_range), settings
        self._ignored = IgnoreMask.of(settings.ignore_mask)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default", **settings: Any) -> Detector:
        """Load a shipped model by name, or a model folder, with any of `Settings`."""
        checked = Settings.from_mapping(settings)
        return cls(Model.load(ModelFolder.open(model), checked), checked)

    @property
    def min_score(self) -> float:
        return self.model.threshold if self.settings.min_score == MODELS_THRESHOLD else self.settings.min_score

    @property
    def has_keypoints(self) -> bool:
        return self.model.pose_estimator is not None

    def update(self, **settings: Any) -> None:
        """Change the threshold or the range."""
        changed = Settings.from_mapping({**vars(self.settings), **settings})
        for name in settings:
            if not Settings.declarations()[name].live:
                raise InputError(f"{name} cannot change after loading")
        self.model, self.settings = self._loaded.reaching(changed.max_range), changed

    def detect(self, depth: Array, camera: Camera, *, masks: bool = False, keypoints: bool = False) -> Detections:
        """Find the people in a (rows, columns) frame of `uint16` millimetres or float metres."""
        frame = self.frame(depth, camera)
        return self.find(frame, self.model.propose(frame), masks=masks, keypoints=keypoints)

    def frame(self, depth: Array, camera: Camera, settings: Settings | None = None) -> Frame:
        return Frame(depth, camera, settings or self.settings, self._ignored)

    def find(
        self, frame: Frame, windows: Windows, *, masks: bool = False, keypoints: bool = False, lowest: float = 1.0
    ) -> Detections:
        """The people in these windows of the frame, and the rejected ones down to a score of `lowest`."""
        people = self._classified(frame, windows, masks, min(self.min_score, lowest)) if len(windows) else None
        if people is None:
            people = NOBODY.with_columns(masks=np.zeros((0, *frame.shape), bool)) if masks else NOBODY
        if not keypoints:
            return frame.restore(people)
        if not self.model.pose_estimator:
            raise ModelError(NO_KEYPOINTS)
        skeletons: dict[str, Any] = self.model.pose_estimator()(frame, people.boxes, people.positions[:, 2])
        return frame.restore(people).with_columns(**skeletons)

    def _classified(self, frame: Frame, windows: Windows, masks: bool, threshold: float) -> Detections | None:
        """In the upright frame."""
        outputs = self.model.classify(frame, windows)
        found = {index: score for index, score in enumerate(outputs["scores"].tolist()) if score >= threshold}
        if not found:
            return None
        rows, scores = np.array(list(found)), list(found.values())
        windows, bodies = windows[rows], outputs["bodies"][rows]
        boxes = windows.pixel_boxes(frame, outputs["boxes"][rows])
        points = body_points(frame, windows, bodies)
        positions = [median(part) for part in points]

        nearest, farthest = self.settings.min_range, self.settings.max_range
        kept = [
            index
            for index in self.model.suppress(boxes, scores, [position[2] for position in positions])
            if has_area(boxes[index]) and nearest <= positions[index][2] <= farthest
        ]
        if not kept:
            return None
        corners, places, best = (np.array([part[row] for row in kept], float) for part in (boxes, positions, scores))
        pixels = body_masks(frame, windows[kept], bodies[kept], corners, places[:, 2]) if masks else None
        visible = ragged([points[index] for index in kept])
        return NOBODY.with_columns(boxes=corners, scores=best, positions=places, masks=pixels, points=visible)
