"""Organised PointCloud2 messages, which hold both a depth frame and its intrinsics."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import Array
from ...camera import Camera
from ...depth import check_size
from ...errors import BlindFrameError, InputError

FIELD_TYPES = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64
SAMPLES_A_SIDE = 32
LEAST_CORRELATION = 0.95  # between pixel and ray; lens distortion lowers it far less


def cloud_depth(message: Any) -> Array:
    """(rows, columns) `float32` metres."""
    axes = _axes(message)
    _fit_pinhole(axes)  # in any other frame, z is not depth
    with np.errstate(all="ignore"):
        return axes[2].astype(np.float32)


def camera_from_cloud(message: Any) -> Camera:
    """The pinhole camera that best explains the points, for clouds that come without CameraInfo."""
    camera = _fit_pinhole(_axes(message))
    if camera is None:
        raise BlindFrameError("the point cloud holds next to no points; is the camera covered or blind?")
    return camera


def _axes(message: Any) -> list[Array]:
    rows, columns = int(message.height), int(message.width)
    point, step = int(message.point_step), int(message.row_step)
    if rows == 1:
        raise InputError("the point cloud is not organised (its height is 1); use the depth image, or an ordered cloud")
    check_size(rows, columns)
    if step < columns * point or len(message.data) != rows * step:
        raise InputError(
            f"the point cloud has {len(message.data)} bytes and a row_step of {step}, "
            f"which does not fit {columns}x{rows} points of {point} bytes"
        )
    fields = {field.name: field for field in message.fields}
    axes: list[Array] = []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in FIELD_TYPES:
            raise InputError(f"the point cloud has no floating-point field {name!r}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + FIELD_TYPES[fields[name].datatype])
        if fields[name].offset + dtype.itemsize > point:
            raise InputError(f"the point cloud's field {name!r} lies outside its points of {point} bytes")
        axes.append(np.ndarray((rows, columns), dtype, message.data, fields[name].offset, (step, point)))
    return axes


def _fit_pinhole(axes: list[Array]) -> Camera | None:
    """None where there are too few points to tell."""
    stride = max(min(axes[0].shape) // SAMPLES_A_SIDE, 1)
    with np.errstate(all="ignore"):
        x, y, z = (axis[::stride, ::stride].astype(float) for axis in axes)
        is_valid = np.isfinite(x + y + z) & (z != 0)
        (rows, columns), depths, lines = is_valid.nonzero(), z[is_valid], []
        if not len(rows) or min(rows[-1] - rows[0], columns.max() - columns.min()) < 2:
            return None
        is_behind = 2 * np.count_nonzero(depths < 0) > len(depths)
        for pixels, offsets in ((columns * float(stride), x), (rows * float(stride), y)):
            rays = offsets[is_valid] / depths
            ray, pixel = rays.sum() / len(rays), pixels.sum() / len(rays)
            rays, pixels = rays - ray, pixels - pixel
            shared, spread = rays @ pixels, rays @ rays
            if is_behind or not shared > LEAST_CORRELATION * np.sqrt(spread * (pixels @ pixels)) > 0:
                raise InputError(
                    "the point cloud is not in a camera's optical frame (x right, y down, z forward); "
                    "use the depth image"
                )
            lines.append((shared / spread, pixel - shared / spread * ray))
    (fx, cx), (fy, cy) = np.round(lines, 2)  # rounded, so that every frame gives the same camera
    return Camera(fx, fy, cx, cy)
