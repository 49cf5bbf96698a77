"""Points for Nav2's collision monitor where `people_points` has none: hidden people, and a blind camera."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ...settings import SettingGroup, setting
from ..consumer import ConsumerNode
from ..conversions.clouds import cloud_message
from ..conversions.tracks import ObjectWithCovarianceArray, tracks_in

COPIES = 20  # of each point; a zone acts only on several


@dataclass(frozen=True)
class GuardSettings(SettingGroup):
    base_frame: str = setting("base_link", "The robot's frame, whose origin lies in the stop zone.")
    timeout: float = setting(0.3, "Seconds without new tracks after which the robot stops.", limits=(0.05, 60))


class GuardNode(ConsumerNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("guard", GuardSettings, 0.05, **options)
        self._points = self.create_publisher(PointCloud2, "guard_points", 1)
        self.listen(ObjectWithCovarianceArray, "tracks", self._on_tracks)

    def tick(self) -> None:
        if self.silence("tracks") > self.settings.timeout:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self.settings.base_frame)
            self._points.publish(cloud_message(header, np.tile((0, 0, 0.5), (COPIES, 1))))

    def _on_tracks(self, message: ObjectWithCovarianceArray) -> None:
        tracks = tracks_in(message)
        nearest = np.where(np.isnan(tracks.nearest), tracks.positions, tracks.nearest)
        self._points.publish(cloud_message(message.header, nearest.repeat(COPIES, axis=0)))
