"""Cheap publishers and subscriptions, and those that take their type and QoS from whoever publishes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from ..errors import InputError

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

Received = tuple[Any, dict[str, Any]]  # a message, and what the middleware knows of it
POLL_INTERVAL = 0.002  # seconds


class _NeverExecuted(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


def subscribe(node: Node, kind: type, topic: str, qos: QoSProfile, callback: Any = None) -> Subscription:
    """Without a callback, messages wait for `take` and cost nothing: each waking of the executor costs 0.3 ms."""
    return node.create_subscription(
        kind,
        topic,
        callback or (lambda _: None),
        qos,
        callback_group=None if callback else _NeverExecuted(),
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # a mismatch is mended, not logged
    )


def advertise(node: Node, kind: type, topic: str, queue: int) -> Publisher:
    """A reliable publisher, without the event handlers that would slow every waking of the executor."""
    return node.create_publisher(
        kind, topic, queue, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
    )


def take(subscription: Subscription) -> Iterator[Received]:
    """The waiting messages, oldest first."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            received = subscription.handle.take_message(subscription.msg_type, False)
        if received is None:
            return
        yield received


def poll(condition: Callable[[], Any], seconds: float) -> bool:
    """Wait until the condition holds, or for `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_INTERVAL)
    return True


def type_name(kind: type) -> str:
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


class Follower:
    """No fixed QoS is safe: a reliable reader gets nothing from a best-effort driver, and a best-effort reader
    loses most large frames of a reliable one. `depths` gives the accepted types, the usual first, and their queues.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        depths: dict[type, int],
        callback: Callable[[Received], None] | None = None,
        latched: bool = False,
    ) -> None:
        self._node, self._asked, self._depths, self._latched = node, topic, depths, latched
        self._callback: Any = None
        if callback and hasattr(Subscription, "CallbackType"):
            self._callback = lambda message, details: callback((message, details))
        elif callback:  # Humble passes the message alone
            self._callback = lambda message: callback((message, {}))
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers: Sequence[Any] = ()
        self._subscribe((next(iter(depths)), ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE))

    @property
    def is_reliable(self) -> bool:
        return bool(self._choice[1] == ReliabilityPolicy.RELIABLE)

    def follow(self) -> bool:
        """Match the present publishers; return whether that took a new subscription."""
        self.publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not self.publishers:
            return False
        offered = {publisher.topic_type for publisher in self.publishers}
        kind = next((kind for kind in self._depths if type_name(kind) in offered), None)
        if kind is None:
            wanted = " or ".join(map(type_name, self._depths))
            raise InputError(f"{self.topic} carries {', '.join(sorted(offered))}, not {wanted}")
        offers = [publisher.qos_profile for publisher in self.publishers if publisher.topic_type == type_name(kind)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self._latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        choice = (
            kind,
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if choice == self._choice:
            return False
        self.close()
        self._subscribe(choice)
        return True

    def take(self) -> Iterator[Received]:
        return take(self._subscription)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self, choice: tuple[type, Any, Any]) -> None:
        kind, reliability, durability = self._choice = choice
        qos = QoSProfile(depth=self._depths[kind], reliability=reliability, durability=durability)
        self._subscription = subscribe(self._node, kind, self._asked, qos, self._callback)
