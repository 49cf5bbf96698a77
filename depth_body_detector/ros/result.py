"""One frame and what was found in it; every output is made from this."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from geometry_msgs.msg import Transform
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..settings import Settings


@dataclass(frozen=True)
class Placement:
    """Where the camera is in the frame of the 3D outputs."""

    header: Header
    transform: Transform

    @cached_property
    def matrix(self) -> Array:
        """4x4, from the optical frame."""
        turn, shift = self.transform.rotation, self.transform.translation
        cross = np.array([[0, -turn.z, turn.y], [turn.z, 0, -turn.x], [-turn.y, turn.x, 0]])
        matrix = np.eye(4)
        matrix[:3, :3] += 2 * (turn.w * cross + cross @ cross) / (turn.x**2 + turn.y**2 + turn.z**2 + turn.w**2)
        matrix[:3, 3] = shift.x, shift.y, shift.z
        return matrix

    def place(self, points: Array) -> Array:
        return points @ self.matrix[:3, :3].T + self.matrix[:3, 3]


@dataclass(frozen=True)
class Result:
    header: Header
    image: Array  # depth as it was sent, or BGR
    people: Detections
    settings: Settings  # for the units of `image`
    seconds: float  # that the frame took
    camera: Camera | None = None  # None for colour
    info: CameraInfo | None = None
    placement: Placement | None = None  # None for colour, and while the transform is missing
