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


class Replay:
    def __init__(self, model: str, settings: Settings) -> None:
        cv2.setNumThreads(settings.threads)
        self.pipeline, self._scene = Pipeline.load(model, **vars(settings)), ""

    def process(self, frame: RecordedFrame, image: Array, camera: Camera | None) -> Detections:
        if frame.scene != self._scene:
            self._scene = frame.scene
            self.pipeline.reset()
        with error_context(frame.place):
            return self.pipeline.process(image, camera, None if frame.stamp_ns is None else frame.stamp_ns / 1e9)


def files_behind(models: Iterable[str], settings: Settings, reading: ReadingSettings) -> list[Path]:
    """The files besides a recording that decide what is detected in it."""
    manifests = [ModelFolder.open(model).path / MANIFEST for model in models]
    return manifests + [Path(name) for name in (settings.ignore_mask, reading.camera) if name]
