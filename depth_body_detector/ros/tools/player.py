"""Play any recording that the commands read to the node, with its transforms and a simulated clock."""

from __future__ import annotations

import heapq
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from ...camera import Camera
from ...errors import InputError
from ...io.bags.reader import Bag, is_bag, parse
from ...io.bags.recovery import Stored
from ...io.bags.writer import FRAME_ID
from ...io.frames import RecordedFrame, Recording
from ...io.messages.image import image_message, info_message, stamp_ns
from ...io.messages.types import ros1_types, ros2_types
from ..advice import as_arguments

STILLS_INTERVAL = 100_000_000  # nanoseconds between images that have no stamps
START_TIMEOUT = 30.0  # seconds for the node to start
RESULT_TIMEOUT = 10.0  # seconds; the paper's model is that slow
TRANSFORM_LEAD = 100_000_000  # nanoseconds; a frame that is processed at once needs the transform after it too


class Player(Node):
    """Frames go out decoded, on `depth/image` and `depth/camera_info`, exactly as `detect` sees them.

    A `rate` of 0 sends each frame after the last one's result, so that none is dropped however slow the machine.
    """

    def __init__(
        self,
        stop: threading.Event,
        rate: float,
        clock: bool = True,
        spellings: dict[str, str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__("player", **options)
        self._stop, self._rate, self._spellings = stop, rate, spellings
        self.played = self.processed = self.unreadable = 0
        self._images = self.create_publisher(Image, "depth/image", 10)
        self._infos = self.create_publisher(CameraInfo, "depth/camera_info", 10)
        self._times = self.create_publisher(Clock, "/clock", 10) if clock else None
        self._transforms: dict[str, Any] = {}
        self.create_subscription(Detection2DArray, "detections", self._on_result, 100)
        self._awaited: int | None = None  # the stamp of the frame whose result is due
        self._camera: Camera | None = None
        self._timeout = RESULT_TIMEOUT
        self._spinner = SingleThreadedExecutor(context=self.context)
        self._spinner.add_node(self)

    def play(self, recording: Recording, path: Path) -> None:
        """Play once; `path` is searched for transforms."""
        self._wait_for_node()
        frames = ((_time_of(frame), frame) for frame in recording)
        start: tuple[int, float] | None = None
        for time_ns, item in heapq.merge(self._recorded_transforms(path), frames, key=lambda event: event[0]):
            if isinstance(item, RecordedFrame):
                start = start or (time_ns, time.monotonic())
                if self._rate:
                    self.spin_until(
                        lambda: False, start[1] + (time_ns - start[0]) / 1e9 / self._rate - time.monotonic()
                    )
                self._send(item, time_ns)
            else:
                self._transforms[item.topic.name].publish(_as_cdr(item))
            if self._stop.is_set():
                return
        self._wait_for_result()

    def _wait_for_node(self) -> None:
        def is_ready() -> bool:
            has_outputs = all(self.count_publishers(output.topic_name) for output in self.subscriptions)
            return has_outputs and bool(self._images.get_subscription_count())

        if not self.played and self.spin_until(is_ready, START_TIMEOUT):
            self.spin_until(lambda: False, 0.3)  # discovery is not finished on both sides at the same moment
        elif not self.played and not self._stop.is_set():
            raise InputError(f"no detector has subscribed to {self._images.topic_name} in {START_TIMEOUT:g} s")

    def _send(self, frame: RecordedFrame, time_ns: int) -> None:
        try:
            image, camera = frame.load()
        except InputError as error:
            self.unreadable += 1
            self.get_logger().error(as_arguments(str(error), self._spellings), throttle_duration_sec=5.0)
            return
        stamp = time_ns if frame.stamp_ns is None else frame.stamp_ns
        header = Header(stamp=Time(nanoseconds=stamp).to_msg(), frame_id=frame.frame_id or FRAME_ID)
        if self._times:
            self._times.publish(Clock(clock=Time(nanoseconds=time_ns).to_msg()))
        if camera:
            self._infos.publish(info_message(header, camera, image.shape))
        if camera != self._camera:  # with Fast DDS's defaults, a large frame overwrites what was sent just before it
            self._camera = camera
            self.spin_until(lambda: False, 0.1)
        self._images.publish(image_message(header, image))
        self.played, self._awaited = self.played + 1, stamp
        if not self._rate:
            self._wait_for_result()

    def _wait_for_result(self) -> None:
        """A refused frame gets no result, so the wait shrinks to what results have taken."""
        start = time.monotonic()
        if self._awaited is not None and self.spin_until(lambda: self._awaited is None, self._timeout):
            self._timeout = max(1.0, 10 * (time.monotonic() - start))
        self._awaited = None

    def _on_result(self, result: Detection2DArray) -> None:
        self.processed += 1
        if stamp_ns(result) == self._awaited:
            self._awaited = None

    def spin_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        self._spinner.spin_once(0)
        while not condition():
            if (left := deadline - time.monotonic()) <= 0 or self._stop.is_set():
                return False
            self._spinner.spin_once(min(left, 0.1))
        return True

    def _recorded_transforms(self, path: Path) -> Iterator[tuple[int, Any]]:
        if not is_bag(path):
            return
        with Bag(path) as bag:
            if not (topics := [topic for topic in bag.types if topic.strip("/") in ("tf", "tf_static")]):
                return
            try:
                from tf2_msgs.msg import TFMessage
            except ImportError:
                self.get_logger().warning("tf2_msgs is not installed, so the bag's transforms are not played")
                return
            for topic in set(topics) - set(self._transforms):
                durability = DurabilityPolicy.TRANSIENT_LOCAL if "static" in topic else DurabilityPolicy.VOLATILE
                qos = QoSProfile(depth=1000, durability=durability)
                self._transforms[topic] = self.create_publisher(TFMessage, f"/{topic.strip('/')}", qos)
                self.spin_until(lambda: False, 0.3)  # for discovery
            for stored in bag.stored(topics):
                yield stored.time_ns - TRANSFORM_LEAD, stored


def _time_of(frame: RecordedFrame) -> int:
    return next(time for time in (frame.recorded_ns, frame.stamp_ns, frame.index * STILLS_INTERVAL) if time is not None)


def _as_cdr(stored: Stored) -> bytes:
    kind, definition = stored.topic.type, stored.topic.ros1_definition
    if definition:
        return bytes(ros1_types(kind, definition).ros1_to_cdr(stored.data, kind))
    return bytes(ros2_types(kind).serialize_cdr(parse(stored), kind))
