"""Image messages from and to arrays, and the CameraInfo that goes with them."""

from __future__ import annotations

import struct
from array import array
from typing import Any

import cv2
import numpy as np

from ...arrays import Array
from ...camera import Camera
from ...depth import check_size
from ...errors import InputError
from ..calibration import calibration_of
from ..images import as_depth, decode_colour_image, decode_depth_image
from .cloud import cloud_depth
from .factory import byte_field, message_class
from .rvl import decode_rvl
from .zstd import is_zstd, unpack_zstd, zstd_encoding

DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8", "16SC1": "i2", "32SC1": "i4"}
ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1", "float64": "64FC1"}
# Channels, and the conversion to BGR.
COLOUR_TYPES = {
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "8UC1": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}
QUANTISATION = struct.Struct("<iff")  # the header of `compressedDepth`
PNG_SIGNATURE, JPEG_SIGNATURE = b"\x89PNG", b"\xff\xd8\xff"
CUT_BY_JPEG = "JPEG has cut this depth to 8 bits; use the raw topic or its compressedDepth transport"


def image_message(header: Any, pixels: Array) -> Any:
    """An Image of depth, of one 8-bit channel or of BGR."""
    encoding, (rows, columns) = "bgr8" if pixels.ndim == 3 else ENCODINGS[pixels.dtype.name], pixels.shape[:2]
    layout = {"height": rows, "width": columns, "encoding": encoding, "step": pixels.nbytes // rows}
    return message_class("sensor_msgs/Image", header)(header=header, **layout, data=byte_field(pixels))


def info_message(header: Any, camera: Camera, shape: tuple[int, ...]) -> Any:
    known = calibration_of(camera, shape)
    lens = {"distortion_model": known.distortion_model, "d": array("d", known.d)}
    info = message_class("sensor_msgs/CameraInfo", header)(
        header=header, width=known.width, height=known.height, **lens
    )
    info.k, info.p, info.r = np.array(known.k), np.array(known.p), np.eye(3).ravel()
    return info


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def encoding_of(message: Any) -> str:
    """The encoding of an Image, or that which a CompressedImage had before compression."""
    if is_zstd(message):
        return zstd_encoding(message)
    return str(message.format.split(";")[0].strip() if hasattr(message, "format") else message.encoding)


def is_jpeg(message: Any) -> bool:
    return hasattr(message, "format") and bytes(message.data[:3]) == JPEG_SIGNATURE


def decode_depth(message: Any) -> Array:
    """The (rows, columns) depth in an Image, a CompressedImage or an organised PointCloud2.

    The array has the values that were sent, in native byte order. It may be a read-only view of the message.
    """
    if hasattr(message, "fields"):
        return cloud_depth(message)
    if is_zstd(message):
        message = unpack_zstd(message)
    encoding = encoding_of(message)
    is_compressed = hasattr(message, "format")
    if is_compressed and encoding.lower() in ("png", "tiff", ""):
        return decode_depth_image(bytes(message.data))
    if encoding not in DEPTH_TYPES:
        raise InputError(f"the encoding {encoding[:40]!r} is not depth, which is one of {', '.join(DEPTH_TYPES)}")
    if not is_compressed:
        dtype = np.dtype(DEPTH_TYPES[encoding])
        values = _pixels(message, dtype.newbyteorder(">" if message.is_bigendian else "<"))[..., 0]
        return as_depth(values) if dtype.kind == "i" else values.astype(dtype, copy=False)
    if is_jpeg(message):
        raise InputError(CUT_BY_JPEG)
    if "compressedDepth" in message.format:
        return _compressed_depth(np.frombuffer(message.data, np.uint8), encoding)
    return decode_depth_image(bytes(message.data))


def decode_colour(message: Any) -> Array:
    """The image in an Image or CompressedImage as BGR."""
    if hasattr(message, "fields"):
        raise InputError("this is a point cloud, but the model takes colour")
    if is_zstd(message):
        message = unpack_zstd(message)
    encoding = encoding_of(message)
    if hasattr(message, "format") and encoding not in DEPTH_TYPES:
        return decode_colour_image(bytes(message.data))
    if encoding not in COLOUR_TYPES:
        raise InputError(f"the encoding {encoding[:40]!r} is not colour, which is one of {', '.join(COLOUR_TYPES)}")
    channels, conversion = COLOUR_TYPES[encoding]
    pixels = _pixels(message, np.dtype(np.uint8), channels)
    if channels == 2 and message.width % 2:
        raise InputError(f"a {encoding} image cannot have the odd width {message.width}")
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _pixels(message: Any, dtype: np.dtype[Any], channels: int = 1) -> Array:
    rows, columns, step = int(message.height), int(message.width), int(message.step)
    check_size(rows, columns)
    pixel = dtype.itemsize * channels
    if step < columns * pixel:
        raise InputError(f"the step of {step} bytes is too short for {columns} pixels of {message.encoding}")
    if len(message.data) != rows * step:
        raise InputError(
            f"the image has {len(message.data)} bytes, but {rows} rows with step {step} need {rows * step}"
        )
    return np.ndarray((rows, columns, channels), dtype, message.data, strides=(step, pixel, dtype.itemsize))


def _compressed_depth(data: Array, encoding: str) -> Array:
    if len(data) <= QUANTISATION.size:
        raise InputError(f"the compressedDepth data is cut off: it has {len(data)} bytes")
    payload = data[QUANTISATION.size :]
    is_png = payload[:4].tobytes() == PNG_SIGNATURE  # older distributions do not name the codec
    values = decode_depth_image(payload.tobytes()) if is_png else decode_rvl(payload)
    if DEPTH_TYPES[encoding] == "u2":
        return values
    _, scale, offset = QUANTISATION.unpack_from(data.data)
    if not (0 < scale < np.inf and np.isfinite(offset)):
        raise InputError(f"the compressedDepth header is damaged: its quantisation is {scale:g}, {offset:g}")
    with np.errstate(all="ignore"):
        metres = np.float32(scale) / (values.astype(np.float32) - np.float32(offset))
    metres[values == 0] = np.nan
    return metres
