"""Each frame's `Placement`: from tf2 where that knows the camera, and else the camera's own frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from ..arrays import Array
from ..errors import InputError
from .diagnostics import ERROR, OK, WARN, Diagnostics
from .options import NodeSettings
from .placement import IDENTITY, X_FORWARD, Placement, is_x_forward

LOOKS_UP = 0.98  # the upward share of the optical axis from which a transform is taken for a mistake


class Locator:
    """After `locate`, these describe the last frame, whether or not it could be placed:

    `to_sensor` leads from the optical frame to the one in the image's header, and `to_fixed` to `fixed_frame`.
    """

    def __init__(
        self, node: Node, own: NodeSettings, diagnostics: Diagnostics, own_prefix: str, on_change: Callable[[], None]
    ) -> None:
        self._target, self._axes, self._diagnostics = own.target_frame.strip("/"), own.frame_axes, diagnostics
        self._transforms: Any = None
        self._judged_frame: str | None = None
        self.to_sensor: Array = X_FORWARD if own.frame_axes == "x_forward" else IDENTITY
        self.to_fixed: Array | None = None
        self.fixed_frame = ""
        try:
            from .tf import Transforms
        except ImportError as error:
            if self._target:
                raise InputError(f"`target_frame` needs the ROS package tf2_ros_py: {error}") from error
        else:
            self._transforms = Transforms(node, self._target, own_prefix, on_change)

    def is_ready(self, header: Header, waited: float) -> bool:
        return not self._transforms or bool(self._transforms.is_ready(header, waited))

    def locate(self, header: Header, stamp: Any, holds_floats: bool) -> Placement | None:
        """None, with the cause in diagnostics, while there can be no 3D outputs. They are to carry `stamp`."""
        try:
            to_output = self._look_up(header, holds_floats) if self._transforms else self.to_sensor
        except InputError as error:
            self._diagnostics.report("transform", ERROR, str(error))
            return None
        self._diagnostics.clear("transform")
        return Placement(Header(stamp=stamp, frame_id=self._target or header.frame_id), to_output, self.to_fixed)

    def close(self) -> None:
        if self._transforms:
            self._transforms.unregister()

    def _look_up(self, header: Header, holds_floats: bool) -> Array:
        fixed = self._transforms.fixed_frame(header.frame_id.strip("/"))
        if fixed != self.fixed_frame:
            self.fixed_frame, self.to_fixed = fixed, None
        if fixed and fixed == self._target:
            matrix = self._transforms.lookup(fixed, header)
        else:
            matrix = self._transforms.lookup_or_latest(fixed, header) if fixed else None
        if matrix is not None:  # otherwise the last pose stands, so that tracks stay in one frame
            self._judge_axes(header.frame_id, matrix, holds_floats)
            self.to_fixed = matrix @ self.to_sensor
        if not self._target:
            return self.to_sensor
        if fixed == self._target and self.to_fixed is not None:
            return self.to_fixed
        return self._transforms.lookup(self._target, header) @ self.to_sensor

    def _judge_axes(self, frame_id: str, to_fixed: Array, holds_floats: bool) -> None:
        """Once for a frame, so that a camera that pans and tilts keeps its axes."""
        if frame_id == self._judged_frame:
            return
        if self._axes == "auto":
            self.to_sensor = X_FORWARD if is_x_forward(frame_id, to_fixed, holds_floats) else IDENTITY
        self._judged_frame = frame_id
        if (to_fixed @ self.to_sensor)[2, 2] > LOOKS_UP:
            text = f"by tf2 the camera looks straight up; if {frame_id} has x forward, set `frame_axes` to x_forward"
            self._diagnostics.note("axes", WARN, text)
        elif self._axes == "auto" and self.to_sensor is X_FORWARD:
            text = f"{frame_id} has x forward, so positions are turned to fit; `frame_axes`x_forward fixes that"
            self._diagnostics.note("axes", OK, text)
        else:
            self._diagnostics.clear("axes")
