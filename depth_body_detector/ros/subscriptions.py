"""Publishers, and subscriptions that take their type and QoS from whoever publishes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup, ReentrantCallbackGroup
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name

from ..errors import InputError

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

STAMP_END = 12  # bytes into a serialised message that starts with a header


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

    _takes_latched = False
    _group: CallbackGroup | None = None

    def __init__(self, node: Node, topic: str, depths: dict[type, int], callback: Callable[..., None]) -> None:
        self._node, self._asked, self._depths = node, topic, depths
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
        latched = self._takes_latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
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
            kind, self._asked, self._callback, qos, event_callbacks=events, callback_group=self._group
        )


class LatestMessage(MatchingSubscription):
    """The newest message of a topic, which may be latched. `on_first` is called when the first has come.

    Later ones are fetched on demand, so that they do not wake the executor. One with only a new stamp is passed over.
    """

    _takes_latched = True

    def __init__(self, node: Node, topic: str, kind: type, on_first: Callable[[], None]) -> None:
        self._message: Any = None
        self._content = b""
        self._on_first, self._group = on_first, _ExecutesWhile(lambda: self._message is None)
        super().__init__(node, topic, {kind: 1}, self._on_message)

    @property
    def has_come(self) -> bool:
        return self._message is not None

    def get(self) -> Any:
        """None until one has come."""
        with self._subscription.handle:
            taken = self._subscription.handle.take_message(self._subscription.msg_type, True)
        if taken and (content := taken[0][STAMP_END:]) != self._content:
            self._message, self._content = deserialize_message(taken[0], self._subscription.msg_type), content
        return self._message

    def close(self) -> None:
        self.get()  # a new subscription may not be sent it again
        super().close()

    def _on_message(self, message: Any, details: Any) -> None:
        self._message = message
        self._on_first()


class _ExecutesWhile(ReentrantCallbackGroup):
    def __init__(self, condition: Callable[[], bool]) -> None:
        super().__init__()
        self._condition = condition

    def can_execute(self, entity: Any) -> bool:
        return self._condition()
