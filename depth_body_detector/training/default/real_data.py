"""The real data that a training run is given, split into what it learns from and what it holds back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...arrays import Array
from ...depth import to_millimetres
from ...errors import BlindFrameError, InputError
from ...frame import Frame
from ...ignore_mask import IgnoreMask
from ...io import coco
from ...io.faults import error_context
from ...io.options import ReadingSettings
from ...io.recordings import open_recording, sources
from ...settings import Settings
from ...synthetic.scans import ROOM_FOCAL, Room, Scans
from ...synthetic.scenes import Annotation, Scene

Item = TypeVar("Item")
MOST_FRAMES = 2000  # taken evenly from all the recordings of one kind; more would add memory, not variety
HELD_BACK = 0.1  # the end of each recording, so that neighbouring frames stay on one side
BODY_THICKNESS = 0.4  # metres before and behind its distance that count as a labelled person


@dataclass(frozen=True)
class Sources:
    """Paths only, so that each worker can read them for itself."""

    data: tuple[Path, ...] = ()  # labelled sets
    negatives: tuple[Path, ...] = ()  # recordings without people
    cutouts: Path | None = None
    silhouettes: Path | None = None
    frames: Settings = field(default_factory=Settings)
    reading: ReadingSettings = field(default_factory=ReadingSettings)

    @property
    def paths(self) -> list[Path]:
        return [path for path in (*self.data, *self.negatives, self.cutouts, self.silhouettes) if path]


@dataclass(frozen=True, eq=False)
class RealData:
    scans: Scans
    labelled: Sequence[Scene]  # real frames with people


@cache
def load(given: Sources) -> tuple[RealData, RealData]:
    """Return the material for training, and that held back."""
    recordings = _recordings(given.negatives, given, with_labels=False) + _recordings(
        given.data, given, with_labels=True
    )
    bodies = [_split(_pictures(folder)) for folder in (given.cutouts, given.silhouettes)]

    def material(side: int) -> RealData:
        scenes = [scene for recording in recordings for scene in _split(recording)[side]]
        rooms = [Room(scene.depth, scene.camera) for scene in scenes if not scene.people]
        return RealData(Scans(rooms, bodies[0][side], bodies[1][side]), [scene for scene in scenes if scene.people])

    return material(0), material(1)


def _split(items: Sequence[Item]) -> tuple[Sequence[Item], Sequence[Item]]:
    cut = len(items) - int(HELD_BACK * len(items))
    return items[:cut], items[cut:]


def _pictures(folder: Path | None) -> list[Path]:
    found = sorted(folder.glob("*.png")) if folder else []
    if folder and not found:
        raise InputError(f"{folder}: not a folder of PNG images")
    return found


def _recordings(paths: Sequence[Path], given: Sources, with_labels: bool) -> list[list[Scene]]:
    inputs, recordings = sources(paths), []
    ignored = IgnoreMask.of(given.frames.ignore_mask) if inputs else None
    for source in inputs:
        scenes = []
        with open_recording(source, given.reading, own_units=not given.frames.depth_scale) as recording:
            stride = max(len(inputs) * recording.count / MOST_FRAMES, 1)
            for number, recorded in enumerate(recording):
                if with_labels and recorded.labels is None:
                    raise InputError(
                        f"{source}: --data takes labelled sets; give recordings without people as --negatives"
                    )
                if not with_labels and recorded.labels:
                    raise InputError(f"{source}: it has labelled people, so it belongs under --data, not --negatives")
                if number % stride < 1:
                    depth, camera = recorded.load()
                    assert camera  # only colour has none
                    with error_context(source):
                        scenes += _scene(Frame(depth, camera, given.frames, ignored), recorded.labels or [])
        if not scenes:
            raise InputError(f"{source}: no frame holds depth")
        recordings.append(scenes)
    return recordings


def _scene(frame: Frame, labels: Sequence[coco.Label]) -> list[Scene]:
    """The frame as the detector would see it, or nothing if it is blind."""
    try:
        small = to_millimetres(frame.overview(min(ROOM_FOCAL, frame.camera.fx)))
    except BlindFrameError:
        return []
    scale = np.divide(small.shape[::-1], frame.shape[::-1])
    owners, people = np.zeros(small.shape, np.uint8), []
    for number, label in enumerate(labels[:255], 1):
        box = frame.upright_boxes(np.array([label.box]))[0] * np.tile(scale, 2)
        left, top, right, bottom = np.rint(box).astype(int).clip(0)
        patch = small[top:bottom, left:right] / 1000
        distance = label.distance_m or (label.position[2] if label.position else _distance(patch))
        owners[top:bottom, left:right][(patch > 0) & (np.abs(patch - distance) < BODY_THICKNESS)] = number
        people.append(
            Annotation(number, box, np.array([0, 0, distance]), 1.0, label.ignored or not patch.any(), "", "")
        )
    return [Scene(small, frame.camera.scaled(*scale), people, owners, np.eye(4), "real")]


def _distance(patch: Array) -> float:
    """A body fills much of the middle of its box, and is before the background."""
    middle = patch[len(patch) // 8 : len(patch) * 2 // 3 + 1, patch.shape[1] // 4 : patch.shape[1] * 3 // 4 + 1]
    return float(np.percentile(middle[middle > 0], 35)) if middle.any() else 1.0
