"""Write images as a video, at the pace of their stamps."""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..atomic import write_errors
from ..errors import InputError
from ..outputs import SIGNATURE, FileKind, writing

# In order of preference. Browsers play VP8 and H.264, but pip's OpenCV has no encoder for H.264.
CODECS = {".webm": ("VP80",), ".mp4": ("avc1", "mp4v"), ".avi": ("MJPG",)}
MARK = f"{SIGNATURE} video.".encode()
# Each container's padding element, which players skip; it carries the mark at the file's end.
PADDING = {
    ".webm": bytes([0xEC, 0x80 | len(MARK)]),
    ".mp4": struct.pack(">I4s", 8 + len(MARK), b"free"),
    ".avi": struct.pack("<4sI", b"JUNK", len(MARK)),
}
VIDEO = FileKind("an annotated video", MARK + rb"\Z")
PACING_FRAMES = 16  # the first of which give the frame rate
STILLS_RATE = 5.0  # frames a second, without stamps
_STDERR_LOCK = threading.Lock()


class VideoWriter:
    def __init__(self, draft: Path, path: Path) -> None:
        self._draft, self._path, self._suffix = draft, path, path.suffix.lower()
        self._waiting: list[tuple[Array, int | None]] = []
        self._video: cv2.VideoWriter | None = None
        self._size, self._count = (0, 0), 0

    def add(self, image: Array, stamp_ns: int | None) -> None:
        self._waiting.append((image, stamp_ns))
        if self._video or len(self._waiting) == PACING_FRAMES:
            self._flush()

    def finish(self) -> None:
        """OpenCV reports no failure to write, so the file is read back."""
        self._flush()
        self.close()
        with write_errors(self._path), self._draft.open("ab") as file:
            file.write(PADDING[self._suffix] + MARK)
        with _quietly():
            video, count = cv2.VideoCapture(str(self._draft), cv2.CAP_FFMPEG), 0
            video.set(cv2.CAP_PROP_FORMAT, -1)  # packets, not decoded
            while video.grab():
                count += 1
            video.release()
        if count != self._count:
            raise InputError(f"cannot write {self._path}: it holds {count} of {self._count} frames; is the disk full?")

    def close(self) -> None:
        if self._video:
            with _quietly():
                self._video.release()

    def _flush(self) -> None:
        with _quietly():
            self._video = self._video or self._open()
            for image, _ in self._waiting:
                self._video.write(_fitted(image, self._size))
        self._count += len(self._waiting)
        self._waiting.clear()

    def _open(self) -> cv2.VideoWriter:
        steps = np.diff([stamp for _, stamp in self._waiting if stamp is not None])
        rate = float(np.clip(1e9 / np.median(steps[steps > 0]), 1, 120)) if (steps > 0).any() else STILLS_RATE
        rows, columns = self._waiting[0][0].shape[:2]
        self._size = (columns + columns % 2, rows + rows % 2)  # codecs need even sides
        for codec in CODECS[self._suffix]:
            fourcc = int.from_bytes(codec.encode(), "little")
            video = cv2.VideoWriter(str(self._draft), cv2.CAP_FFMPEG, fourcc, round(rate, 2), self._size)
            if video.isOpened():
                return video
        with write_errors(self._path):
            self._draft.write_bytes(MARK)  # names a full disk, where that is the cause
        raise InputError(f"cannot write {self._path}: this OpenCV lacks the codec; try {' or '.join(CODECS)}")


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: the name of a video must end in {' or '.join(CODECS)}")


@contextmanager
def write_video(path: Path) -> Iterator[VideoWriter]:
    check_video_name(path)
    with writing(path, VIDEO) as draft:
        video = VideoWriter(draft.with_name(f"video{path.suffix}"), path)  # FFmpeg reads % in a name as a pattern
        try:
            yield video
            video.finish()
        finally:
            video.close()
        draft.with_name(f"video{path.suffix}").rename(draft)


@contextmanager
def _quietly() -> Iterator[None]:
    """OpenCV prints errors for codecs that work, and one for every frame on a full disk."""
    with _STDERR_LOCK, Path(os.devnull).open("wb") as nowhere:
        stderr = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _fitted(image: Array, size: tuple[int, int]) -> Array:
    if image.shape[1::-1] == size:
        return image
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    return cv2.warpAffine(image, np.array([[scale, 0, 0], [0, scale, 0]]), size)
