"""The work of `detect` on one recording."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TypeVar

import numpy as np

from ..arrays import Array
from ..depth import INVALID, to_metres, to_millimetres
from ..detections import Detections
from ..drawing import depth_image, draw, draw_caption
from ..errors import InputError
from ..io.annotated import ANNOTATED_IMAGES, write_annotated
from ..io.bags.writer import DETECTION_BAG, DETECTIONS_TOPIC, FRAME_ID, write_bag
from ..io.coco import PROPOSALS
from ..io.coco_writer import LABELLED_SET, write_labelled_set
from ..io.frames import RecordedFrame
from ..io.labels import labels_from
from ..io.messages.detections import detections_message
from ..io.messages.types import header
from ..io.options import ReadingSettings
from ..io.png import WARNING
from ..io.recordings import Source, open_recording
from ..io.results import FrameResult
from ..io.video import VIDEO, write_video
from ..outputs import Kind
from ..pipeline import Pipeline
from ..settings import Settings
from .replay import Replay, files_behind
from .status import JobStatus

Writer = TypeVar("Writer")


@dataclass(frozen=True)
class Extras:
    """Outputs besides the result lines."""

    pictures: Path | None = None
    video: Path | None = None
    bag: Path | None = None
    export: Path | None = None

    def outputs(self) -> list[tuple[Path, Kind]]:
        kinds: tuple[Kind, ...] = (ANNOTATED_IMAGES, VIDEO, DETECTION_BAG, LABELLED_SET)
        return [(path, kind) for path, kind in zip(vars(self).values(), kinds, strict=True) if path]


@dataclass(frozen=True)
class DetectJob:
    source: Source
    model: str
    settings: Settings
    reading: ReadingSettings
    extras: Extras
    keypoints: bool = False

    def reads(self) -> list[Path]:
        return files_behind([self.model], self.settings, self.reading)

    def writes(self) -> list[Path]:
        return [path for path in vars(self.extras).values() if path]

    def __call__(self, source: Source, write: Callable[[str], object], progress: bool) -> JobStatus:
        status = JobStatus()
        replay = Replay(self.model, self.settings, self.reading, status)
        with ExitStack() as stack:
            recording = stack.enter_context(
                open_recording(source, self.reading, own_units=not self.settings.depth_scale)
            )
            extras = _ExtraWriters(self.extras, replay.pipeline, stack, status, [*source.paths, *self.reads()])
            for frame in status.stream(recording, source.paths[0].name if progress else None):
                image = people = None
                with status.attempt() as problems:
                    image, camera = frame.load()
                    people = replay.process(frame, image, camera, self.keypoints)
                    status.people += len(people)
                cause = "".join(problems).removeprefix(f"{frame.place}: ")
                write(FrameResult(source.as_given(frame.source), frame.index, frame.stamp_ns, people, cause).line())
                if image is not None:
                    extras.add(frame, image, people)
        return status


class _ExtraWriters:
    def __init__(
        self, extras: Extras, pipeline: Pipeline, stack: ExitStack, status: JobStatus, inputs: list[Path]
    ) -> None:
        def opened(writer: AbstractContextManager[Writer], path: Path) -> Writer:
            return stack.enter_context(_sparing(writer, path, status))

        self._pipeline, self._names = pipeline, set[str]()
        self._video = opened(write_video(extras.video), extras.video) if extras.video else None
        self._bag = opened(write_bag(extras.bag, DETECTION_BAG), extras.bag) if extras.bag else None
        self._export = self._pictures = None
        if extras.export:
            writer = write_labelled_set(extras.export, PROPOSALS, labels="model-labelled")
            self._export = stack.enter_context(writer)
        if extras.pictures:
            self._pictures = stack.enter_context(write_annotated(extras.pictures, inputs))

    def add(self, frame: RecordedFrame, image: Array, people: Detections | None) -> None:
        settings, camera = self._pipeline.settings, self._pipeline.camera  # as the checks have corrected them
        if self._pictures or self._video:
            drawing = draw(image, people or Detections.empty(), settings.depth_scale)
            if people is None:
                draw_caption(drawing, (0, 0), WARNING, "cannot tell")
            if self._video:
                self._video.add(drawing, frame.stamp_ns)
            if self._pictures:
                self._pictures(self._name(frame), drawing, image.ndim == 2)
        if people is None:
            return
        if self._bag:
            if frame.stamp_ns is None:
                raise InputError(f"{frame.place}: an image has no stamp, which --bag needs; give --fps")
            content = detections_message(header(frame.stamp_ns, frame.frame_id or FRAME_ID), people)
            self._bag.add(DETECTIONS_TOPIC, content, frame.stamp_ns if frame.recorded_ns is None else frame.recorded_ns)
        if self._export:
            preview = None
            if camera and image.ndim == 2:
                is_plain = image.dtype == np.uint16 and not (settings.depth_scale or settings.radial)
                image = image * (image != INVALID) if is_plain else to_millimetres(to_metres(image, camera, settings))
                preview = depth_image(image)
            labels = [
                replace(
                    it,
                    position=None,
                    track_id=None,
                    distance_m=round(it.position[2], 2) if it.position else None,
                    score=round(it.score or 0, 4),
                )
                for it in labels_from(people)
            ]
            name = f"{self._name(frame)}.png"
            self._export.add(name, image, camera, labels, scene=frame.scene, stamp_ns=frame.stamp_ns, preview=preview)
        self._names.add(self._name(frame) if frame.name else "")

    def _name(self, frame: RecordedFrame) -> str:
        """An image file keeps its name unless an earlier one had it; a bag's frames are numbered."""
        if not frame.name:
            return f"{frame.index:06d}"
        stem = PurePosixPath(frame.name).stem
        return f"{stem}_{frame.index}" if stem in self._names else stem


class _KeepTheOldError(Exception):
    pass


@contextmanager
def _sparing(writer: AbstractContextManager[Writer], path: Path, status: JobStatus) -> Iterator[Writer]:
    """An output of a run with errors does not replace an earlier one."""
    with suppress(_KeepTheOldError), writer as opened:
        yield opened
        if status.errors and path.exists():
            raise _KeepTheOldError
