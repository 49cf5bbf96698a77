"""People as images and point clouds."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from ...arrays import Array
from ...camera import ray_image
from ...depth import readings
from ...drawing import draw
from ...io.messages.image import image_message, info_message
from ..placement import IDENTITY, transformed
from ..result import Result
from .clouds import cloud_message

POINT_SPACING = 0.02  # metres; finer than any costmap, and a near person is not 100,000 points
MARGIN = 0.08  # metres taken out around a body, where hands and mixed pixels lie

Region = tuple[slice, slice]


def debug_image(result: Result) -> Image:
    return image_message(result.header, draw(result.image, result.people, result.settings.depth_scale))


def mask_image(result: Result) -> Image:
    """0 for the background, and else 1 + the person's index in `detections`."""
    labels = np.zeros(result.image.shape, np.uint8)
    for label, (mask, region, _, _) in zip(range(1, 256), _bodies(result), strict=False):
        labels[region] |= mask[region].view(np.uint8) * np.uint8(label)
    return image_message(result.header, labels)


def people_points(result: Result) -> PointCloud2:
    """In the camera's frame, since a costmap takes the sensor's origin from the cloud's frame."""
    assert result.camera is not None
    rays, parts = ray_image(result.camera, result.image.shape).reshape(-1, 2), [np.zeros((0, 3), np.float32)]
    for mask, (rows, columns), pixels_a_metre, _ in _bodies(result):
        stride = max(int(POINT_SPACING * pixels_a_metre), 1)
        down, across = mask[rows.start : rows.stop : stride, columns.start : columns.stop : stride].nonzero()
        down, across = down * stride + rows.start, across * stride + columns.start
        depths = readings(result.image[down, across], result.settings.depth_scale)
        points = np.ones((len(depths), 3), np.float32)
        points[:, :2] = rays.take(down * mask.shape[1] + across, axis=0)
        if result.settings.radial:
            depths /= np.linalg.norm(points, axis=1)
        parts.append(points * depths[:, None])
    points = np.concatenate(parts)
    stamp = result.placement.header.stamp if result.placement else result.header.stamp
    header = Header(stamp=stamp, frame_id=result.header.frame_id)
    return cloud_message(header, points if result.to_sensor is IDENTITY else transformed(result.to_sensor, points))


def depth_without_people(result: Result) -> Image:
    """People become invalid (REP 117 and 118), which a mapper reads as unknown, never as free."""
    depth, invalid = result.image.copy(), np.nan if result.image.dtype.kind == "f" else 0
    for mask, region, _, margin in _bodies(result):
        # A dilation, whose time does not grow with the margin.
        grown = cv2.boxFilter(
            np.ascontiguousarray(mask[region]).view(np.uint8), -1, (2 * margin + 1,) * 2, normalize=False
        )
        cv2.copyTo(np.full_like(depth[region], invalid), grown, depth[region])
    return image_message(result.header, depth)


def camera_info(result: Result) -> CameraInfo:
    """The driver's own, with this frame's header; or that of the camera in use."""
    assert result.camera is not None
    if result.info is None:
        return info_message(result.header, result.camera, result.image.shape)
    info = copy(result.info)
    info.header = result.header
    return info


def _bodies(result: Result) -> Iterator[tuple[Array, Region, float, int]]:
    """Each mask, the region of its box and a margin, its pixels a metre, and that margin in pixels."""
    people = result.people
    assert result.camera is not None and people.masks is not None
    for mask, box, distance in zip(people.masks, people.boxes.tolist(), people.positions[:, 2].tolist(), strict=True):
        pixels_a_metre, (left, top, right, bottom) = result.camera.fx / distance, map(round, box)
        margin = min(round(MARGIN * pixels_a_metre), max(mask.shape) // 8)
        reach = margin + 1
        region = np.s_[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
        yield mask, region, pixels_a_metre, margin
