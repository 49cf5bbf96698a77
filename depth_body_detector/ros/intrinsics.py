"""The camera of each frame: from the settings, from the latest CameraInfo, or from a point cloud itself."""

from __future__ import annotations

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
from .subscriptions import Follower, poll

DEFAULT_TOPIC = "depth/camera_info"
PATIENCE = 0.2  # seconds that a frame waits, once, for the CameraInfo that drivers send just after it


class Intrinsics:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        depth_topic = node.resolve_topic_name(settings.depth_topic)
        given = ReadingSettings(settings.rectified, settings.field_of_view, camera=settings.calibration)
        self._given, self._rectified = given_camera(given, depth_topic), settings.is_rectified(depth_topic)
        is_remapped = node.resolve_topic_name(DEFAULT_TOPIC) != node.resolve_topic_name(DEFAULT_TOPIC, only_expand=True)
        self._named = settings.camera_info_topic or (DEFAULT_TOPIC if is_remapped else "")
        self._source = Follower(node, self._named or info_topic_beside(depth_topic), {CameraInfo: 1}, latched=True)
        self._patient = True
        self._info: CameraInfo | None = None

    def camera(self, message: Any, shape: tuple[int, ...]) -> tuple[Camera, CameraInfo | None]:
        """Also gives the CameraInfo, if that is where the camera came from."""
        if self._given:
            return self._given(shape), None
        if isinstance(message, PointCloud2) and not self._named:
            return camera_from_cloud(message), None
        self._update()
        try:
            return self._from_info(shape), self._info
        except InputError:
            was_patient, self._patient = self._patient, False
            if not was_patient or not poll(self.follow, PATIENCE):
                raise
        return self._from_info(shape), self._info

    def follow(self) -> bool:
        """Match the publishers; return whether a CameraInfo has come."""
        has_come = self._update()
        self._source.follow()
        return has_come

    def close(self) -> None:
        self._source.close()

    def _update(self) -> bool:
        for info, _ in self._source.take():
            self._info = info
            return True
        return False

    def _from_info(self, shape: tuple[int, ...]) -> Camera:
        if self._info is None:
            raise InputError(
                f"no CameraInfo has come on {self._source.topic}; set camera_info_topic, "
                "calibration (a file) or field_of_view (degrees)"
            )
        with error_context(self._source.topic):
            camera = camera_from_info(self._info, shape, self._rectified)
        self._patient = True
        return camera
