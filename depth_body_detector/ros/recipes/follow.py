"""Follow one person, and stand still when they are lost."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from ...following import Target, TargetLock
from ...io.messages.image import stamp_ns
from ...settings import SettingGroup, setting
from ..consumer import ConsumerNode
from ..conversions.tracks import ObjectWithCovarianceArray, tracks_in

DRIVE_GAIN, TURN_GAIN = 1.0, 2.0  # a second


@dataclass(frozen=True)
class FollowSettings(SettingGroup):
    base_frame: str = setting("base_link", "The robot's frame, which must be the detector's target_frame.")
    distance: float = setting(1.2, "Metres to keep from the person.", limits=(0.5, 10))
    reach: float = setting(3.0, "Metres within which the nearest person is taken.", limits=(0.5, 10))
    max_speed: float = setting(0.5, "Metres a second.", limits=(0, 5))
    max_turn_rate: float = setting(1.0, "Radians a second.", limits=(0, 5))
    timeout: float = setting(0.5, "Seconds without tracks after which the robot stops.", limits=(0.05, 60))
    stamped: bool = setting(False, "Publish TwistStamped in place of Twist.")


class FollowNode(ConsumerNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("follow", FollowSettings, 0.05, **options)
        self._lock, self._target = TargetLock(self.settings.reach), Target("searching")
        self._frame = ""
        self._show_state = self.latch(String, "follow/state")
        self._commands = self.create_publisher(TwistStamped if self.settings.stamped else Twist, "follow/cmd_vel", 1)
        self.create_service(Trigger, "follow/release", self._on_release)
        self.listen(ObjectWithCovarianceArray, "tracks", self._on_tracks)

    def tick(self) -> None:
        is_blind = self.silence("tracks") > self.settings.timeout or self._frame != self.settings.base_frame
        self._show_state("cannot_tell" if is_blind else self._target.state)
        twist = Twist() if is_blind else command(self._target, self.settings)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self.settings.base_frame)
        self._commands.publish(TwistStamped(header=header, twist=twist) if self.settings.stamped else twist)

    def _on_tracks(self, message: ObjectWithCovarianceArray) -> None:
        self._frame = message.header.frame_id
        if self._frame == self.settings.base_frame:
            self._target = self._lock.update(tracks_in(message), stamp_ns(message) / 1e9)
        else:
            advice = f"the tracks are in {self._frame!r}; give the detector target_frame:={self.settings.base_frame}"
            self.get_logger().error(advice, throttle_duration_sec=30.0)

    def _on_release(self, request: Any, response: Any) -> Any:
        self._lock.release()
        self._target, response.success = Target("searching"), True
        return response


def command(target: Target, settings: FollowSettings) -> Twist:
    """Drive only towards somebody in sight, and never backwards, where the camera does not look."""
    twist = Twist()
    if target.state in ("following", "predicted") and target.position is not None:
        x, y, _ = target.position.tolist()
        bearing = math.atan2(y, x)
        twist.angular.z = min(max(TURN_GAIN * bearing, -settings.max_turn_rate), settings.max_turn_rate)
        if target.state == "following":
            gap = max(math.hypot(x, y) - settings.distance, 0.0)
            twist.linear.x = min(DRIVE_GAIN * gap, settings.max_speed) * max(math.cos(bearing), 0.0)
    return twist
