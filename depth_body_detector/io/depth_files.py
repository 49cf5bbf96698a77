"""Depth frames in files: images, arrays, and the snapshots of realsense-viewer."""

from __future__ import annotations

import csv
import os
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..depth import MAX_SIDE, MIN_SIDE, check_size
from ..errors import InputError
from .images import NotDepthError, as_depth, decode_depth_image, decode_with_opencv, header_says_depth
from .schema import mapping, number, whole_number

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".pfm", ".exr", ".npy", ".npz", ".raw")
COLOUR_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".ppm", ".webp")
NETPBM_SIZE = re.compile(rb"P[25fF](?:\s|#.*\n)+(\d+)(?:\s|#.*\n)+(\d+)")
EXR_SIZE = re.compile(rb"dataWindow\0box2i\0.{4}(.{16})", re.DOTALL)
SNAPSHOT_KEYS = ("format", "resolution x", "resolution y")


def read_depth(path: Path) -> Array:
    """A file of any of `DEPTH_SUFFIXES` as a depth frame."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return _read_array(path)
    if suffix == ".raw":
        return _read_snapshot(path)
    data = path.read_bytes()
    if data and suffix in (".pgm", ".pfm", ".exr"):
        return _decode_unusual(data)
    try:
        return decode_depth_image(data)
    except NotDepthError as error:
        if path.with_suffix(".raw").is_file():
            raise NotDepthError(f"{error}; the depth is in {path.with_suffix('.raw').name}") from error
        raise


def holds_depth(path: Path) -> bool | None:
    """None where the file cannot be read."""
    if path.suffix.lower() in COLOUR_SUFFIXES:
        return False
    try:
        if path.suffix.lower() in (".png", ".tif", ".tiff") and header_says_depth(path):
            return True
        read_depth(path)
    except NotDepthError:
        return False
    except (InputError, OSError):
        return None
    return True


def snapshot_camera(path: Path) -> Camera | None:
    """The intrinsics that realsense-viewer saved with a `.raw` file."""
    entries, names = _snapshot_entries(path), ("fx", "fy", "ppx", "ppy")
    if not all(name in entries for name in names):
        return None
    fx, fy, cx, cy = (number(entries[name], name) for name in names)
    return Camera(fx, fy, cx, cy)


def _decode_unusual(data: bytes) -> Array:
    """Pillow would rescale a PGM to its stated maximum, and reads no EXR."""
    if found := NETPBM_SIZE.match(data):
        check_size(int(found[2]), int(found[1]))
    elif found := EXR_SIZE.search(data):
        left, top, right, bottom = struct.unpack("<4i", found[1])
        check_size(bottom - top + 1, right - left + 1)
        os.environ.setdefault("OPENCV_IO_ENABLE_OPENEXR", "1")
    else:
        raise InputError("not a PGM, PFM or OpenEXR image")
    return decode_with_opencv(data)


def _read_array(path: Path) -> Array:
    try:
        if path.suffix.lower() == ".npy":
            return as_depth(np.lib.format.open_memmap(path, "r")).copy()  # mapped, so that the size is known first
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            return as_depth(arrays[_depth_entry(archive)])
    except InputError:
        raise
    except (ValueError, EOFError, SyntaxError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"not a whole {path.suffix.lower()} file of numbers ({error})") from error


def _depth_entry(archive: zipfile.ZipFile) -> str:
    sizes = {entry.filename.removesuffix(".npy"): entry.file_size for entry in archive.infolist()}
    large = [name for name, size in sizes.items() if size > 2 * MIN_SIDE**2]
    names = [name for name in large if name.lower() == "depth"] or [name for name in large if "depth" in name.lower()]
    if not large:
        raise NotDepthError("it holds no array of a frame's size")
    if len(names := names or large) > 1:
        raise InputError(f"any of its arrays {', '.join(names[:8])} may be the frame; save that one as 'depth'")
    if sizes[names[0]] > 9 * MAX_SIDE**2:
        raise InputError(f"its array {names[0]} is far larger than a frame of {MAX_SIDE}x{MAX_SIDE} pixels")
    return names[0]


def _read_snapshot(path: Path) -> Array:
    size, entries = path.stat().st_size, mapping(_snapshot_entries(path), SNAPSHOT_KEYS, required=SNAPSHOT_KEYS)
    if entries["format"].upper() != "Z16":
        raise NotDepthError(f"the snapshot's format is {entries['format']}, not depth, which is Z16")
    columns, rows = (whole_number(entries[key], key) for key in SNAPSHOT_KEYS[1:])
    check_size(rows, columns)
    if size != 2 * rows * columns:
        raise InputError(f"the file has {size} bytes, but its {columns}x{rows} pixels need {2 * rows * columns}")
    return np.fromfile(path, "<u2").reshape(rows, columns)


def _snapshot_entries(path: Path) -> dict[str, str]:
    metadata = path.with_name(f"{path.stem}_metadata.csv")
    if not metadata.is_file():
        raise InputError(f"a .raw file does not tell its size, and realsense-viewer's {metadata.name} is not beside it")
    rows = csv.reader(metadata.read_text("utf-8-sig", "replace").splitlines())
    return {row[0].strip().lower(): row[1].strip() for row in rows if len(row) > 1}
