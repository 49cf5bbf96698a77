"""Publishers, and subscriptions that take their type and QoS from whoever publishes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name

from ..errors import InputError

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks


def advertise(node: Node, kind: type, topic: str, queue: int) -> Publisher:
    """A reliable publisher, without the event handlers that would slow every waking of the executor."""
    return node.create_publisher(
        kind, topic, queue, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
    )


def check_topic(name: str, topic: str) -> None:
    try:
        validate_topic_name(topic)
    except NameValidationException as error:
        raise InputError(f"{name} {topic!r}: {str(error).splitlines()[0].rstrip(':')}") from error


def type_name(kind: type) -> str:
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


class MatchingSubscription:
    """No fixed QoS is safe: a reliable reader gets nothing from a best-effort driver, and a best-effort reader
    loses most large frames of a reliable one. `depths` gives the accepted types, the usual first, and their queues.

    `callback` gets a message, and what the middleware knows of it.
    """

    def __init__(
        self, node: Node, topic: str, depths: dict[type, int], callback: Callable[..., None], latched: bool = False
    ) -> None:
        self._node, self._asked, self._depths, self._latched = node, topic, depths, latched
        if hasattr(Subscription, "CallbackType"):
            self._callback: Any = callback
        else:  # Humble passes the message alone
            self._callback = lambda message: callback(message, {})
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers: Sequence[Any] = ()
        self._subscribe((next(iter(depths)), ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE))

    @property
    def is_reliable(self) -> bool:
        return bool(self._choice[1] == ReliabilityPolicy.RELIABLE)

    def match(self) -> bool:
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

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self, choice: tuple[type, Any, Any]) -> None:
        kind, reliability, durability = self._choice = choice
        qos = QoSProfile(depth=self._depths[kind], reliability=reliability, durability=durability)
        events = SubscriptionEventCallbacks(use_default_callbacks=False)  # a mismatch is mended, not logged
        self._subscription = self._node.create_subscription(
            kind, self._asked, self._callback, qos, event_callbacks=events
        )
