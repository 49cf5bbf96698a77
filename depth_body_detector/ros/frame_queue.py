"""The frames that wait for the detector."""

from __future__ import annotations

import statistics
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2

from ..io.messages.image import stamp_ns
from .diagnostics import Diagnostics
from .subscriptions import MatchingSubscription

QUEUE_DEPTHS: dict[type, int] = {Image: 30, CompressedImage: 60, PointCloud2: 4}
CATCH_UP = 0.06  # seconds of unbroken work after which the detector counts as slower than the camera
LONGEST_GAP = 2 * 10**9  # nanoseconds; a longer one is a pause or a jump in time


class QueuedFrame(NamedTuple):
    message: Any
    received_at: float  # on the system's clock
    queued_at: float  # on the monotonic clock


class GapCounter:
    """Counts missing frames by their sequence numbers. Cyclone DDS and Humble give none, so there by their stamps."""

    def __init__(self) -> None:
        self._number: int | None = None
        self._stamp = 0
        self._intervals: deque[int] = deque(maxlen=15)

    def missed(self, number: int | None, stamp: int) -> int:
        """How many frames are missing before this one."""
        last_number, interval = self._number, stamp - self._stamp
        self._number, self._stamp = number, stamp
        if number:
            return max(number - last_number - 1, 0) if last_number else 0
        if not 0 < interval < LONGEST_GAP:
            return 0
        self._intervals.append(interval)
        return max(int(interval / statistics.median_low(self._intervals) + 0.25) - 1, 0)


class FrameQueue:
    """Frames that bunch up after a hiccup are all processed, in order. Under lasting overload the newest wins.

    `process` gets a message and the time when it came, and returns whether the message was usable. `is_ready` gets a
    message and the seconds that it has waited; a frame that is not ready stays until `resume` finds it so.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        process: Callable[[Any, float], bool],
        is_ready: Callable[[Any, float], bool],
        diagnostics: Diagnostics,
    ) -> None:
        self._node, self._process, self._is_ready, self._diagnostics = node, process, is_ready, diagnostics
        self._frames: deque[QueuedFrame] = deque()
        self._busy_since: float | None = None
        self._gaps = GapCounter()
        self._has_grown = False  # since the last step
        self._finished_at, self._took = time.monotonic(), 0.0  # of the last frame
        self.source = MatchingSubscription(node, topic, QUEUE_DEPTHS, self._on_message)
        self._next_step = node.create_guard_condition(self._step)

    def match(self) -> None:
        if self.source.match():
            self._gaps = GapCounter()

    def resume(self) -> None:
        if self._frames and self._busy_since is None:
            self._step()

    def close(self) -> None:
        self.source.close()
        self._node.destroy_guard_condition(self._next_step)

    def _on_message(self, message: Any, details: dict[str, Any]) -> None:
        if len(self.source.publishers) != 1:
            self._gaps = GapCounter()
        missed = self._gaps.missed(details.get("publication_sequence_number"), stamp_ns(message))
        self._diagnostics.count_frame(missed, in_transport=self._busy_since is None)
        received_at = details.get("received_timestamp", 0) / 1e9 or time.time()
        self._frames.append(QueuedFrame(message, received_at, time.monotonic()))
        self._has_grown = True
        if len(self._frames) > QUEUE_DEPTHS[type(message)]:
            self._frames.popleft()
            self._diagnostics.counts["dropped"] += 1
        self.resume()

    def _step(self) -> None:
        """Process one frame, then let the executor deliver the next and serve timers and services."""
        now = time.monotonic()
        if not self._frames or not (self._is_full() or self._can_start(self._frames[0])):
            self._busy_since = None
            return
        self._busy_since = self._busy_since or now
        is_overloaded, has_grown, self._has_grown = now - self._busy_since > CATCH_UP, self._has_grown, False
        if is_overloaded and has_grown and now - self._finished_at < self._took:
            # The executor delivers one message a round. Fetch newer ones, for at most as long as a frame takes.
            self._next_step.trigger()
            return
        if is_overloaded:
            self._process_newest()
        elif not self._process(*self._frames.popleft()[:2]):
            self._busy_since += time.monotonic() - now  # says nothing about the detector's speed
        rested, self._finished_at = now - self._finished_at, time.monotonic()
        self._took = self._finished_at - now
        if self._frames or self._took > min(rested / 2, CATCH_UP):
            self._next_step.trigger()
        else:  # far from overload, a round of the executor to look for more would be wasted
            self._busy_since = None

    def _process_newest(self) -> None:
        ready = [self._frames.popleft()]
        while self._frames and self._can_start(self._frames[0]):
            ready.append(self._frames.popleft())
        while ready and not self._process(*ready.pop()[:2]):
            pass  # a malformed message does not displace the frame before it
        self._diagnostics.counts["dropped"] += len(ready)

    def _is_full(self) -> bool:
        return len(self._frames) >= QUEUE_DEPTHS[type(self._frames[0].message)]

    def _can_start(self, frame: QueuedFrame) -> bool:
        return self._is_ready(frame.message, time.monotonic() - frame.queued_at)
