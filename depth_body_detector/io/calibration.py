"""From CameraInfo (REP 104), or a file of it, to the `Camera` of a frame."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..camera import Camera
from ..errors import InputError
from .faults import error_context
from .schema import mapping, numbers, whole_number

FISHEYE_MODELS = ("equidistant", "fisheye", "kannala")
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown")
STRETCH_LIMIT = 0.03  # decimation pads frames by a few pixels
# A calibration file's names, and those of the message.
FILE_KEYS = {
    "camera_matrix": "k",
    "projection_matrix": "p",
    "distortion_coefficients": "d",
    "image_width": "width",
    "image_height": "height",
}
KEYS = (*FILE_KEYS, *FILE_KEYS.values(), "distortion_model", "binning_x", "binning_y", "roi", "rectification_matrix")
REGION_KEYS = ("x_offset", "y_offset", "width", "height")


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
    if p[0] != 0 and (rectified or k[0] == 0):
        fx, fy, cx, cy = p[0], p[5], p[2], p[6]
    else:
        fx, fy, cx, cy = k[0], k[4], k[2], k[5]
    if fx == 0:
        raise InputError("the camera is uncalibrated: its CameraInfo is all zero; calibrate it, or set field_of_view")
    camera = Camera(fx, fy, cx, cy, *(() if rectified else _lens(info.distortion_model, tuple(d))))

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


def read_calibration(path: str | os.PathLike[str]) -> CameraCalibration:
    """Read what `camera_calibration` or OpenCV saves, or the output of `ros2 topic echo` for a CameraInfo."""
    with error_context(f"calibration {path}"):
        data = Path(path).expanduser().read_bytes().replace(b"%YAML:", b"#")  # OpenCV's first line is not YAML
        try:
            document = next(filter(None, yaml.load_all(data, yaml.BaseLoader)), None)
        except yaml.YAMLError as error:
            detail = " ".join(str(error).replace('"<byte string>", ', "").split())
            raise InputError(f"not valid YAML: {detail}") from error
        if document is None:
            raise InputError("the file is empty")
        entries = {FILE_KEYS.get(key, key): value for key, value in mapping(document, KEYS).items()}
        names = {short: name for name, short in FILE_KEYS.items()}
        for key in ("k", "width", "height"):
            if key not in entries:
                raise InputError(f"{names[key]!r} is missing; the file must be in the camera_info format of ROS")
        fields: dict[str, Any] = {"distortion_model": str(entries.get("distortion_model", ""))}
        for key, count in (("k", 9), ("p", 12), ("d", None)):
            if key in entries:
                fields[key] = _matrix(entries[key], names[key], count)
        for key in ("width", "height", "binning_x", "binning_y"):
            fields[key] = whole_number(entries.get(key, 0), names.get(key, key))
        region = mapping(entries.get("roi", {}), REGION_KEYS)
        return CameraCalibration(**fields, roi=Region(*(whole_number(region.get(key, 0), key) for key in REGION_KEYS)))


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
        raise InputError(f"unknown distortion model {model[:40]!r}; use rectified frames, with rectified set to true")
    return coefficients, False


def _matrix(value: Any, name: str, count: int | None) -> tuple[float, ...]:
    if isinstance(value, dict):
        with error_context(name):
            value = mapping(value, ("data",), required=("data",))["data"]
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        value = [entry for row in value for entry in row]
    values = numbers(value, name, count)
    if count and any(values) and (values[count // 3] or values[2 * count // 3] or values[2 * count // 3 + 1]):
        raise InputError(f"{name} must be written row by row, starting with fx, 0, cx")
    return values
