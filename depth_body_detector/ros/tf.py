"""The camera's pose in the target frame; all that depends on tf2."""

from __future__ import annotations

from geometry_msgs.msg import Transform
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from ..errors import InputError
from ..io.messages.image import stamp_ns
from .subscriptions import poll, subscribe, take

PATIENCE = 0.12  # seconds that a frame waits for transforms that are at most this far behind it
LEAD = 1.0  # seconds by which a transform may be dated ahead


class Transforms:
    """Reads /tf only when a frame needs it: a TransformListener would wake the node for every joint of the robot."""

    def __init__(self, node: Node, target_frame: str) -> None:
        self._node, self.target_frame, self._buffer = node, target_frame.strip("/"), Buffer()
        self._moving = subscribe(node, TFMessage, "/tf", QoSProfile(depth=1000))
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static = subscribe(node, TFMessage, "/tf_static", latched)
        self._stamp = 0

    def lookup(self, header: Header) -> Transform:
        """From the header's frame to the target frame, at the header's stamp."""
        stamp, frames = Time.from_msg(header.stamp), (self.target_frame, header.frame_id.strip("/"))
        if stamp.nanoseconds < self._stamp:  # a bag has looped; tf2 would refuse its transforms as old
            self._buffer.clear()
            self._read(until=stamp.nanoseconds + LEAD * 1e9)
        self._stamp = stamp.nanoseconds
        self._read()
        try:
            latest = stamp_ns(self._buffer.lookup_transform(*frames, Time()))
            if latest and 0 < stamp.nanoseconds - latest < PATIENCE * 1e9:
                poll(lambda: self._read() and self._buffer.can_transform(*frames, stamp), PATIENCE)
            return self._buffer.lookup_transform(*frames, stamp).transform
        except TransformException as error:
            raise InputError(f"no transform from {frames[1]} to {frames[0]}, so no 3D outputs: {error}") from error

    def close(self) -> None:
        self._node.destroy_subscription(self._moving)
        self._node.destroy_subscription(self._static)

    def _read(self, until: float = float("inf")) -> bool:
        """Return whether anything has come."""
        for message, _ in take(self._static):
            for transform in message.transforms:
                self._buffer.set_transform_static(transform, "/tf_static")
        transforms = [transform for message, _ in take(self._moving) for transform in message.transforms]
        for transform in transforms:
            if stamp_ns(transform) <= until:
                self._buffer.set_transform(transform, "/tf")
        return bool(transforms)
