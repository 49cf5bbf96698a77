"""The lifecycle node."""

from __future__ import annotations

import random
import re
import string
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from ..errors import BlindFrameError, InputError
from ..settings import Settings
from .advice import as_arguments
from .diagnostics import ERROR, OK, WARN, Diagnostics, cause_of
from .frame_queue import QUEUE_DEPTHS, FrameQueue
from .options import NODE_NAME, NodeSettings, declarations, split
from .parameters import current_values, declare_all
from .process import profile_variable, uses_fast_dds
from .processor import Keypoints, Processor
from .publishers import NO_TRACKS, Publishers
from .subscriptions import advertise, check_topic, type_name

TICK = 0.25  # seconds between looks at the publishers
TICKS_A_STATUS = 4
SILENCE = 3.0  # seconds without frames before a warning
NOTABLE_SHARE = 0.1  # of frames dropped or lost
FRAME_PROBLEMS = ("frame", "blind")


class DetectorNode(LifecycleNode):
    """Configuring loads the model and advertises the outputs; activating subscribes to the camera."""

    def __init__(self, **options: Any) -> None:
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True, **options)
        declare_all(self, NodeSettings, Settings)
        self._refuse_invalid_transitions()
        self.add_on_set_parameters_callback(self._on_parameters)
        self.full_name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}"
        self._diagnostics = Diagnostics(self.get_logger())
        self._processor: Processor | None = None
        self._outputs: Publishers | None = None
        self._queue: FrameQueue | None = None
        self._status_publisher = advertise(self, DiagnosticArray, "/diagnostics", 10)
        self._ticks = 0
        # Simulated time may stand still.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def autostart(self) -> bool:
        """Return whether the node is active, or is meant to wait for a lifecycle manager."""
        if not self.get_parameter("autostart").value:
            return True
        steps = (self.trigger_configure, self.trigger_activate)
        return all(step() == TransitionCallbackReturn.SUCCESS for step in steps)

    def on_configure(self, state: Any) -> Any:
        body_prefix = "".join(random.choices(string.ascii_lowercase, k=4))  # REP 155's ids differ between nodes
        try:
            own, settings = split(current_values(self))
            check_topic("depth_topic", own.depth_topic)
            if own.camera_info_topic:
                check_topic("camera_info_topic", own.camera_info_topic)
            self._processor = Processor(self, own, settings, self._diagnostics, f"body_{body_prefix}", self._resume)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(as_arguments(_described(error)))
            return TransitionCallbackReturn.FAILURE
        self._outputs = Publishers(self, not self._processor.pipeline.takes_colour, body_prefix)
        if self._outputs.lacks_tracks:
            self._diagnostics.note("tracks", OK, NO_TRACKS)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        assert self._processor
        self._diagnostics.restart()
        self._queue = FrameQueue(
            self, self.get_parameter("depth_topic").value, self._process, self._processor.is_ready, self._diagnostics
        )
        self.get_logger().info(
            f"active with the model {self.get_parameter('model').value} on {self._queue.source.topic}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self._queue:
            self._queue.close()
        self._queue = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.on_deactivate(state)
        if self._processor and self._outputs:
            self._processor.close()
            self._outputs.close()
        self._processor = self._outputs = None
        self._diagnostics.forget_notes()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _refuse_invalid_transitions(self) -> None:
        """rclpy raises on a request such as configure while active, which would end the process."""
        service = next(service for service in self.services if service.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().warning(f"lifecycle transition {request.transition.id} does not start in this state")
                response.success = False
                return response

        service.callback = guarded

    def _resume(self) -> None:
        if self._queue:
            self._queue.resume()

    def _process(self, message: Any, received_at: float) -> bool:
        assert self._processor and self._outputs and self._queue
        try:
            wanted = self._outputs.wanted()
            keypoints = max((output.keypoints for output in wanted), default=Keypoints.NEVER)
            result = self._processor(message, received_at, any(output.needs_masks for output in wanted), keypoints)
            self._outputs.publish(result, wanted)
        except Exception as error:  # the node outlives any message
            subject, verdict = ("blind", "cannot tell: ") if isinstance(error, BlindFrameError) else ("frame", "")
            self._diagnostics.counts["rejected"] += 1
            self._diagnostics.clear(*FRAME_PROBLEMS)
            self._diagnostics.report(
                subject, ERROR, f"{self._queue.source.topic}: {verdict}{_described(error)}", cause_of(error)
            )
            return False
        self._diagnostics.count_result(time.time() - received_at)
        self._diagnostics.clear(*FRAME_PROBLEMS)
        if self._diagnostics.counts["answered"] == 1:
            rows, columns = result.image.shape[:2]
            target = self.get_parameter("target_frame").value.strip("/")
            frame = f"target frame '{target}'" if target else f"camera's frame '{message.header.frame_id}'"
            self.get_logger().info(f"processing {columns}x{rows} frames; positions are in the {frame}")
        return True

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        known, values = declarations(), current_values(self)
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in known}
        try:
            own, settings = split(values | changes)
            if self._processor:
                for name in changes:
                    if not known[name].live and (vars(own) | vars(settings))[name] != values[name]:
                        raise InputError(f"{name} changes only while the node is unconfigured")
                changed = [name for name in changes if changes[name] != values[name] and known[name].live]
                self._processor.pipeline.update(**{name: changes[name] for name in changed})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        self._ticks += 1
        if self._queue and self._processor:
            try:
                self._queue.match()
                self._processor.match()
                self._diagnostics.clear("topic")
            except InputError as error:
                self._diagnostics.report("topic", ERROR, str(error))
            self._resume()
        if self._ticks % TICKS_A_STATUS == 0:
            report = DiagnosticArray(status=[self._status()])
            report.header.stamp = self.get_clock().now().to_msg()
            self._status_publisher.publish(report)

    def _status(self) -> DiagnosticStatus:
        name, diagnostics = f"{self.full_name.lstrip('/')}: detector", self._diagnostics
        if self._queue is None or self._processor is None:
            return DiagnosticStatus(level=WARN, name=name, message="not active, so not detecting")
        source = self._queue.source
        diagnostics.clear("silence", "dropped", "lost")
        if (silence := time.monotonic() - diagnostics.last_frame_at) > SILENCE:
            diagnostics.report("silence", ERROR, f"no frames on {source.topic} for {silence:.0f} s; {self._advice()}")
        frames = diagnostics.recent("received") + diagnostics.recent("lost")
        if diagnostics.recent("dropped") > NOTABLE_SHARE * frames:
            diagnostics.report("dropped", WARN, "the detector is slower than the camera, so frames are dropped")
        if diagnostics.recent("lost") > NOTABLE_SHARE * frames:
            diagnostics.report("lost", WARN, f"frames of {source.topic} are lost on the way{self._transport_advice()}")
        settings = self._processor.pipeline.settings
        return diagnostics.status(name, source.topic, rotation=90 * settings.turns, depth_scale=settings.depth_scale)

    def _advice(self) -> str:
        assert self._queue
        if self._queue.source.publishers:
            return f"it has a publisher, so the driver has stalled or its frames are lost{self._transport_advice()}"
        readable = set(map(type_name, QUEUE_DEPTHS))
        topics = [
            topic
            for topic, kinds in self.get_topic_names_and_types()
            if readable & set(kinds)
            and any(source.node_name != self.get_name() for source in self.get_publishers_info_by_topic(topic))
        ]
        topics.sort(key=lambda topic: (not re.search("depth|distance|stereo", topic, re.I), len(topic)))
        found = f"set `depth_topic` to one of {', '.join(topics)}" if topics else "is the camera's driver running?"
        return f"nothing publishes there; {found}"

    def _transport_advice(self) -> str:
        if (self._queue and self._queue.source.is_reliable) or not uses_fast_dds():
            return ""
        return f"; start a best-effort driver with {profile_variable()} set to config/fastdds.xml"


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"unexpected {type(error).__name__}: {error}"
