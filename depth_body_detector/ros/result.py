"""One frame and what was found in it; every output is made from this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..settings import Settings
from ..tracks import Tracks
from .placement import IDENTITY, Placement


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
    to_sensor: Array = field(default_factory=lambda: IDENTITY)  # 4x4, from the optical frame to that of `header`
    read_tracks: Callable[[], Tracks] = Tracks.empty

    @cached_property
    def unplaced_tracks(self) -> Tracks:
        """In the frame in which people are tracked."""
        return self.read_tracks()

    @cached_property
    def tracks(self) -> Tracks:
        """In the frame of the 3D outputs."""
        assert self.placement is not None
        return self.placement.place_tracks(self.unplaced_tracks)
