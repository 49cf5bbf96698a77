"""The camera's pose in the target frame; all that depends on tf2."""

from __future__ import annotations

from collections.abc import Callable

from geometry_msgs.msg import Transform
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException, TransformListener

from ..errors import InputError
from ..io.messages.image import stamp_ns

TIMEOUT = 0.12  # seconds that a frame waits for transforms that are behind it
TIME_JUMP = 10**9  # nanoseconds backwards that mean a bag has looped


class Transforms(TransformListener):
    def __init__(self, node: Node, target_frame: str, on_change: Callable[[], None]) -> None:
        self.target_frame, self._on_change = target_frame.strip("/"), on_change
        self._stamps: dict[str, int] = {}
        super().__init__(Buffer(), node)

    def callback(self, data: TFMessage) -> None:
        stamps = {transform.child_frame_id: stamp_ns(transform) for transform in data.transforms}
        if any(stamp < self._stamps.get(child, 0) - TIME_JUMP for child, stamp in stamps.items()):
            self.buffer.clear()  # tf2 would refuse the transforms as old
            self._stamps.clear()
        self._stamps |= stamps
        super().callback(data)
        self._on_change()

    def is_ready(self, header: Header, waited: float) -> bool:
        frames = self.target_frame, header.frame_id.strip("/")
        return waited > TIMEOUT or bool(self.buffer.can_transform(*frames, Time.from_msg(header.stamp)))

    def lookup(self, header: Header) -> Transform:
        """From the header's frame to the target frame, at the header's stamp."""
        frames = self.target_frame, header.frame_id.strip("/")
        try:
            return self.buffer.lookup_transform(*frames, Time.from_msg(header.stamp)).transform
        except TransformException as error:
            raise InputError(f"no transform from {frames[1]} to {frames[0]}, so no 3D outputs: {error}") from error
