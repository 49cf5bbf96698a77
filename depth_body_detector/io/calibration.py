"""From CameraInfo (REP 104) to the `Camera` of a frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import yaml

from ..camera import Camera
from ..errors import InputError

FISHEYE_MODELS = ("equi", "fisheye", "kannala")
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "brown")
STRETCH_LIMIT = 0.03  # decimation pads frames by a few pixels
# A calibration file's names, and those of the message.
FILE_KEYS = {
    "camera_matrix": "k",
    "projection_matrix": "p",
    "distortion_coefficients": "d",
    "image_width": "width",
    "image_height": "height",
}


@dataclass(frozen=True)
class Region:
    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class CameraCalibration:
    """The fields of CameraInfo that matter here."""

    width: int
    height: int
    k: tuple[float, ...]
    p: tuple[float, ...] = (0.0,) * 12
    d: tuple[float, ...] = ()
    distortion_model: str = ""
    binning_x: int = 0
    binning_y: int = 0
    roi: Region = Region()


def camera_from_info(info: Any, shape: tuple[int, ...], rectified: bool) -> Camera:
    """The camera for frames of `shape`, from a CameraInfo of ROS 1 or 2 or a `CameraCalibration`."""
    k, p, d = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)
    has_k, has_p = (matrix[0] != 0 and (matrix[0], matrix[2]) != (1, 0) for matrix in (k, p))  # not zero or identity
    if not (has_k or has_p):
        raise InputError(
            "the camera is uncalibrated: its K and P are zero or the identity; calibrate it, or set `field_of_view`"
        )
    if has_p and (rectified or not has_k):
        fx, fy, cx, cy = p[0], p[5], p[2], p[6]
    else:
        fx, fy, cx, cy = k[0], k[4], k[2], k[5]
    camera = Camera(fx, fy, cx, cy, *(() if rectified or not has_k else _lens(info.distortion_model, tuple(d))))

    roi, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    if info.width and info.height:
        camera.check_fits((info.height, info.width))
    cx, cy = (camera.cx - roi.x_offset) / across, (camera.cy - roi.y_offset) / down
    camera = Camera(camera.fx / across, camera.fy / down, cx, cy, camera.distortion, camera.fisheye)
    columns = (roi.width or info.width) / across or shape[1]
    rows = (roi.height or info.height) / down or shape[0]
    if abs(shape[1] / columns * rows / shape[0] - 1) > STRETCH_LIMIT:
        raise InputError(
            f"the calibration is for {columns:g}x{rows:g} frames, which have other proportions than "
            f"these of {shape[1]}x{shape[0]}; is it that of another camera or mode?"
        )
    if (rows, columns) != shape[:2]:
        camera = camera.scaled(shape[1] / columns, shape[0] / rows)
    camera.check_fits(shape)
    return camera


def calibration_of(camera: Camera, shape: tuple[int, ...]) -> CameraCalibration:
    k = (camera.fx, 0.0, camera.cx, 0.0, camera.fy, camera.cy, 0.0, 0.0, 1.0)
    pinhole = "plumb_bob" if len(camera.distortion) <= 5 else "rational_polynomial"
    p = (*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0)
    return CameraCalibration(
        shape[1], shape[0], k, p, camera.distortion or (0.0,) * 5, "equidistant" if camera.fisheye else pinhole
    )


def calibration_text(calibration: CameraCalibration) -> str:
    """The contents of a camera_info file."""
    document: dict[str, Any] = {"distortion_model": calibration.distortion_model}
    for name, key in FILE_KEYS.items():
        value, rows = getattr(calibration, key), 1 if key == "d" else 3
        is_matrix = isinstance(value, tuple)
        document[name] = {"rows": rows, "cols": len(value) // rows, "data": list(value)} if is_matrix else value
    return str(yaml.safe_dump(document, default_flow_style=None))


def _lens(model: str, coefficients: tuple[float, ...]) -> tuple[tuple[float, ...], bool]:
    if any(name in model.lower() for name in FISHEYE_MODELS):
        return (*coefficients, 0.0, 0.0, 0.0, 0.0)[:4], True
    if model and any(coefficients) and not any(name in model.lower() for name in PINHOLE_MODELS):
        raise InputError(f"unknown distortion model {model[:40]!r}; use rectified frames, with `rectified` set to true")
    return coefficients, False
