"""The message types of bags, without ROS."""

from __future__ import annotations

from array import array
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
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
    """A ROS 2 message, such as `message("geometry_msgs/Point", 0, 0, 1)`, with defaults for the fields not given."""
    store, kind = ros2_types(name), name.replace("/", "/msg/")
    for key, (node, detail) in store.fielddefs[kind][1][len(fields) :]:
        if key not in named:
            named[key] = 1.0 if (name, key) == ("geometry_msgs/Quaternion", "w") else _default(node, detail)
        elif isinstance(named[key], array):
            named[key] = np.asarray(named[key])
    return store.types[kind](*fields, **named)


def header(stamp_ns: int, frame_id: str) -> Any:
    return message("std_msgs/Header", message("builtin_interfaces/Time", *divmod(int(stamp_ns), 10**9)), frame_id)


def _default(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return message(detail.replace("/msg/", "/"))
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (inner, element), length = detail
    return np.zeros(length if node == Nodetype.ARRAY else 0, element[0]) if inner == Nodetype.BASE else []
