"""What a depth value means: its type, its unit and whether it is a reading at all."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from .arrays import Array
from .camera import Camera, ray_image
from .errors import BlindFrameError, InputError
from .settings import Settings

MIN_SIDE, MAX_SIDE = 16, 4096  # pixels
INVALID = 65535  # some drivers' mark for "no return"; also the limit in millimetres of any reading
REACH = (0.25, 12.0)  # metres; a frame with next to nothing in this range says nothing about people
LEAST_SIGHT = 0.002  # share of the pixels; a covered camera still gives a few stray readings


def check_size(rows: int, columns: int) -> None:
    """Refuse a frame by its stated size, before any memory is spent on it."""
    if not (MIN_SIDE <= rows <= MAX_SIDE and MIN_SIDE <= columns <= MAX_SIDE):
        raise InputError(f"the frame is {columns}x{rows} pixels; each side must be from {MIN_SIDE} to {MAX_SIDE}")


def checked_depth(depth: Array) -> Array:
    """Return the frame as a contiguous `uint16` or `float32` array, or say why it is not depth."""
    if not isinstance(depth, np.ndarray):
        raise InputError(f"depth must be a numpy array, not {type(depth).__name__}")
    if depth.ndim != 2:
        raise InputError(f"depth must have the shape (rows, columns), not {depth.shape}; is this a colour image?")
    check_size(*depth.shape)
    if depth.dtype.kind != "f" and (depth.dtype.kind, depth.dtype.itemsize) != ("u", 2):
        raise InputError(f"depth must be of type uint16 (millimetres) or float (metres), not {depth.dtype.name}")
    return np.ascontiguousarray(depth, np.float32 if depth.dtype.kind == "f" else np.uint16)


def usual_unit(values: Array) -> float:
    """Metres for 1, unless `depth_scale` says otherwise: floats are metres, and integers millimetres."""
    return 1.0 if values.dtype.kind == "f" else 0.001


def readings(values: Array, depth_scale: float) -> Array:
    """Raw values of any shape as `float32` metres, with 0 where there is no reading.

    All pass through whole millimetres, so that a scene gives the same result in every encoding.
    """
    if values.dtype.kind == "f":
        per_unit = 1000 * (depth_scale or 1)
        millimetres = np.fmin(np.fmax(values, 0, dtype=np.float32), np.float32(INVALID / per_unit))  # NaN gives 0
        millimetres *= np.float32(per_unit)
        np.rint(millimetres, out=millimetres)
        np.putmask(millimetres, millimetres >= INVALID, 0)
    else:
        millimetres = values.astype(np.float32)
        if values.size and values.max() == INVALID:
            np.putmask(millimetres, values == INVALID, 0)
        if depth_scale:
            millimetres = np.rint(millimetres * np.float32(1000 * depth_scale))
    millimetres *= np.float32(0.001)
    return millimetres


@lru_cache(maxsize=8)
def reading_table(depth_scale: float) -> Array:
    """The `readings` of every `uint16` value; for a sample of a frame, one look-up is faster than the arithmetic."""
    return readings(np.arange(INVALID + 1, dtype=np.uint16), depth_scale)


def to_metres(depth: Array, camera: Camera, settings: Settings) -> Array:
    """A whole frame as `float32` metres along the optical axis, with 0 where there is no reading."""
    values = checked_depth(depth)
    return readings(axial(values, camera, settings.depth_scale) if settings.radial else values, settings.depth_scale)


def axial(radial: Array, camera: Camera, depth_scale: float) -> Array:
    """A frame of distances along each ray as depths along the optical axis, in the same type and unit."""
    is_float = radial.dtype.kind == "f"
    largest = (INVALID - 0.5) / (1000 * (depth_scale or 1)) if is_float else INVALID - 1
    valid = cv2.threshold(radial, largest, 0, cv2.THRESH_TOZERO_INV)[1]  # or "no return" would become a reading
    share = _axial_share(camera, radial.shape)
    return cv2.multiply(valid, share, valid, dtype=cv2.CV_32F if is_float else cv2.CV_16U)


def to_millimetres(metres: Array) -> Array:
    """Metres as the `uint16` of REP 118."""
    return np.rint(readings(metres, 1.0) * 1000).astype(np.uint16)


def check_readings(metres: Array, raw: Array, settings: Settings) -> None:
    """Refuse a frame that would be answered with "nobody" whoever stood there; `metres` is a sample of `raw`."""
    depth_scale, farthest = settings.depth_scale, max(REACH[1], settings.max_range)
    within_reach = np.count_nonzero((metres > REACH[0]) & (metres < farthest))
    if within_reach >= 0.01 * metres.size or within_reach >= max(
        LEAST_SIGHT * metres.size, 0.01 * np.count_nonzero(metres)
    ):
        return
    values = raw[np.isfinite(raw) & (raw > 0) & (raw != INVALID)]
    if len(values) < 2 * LEAST_SIGHT * raw.size:
        raise BlindFrameError("the frame holds next to no depth readings; is the camera covered or blind?")
    median = float(np.median(values))
    distance = median * (depth_scale or usual_unit(raw))
    problem = f"the frame has nothing from {REACH[0]} to {farthest:g} m: its median value {median:g} is {distance:g} m"
    if distance <= REACH[0]:
        raise BlindFrameError(f"{problem}; the camera is covered, or `depth_scale` (metres per unit) must be set")
    example = ", 0.001 if these floats hold millimetres" if raw.dtype.kind == "f" else ""
    raise InputError(f"{problem}; set `depth_scale` to the metres per unit{example}")


@lru_cache(maxsize=2)
def _axial_share(camera: Camera, shape: tuple[int, int]) -> Array:
    return 1 / np.sqrt(1 + np.square(ray_image(camera, shape)).sum(axis=2))
