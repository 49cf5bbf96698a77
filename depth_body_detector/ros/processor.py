"""From one message to its `Result`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from enum import IntEnum
from typing import Any

import cv2
from rclpy.node import Node

from ..errors import InputError
from ..io.messages.image import decode_colour, decode_depth, stamp_ns
from ..pipeline import Pipeline
from ..settings import Settings
from .diagnostics import ERROR, OK, WARN, Diagnostics
from .intrinsics import Intrinsics
from .locator import Locator
from .options import NodeSettings
from .result import Result

LEVELS = {"info": OK, "warning": WARN, "error": ERROR}
FACING_PERIOD = 0.2  # seconds between keypoint runs for outputs that need only a track's facing and posture


class Keypoints(IntEnum):
    """How often an output needs them."""

    NEVER = 0
    SOMETIMES = 1
    EVERY_FRAME = 2


class StreamClock:
    """A frame's time: its stamp, or where that is zero or stands still, the last time plus what has passed since."""

    def __init__(self) -> None:
        self._stamp, self._seconds, self._received_at = 0, 0.0, math.nan

    def seconds(self, stamp: int, received_at: float) -> float:
        if stamp not in (0, self._stamp):
            self._seconds = stamp / 1e9
        elif received_at > self._received_at:
            self._seconds += received_at - self._received_at
        self._stamp, self._received_at = stamp, received_at
        return self._seconds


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
        self._ros_clock, self._stream_clock = node.get_clock(), StreamClock()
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
        seconds = self._stream_clock.seconds(stamp, received_at)
        if self._intrinsics is None:
            image = decode_colour(message)
            people = pipeline.process(image, None, seconds, stamp=stamp / 1e9)
            return Result(header, image, people, pipeline.settings, time.monotonic() - start)
        depth, locator = decode_depth(message), self._locator
        camera, info = self._intrinsics.camera(message, depth.shape)
        tracked_in = locator.fixed_frame
        output_stamp = header.stamp if stamp else self._ros_clock.now().to_msg()
        placement = locator.locate(header, output_stamp, depth.dtype.kind == "f")
        if tracked_in and locator.fixed_frame not in ("", tracked_in):
            pipeline.reset()
        wanted = self._wants_keypoints(keypoints, seconds)
        people = pipeline.process(depth, camera, seconds, locator.to_fixed, masks, wanted, stamp=stamp / 1e9)
        took = time.monotonic() - start
        return Result(
            header,
            depth,
            people,
            pipeline.settings,
            took,
            pipeline.camera,
            info if pipeline.camera == camera else None,  # the pipeline may have corrected it
            placement,
            locator.to_sensor,
            lambda: pipeline.tracks,
        )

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
