"""From one message to its `Result`."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import cv2
from geometry_msgs.msg import Transform
from rclpy.node import Node
from std_msgs.msg import Header

from ..errors import InputError
from ..io.messages.image import decode_colour, decode_depth, stamp_ns
from ..pipeline import Pipeline
from ..settings import Settings
from .diagnostics import ERROR, Diagnostics
from .intrinsics import Intrinsics
from .options import NodeSettings
from .result import Placement, Result

IDENTITY = Transform()


class Processor:
    """The pipeline with its CameraInfo and transforms. `on_change` is called when one of those has come."""

    def __init__(
        self, node: Node, own: NodeSettings, settings: Settings, diagnostics: Diagnostics, on_change: Callable[[], None]
    ) -> None:
        cv2.setNumThreads(settings.threads)
        self.pipeline, self._diagnostics = Pipeline.load(own.model, **vars(settings)), diagnostics
        self._intrinsics = self._transforms = None
        with ExitStack() as subscriptions:
            if not self.pipeline.takes_colour:
                self._intrinsics = Intrinsics(node, own, on_change)
                subscriptions.callback(self._intrinsics.source.close)
                if own.target_frame:
                    self._transforms = _transforms(node, own.target_frame, on_change)
                    subscriptions.callback(self._transforms.unregister)
            elif own.target_frame:
                raise InputError(f"target_frame does not apply to {own.model}, which is a colour model")
            self.close = subscriptions.pop_all().close

    def is_ready(self, message: Any, waited: float) -> bool:
        """Whether a frame has what it needs, or has waited long enough for it."""
        return (not self._intrinsics or self._intrinsics.is_ready(message, waited)) and (
            not self._transforms or self._transforms.is_ready(message.header, waited)
        )

    def __call__(self, message: Any, masks: bool) -> Result:
        start, header, seconds = time.monotonic(), message.header, stamp_ns(message) / 1e9
        if self._intrinsics is None:
            image = decode_colour(message)
            people = self.pipeline.process(image, None, seconds)
            return Result(header, image, people, Settings(), time.monotonic() - start)
        depth = decode_depth(message)
        camera, info = self._intrinsics.camera(message, depth.shape)
        placement = self._placement(header)
        pose = placement.matrix if placement and self._transforms else None
        people = self.pipeline.process(depth, camera, seconds, pose, masks=masks)
        return Result(header, depth, people, self.pipeline.settings, time.monotonic() - start, camera, info, placement)

    def match(self) -> None:
        if self._intrinsics:
            self._intrinsics.source.match()

    def _placement(self, header: Header) -> Placement | None:
        if self._transforms is None:
            return Placement(header, IDENTITY)
        try:
            transform = self._transforms.lookup(header)
        except InputError as error:
            self._diagnostics.report("transform", ERROR, str(error))
            return None
        self._diagnostics.clear("transform")
        return Placement(Header(stamp=header.stamp, frame_id=self._transforms.target_frame), transform)


def _transforms(node: Node, target_frame: str, on_change: Callable[[], None]) -> Any:
    try:
        from .tf import Transforms
    except ImportError as error:
        raise InputError(f"target_frame needs the ROS package tf2_ros_py: {error}") from error
    return Transforms(node, target_frame, on_change)
