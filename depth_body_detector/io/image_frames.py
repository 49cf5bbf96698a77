"""The frames of image files and labelled sets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ..errors import InputError
from .coco import CALIBRATION
from .depth_files import read_depth, snapshot_camera
from .frames import NO_INTRINSICS, Loaded, RecordedFrame, given_camera
from .images import read_colour
from .labels import LabelledImage, check_labelled_size
from .options import NAMED_DEPTH, ReadingSettings


def calibrations_near(frame: Path) -> list[Path]:
    """Beside a frame, or beside the `depth` folder that holds it."""
    folder = frame.absolute().parent
    return [frame.with_name(CALIBRATION), *([folder.with_name(CALIBRATION)] if NAMED_DEPTH.search(folder.name) else [])]


def unlabelled(paths: Sequence[Path]) -> list[LabelledImage]:
    return [LabelledImage(index, path.name, path, None, "", None, None, None) for index, path in enumerate(paths)]


class ImageFrames:
    def __init__(self, images: Sequence[LabelledImage], settings: ReadingSettings, *, labelled: bool) -> None:
        self._images, self._settings, self._labelled = images, settings, labelled
        self._given = given_camera(settings)
        self._from_file = cache(lambda path: given_camera(replace(settings, camera=str(path))))

    def __call__(self) -> Iterator[RecordedFrame]:
        fps = self._settings.fps
        for index, image in enumerate(self._images):
            yield RecordedFrame(
                str(image.path),
                index,
                str(image.path),
                round(index * 1e9 / fps) if fps else image.stamp_ns,
                partial(self._decode, image),
                name=image.file_name,
                scene=image.scene,
                labels=image.labels if self._labelled else None,
                image_id=image.id if self._labelled else None,
            )

    def _decode(self, image: LabelledImage) -> Loaded:
        pixels = read_colour(image.path) if self._settings.stream == "colour" else read_depth(image.path)
        check_labelled_size(pixels, image.shape)
        if pixels.ndim == 3 or (image.camera and not self._given):
            return pixels, image.camera
        camera = self._given
        if camera is None and image.path.suffix.lower() == ".raw" and (own := snapshot_camera(image.path)):
            return pixels, own
        if camera is None and (near := next(filter(Path.is_file, calibrations_near(image.path)), None)):
            camera = self._from_file(near)
        if camera is None:
            raise InputError(f"missing intrinsics; {NO_INTRINSICS}")
        return pixels, camera(pixels.shape)
