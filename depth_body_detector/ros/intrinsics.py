"""The camera of each frame: from the settings, from the latest CameraInfo, or from a point cloud itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, PointCloud2

from ..camera import Camera
from ..errors import InputError
from ..io.calibration import camera_from_info
from ..io.faults import error_context
from ..io.frames import given_camera
from ..io.messages.cloud import camera_from_cloud
from ..io.options import ReadingSettings, info_topic_beside
from .options import NodeSettings
from .subscriptions import LatestMessage

DEFAULT_TOPIC = "depth/camera_info"
TIMEOUT = 0.5  # seconds that a frame waits for the first CameraInfo, which drivers send just after it


class Intrinsics:
    def __init__(self, node: Node, settings: NodeSettings, on_change: Callable[[], None]) -> None:
        depth_topic = node.resolve_topic_name(settings.depth_topic)
        given = ReadingSettings(settings.rectified, settings.field_of_view, camera=settings.calibration)
        self._given, self._rectified = given_camera(given, depth_topic), settings.is_rectified(depth_topic)
        is_remapped = node.resolve_topic_name(DEFAULT_TOPIC) != node.resolve_topic_name(DEFAULT_TOPIC, only_expand=True)
        self._named = settings.camera_info_topic or (DEFAULT_TOPIC if is_remapped else "")
        topic = self._named or info_topic_beside(depth_topic)
        self.source = LatestMessage(node, topic, CameraInfo, on_change)
        self._last: tuple[CameraInfo, tuple[int, ...], Camera] | None = None

    def is_ready(self, message: Any, waited: float) -> bool:
        return self.source.has_come or not self._needs_info(message) or waited > TIMEOUT

    def camera(self, message: Any, shape: tuple[int, ...]) -> tuple[Camera, CameraInfo | None]:
        """Also gives the CameraInfo, if that is where the camera came from."""
        if not self._needs_info(message):
            return self._given(shape) if self._given else camera_from_cloud(message), None
        if (info := self.source.get()) is None:
            raise InputError(
                f"no CameraInfo has come on {self.source.topic}; set `camera_info_topic`, "
                "`calibration` (a file) or `field_of_view` (degrees)"
            )
        if self._last is None or self._last[0] is not info or self._last[1] != shape:
            with error_context(self.source.topic):
                self._last = info, shape, camera_from_info(info, shape, self._rectified)
        return self._last[2], info

    def _needs_info(self, message: Any) -> bool:
        return not self._given and bool(self._named or not isinstance(message, PointCloud2))
