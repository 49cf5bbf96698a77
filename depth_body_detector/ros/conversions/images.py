"""People as images and point clouds."""

from __future__ import annotations

from array import array
from copy import copy

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from ...arrays import Array
from ...camera import Camera, ray_image
from ...depth import readings
from ...drawing import draw
from ...io.calibration import calibration_of
from ..result import Result

ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1", "float64": "64FC1"}
POINT_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1) for index, name in enumerate("xyz")
]
POINT_SPACING = 0.02  # metres; finer than any costmap, and a near person is not 100,000 points
MARGIN = 0.08  # metres taken out around a body, where hands and mixed pixels lie


def image_message(header: Header, pixels: Array) -> Image:
    encoding = "bgr8" if pixels.ndim == 3 else ENCODINGS[pixels.dtype.name]
    rows, columns = pixels.shape[:2]
    step = pixels.nbytes // rows
    return Image(header=header, height=rows, width=columns, encoding=encoding, step=step, data=_bytes(pixels))


def info_message(header: Header, camera: Camera, shape: tuple[int, ...]) -> CameraInfo:
    known = calibration_of(camera, shape)
    info = CameraInfo(header=header, width=known.width, height=known.height, distortion_model=known.distortion_model)
    info.k, info.p, info.d, info.r = np.array(known.k), np.array(known.p), array("d", known.d), np.eye(3).ravel()
    return info


def debug_image(result: Result) -> Image:
    return image_message(result.header, draw(result.image, result.people, result.settings.depth_scale))


def mask_image(result: Result) -> Image:
    """0 for the background, and else 1 + the person's index in `detections`."""
    labels = np.zeros(result.image.shape, np.uint8)
    for index, mask in enumerate(_masks(result)[:255]):
        labels[mask] = index + 1
    return image_message(result.header, labels)


def people_points(result: Result) -> PointCloud2:
    """In the optical frame, since a costmap takes the sensor's origin from the cloud's frame."""
    assert result.camera is not None
    rays, parts = ray_image(result.camera, result.image.shape), [np.zeros((0, 3), np.float32)]
    for mask, distance in zip(_masks(result), result.people.positions[:, 2], strict=True):
        stride = max(int(POINT_SPACING * result.camera.fx / distance), 1)
        rows, columns = np.multiply(np.nonzero(mask[::stride, ::stride]), stride)
        directions = np.column_stack([rays[rows, columns], np.ones(len(rows), np.float32)])
        if result.settings.radial:
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        parts.append(directions * readings(result.image[rows, columns], result.settings.depth_scale)[:, None])
    points = np.concatenate(parts)
    cloud = PointCloud2(header=result.header, height=1, width=len(points), fields=POINT_FIELDS, is_dense=True)
    cloud.point_step, cloud.row_step, cloud.data = 12, points.nbytes, _bytes(points)
    return cloud


def depth_without_people(result: Result) -> Image:
    """People become invalid (REP 117 and 118), which a mapper reads as unknown, never as free."""
    assert result.camera is not None
    depth = result.image.copy()
    for mask, distance in zip(_masks(result), result.people.positions[:, 2], strict=True):
        reach = min(round(MARGIN * result.camera.fx / distance), max(depth.shape) // 8)
        grown = cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
        depth[grown.view(bool)] = np.nan if depth.dtype.kind == "f" else 0
    return image_message(result.header, depth)


def camera_info(result: Result) -> CameraInfo:
    """The driver's own, with this frame's header; or that of the camera in use."""
    assert result.camera is not None
    if result.info is None:
        return info_message(result.header, result.camera, result.image.shape)
    info = copy(result.info)
    info.header = result.header
    return info


def _masks(result: Result) -> Array:
    assert result.people.masks is not None
    return result.people.masks


def _bytes(values: Array) -> array[int]:
    data = array("B")  # any other type is checked byte by byte
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data
