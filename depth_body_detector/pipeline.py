"""One camera's stream: frames in, tracked people out."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .camera import Camera
from .detections import Detections
from .detector import Detector
from .errors import InputError
from .frame import Frame
from .manifest import ModelFolder
from .model import COLOUR_KINDS, imported
from .settings import Settings
from .stages.windows import Windows
from .tracking import Tracker

NOBODY = Detections.empty()


@dataclass(frozen=True)
class Finding:
    """What a check has found out about the camera. The text is complete, and stays the same while it holds."""

    level: str  # "info", "warning" or "error"
    text: str


class Pipeline:
    """Holds all state between the frames of one camera. A colour model gives boxes and ids, but no positions."""

    def __init__(self, detector: Any) -> None:
        self.detector, self.takes_colour = detector, not isinstance(detector, Detector)
        self._tracker, self._lowest = Tracker(), 1.0
        self.reset()

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "default", **settings: Any) -> Pipeline:
        """Load a shipped model by name, or a model folder, with any of `Settings`."""
        kind = ModelFolder.open(model).manifest.get("kind")
        if kind not in COLOUR_KINDS:
            return cls(Detector.load(model, **settings))
        checked = Settings.from_mapping(settings)
        for name, value in vars(checked).items():
            if name not in ("min_score", "threads") and value != getattr(Settings, name):
                raise InputError(f"{name} does not apply to {model}, which is a colour model")
        return cls(imported(COLOUR_KINDS[kind]).load(model, min_score=checked.min_score))

    @property
    def min_score(self) -> float:
        return float(self.detector.min_score)

    @property
    def settings(self) -> Settings:
        """Those in force for the last frame, with the rotation and the depth scale that were found."""
        return Settings() if self.takes_colour else self.detector.settings

    def update(self, **settings: Any) -> None:
        """Change the threshold or the range."""
        self.detector.update(**settings)

    def keep_rejected(self, lowest_score: float) -> None:
        """From now on, `rejected` holds each frame's detections from this score up to `min_score`, untracked."""
        self._lowest = lowest_score

    def reset(self) -> None:
        """Forget the stream so far. Track ids are not used again."""
        self._tracker.reset()
        self.findings: dict[str, Finding] = {}
        self.rejected = NOBODY
        self._searched: tuple[Frame, Windows] | None = None

    def process(
        self,
        depth: Array,
        camera: Camera | None,
        seconds: float | None,
        pose: Array | None = None,
        masks: bool = False,
    ) -> Detections:
        """The people in the frame of time `seconds`; None stands for an unrelated still, which gets no track ids.

        `pose` is the 4x4 matrix from the optical frame to a fixed one whose z points up.
        """
        self.rejected = NOBODY
        if self.takes_colour:
            people: Detections = self.detector.detect(depth, lowest=self._lowest)
        else:
            frame = self.detector.frame(depth, camera)
            self._searched = frame, self.detector.model.propose(frame)
            people = self.detector.find(*self._searched, masks=masks, lowest=self._lowest)
        if self._lowest < self.min_score:
            passed = people.scores >= self.min_score
            people, self.rejected = people[passed], people[~passed]
        return people if seconds is None else self._tracker.update(people, seconds, pose)

    @property
    def proposals(self) -> Array | None:
        """(N, 3) column, row and distance of each window that the classifier saw in the last depth frame."""
        if self._searched is None:
            return None
        frame, windows = self._searched
        return np.column_stack([frame.original_boxes(np.tile(windows.centres, 2))[:, :2], windows.distances])
