"""The frames of picture files and labelled sets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from pathlib import Path

from ..errors import InputError
from .annotated import ENDING
from .coco import CALIBRATION, LabelledImage, check_labelled_size
from .frames import NO_INTRINSICS, Loaded, RecordedFrame, given_camera
from .images import DEPTH_SUFFIXES, SUFFIXES, read_colour, read_depth
from .options import ReadingSettings


def in_natural_order(folder: Path) -> list[Path]:
    """A folder's visible entries: 9.png before 10.png, and 1.25.png before 1.5.png."""

    def key(path: Path) -> list[str | Decimal]:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.name)
        return [Decimal(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted((path for path in sorted(folder.iterdir()) if not path.name.startswith(".")), key=key)


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def image_files_in(folder: Path, settings: ReadingSettings) -> list[Path]:
    pictures = [path for path in in_natural_order(folder) if is_image_file(path)]
    pictures = [path for path in pictures if not path.name.endswith(ENDING)]
    # JPEG files beside depth frames are their colour images.
    return (
        pictures
        if settings.stream == "colour"
        else [path for path in pictures if path.suffix.lower() in DEPTH_SUFFIXES] or pictures
    )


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
        if camera is None and (beside := image.path.with_name(CALIBRATION)).is_file():
            camera = self._from_file(beside)
        if camera is None:
            raise InputError(f"missing intrinsics; {NO_INTRINSICS}")
        return pixels, camera(pixels.shape)
