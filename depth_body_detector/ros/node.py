"""The lifecycle node."""

from __future__ import annotations

import re
import threading
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.executors import Executor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.validate_topic_name import validate_topic_name

from ..errors import BlindFrameError, InputError
from .diagnostics import ERROR, WARN, Health
from .frame_queue import QUEUE_DEPTHS, Inbox
from .options import NODE_NAME, declarations, split
from .parameters import current_values, declare_all
from .processor import Pipeline
from .publishers import Outputs
from .subscriptions import advertise, type_name

TICK = 0.25  # seconds between looks at the publishers
TICKS_A_STATUS = 4
SILENCE = 3.0  # seconds without frames before a warning
NOTABLE_SHARE = 0.1  # of frames dropped or lost
FRAME_PROBLEMS = ("frame", "blind")


class DetectorNode(LifecycleNode):
    """Configuring loads the model and advertises the outputs; activating subscribes to the camera."""

    def __init__(self, **options: Any) -> None:
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True, **options)
        declare_all(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.full_name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}"
        self._health = Health(self.get_logger())
        self._pipeline: Pipeline | None = None
        self._outputs: Outputs | None = None
        self._inbox: Inbox | None = None
        self._diagnostics = advertise(self, DiagnosticArray, "/diagnostics", 10)
        self._ticks = 0
        # Simulated time may stand still.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def autostart(self) -> bool:
        """Return whether the node is active, or is meant to wait for a lifecycle manager."""
        if not self.get_parameter("autostart").value:
            return True
        steps = (self.trigger_configure, self.trigger_activate)
        return all(step() == TransitionCallbackReturn.SUCCESS for step in steps)

    def serve(self, executor: Executor, stop: threading.Event) -> None:
        """Spin until `stop` is set; the timer sees to it that this is noticed."""
        while not stop.is_set():
            executor.spin_once()

    def on_configure(self, state: Any) -> Any:
        try:
            own, settings = split(current_values(self))
            _check_topic("depth_topic", own.depth_topic)
            if own.camera_info_topic:
                _check_topic("camera_info_topic", own.camera_info_topic)
            self._pipeline = Pipeline(self, own, settings, self._health)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(_described(error))
            return TransitionCallbackReturn.FAILURE
        self._outputs = Outputs(self, has_depth=self._pipeline.takes_depth)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        self._health.restart()
        self._inbox = Inbox(self, self.get_parameter("depth_topic").value, self._answer, self._health)
        self.get_logger().info(
            f"active with the model {self.get_parameter('model').value} on {self._inbox.source.topic}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self._inbox:
            self._inbox.close()
        self._inbox = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.on_deactivate(state)
        if self._pipeline and self._outputs:
            self._pipeline.close()
            self._outputs.close()
        self._pipeline = self._outputs = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _answer(self, message: Any, came_at: float) -> bool:
        assert self._pipeline and self._outputs and self._inbox
        try:
            wanted = self._outputs.wanted()
            result = self._pipeline(message, masks=any(output.needs_masks for output in wanted))
            self._outputs.publish(result, wanted)
        except Exception as error:  # the node outlives any message
            subject = "blind" if isinstance(error, BlindFrameError) else "frame"
            self._health.counts["rejected"] += 1
            self._health.clear(*FRAME_PROBLEMS)
            self._health.report(subject, ERROR, f"{self._inbox.source.topic}: {_described(error)}")
            return False
        self._health.count_answer(time.time() - came_at)
        self._health.clear(*FRAME_PROBLEMS)
        if self._health.counts["answered"] == 1:
            rows, columns = result.image.shape[:2]
            target = self.get_parameter("target_frame").value.strip("/")
            frame = f"target frame '{target}'" if target else f"camera's frame '{message.header.frame_id}'"
            self.get_logger().info(
                f"answering {columns}x{rows} frames; positions are in the {frame}"
            )  # RViz waits for it
        return True

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        known, values = declarations(), current_values(self)
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in known}
        try:
            own, settings = split(values | changes)
            if self._pipeline:
                for name in changes:
                    if not known[name].live and (vars(own) | vars(settings))[name] != values[name]:
                        raise InputError(f"{name} changes only while the node is unconfigured")
                changed = [name for name in changes if changes[name] != values[name] and known[name].live]
                self._pipeline.detector.update(**{name: changes[name] for name in changed})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        self._ticks += 1
        if self._inbox and self._pipeline:
            try:
                self._inbox.follow()
                self._pipeline.follow()
                self._health.clear("topic")
            except InputError as error:
                self._health.report("topic", ERROR, str(error))
        if self._ticks % TICKS_A_STATUS == 0:
            report = DiagnosticArray(status=[self._status()])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)

    def _status(self) -> DiagnosticStatus:
        name, health = f"{self.full_name.lstrip('/')}: detector", self._health
        if self._inbox is None:
            return DiagnosticStatus(level=WARN, name=name, message="not active, so not detecting")
        source = self._inbox.source
        health.clear("silence", "dropped", "lost")
        if (silence := time.monotonic() - health.last_frame_at) > SILENCE:
            health.report("silence", ERROR, f"no frames on {source.topic} for {silence:.0f} s; {self._advice()}")
        frames = health.recent("received") + health.recent("lost")
        if health.recent("dropped") > NOTABLE_SHARE * frames:
            health.report("dropped", WARN, "the detector is slower than the camera, so frames are dropped")
        if health.recent("lost") > NOTABLE_SHARE * frames:
            health.report("lost", WARN, f"frames of {source.topic} are lost on the way{self._transport_advice()}")
        return health.status(name, source.topic)

    def _advice(self) -> str:
        assert self._inbox
        if self._inbox.source.publishers:
            return f"it has a publisher, so the driver has stalled or its frames are lost{self._transport_advice()}"
        readable = set(map(type_name, QUEUE_DEPTHS))
        topics = [
            topic
            for topic, kinds in self.get_topic_names_and_types()
            if readable & set(kinds)
            and any(source.node_name != self.get_name() for source in self.get_publishers_info_by_topic(topic))
        ]
        topics.sort(key=lambda topic: (not re.search("depth|distance|stereo", topic, re.I), len(topic)))
        found = f"set depth_topic to one of {', '.join(topics)}" if topics else "is the camera's driver running?"
        return f"nothing publishes there; {found}"

    def _transport_advice(self) -> str:
        if self._inbox and self._inbox.source.is_reliable:
            return ""
        return "; start a best-effort driver with FASTRTPS_DEFAULT_PROFILES_FILE set to config/fastdds.xml"


def _check_topic(name: str, topic: str) -> None:
    try:
        validate_topic_name(topic)
    except NameValidationException as error:
        raise InputError(f"{name} {topic!r}: {str(error).splitlines()[0].rstrip(':')}") from error


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"unexpected {type(error).__name__}: {error}"
