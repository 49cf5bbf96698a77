"""Put a recording's frames to a model of either kind, and keep account of those that get no answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..detector import Detector
from ..errors import BlindFrameError, InputError
from ..io.faults import DamagedBagError
from ..io.frames import RecordedFrame, Recording
from ..io.options import ReadingSettings
from ..manifest import MANIFEST, ModelFolder
from ..settings import Settings

HOPELESS = 100  # faulty frames without a good one, after which the fault is the recording's


class AnyDetector:
    """A depth model or a colour model behind one call."""

    def __init__(self, model: str, settings: Settings) -> None:
        cv2.setNumThreads(settings.threads)
        self.takes_colour = ModelFolder.open(model).manifest.get("kind") == "silhouette"
        self.detector: Any
        if self.takes_colour:
            from ..silhouette import SilhouetteDetector

            for name, value in vars(settings).items():
                if name not in ("min_score", "threads") and value != getattr(Settings, name):
                    raise InputError(f"{name} does not apply to {model}, which is a colour model")
            self.detector = SilhouetteDetector.load(model, min_score=settings.min_score)
        else:
            self.detector = Detector.load(model, **vars(settings))

    def detect(self, image: Array, camera: Camera | None) -> Detections:
        people: Detections = self.detector.detect(image) if self.takes_colour else self.detector.detect(image, camera)
        return people


def files_behind(models: Iterable[str], settings: Settings, reading: ReadingSettings) -> list[Path]:
    """The files besides a recording that decide what is detected in it."""
    manifests = [ModelFolder.open(model).path / MANIFEST for model in models]
    return manifests + [Path(name) for name in (settings.ignore_mask, reading.camera) if name]


@dataclass
class Tally:
    """How a recording went."""

    frames: int = 0
    people: int = 0
    blind: int = 0
    faulty: int = 0
    first_blind: str = ""
    first_fault: str = ""
    failure: str = ""  # why the recording, or the rest of it, is missing
    note: str = ""
    reused: bool = False  # from an earlier run

    @property
    def errors(self) -> list[str]:
        more = f" (and {self.faulty - 1} more frames)" if self.faulty > 1 else ""
        return [text for text in (self.first_fault + more, self.failure) if text]

    @property
    def warnings(self) -> list[str]:
        more = f" (and {self.blind - 1} more frames)" if self.blind > 1 else ""
        return [text for text in (self.first_blind + more, self.note) if text]

    def stream(self, recording: Recording, title: str | None) -> Iterator[RecordedFrame]:
        """The frames up to any damage, under a progress bar with this title."""
        with tqdm(desc=title, total=recording.count, unit="frame", leave=False, disable=None if title else True) as bar:
            try:
                for frame in recording:
                    yield frame
                    bar.update()
            except DamagedBagError as error:
                if not self.frames:
                    raise
                self.failure = f"{error}; the results before the damage are kept, marked as partial"
        if self.frames and self.frames == self.blind + self.faulty:
            raise InputError(self.first_fault or self.first_blind)

    @contextmanager
    def attempt(self) -> Iterator[list[str]]:
        """Count one frame. If the block raises an input error, its text is put in the list and the run goes on."""
        problems: list[str] = []
        self.frames += 1
        try:
            yield problems
        except BlindFrameError as error:
            problems.append(str(error))
            self.blind, self.first_blind = self.blind + 1, self.first_blind or str(error)
        except InputError as error:
            problems.append(str(error))
            self.faulty, self.first_fault = self.faulty + 1, self.first_fault or str(error)
            if self.faulty == self.frames == HOPELESS:
                raise InputError(self.first_fault) from error
