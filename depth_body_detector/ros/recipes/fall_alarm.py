"""Raise an alarm when somebody has lain on the floor for some seconds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from std_msgs.msg import String
from vision_msgs.msg import Detection3D, Detection3DArray

from ...io.messages.image import stamp_ns
from ...settings import SettingGroup, setting
from ..consumer import ConsumerNode

TIMEOUT = 1.0  # seconds
GRACE = 2.0  # seconds for which somebody lying may go undetected


@dataclass(frozen=True)
class FallAlarmSettings(SettingGroup):
    seconds: float = setting(5.0, "How long somebody must have lain on the floor.", limits=(0, 3600))
    floor_z: float = setting(0.0, "The floor's z in the detector's target_frame.", limits=(-1e4, 1e4))
    max_height: float = setting(0.4, "Metres above the floor from which a body is on a bed or sofa.", limits=(0.1, 2))


class FallAlarmNode(ConsumerNode):
    """It goes by whether anybody lies on the floor and not by ids, which a fall may change."""

    def __init__(self, **options: Any) -> None:
        super().__init__("fall_alarm", FallAlarmSettings, 0.25, **options)
        self._state = "clear"
        self._lying_for = self._absent_for = self._unread_for = 0.0
        self._seconds: float | None = None
        self._show_state = self.latch(String, "fall_alarm/state")
        self.listen(Detection3DArray, "detections_3d", self._on_people)

    def tick(self) -> None:
        if self.silence("detections_3d") > TIMEOUT and self._state != "alarm":
            self._show_state("cannot_tell")

    def _on_people(self, array: Detection3DArray) -> None:
        seconds = stamp_ns(array) / 1e9
        step = min(max(seconds - (seconds if self._seconds is None else self._seconds), 0), TIMEOUT)
        self._seconds = seconds
        if problem := self._problem(array, step):
            self.get_logger().error(problem, throttle_duration_sec=30.0)
            self._show_state("alarm" if self._state == "alarm" else "cannot_tell")
            return
        if any(map(self._lies_on_floor, array.detections)):
            self._lying_for += (self._absent_for + step) if self._state != "clear" else 0
            self._absent_for, self._state = 0, "alarm" if self._lying_for >= self.settings.seconds else "lying"
        elif (absent_for := self._absent_for + step) > GRACE:
            self._state, self._lying_for, self._absent_for = "clear", 0, 0
        else:
            self._absent_for = absent_for
        self._show_state(self._state)

    def _problem(self, array: Detection3DArray, step: float) -> str:
        """Why a fall would go unnoticed; empty if it would not."""
        if "optical" in array.header.frame_id.lower():
            return f"{array.header.frame_id} has no heights; give the detector a target_frame:= whose z points up"
        tracked = [person for person in array.detections if person.id]
        is_unread = bool(tracked) and all(len(person.results) < 2 for person in tracked)
        self._unread_for = self._unread_for + step if is_unread else 0
        if self._unread_for > GRACE:
            return "people have no posture; the detector needs keypoints:=true, and a model with a keypoint network"
        return ""

    def _lies_on_floor(self, person: Detection3D) -> bool:
        return any(
            result.hypothesis.class_id == "lying"
            and result.pose.pose.position.z - self.settings.floor_z < self.settings.max_height
            for result in person.results
        )
