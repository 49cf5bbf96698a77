"""Read what a colour model learns from: folders of masks, and folders of person and other windows."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...io.faults import error_context
from ...io.image_folders import is_image_file
from ...io.images import read_colour, read_mask
from ...silhouette.detector import as_window
from ...silhouette.edges import BODY_ROWS, WINDOW

CLASSES = ("person", "other")


def holds_windows(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in CLASSES)


def picture_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = [path for path in folder.iterdir() if is_image_file(path) and not path.name.startswith(".")]
    if not files:
        raise InputError(f"{folder} holds no pictures; give a folder of masks, or one with person/ and other/ windows")
    return sorted(files)


def read_windows(folder: Path) -> tuple[list[Path], list[Array], list[bool]]:
    """The files, their BGR windows, and whether each shows a person."""
    files = [path for name in CLASSES for path in picture_files(folder / name)]
    return files, [_window(path) for path in files], [path.parent.name == "person" for path in files]


def read_masks(folder: Path) -> list[Array]:
    """Each mask as a window; every second one is mirrored, so that the shapes favour no side."""
    masks = []
    for index, path in enumerate(picture_files(folder)):
        with error_context(path):
            mask = placed(_body(path))
        masks.append(cv2.flip(mask, 1) if index % 2 else mask)
    return masks


def placed(body: Array) -> Array:
    """A `bool` mask of any size as a `uint8` window in which the body is centred and `BODY_ROWS` tall."""
    rows, columns = np.nonzero(body)
    scale = BODY_ROWS / float(np.ptp(rows) + 1)
    centre = np.array([columns.mean(), (rows.min() + rows.max()) / 2])
    shift = (np.array(WINDOW[::-1]) - 1) / 2 - scale * centre
    smooth = cv2.GaussianBlur(body.astype(np.uint8) * 255, (0, 0), 0.4 / scale)
    return cv2.warpAffine(smooth, np.column_stack([scale * np.eye(2), shift]), WINDOW[::-1])


def _window(path: Path) -> Array:
    with error_context(path):
        return as_window(read_colour(path))


def _body(path: Path) -> Array:
    """The body is what differs from the corners: light on dark, dark on light, 1 on 0, or opaque on transparent."""
    channels = np.atleast_3d(read_mask(path)).astype(np.float32)
    if channels.shape[2] in (2, 4) and np.ptp(channels[..., -1]):
        channels = channels[..., -1:]
    background = np.median(channels[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    contrast = np.abs(channels - background).max(axis=2)
    if not contrast.any():
        raise InputError("the mask is blank")
    contrast /= contrast.max()
    if np.mean((contrast > 0.2) & (contrast < 0.8)) > 0.1:
        raise InputError("not a mask: it must have one value on the body and another around it")
    body: Array = contrast > 0.5
    return body
