"""Put a recording's frames through a `Pipeline`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import cv2

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..io.faults import error_context
from ..io.frames import RecordedFrame
from ..io.options import ReadingSettings
from ..manifest import MANIFEST, ModelFolder
from ..pipeline import Pipeline
from ..settings import Settings
from .status import JobStatus

NO_POSE = "some frames have no transform to `target_frame`, so their people have no velocity"


class Replay:
    """What the pipeline's checks find goes to `status`."""

    def __init__(self, model: str, settings: Settings, reading: ReadingSettings, status: JobStatus) -> None:
        cv2.setNumThreads(settings.threads)
        self.pipeline, self._scene = Pipeline.load(model, **vars(settings)), ""
        self._needs_pose, self._status = bool(reading.target_frame), status

    def process(self, frame: RecordedFrame, image: Array, camera: Camera | None, keypoints: bool = False) -> Detections:
        if frame.scene != self._scene:
            self._scene = frame.scene
            self.pipeline.reset()
        seconds = None if frame.stamp_ns is None else frame.stamp_ns / 1e9
        received = seconds if frame.recorded_ns is None else frame.recorded_ns / 1e9
        try:
            with error_context(frame.place):
                people = self.pipeline.process(
                    image, camera, seconds, frame.pose, keypoints=keypoints, received=received
                )
        finally:
            for check, finding in self.pipeline.findings.items():
                self._status.add_finding(check, finding.level, finding.text, frame.place)
        if self._needs_pose and frame.pose is None:
            self._status.add_finding("pose", "warning", NO_POSE, frame.place)
            return people.with_columns(velocities=None)  # they would be in another frame than the rest
        return people


def files_behind(models: Iterable[str], settings: Settings, reading: ReadingSettings) -> list[Path]:
    """The files besides a recording that decide what is detected in it."""
    manifests = [ModelFolder.open(model).path / MANIFEST for model in models]
    return manifests + [Path(name) for name in (settings.ignore_mask, reading.camera) if name]
