"""What the nodes that read the detector's outputs share."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..settings import SettingGroup
from .parameters import declare_all


class ConsumerNode(Node):
    """`settings` holds its checked parameters. `tick` runs every `period` seconds, even if simulated time stands."""

    def __init__(self, name: str, settings: type[SettingGroup], period: float, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        (self.settings,) = declare_all(self, settings)
        self._heard_at: dict[str, float] = {}
        self.create_timer(period, self.tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def tick(self) -> None:
        pass

    def listen(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        """A message with the last one's stamp comes from a frozen camera, and counts as silence."""
        last_stamp = None

        def on_message(message: Any) -> None:
            nonlocal last_stamp
            if message.header.stamp != last_stamp:
                last_stamp, self._heard_at[topic] = message.header.stamp, time.monotonic()
                callback(message)

        self.create_subscription(kind, topic, on_message, 30)

    def silence(self, topic: str) -> float:
        """Seconds since the last message. The detector is silent while it cannot tell."""
        return time.monotonic() - self._heard_at.get(topic, -math.inf)

    def latch(self, kind: type, topic: str) -> Callable[[Any], None]:
        """A function that publishes a value when it changes; a later subscriber gets the last."""
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher: Publisher = self.create_publisher(kind, topic, qos)
        last = None

        def publish(value: Any) -> None:
            nonlocal last
            if value != last:
                last = value
                publisher.publish(kind(data=value))

        return publish
