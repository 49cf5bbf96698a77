"""The message types of bags, without ROS."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"

VISION_MSGS = Path(__file__).parents[2] / "vision_msgs"  # rosbags knows only the core packages


@cache
def _core_types() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def ros2_types(name: str) -> Typestore:
    """A store that knows this type. Parsing `vision_msgs` takes time, so that waits until it is needed."""
    store = _core_types()
    if name.startswith("vision_msgs/") and DETECTIONS not in store.types:
        texts = {f"vision_msgs/msg/{path.stem}": path.read_text("utf-8") for path in VISION_MSGS.glob("*.msg")}
        store.register({kind: get_types_from_msg(text, kind)[kind] for kind, text in texts.items()})
    return store


@cache
def ros1_types(name: str, definition: str) -> Typestore:
    """The types of one topic, from the definition that a ROS 1 bag carries."""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, name))
    return store


def message(name: str, *fields: Any, **named: Any) -> Any:
    """A ROS 2 message, such as `message("geometry_msgs/Point", 0, 0, 1)`."""
    return ros2_types(name).types[name.replace("/", "/msg/")](*fields, **named)


def header(stamp_ns: int, frame_id: str) -> Any:
    return message("std_msgs/Header", message("builtin_interfaces/Time", *divmod(int(stamp_ns), 10**9)), frame_id)


def pose_at(position: Any) -> Any:
    point, upright = message("geometry_msgs/Point", *position), message("geometry_msgs/Quaternion", 0, 0, 0, 1)
    return message("geometry_msgs/PoseWithCovariance", message("geometry_msgs/Pose", point, upright), np.zeros(36))
