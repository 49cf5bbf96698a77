"""People as RViz markers."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ...arrays import Array
from ...drawing import PALETTE
from ...skeleton import SKELETON, VISIBLE
from ...tracking import NO_TRACK
from ...tracks import Tracks
from ..placement import set_rotation
from ..result import Result
from .boxes import set_xyz

LIFETIME = 1.0  # seconds, besides the time that frames take; markers outlive no silent camera
LEAST_SPEED = 0.2  # m/s that get an arrow
LIMBS = np.array(SKELETON)
# By namespace: the type, the scale and the opacity.
STYLES = {
    "body": (Marker.CUBE, [1.0, 1.0, 1.0], 0.3),
    "predicted": (Marker.CUBE, [1.0, 1.0, 1.0], 0.1),
    "label": (Marker.TEXT_VIEW_FACING, [0.0, 0.0, 0.25], 1.0),
    "velocity": (Marker.ARROW, [0.05, 0.1, 0.0], 1.0),
    "skeleton": (Marker.LINE_LIST, [0.03, 0.0, 0.0], 1.0),
}


class Markers:
    """One array, whose first marker wipes those of the frame before."""

    def __init__(self, header: Header, frame_seconds: float = 0.0) -> None:
        self._header, self._lifetime = header, Duration(sec=round(LIFETIME + 2 * frame_seconds))
        self.array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])

    def add_tracks(self, tracks: Tracks) -> Markers:
        """A box, a label and an arrow of velocity each."""
        for index, track in enumerate(tracks.ids.tolist()):
            centre, velocity = tracks.positions[index].tolist(), tracks.velocities[index].tolist()
            name = "predicted" if tracks.unseen[index] else "body"
            self.add_box(name, track, centre, tracks.rotations[index], tracks.sizes[index])
            label = self._add("label", track)
            label.text = f"#{track} {tracks.postures[index]}".rstrip()
            set_xyz(label.pose.position, centre)
            if math.hypot(*velocity) > LEAST_SPEED:
                self._add("velocity", track).points = _points([centre, np.add(centre, velocity).tolist()])
        return self

    def add_box(self, name: str, track: int, centre: list[float], rotation: Array, size: Array) -> None:
        box = self._add(name, track)
        set_xyz(box.pose.position, centre)
        set_rotation(box.pose.orientation, rotation.tolist())
        set_xyz(box.scale, size.tolist())

    def add_skeleton(self, track: int, joints: Array, confidences: Array) -> None:
        seen = (confidences >= VISIBLE) & np.isfinite(joints[:, 0])
        if ends := LIMBS[seen[LIMBS].all(axis=1)].ravel().tolist():
            points = _points(joints.tolist())
            self._add("skeleton", track).points = [points[end] for end in ends]

    def _add(self, name: str, track: int) -> Marker:
        kind, scale, opacity = STYLES[name]
        colour = _colour(max(track, 0) % len(PALETTE), opacity)
        marker = Marker(header=self._header, ns=name, type=kind, color=colour, lifetime=self._lifetime)
        marker.id = len(self.array.markers)
        set_xyz(marker.scale, scale)
        self.array.markers.append(marker)
        return marker


def markers(result: Result) -> MarkerArray | None:
    """Somebody whose track is still tentative gets a box without a label."""
    if result.placement is None:
        return None
    people, placement = result.people, result.placement
    shown = Markers(placement.header, result.seconds).add_tracks(result.tracks)
    for index in range(len(people)):
        assert people.track_ids is not None and people.box_poses is not None and people.box_sizes is not None
        if (track := int(people.track_ids[index])) == NO_TRACK:
            pose = placement.to_output @ people.box_poses[index]
            shown.add_box("body", track, pose[:3, 3].tolist(), pose[:3, :3], people.box_sizes[index])
        if people.joints is not None and people.keypoints is not None:
            shown.add_skeleton(track, placement.place(people.joints[index]), people.keypoints[index, :, 2])
    return shown.array


def _points(rows: list[list[float]]) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in rows]


@cache
def _colour(index: int, opacity: float) -> ColorRGBA:
    blue, green, red = (channel / 255 for channel in PALETTE[index])
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)
