"""New messages of the library that a header comes from, so that one builder serves rclpy and rosbags."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ...arrays import Array


def message_class(name: str, header: Any) -> Callable[..., Any]:
    """The constructor of `name`, such as "sensor_msgs/Image". Fields that it is not given have their defaults."""
    return _message_class(name, hasattr(header, "__msgtype__"))


def byte_field(values: Array) -> array[int]:
    """The contents of a `uint8[]` field; rclpy checks any other type byte by byte."""
    data = array("B")
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data


@cache
def _message_class(name: str, for_rosbags: bool) -> Any:
    if for_rosbags:
        from .types import message  # the node has no use for rosbags

        return lambda **fields: message(name, **fields)
    package, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)
