"""People as `vision_msgs`."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import Point, Vector3
from vision_msgs.msg import Detection2DArray, Detection3D, Detection3DArray, ObjectHypothesisWithPose

from ...arrays import Array
from ...io.messages.detections import UNKNOWN, detections_message, hypothesis, id_texts, pose_covariances
from ...tracks import NO_DETECTION
from ..placement import IDENTITY, set_rotation, transformed
from ..result import Result

FACING_VARIANCE = np.radians(25) ** 2


def detections_2d(result: Result) -> Detection2DArray:
    people, rotation = result.people, result.to_sensor[:3, :3]
    if result.to_sensor is not IDENTITY and len(people):
        positions = transformed(result.to_sensor, people.positions)
        people = people.with_columns(positions=positions, covariances=rotation @ people.covariances @ rotation.T)
    return detections_message(result.header, people)


def detections_3d(result: Result) -> Detection3DArray | None:
    """A second result names the posture, where that is known."""
    if result.placement is None:
        return None
    people, header, matrix = result.people, result.placement.header, result.placement.to_output
    array = Detection3DArray(header=header)
    if not len(people):
        return array
    assert people.box_poses is not None and people.box_sizes is not None and people.covariances is not None
    poses, sizes, tracks = matrix @ people.box_poses, people.box_sizes.copy(), result.tracks
    has_facing, postures = np.zeros(len(people), bool), [""] * len(people)
    for row, index in enumerate(tracks.detection_indices.tolist()):
        if index != NO_DETECTION and np.isfinite(tracks.facing[row, 0]):
            poses[index, :3, :3], sizes[index] = tracks.rotations[row], tracks.sizes[row]
            has_facing[index], postures[index] = True, str(tracks.postures[row])
    covariances = pose_covariances(matrix[:3, :3] @ people.covariances @ matrix[:3, :3].T, facing_variances(has_facing))
    positions, scores = result.placement.place(people.positions).tolist(), people.scores.tolist()
    for index, track in enumerate(id_texts(people)):
        person = hypothesis(header, scores[index], positions[index])
        detection = Detection3D(header=header, id=track, results=[person])
        box = detection.bbox
        set_xyz(box.center.position, poses[index, :3, 3].tolist())
        set_xyz(box.size, sizes[index].tolist())
        set_rotation(box.center.orientation, poses[index, :3, :3].tolist())
        person.pose.pose.orientation, person.pose.covariance = box.center.orientation, covariances[index]
        if postures[index]:
            posture = ObjectHypothesisWithPose(pose=person.pose)
            posture.hypothesis.class_id, posture.hypothesis.score = postures[index], scores[index]
            detection.results.append(posture)
        array.detections.append(detection)
    return array


def facing_variances(has_facing: Array) -> Array:
    return np.where(has_facing, FACING_VARIANCE, UNKNOWN)


def set_xyz(vector: Point | Vector3, values: list[float]) -> None:
    vector.x, vector.y, vector.z = values


def xyz(vector: Point | Vector3) -> list[float]:
    return [vector.x, vector.y, vector.z]
