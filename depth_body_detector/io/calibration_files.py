"""Calibration files of ROS, OpenCV, Open3D, Kalibr and the RealSense SDK, and bare matrices."""

from __future__ import annotations

import io
import json
import os
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from ..errors import InputError
from .calibration import FILE_KEYS, CameraCalibration, Region
from .faults import error_context
from .schema import mapping, number, numbers, parse_json, whole_number

# Other programs' names for the fields of CameraInfo, in lower case and without underscores.
ALIASES = {
    "k": ("cameramatrix", "intrinsicmatrix", "intrinsics", "intrinsic", "mtx", "camk"),
    "p": ("projectionmatrix",),
    "d": ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "coeffs"),
    "width": ("imagewidth", "w"),
    "height": ("imageheight", "h"),
    "resolution": ("imagesize",),
    "distortion_model": ("distortionmodel", "model"),
    "cx": ("ppx",),
    "cy": ("ppy",),
}
FIELDS = {alias: key for key, aliases in ALIASES.items() for alias in aliases}
KEYS = (*FILE_KEYS, "distortion_model", "binning_x", "binning_y", "roi", "rectification_matrix")
REGION_KEYS = ("x_offset", "y_offset", "width", "height")
PINHOLE = ("fx", "fy", "cx", "cy")
RADIAL_TANGENTIAL = ("k1", "k2", "p1", "p2", "k3")
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
LARGEST_FILE = 2**24  # bytes


def read_calibration(path: str | os.PathLike[str]) -> CameraCalibration:
    with error_context(f"calibration {path}"):
        file = Path(path).expanduser()
        if file.stat().st_size > LARGEST_FILE:
            raise InputError("the file is far too large for a calibration")
        return calibration_from(_document(file.read_bytes()))


def calibration_from(document: Any) -> CameraCalibration:
    """From a matrix, or from a mapping with any program's names."""
    if isinstance(document, list):
        return CameraCalibration(0, 0, _camera_matrix(document, "the file", counts=(9, 12, 16)))
    entries = _one_camera(document)
    if str(entries.get("camera_model", "pinhole")).lower() != "pinhole":
        raise InputError(f"the camera model is {entries['camera_model']!r}; only pinhole cameras are supported")
    if "k" not in entries:
        entries["k"] = [number(entries[name], name) for name in PINHOLE]
    if "d" not in entries and "k1" in entries:
        entries["d"] = [entries.get(name, 0) for name in RADIAL_TANGENTIAL]
    if "resolution" in entries:
        entries["width"], entries["height"] = numbers(_values(entries["resolution"], "resolution"), "resolution", 2)
    if ("width" in entries) != ("height" in entries):
        raise InputError(f"'image_{'height' if 'width' in entries else 'width'}' is missing")
    model = "fisheye" if str(entries.get("fisheye_model")) == "1" else str(entries.get("distortion_model", ""))
    fields: dict[str, Any] = {"k": _camera_matrix(entries["k"], "camera_matrix", counts=(9, 4, 12, 16))}
    for key, name, count in (("p", "projection_matrix", 12), ("d", "distortion_coefficients", None)):
        if key in entries:
            fields[key] = numbers(_values(entries[key], name), name, count)
    if any(fields.get("p", (0,) * 12)[index] for index in (4, 8, 9)):
        raise InputError("projection_matrix must be written row by row, starting with fx, 0, cx")
    for key in ("width", "height", "binning_x", "binning_y"):
        fields[key] = whole_number(entries.get(key, 0), key)
    region = mapping(entries.get("roi", {}), REGION_KEYS)
    roi = Region(*(whole_number(region.get(key, 0), key) for key in REGION_KEYS))
    return CameraCalibration(**fields, distortion_model=model, roi=roi)


def _document(data: bytes) -> Any:
    try:
        if data.startswith((b"\x93NUMPY", b"PK")):
            arrays = np.load(io.BytesIO(data))
            return arrays.tolist() if isinstance(arrays, np.ndarray) else {key: arrays[key].tolist() for key in arrays}
        text = data.decode(json.detect_encoding(data), "replace").strip()
        if text.startswith("<"):
            return _from_xml(ElementTree.fromstring(data.strip()))
        if re.match(r'\{\s*"', text):
            return parse_json(text.encode())
        if (bare := re.sub("#.*", "", text)).strip() and not re.sub(rf"{NUMBER}|[\s,;\[\]()]", "", bare):
            return re.findall(NUMBER, bare)
        # OpenCV's first line is not YAML.
        document = next(filter(None, yaml.load_all(text.replace("%YAML:", "#"), yaml.BaseLoader)), None)
    except yaml.YAMLError as error:
        detail = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise InputError(f"not valid YAML: {detail}") from error
    except ElementTree.ParseError as error:
        raise InputError(f"not valid XML: {error}") from error
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"not a whole numpy file of numbers ({error})") from error
    if document is None:
        raise InputError("the file is empty")
    return document


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else (element.text or "").strip(' \n\t"')


def _one_camera(document: Any) -> dict[str, Any]:
    """The entries of the file's camera under CameraInfo's names. Of several, the one that is named for depth."""
    if not isinstance(document, dict):
        raise InputError(f"expected entries such as 'camera_matrix', or a matrix, not {str(document)[:40]!r}")
    entries = mapping(document, ("k",))
    long_names = {short: name for name, short in FILE_KEYS.items()}
    mapping({long_names.get(key, key): value for key, value in _renamed(entries).items()}, KEYS)  # finds misspellings
    if _has_intrinsics(entries):
        return _renamed(entries)
    cameras = {key: value for key, value in entries.items() if isinstance(value, dict) and _has_intrinsics(value)}
    for_depth = [key for key, value in cameras.items() if "depth" in f"{key} {value.get('rostopic')}".lower()]
    if len(names := for_depth or list(cameras)) == 1:
        return _one_camera(cameras[names[0]])
    if names := names or [key for key in entries if re.fullmatch(r"(m|k|camera_?matrix)_?(\d|l|r|left|right)", key)]:
        raise InputError(f"it holds several cameras ({', '.join(names)}); keep only the depth camera's entries")
    raise InputError(
        f"'camera_matrix' is missing, and so are fx, fy, cx and cy; it has {', '.join(list(entries)[:12])}"
    )


def _renamed(entries: dict[str, Any]) -> dict[str, Any]:
    names = (re.sub(r"^camera1?\.", "", str(key).strip().lower()) for key in entries)  # ORB-SLAM's prefix
    return {FIELDS.get(name.replace("_", ""), name): value for name, value in zip(names, entries.values(), strict=True)}


def _has_intrinsics(entries: dict[str, Any]) -> bool:
    fields = _renamed(entries)
    is_matrix = "k" in fields and not (isinstance(fields["k"], dict) and _has_intrinsics(fields["k"]))
    return is_matrix or all(name in fields for name in PINHOLE)


def _values(value: Any, name: str) -> Any:
    """A matrix in any notation as one list."""
    if isinstance(value, dict):
        with error_context(name):
            value = mapping(value, ("data",), required=("data",))["data"]
    if isinstance(value, str):
        return value.replace(",", " ").split()
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        return [entry for row in value for entry in row]
    return value


def _camera_matrix(value: Any, name: str, counts: tuple[int, ...]) -> tuple[float, ...]:
    values = _values(value, name)
    values = numbers(values, name, len(values) if isinstance(values, list) and len(values) in counts else 9)
    if len(values) == 4:
        fx, fy, cx, cy = values
        return (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0)
    matrix = np.reshape(values, (-1, 3 if len(values) == 9 else 4))[:3, :3]
    for rows in (matrix, matrix.T):  # Open3D and MATLAB write column by column
        if not np.tril(rows, -1).any():
            return tuple(rows.ravel().tolist())
    raise InputError(f"{name} is no camera matrix, whose rows are fx, 0, cx and 0, fy, cy and 0, 0, 1")
