"""People as `vision_msgs` and as RViz markers."""

from __future__ import annotations

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import ColorRGBA
from vision_msgs.msg import (
    Detection2DArray,
    Detection3D,
    Detection3DArray,
)
from visualization_msgs.msg import Marker, MarkerArray

from ...arrays import Array
from ...drawing import PALETTE
from ...io.messages.detections import detections_message, hypothesis, id_texts
from ...tracking import Motion
from ..result import Result

RANGE_NOISE = 0.005  # metres of deviation along the view at 1 m; it grows with the square of the distance
UNKNOWN = 1e6  # the variance of orientation, which is not estimated
BODY_THICKNESS = 0.5  # metres; a camera sees only the front
MARKER_LIFE = 1.0  # seconds, besides the time that frames take; markers outlive no silent camera
LEAST_SPEED = 0.2  # m/s that get an arrow


def detections_2d(result: Result) -> Detection2DArray:
    return detections_message(result.header, result.people)


def detections_3d(result: Result) -> Detection3DArray | None:
    if result.placement is None:
        return None
    people, header, turn = result.people, result.placement.header, result.placement.matrix[:3, :3]
    array = Detection3DArray(header=header)
    for index, (track, (pose, size)) in enumerate(zip(id_texts(people), _boxes_3d(result), strict=True)):
        position, covariance = people.positions[index], np.eye(6) * UNKNOWN
        along_view = turn @ position * (RANGE_NOISE * position[2])
        covariance[:3, :3] = np.eye(3) * Motion.jitter**2 + np.outer(along_view, along_view)
        guess = hypothesis(header, float(people.scores[index]), [pose.position.x, pose.position.y, pose.position.z])
        guess.pose.covariance = covariance.ravel()
        detection = Detection3D(header=header, id=track, results=[guess])
        detection.bbox.center, detection.bbox.size = pose, size
        array.detections.append(detection)
    return array


def markers(result: Result) -> MarkerArray | None:
    """A box, a label and an arrow of velocity each. The first marker wipes those of the frame before."""
    if result.placement is None:
        return None
    people, header = result.people, result.placement.header
    assert people.track_ids is not None and people.velocities is not None
    life = Duration(sec=round(MARKER_LIFE + 2 * result.seconds))
    array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])

    def add(index: int, name: str, alpha: float, **fields: object) -> None:
        blue, green, red = (channel / 255 for channel in PALETTE[max(tracks[index], 0) % len(PALETTE)])
        colour = ColorRGBA(r=red, g=green, b=blue, a=alpha)
        array.markers.append(Marker(header=header, ns=name, id=index, color=colour, lifetime=life, **fields))

    tracks = people.track_ids.tolist()
    for index, (track, (pose, size)) in enumerate(zip(id_texts(people), _boxes_3d(result), strict=True)):
        add(index, "body", 0.4, type=Marker.CUBE, pose=pose, scale=size)
        label = f"#{track}" if track else "?"
        add(index, "label", 1.0, type=Marker.TEXT_VIEW_FACING, pose=pose, scale=Vector3(z=0.25), text=label)
        if np.linalg.norm(people.velocities[index]) > LEAST_SPEED:
            start, (x, y, z) = pose.position, people.velocities[index].tolist()
            ends = [start, Point(x=start.x + x, y=start.y + y, z=start.z + z)]
            add(index, "velocity", 1.0, type=Marker.ARROW, points=ends, scale=Vector3(x=0.05, y=0.1))
    return array


def _boxes_3d(result: Result) -> list[tuple[Pose, Vector3]]:
    """Boxes that face the camera, centred on each position and just large enough for the visible body."""
    assert result.camera is not None and result.placement is not None
    positions: Array = result.people.positions
    corners = result.camera.rays(result.people.boxes.reshape(-1, 2) - 0.5).reshape(-1, 2, 2) * positions[:, None, 2:]
    sizes = 2 * np.abs(corners - positions[:, None, :2]).max(axis=1)
    facing = result.placement.transform.rotation
    return [
        (Pose(position=Point(x=x, y=y, z=z), orientation=facing), Vector3(x=width, y=height, z=BODY_THICKNESS))
        for (x, y, z), (width, height) in zip(result.placement.place(positions).tolist(), sizes.tolist(), strict=True)
    ]
