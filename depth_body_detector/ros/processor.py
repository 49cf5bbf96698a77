"""From one message to its `Result`."""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import Any

from geometry_msgs.msg import Transform
from rclpy.node import Node
from std_msgs.msg import Header

from .. import pipeline
from ..errors import InputError
from ..io.messages.image import decode_depth, stamp_ns
from ..settings import Settings
from ..tracking import Tracker
from .colour import ColourBridge
from .diagnostics import ERROR, Health
from .intrinsics import Intrinsics
from .options import NodeSettings
from .result import Placement, Result

IDENTITY = Transform()


class Pipeline:
    """A model that takes colour gives boxes and ids, but no positions."""

    def __init__(self, node: Node, own: NodeSettings, settings: Settings, health: Health) -> None:
        loaded = pipeline.Pipeline.load(own.model, **vars(settings))
        self.detector, self.takes_depth = loaded.detector, not loaded.takes_colour
        self._tracker, self._settings, self._health = Tracker(), settings, health
        self._transforms = None
        with ExitStack() as subscriptions:
            if self.takes_depth:
                self._intrinsics = Intrinsics(node, own)
                subscriptions.callback(self._intrinsics.close)
                if own.target_frame:
                    self._transforms = _transforms(node, own.target_frame)
                    subscriptions.callback(self._transforms.close)
            elif own.target_frame:
                raise InputError(f"target_frame does not apply to {own.model}, which is a colour model")
            else:
                self._to_bgr = ColourBridge()
            self.close = subscriptions.pop_all().close

    def __call__(self, message: Any, masks: bool) -> Result:
        start, header, seconds = time.monotonic(), message.header, stamp_ns(message) / 1e9
        if not self.takes_depth:
            picture = self._to_bgr(message)
            people = self._tracker.update(self.detector.detect(picture), seconds)
            return Result(header, picture, people, self._settings, time.monotonic() - start)
        depth = decode_depth(message)
        camera, info = self._intrinsics.camera(message, depth.shape)
        people = self.detector.detect(depth, camera, masks=masks)
        placement = self._placement(header)
        people = self._tracker.update(people, seconds, placement.matrix if placement and self._transforms else None)
        return Result(header, depth, people, self._settings, time.monotonic() - start, camera, info, placement)

    def follow(self) -> None:
        if self.takes_depth:
            self._intrinsics.follow()

    def _placement(self, header: Header) -> Placement | None:
        if self._transforms is None:
            return Placement(header, IDENTITY)
        try:
            transform = self._transforms.lookup(header)
        except InputError as error:
            self._health.report("transform", ERROR, str(error))
            return None
        self._health.clear("transform")
        return Placement(Header(stamp=header.stamp, frame_id=self._transforms.target_frame), transform)


def _transforms(node: Node, target_frame: str) -> Any:
    try:
        from .tf import Transforms
    except ImportError as error:
        raise InputError(f"target_frame needs the ROS package tf2_ros_py: {error}") from error
    return Transforms(node, target_frame)
