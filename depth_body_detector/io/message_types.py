"""The message types of bags, without ROS."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"

# As in Humble and later. rosbags knows only the core packages.
VISION_MSGS = {
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "ObjectHypothesis": "string class_id; float64 score",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "Pose2D": "Point2D position; float64 theta",
    "Point2D": "float64 x; float64 y",
}


@cache
def ros2_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in VISION_MSGS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return store


@cache
def ros1_types(name: str, definition: str) -> Typestore:
    """The types of one topic, from the definition that a ROS 1 bag carries."""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, name))
    return store


def message(name: str, *fields: Any, **named: Any) -> Any:
    """A ROS 2 message, such as `message("geometry_msgs/Point", 0, 0, 1)`."""
    return ros2_types().types[name.replace("/", "/msg/")](*fields, **named)


def header(stamp_ns: int, frame_id: str) -> Any:
    return message("std_msgs/Header", message("builtin_interfaces/Time", *divmod(int(stamp_ns), 10**9)), frame_id)


def pose_at(position: Any) -> Any:
    point, upright = message("geometry_msgs/Point", *position), message("geometry_msgs/Quaternion", 0, 0, 0, 1)
    return message("geometry_msgs/PoseWithCovariance", message("geometry_msgs/Pose", point, upright), np.zeros(36))
