"""Several detectors' tracks as one list."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from visualization_msgs.msg import MarkerArray

from ..errors import InputError
from ..fusion import Fusion
from ..io.messages.image import stamp_ns
from .consumer import ConsumerNode
from .conversions.markers import Markers
from .conversions.tracks import ObjectWithCovarianceArray, TrackMessages, tracks_in
from .diagnostics import ERROR, OK
from .options import FUSION_NODE_NAME, FusionSettings
from .subscriptions import advertise, check_topic


class FusionNode(ConsumerNode):
    """Publishes at each new stamp. While a camera is missing it reports those whom the others see, but never nobody."""

    def __init__(self, **options: Any) -> None:
        super().__init__(FUSION_NODE_NAME, FusionSettings, 1.0, **options)
        self._inputs = [topic.strip() for topic in self.settings.inputs.split(",") if topic.strip()]
        if not self._inputs:
            raise InputError("set inputs:= to the detectors' topics, as in inputs:=front/tracks,rear/tracks")
        self._fusion, self._build = Fusion(self.settings.merge_distance, self.settings.timeout), TrackMessages()
        self._frame: str | None = None
        self._published_at = -math.inf
        self._stamps: dict[str, float] = {}
        self._faults: dict[str, str] = {}
        self._tracks = advertise(self, ObjectWithCovarianceArray, "tracks", 30)
        self._markers = advertise(self, MarkerArray, "markers", 5)
        self._statuses = advertise(self, DiagnosticArray, "/diagnostics", 10)
        for topic in self._inputs:
            check_topic("inputs", topic)
            if self.resolve_topic_name(topic) == self._tracks.topic_name:
                raise InputError(f"the input {topic} is this node's own output; give each detector a namespace")
            self.listen(ObjectWithCovarianceArray, topic, partial(self._on_tracks, topic))

    def tick(self) -> None:
        problems = " | ".join(self._problems(self._published_at))
        if problems and self._stamps:  # until the first message, the detectors say what they wait for
            self.get_logger().warning(problems, throttle_duration_sec=30.0)
        status = DiagnosticStatus(
            level=ERROR if problems else OK,
            name=f"{self.get_namespace()}/{self.get_name()}: fusion".lstrip("/"),
            message=problems or f"fusing {len(self._inputs)} cameras",
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._statuses.publish(report)

    def _on_tracks(self, topic: str, message: ObjectWithCovarianceArray) -> None:
        seconds, frame = stamp_ns(message) / 1e9, message.header.frame_id
        if frame != self._frame and all(
            self.silence(other) > self.settings.timeout for other in self._stamps.keys() - {topic}
        ):
            self._frame = frame
            self._fusion.reset()
            self._stamps.clear()
        try:
            if frame != self._frame:
                raise InputError(f"{topic} is in the frame {frame!r}, not {self._frame!r}; give all one target_frame:=")
            self._fusion.update(topic, tracks_in(message), seconds)
            self._stamps[topic] = seconds
            self._faults.pop(topic, None)
            if not 0 <= self._published_at - seconds <= self.settings.timeout:
                self._publish(message.header, seconds)
        except Exception as error:  # the node outlives any message
            self._faults[topic] = str(error) if isinstance(error, InputError) else f"{topic}: {error!r}"

    def _publish(self, header: Any, seconds: float) -> None:
        self._published_at, tracks = seconds, self._fusion.tracks(seconds)
        if len(tracks) or not self._problems(seconds):
            self._tracks.publish(self._build(header, tracks))
        if self._markers.get_subscription_count():
            self._markers.publish(Markers(header).add_tracks(tracks).array)

    def _problems(self, seconds: float) -> list[str]:
        problems, timeout = [], self.settings.timeout
        for topic in self._inputs:
            if self.silence(topic) > timeout:
                problems.append(f"no tracks on {self.resolve_topic_name(topic)}; see that detector's diagnostics")
            elif topic in self._faults:
                problems.append(self._faults[topic])
            elif abs(gap := self._stamps.get(topic, seconds) - seconds) > timeout:
                problems.append(f"the stamps of {topic} are {gap:+.1f} s off the others'; synchronise the clocks")
        return problems
