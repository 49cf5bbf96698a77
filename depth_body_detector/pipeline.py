"""One camera's stream: frames in, tracked people out."""

from __future__ import annotations

import math
import os
import time
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array
from .camera import Camera
from .checks.estimator import SetupEstimator
from .checks.findings import Finding
from .checks.freeze import FROZEN, FreezeWatch
from .checks.sight import SightWatch, blindness
from .detections import Detections
from .detector import NO_KEYPOINTS, NOBODY, Detector
from .errors import BlindFrameError, InputError, ModelError
from .floor import Floor, FloorEstimator
from .frame import Frame
from .geometry import measure_bodies
from .manifest import ModelFolder
from .model import COLOUR_KINDS, imported
from .search import Search
from .settings import Settings
from .stages.windows import Windows
from .tracking import Tracker, checked_pose
from .tracks import Tracks


class Pipeline:
    """Holds all state between the frames of one camera. A colour model gives boxes and ids, but no positions."""

    def __init__(self, detector: Any) -> None:
        self.detector, self.takes_colour = detector, not isinstance(detector, Detector)
        self._tracker, self._lowest = Tracker(), 1.0
        self._setup = SetupEstimator(detector)
        self._nobody: Detections | None = None  # with the columns of geometry; kept, as it is the commonest answer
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
    def has_keypoints(self) -> bool:
        return not self.takes_colour and bool(self.detector.has_keypoints)

    @property
    def settings(self) -> Settings:
        """Those in force for the last frame, with the rotation and the depth scale that were found."""
        return self._setup.settings

    @property
    def camera(self) -> Camera | None:
        """The intrinsics in force for the last depth frame: those given, unless they were of another frame size."""
        return self._setup.camera

    def update(self, **settings: Any) -> None:
        """Change the threshold or the range."""
        self.detector.update(**settings)

    def keep_rejected(self, lowest_score: float) -> None:
        """From now on, `rejected` holds each frame's detections from this score up to `min_score`, untracked."""
        self._lowest = lowest_score

    def reset(self) -> None:
        """Forget the stream so far. Track ids are not used again."""
        self._tracker.reset()
        self._setup.reset()
        self._search = Search(self.detector)
        self._floor_estimator = FloorEstimator()
        self.floor: Floor | None = None
        self._freeze_watch, self._frozen = FreezeWatch(), False
        self._sight_watch = SightWatch()
        self.rejected = NOBODY
        self._searched: tuple[Frame, Windows] | None = None

    def process(
        self,
        depth: Array,
        camera: Camera | None,
        seconds: float | None,
        pose: Array | None = None,
        masks: bool = False,
        keypoints: bool = False,
        *,
        received: float | None = None,
        stamp: float | None = None,
    ) -> Detections:
        """The people in the frame of time `seconds`; None stands for an unrelated still, which gets no track ids.

        `pose` is the 4x4 matrix from the optical frame to a fixed one whose z points up. A frame that cannot tell
        whether anybody is there raises `BlindFrameError`. To notice a frozen stream, `received` is the time on a
        clock that keeps running, by default the system's, and `stamp` the frame's own, if `seconds` stands in for it.
        """
        if seconds is not None and not math.isfinite(seconds):
            raise InputError(f"the stamp must be a finite number of seconds, not {seconds}")
        self.rejected, self._searched = NOBODY, None
        self._frozen = seconds is not None and self._freeze_watch.is_frozen(
            depth, seconds if stamp is None else stamp, time.monotonic() if received is None else received
        )
        if self.takes_colour:
            if keypoints:
                raise ModelError(NO_KEYPOINTS)
            found = self.detector.detect(depth, lowest=self._lowest)
            people = self._answer(found, found.scores >= self.min_score, None)
        else:
            pose = None if pose is None else checked_pose(pose)
            frame = self._frame(depth, camera, seconds, pose)
            people = self._find(frame, seconds, pose, masks=masks, keypoints=keypoints)
            people = self._measure(people, frame, seconds, pose if self._setup.pose_is_upright else None)
        return people if seconds is None else self._tracker.update(people, seconds, pose)

    def _frame(self, depth: Array, camera: Any, seconds: float | None, pose: Array | None) -> Frame:
        """The frame, turned upright and in its right unit."""
        before = self._setup.in_force
        frame = self._setup.frame(depth, camera, seconds, pose)
        if self._setup.in_force != before and seconds is not None:
            self._floor_estimator.reset()
            if replace(before, turns=frame.turns) != self._setup.in_force:  # everybody's position has jumped
                self._tracker.reset()
        return frame

    def _find(self, frame: Frame, seconds: float | None, pose: Array | None, **columns: bool) -> Detections:
        expected = [] if seconds is None else self._tracker.expected(seconds, pose)
        self._searched = frame, self._search.windows(frame, seconds, expected)
        lowest = min(self._lowest, self._search.lowest_score(expected))
        found = self.detector.find(*self._searched, lowest=lowest, **columns)
        accepted = self._search.accept(found, seconds, expected)
        self._sight_watch.update(frame, found.positions[accepted, 2], seconds)
        return self._answer(found, accepted, frame)

    def _answer(self, found: Detections, accepted: Array, frame: Frame | None) -> Detections:
        """The accepted detections. If there are none, that must mean that nobody is there."""
        count = np.count_nonzero(accepted)
        if not count and (cause := FROZEN if self._frozen else frame and blindness(frame)):
            raise BlindFrameError(cause)
        if count == len(found):
            return found
        self.rejected = found[~accepted & (found.scores >= self._lowest)] if self._lowest < 1 else NOBODY
        return found[accepted]

    def _measure(self, people: Detections, frame: Frame, seconds: float | None, pose: Array | None) -> Detections:
        estimator = FloorEstimator() if seconds is None else self._floor_estimator
        self.floor = estimator.update(frame, people, seconds or 0.0, pose)
        if people is NOBODY and self._nobody is not None:
            return self._nobody
        measured = measure_bodies(people, frame, self.floor, None if pose is None else pose[2, :3])
        if people is NOBODY:
            self._nobody = measured
        return measured

    @property
    def tracks(self) -> Tracks:
        """Everybody at the time of the last frame that was answered, briefly hidden people included."""
        return self._tracker.tracks

    @property
    def findings(self) -> dict[str, Finding]:
        """What the checks hold about the camera at present, by the name of each."""
        own = {
            "sight": self._sight_watch.finding if self._searched else None,
            "frozen": Finding("error", FROZEN) if self._frozen else None,
        }
        return self._setup.findings | {name: finding for name, finding in own.items() if finding}

    @property
    def proposals(self) -> Array | None:
        """(N, 3) column, row and distance of each window that the classifier saw in the last depth frame."""
        if self._searched is None:
            return None
        frame, windows = self._searched
        return np.column_stack([frame.original_boxes(np.tile(windows.centres, 2))[:, :2], windows.distances])
