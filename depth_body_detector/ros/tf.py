"""The camera's pose, from tf2."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException, TransformListener

from ..arrays import Array
from ..errors import InputError
from ..io.messages.image import stamp_ns
from .placement import matrix_of

TIMEOUT = 0.12  # seconds that a frame waits for transforms that are behind it
TIME_JUMP = 10**9  # nanoseconds; a larger step back means that a bag has looped
WORLD_FRAMES, ROBOT_FRAMES = ("odom", "map", "world"), ("base_footprint", "base_link")  # of REP 105 and 120
SEARCH_PERIOD = 1.0  # seconds between looks for a better fixed frame
CAMERA_SIZE = 0.3  # metres within which another frame is one of the camera's own, whose z may point anywhere


class Transforms(TransformListener):
    """`on_change` is called after each message. Frames that start with `own_prefix` are this node's, and not kept."""

    def __init__(self, node: Node, target_frame: str, own_prefix: str, on_change: Callable[[], None]) -> None:
        self._target, self._own_prefix, self._on_change = target_frame, own_prefix, on_change
        self._namespace = node.get_namespace().strip("/")
        self._stamps: dict[str, int] = {}
        self._fixed, self._camera, self._searched_at, self._has_news = "", "", -math.inf, False
        super().__init__(Buffer(), node)

    def callback(self, data: TFMessage) -> None:
        if not data.transforms or data.transforms[0].child_frame_id.startswith(self._own_prefix):
            return
        stamps = {transform.child_frame_id: stamp_ns(transform) for transform in data.transforms}
        if any(stamp < self._stamps.get(child, 0) - TIME_JUMP for child, stamp in stamps.items()):
            self.buffer.clear()  # tf2 would refuse the transforms as old
            self._stamps.clear()
        self._has_news |= not stamps.keys() <= self._stamps.keys()
        self._stamps |= stamps
        super().callback(data)
        self._on_change()

    def static_callback(self, data: TFMessage) -> None:
        self._has_news = True
        super().static_callback(data)

    def is_ready(self, header: Header, waited: float) -> bool:
        """False while the transform to the target frame is just behind the header's stamp."""
        if not self._target or waited > TIMEOUT:
            return True
        try:
            latest = self.buffer.get_latest_common_time(self._target, header.frame_id.strip("/")).nanoseconds
        except TransformException:
            return True
        return not (latest and 0 < _time(header).nanoseconds - latest < TIME_JUMP)

    def lookup(self, frame: str, header: Header) -> Array:
        """4x4, from the header's frame to `frame`, at the header's stamp."""
        camera = header.frame_id.strip("/")
        try:
            return matrix_of(self.buffer.lookup_transform(frame, camera, _time(header)).transform)
        except TransformException as error:
            raise InputError(f"no transform from {camera} to {frame}, so no 3D outputs: {error}") from error

    def lookup_or_latest(self, frame: str, header: Header) -> Array | None:
        for stamp in (_time(header), Time()):
            if self.buffer.can_transform_core(frame, header.frame_id.strip("/"), stamp)[0]:
                return self.lookup(frame, Header(stamp=stamp.to_msg(), frame_id=header.frame_id))
        return None

    def fixed_frame(self, camera: str) -> str:
        """The steadiest frame whose z points up and that the camera's is connected to; empty if there is none."""
        now = time.monotonic()
        if camera != self._camera:
            self._camera, self._fixed, self._has_news = camera, "", True
        if camera and self._has_news and (not self._fixed or now - self._searched_at > SEARCH_PERIOD):
            self._searched_at, self._has_news = now, False
            self._fixed = next(filter(lambda frame: self._connects(frame, camera), self._candidates(camera)), "")
        return self._fixed

    def _candidates(self, camera: str) -> list[str]:
        # Several robots in one tree put their names before those of their frames.
        owners = (camera.partition("/")[0], self._target.partition("/")[0], self._namespace)
        prefixes = dict.fromkeys([*(f"{owner}/" for owner in owners if owner), ""])
        world, robot = (
            [prefix + name for name in names for prefix in prefixes] for names in (WORLD_FRAMES, ROBOT_FRAMES)
        )
        return [*world, *([self._target] if self._is_upright(self._target, camera) else []), *robot]

    def _connects(self, frame: str, camera: str) -> bool:
        """The frame in use stays, since the tree is in pieces for a moment after a bag has looped."""
        return frame == self._fixed or bool(self.buffer.can_transform_core(frame, camera, Time())[0])

    def _is_upright(self, frame: str, camera: str) -> bool:
        if not frame or "optical" in frame.lower():
            return False
        matrix = self.lookup_or_latest(frame, Header(frame_id=camera))
        return matrix is not None and (frame == self._fixed or math.hypot(*matrix[:3, 3]) > CAMERA_SIZE)


def _time(header: Header) -> Time:
    return Time(nanoseconds=max(header.stamp.sec * 10**9 + header.stamp.nanosec, 0))
