"""From one message to its `Result`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from enum import IntEnum
from typing import Any

import cv2
from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Header

from ..arrays import Array
from ..errors import InputError
from ..io.messages.image import decode_colour, decode_depth, stamp_ns
from ..pipeline import Pipeline
from ..settings import Settings
from .diagnostics import ERROR, OK, WARN, Diagnostics
from .intrinsics import Intrinsics
from .locator import Locator
from .options import NodeSettings
from .placement import Placement
from .result import Result
from .stream_clock import StreamClock

LEVELS = {"info": OK, "warning": WARN, "error": ERROR}
FACING_PERIOD = 0.2  # seconds between keypoint runs for outputs that need only a track's facing and posture


class Keypoints(IntEnum):
    """How often an output needs them."""

    NEVER = 0
    SOMETIMES = 1
    EVERY_FRAME = 2


class Processor:
    """The pipeline with its CameraInfo and transforms. `on_change` is called when one of those has come."""

    def __init__(
        self,
        node: Node,
        own: NodeSettings,
        settings: Settings,
        diagnostics: Diagnostics,
        own_frames: str,
        on_change: Callable[[], None],
    ) -> None:
        cv2.setNumThreads(settings.threads)
        self.pipeline, self._diagnostics = Pipeline.load(own.model, **vars(settings)), diagnostics
        self._clock = StreamClock(lambda: node.get_clock().now().nanoseconds)
        self._intrinsics = None
        self._finds_keypoints, self._keypoints_at = own.keypoints and self.pipeline.has_keypoints, -math.inf
        self._shown_findings: dict[str, Any] = {}
        with ExitStack() as subscriptions:
            if not self.pipeline.takes_colour:
                self._intrinsics = Intrinsics(node, own, on_change)
                subscriptions.callback(self._intrinsics.source.close)
                self._locator = Locator(node, own, diagnostics, own_frames, on_change)
                subscriptions.callback(self._locator.close)
                if own.keypoints and not self._finds_keypoints:
                    text = f"the model {own.model} has no keypoint network, so no skeletons, facing or postures"
                    diagnostics.note("keypoints", OK, text)
            elif own.target_frame:
                raise InputError(f"`target_frame` does not apply to {own.model}, which is a colour model")
            self.close = subscriptions.pop_all().close

    def is_ready(self, message: Any, waited: float) -> bool:
        """Whether a frame has what it needs, or has waited long enough for it."""
        return not self._intrinsics or (
            self._intrinsics.is_ready(message, waited) and self._locator.is_ready(message.header, waited)
        )

    def match(self) -> None:
        if self._intrinsics:
            self._intrinsics.source.match()

    def __call__(self, message: Any, received_at: float, masks: bool, keypoints: Keypoints) -> Result:
        try:
            return self._process(message, received_at, masks, keypoints)
        finally:
            self._show_findings()

    def _process(self, message: Any, received_at: float, masks: bool, keypoints: Keypoints) -> Result:
        start, header, stamp, pipeline = time.monotonic(), message.header, stamp_ns(message), self.pipeline
        image, clock = decode_depth(message) if self._intrinsics else decode_colour(message), self._clock
        clock.advance(stamp, received_at, image)
        if self._intrinsics is None:
            people = pipeline.process(image, None, clock.seconds, stamp=stamp / 1e9)
            return Result(header, image, people, pipeline.settings, time.monotonic() - start)
        camera, info = self._intrinsics.camera(message, image.shape)
        placement, locator = self._place(header, image), self._locator
        wanted = self._wants_keypoints(keypoints, clock.seconds)
        people = pipeline.process(image, camera, clock.seconds, locator.to_fixed, masks, wanted, stamp=stamp / 1e9)
        took = time.monotonic() - start
        return Result(
            header,
            image,
            people,
            pipeline.settings,
            took,
            pipeline.camera,
            info if pipeline.camera == camera else None,  # the pipeline may have corrected it
            placement,
            locator.to_sensor,
            lambda: pipeline.tracks,
        )

    def _place(self, header: Header, depth: Array) -> Placement | None:
        locator, tracked_in, output_stamp = self._locator, self._locator.fixed_frame, header.stamp
        if not self._clock.has_usable_stamp:
            seconds, nanoseconds = divmod(self._clock.output_ns, 10**9)
            output_stamp = Time(sec=seconds, nanosec=nanoseconds)
            header = Header(frame_id=header.frame_id)  # a stamp of zero asks tf2 for the latest
        placement = locator.locate(header, output_stamp, depth.dtype.kind == "f")
        if tracked_in and locator.fixed_frame not in ("", tracked_in):
            self.pipeline.reset()
        return placement

    def _wants_keypoints(self, need: Keypoints, seconds: float) -> bool:
        if not self._finds_keypoints or need == Keypoints.NEVER:
            return False
        if need == Keypoints.SOMETIMES and abs(seconds - self._keypoints_at) < FACING_PERIOD:
            return False
        self._keypoints_at = seconds
        return True

    def _show_findings(self) -> None:
        findings = self.pipeline.findings
        if findings != self._shown_findings:
            self._diagnostics.clear(*(f"check {name}" for name in self._shown_findings.keys() - findings.keys()))
            for name, finding in findings.items() - self._shown_findings.items():
                self._diagnostics.note(f"check {name}", LEVELS[finding.level], finding.text)
            self._shown_findings = dict(findings)
