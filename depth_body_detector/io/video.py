"""Write pictures as a video, at the pace of their stamps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..atomic import replacing
from ..errors import InputError

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
PACING_FRAMES = 16  # the first of which give the frame rate
STILLS_RATE = 5.0  # frames a second, without stamps


class VideoWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: list[tuple[Array, int | None]] = []
        self._video: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def add(self, image: Array, stamp_ns: int | None) -> None:
        self._waiting.append((image, stamp_ns))
        if self._video or len(self._waiting) == PACING_FRAMES:
            self.flush()

    def flush(self) -> None:
        self._video = self._video or self._open()
        for image, _ in self._waiting:
            self._video.write(_fitted(image, self._size))
        self._waiting.clear()

    def close(self) -> None:
        if self._video:
            self._video.release()

    def _open(self) -> cv2.VideoWriter:
        steps = np.diff([stamp for _, stamp in self._waiting if stamp is not None])
        rate = float(np.clip(1e9 / np.median(steps[steps > 0]), 1, 120)) if (steps > 0).any() else STILLS_RATE
        rows, columns = self._waiting[0][0].shape[:2]
        self._size = (columns + columns % 2, rows + rows % 2)  # codecs need even sides
        codec = int.from_bytes(CODECS[self._path.suffix.lower()].encode(), "little")
        video = cv2.VideoWriter(str(self._path), codec, round(rate, 2), self._size)
        if not video.isOpened():
            raise InputError(f"cannot write {self._path.name}: this OpenCV lacks the codec; try .avi")
        return video


@contextmanager
def write_video(path: Path) -> Iterator[VideoWriter]:
    if path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: the name of a video must end in {' or '.join(CODECS)}")
    with replacing(path) as draft:
        video = VideoWriter(draft)
        try:
            yield video
            video.flush()
        finally:
            video.close()


def _fitted(image: Array, size: tuple[int, int]) -> Array:
    if image.shape[1::-1] == size:
        return image
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    return cv2.warpAffine(image, np.array([[scale, 0, 0], [0, scale, 0]]), size)
