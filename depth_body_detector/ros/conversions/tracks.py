"""`derived_object_msgs/ObjectWithCovarianceArray` from and to `Tracks`. Only this module needs that package."""

from __future__ import annotations

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from derived_object_msgs.msg import ObjectWithCovariance, ObjectWithCovarianceArray
from geometry_msgs.msg import Point32
from std_msgs.msg import Header

from ...io.messages.detections import UNKNOWN, pose_covariances
from ...io.messages.image import stamp_ns
from ...tracks import Tracks
from ..placement import rotation_of, set_rotation
from .boxes import facing_variances, set_xyz, xyz

SIZE_VARIANCE, HEIGHT_VARIANCE = 0.15**2, 0.06**2  # nominal
NOT_ESTIMATED = np.eye(6).ravel() * UNKNOWN
LEAST_UNSEEN = 1e-3  # seconds


class TrackMessages:
    """Each person keeps one object, since building it takes longer than filling it. Publish before the next call."""

    def __init__(self) -> None:
        self._people: dict[int, ObjectWithCovariance] = {}

    def __call__(self, header: Header, tracks: Tracks) -> ObjectWithCovarianceArray:
        self._people = {track: self._people.get(track) or _new_person(track) for track in tracks.ids.tolist()}
        message = ObjectWithCovarianceArray(header=header, objects=list(self._people.values()))
        if not len(tracks):
            return message
        poses = pose_covariances(tracks.position_covariances, facing_variances(np.isfinite(tracks.facing[:, 0])))
        twists = pose_covariances(tracks.velocity_covariances)
        for index, person in enumerate(message.objects):
            person.classification_age = (person.classification_age + 1) % 2**32
            if unseen := float(tracks.unseen[index]):
                seconds, nanoseconds = divmod(max(stamp_ns(message) - round(unseen * 1e9), 0), 10**9)
                person.header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=header.frame_id)
                person.classification_certainty = 0
            else:
                person.header = header
                person.classification_certainty = max(round(255 * float(tracks.scores[index])), 1)
            set_xyz(person.pose.pose.position, tracks.positions[index].tolist())
            set_rotation(person.pose.pose.orientation, tracks.rotations[index].tolist())
            set_xyz(person.twist.twist.linear, tracks.velocities[index].tolist())
            person.pose.covariance, person.twist.covariance = poses[index], twists[index]
            x, y, z = tracks.nearest[index].tolist()
            person.polygon.points = [] if math.isnan(x) else [Point32(x=x, y=y, z=z)]
            person.shape.dimensions = array("d", tracks.sizes[index].tolist())
            person.shape.covariance[-1] = UNKNOWN if math.isnan(tracks.heights[index]) else HEIGHT_VARIANCE
        return message


def _new_person(track: int) -> ObjectWithCovariance:
    person = ObjectWithCovariance(id=track % 2**32, object_classified=True)
    person.detection_level, person.classification = person.OBJECT_TRACKED, person.CLASSIFICATION_PEDESTRIAN
    person.accel.covariance = NOT_ESTIMATED
    person.shape.type, person.shape.covariance = person.shape.BOX, array("d", np.eye(3).ravel() * SIZE_VARIANCE)
    return person


def tracks_in(message: ObjectWithCovarianceArray) -> Tracks:
    """All that the message holds, which is neither postures nor ages."""
    return Tracks.from_rows([_row(person, stamp_ns(message)) for person in message.objects])


def _row(person: ObjectWithCovariance, stamp: int) -> dict[str, object]:
    pose, twist, shape = person.pose, person.twist, person.shape
    position, rotation = np.array(xyz(pose.pose.position)), rotation_of(pose.pose.orientation)
    row = {
        "ids": person.id,
        "scores": person.classification_certainty / 255,
        "unseen": 0 if person.classification_certainty else max((stamp - stamp_ns(person)) / 1e9, LEAST_UNSEEN),
        "positions": position,
        "rotations": rotation,
        "velocities": xyz(twist.twist.linear),
        "position_covariances": pose.covariance.reshape(6, 6)[:3, :3],
        "velocity_covariances": twist.covariance.reshape(6, 6)[:3, :3],
        "sizes": shape.dimensions if len(shape.dimensions) == 3 else (0, 0, 0),
    }
    if pose.covariance[-1] < UNKNOWN:
        row["facing"] = rotation[:, 0]
    if person.polygon.points:
        row["nearest"] = xyz(person.polygon.points[0])
    if len(shape.dimensions) == 3 and len(shape.covariance) == 9 and shape.covariance[-1] < UNKNOWN:
        row |= {"heights": shape.dimensions[2], "floor_positions": position - rotation[:, 2] * shape.dimensions[2] / 2}
    return row
