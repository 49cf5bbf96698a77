"""The frames that wait for the detector."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2

from .diagnostics import Health
from .subscriptions import Follower, Received

QUEUE_DEPTHS: dict[type, int] = {Image: 30, CompressedImage: 60, PointCloud2: 4}
CATCH_UP = 0.06  # seconds of unbroken work after which the detector counts as slower than the camera


class Inbox:
    """Frames that bunch up after a hiccup are all answered, in order. Under lasting overload the newest wins.

    `answer` gets a message and the time when it came, and returns whether the message was usable.
    """

    def __init__(self, node: Node, topic: str, answer: Callable[[Any, float], bool], health: Health) -> None:
        self._node, self._answer, self._health = node, answer, health
        self._waiting: deque[tuple[Any, float]] = deque()
        self._busy_since: float | None = None
        self._sequence_number: int | None = None
        self.source = Follower(node, topic, QUEUE_DEPTHS, self._on_message)
        self._more_work = node.create_guard_condition(self._work)

    def follow(self) -> None:
        if self.source.follow():
            self._sequence_number = None

    def close(self) -> None:
        self.source.close()
        self._node.destroy_guard_condition(self._more_work)

    def _on_message(self, received: Received) -> None:
        self._add(received)
        self._work()

    def _work(self) -> None:
        """Answer one frame, then let the executor serve timers and services."""
        now = time.monotonic()
        self._busy_since = self._busy_since or now
        if now - self._busy_since > CATCH_UP:
            self._collect()
            while self._waiting and not self._answer(*self._waiting.pop()):
                pass  # a malformed message does not displace the frame before it
            self._health.counts["dropped"] += len(self._waiting)
            self._waiting.clear()
        elif self._waiting and not self._answer(*self._waiting.popleft()):
            self._busy_since += time.monotonic() - now  # says nothing about the detector's speed
        self._collect()
        if self._waiting:
            self._more_work.trigger()
        else:
            self._busy_since = None

    def _collect(self) -> None:
        for received in self.source.take():
            self._add(received)

    def _add(self, received: Received) -> None:
        message, details = received
        number, missed = details.get("publication_sequence_number"), 0
        if number and self._sequence_number and len(self.source.publishers) == 1:
            missed = max(number - self._sequence_number - 1, 0)
        self._sequence_number = number if len(self.source.publishers) == 1 else None
        self._health.count_frame(missed, in_transport=self._busy_since is None)
        self._waiting.append((message, details.get("received_timestamp", 0) / 1e9 or time.time()))
        if len(self._waiting) > QUEUE_DEPTHS[type(message)]:
            self._waiting.popleft()
            self._health.counts["dropped"] += 1
