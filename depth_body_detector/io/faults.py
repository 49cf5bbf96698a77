"""Errors in reading, and where they happened."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

UNSUPPORTED = {
    (".zip", ".gz", ".tgz", ".tar", ".xz", ".7z"): "is an archive: unpack it first",
    (".svo", ".svo2"): "is a ZED recording: export its depth as 16-bit PNG with the ZED SDK",
    (".mkv",): "is a video: of an Azure Kinect or Orbbec recording, save the depth track as 16-bit PNG",
    (".oni",): "is an OpenNI recording: save its depth as 16-bit PNG",
    (".mp4", ".avi", ".mov", ".webm"): "is a video, which holds no 16-bit depth: record a bag, or save 16-bit PNG",
    (".pcd", ".ply", ".las"): "is a point cloud: save the depth image, or record organised clouds in a bag",
    (".mat", ".h5", ".hdf5", ".pkl", ".pt"): "may hold any arrays: save each frame as .npy",
}


class DamagedBagError(InputError):
    """A bag ends early or is corrupt. What was read before is sound."""


@contextmanager
def error_context(place: object) -> Iterator[None]:
    """Put the name of a file or topic before the text of any input error, which keeps its type."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error


def unsupported(path: Path) -> str:
    """What to do with a file of a well-known format that is not read; empty for others."""
    return next((f"{path.name} {advice}" for ends, advice in UNSUPPORTED.items() if path.suffix.lower() in ends), "")
