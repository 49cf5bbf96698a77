"""People as images and point clouds."""

from __future__ import annotations

from copy import copy

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from ...arrays import Array
from ...camera import ray_image
from ...depth import readings
from ...drawing import draw
from ...io.messages.factory import byte_field
from ...io.messages.image import image_message, info_message
from ..result import Result

POINT_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1) for index, name in enumerate("xyz")
]
POINT_SPACING = 0.02  # metres; finer than any costmap, and a near person is not 100,000 points
MARGIN = 0.08  # metres taken out around a body, where hands and mixed pixels lie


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
    cloud.point_step, cloud.row_step, cloud.data = 12, points.nbytes, byte_field(points)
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
