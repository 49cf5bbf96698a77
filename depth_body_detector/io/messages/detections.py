"""`vision_msgs/Detection2DArray` from and to `Detections`."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

from ...arrays import Array
from ...detections import Detections
from ...errors import InputError
from ...tracking import NO_TRACK
from .factory import message_class

CLASS_ID = "person"
UNKNOWN = 1e6  # the variance of what is not estimated


def detections_message(header: Any, people: Detections) -> Any:
    array = message_class("vision_msgs/Detection2DArray", header)(header=header)
    rows = zip(people.boxes.tolist(), people.scores.tolist(), people.positions.tolist(), id_texts(people), strict=True)
    for (left, top, right, bottom), score, position, track in rows:
        results = [hypothesis(header, score, position)]
        detection = message_class("vision_msgs/Detection2D", header)(header=header, id=track, results=results)
        box = detection.bbox
        box.center.position.x, box.center.position.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = float(right - left), float(bottom - top)
        array.detections.append(detection)
    if people.covariances is not None:
        for detection, covariance in zip(array.detections, pose_covariances(people.covariances), strict=True):
            detection.results[0].pose.covariance = covariance
    return array


def pose_covariances(linear: Array, angular: Array | float = UNKNOWN) -> Array:
    """(N, 36) from (N, 3, 3), and the variance about each axis: one for all, or (N,)."""
    covariances = np.zeros((len(linear), 6, 6))
    covariances[:, :3, :3] = linear
    flat = covariances.reshape(-1, 36)
    flat.T[21::7] = angular
    return flat


def hypothesis(header: Any, score: float, position: list[float]) -> Any:
    """A person's `ObjectHypothesisWithPose`."""
    result = message_class("vision_msgs/ObjectHypothesisWithPose", header)()
    result.hypothesis.class_id, result.hypothesis.score = CLASS_ID, score
    point = result.pose.pose.position
    point.x, point.y, point.z = position
    return result


def id_texts(people: Detections) -> list[str]:
    tracks = [NO_TRACK] * len(people) if people.track_ids is None else people.track_ids.tolist()
    return ["" if track == NO_TRACK else str(track) for track in tracks]


def people_in(array: Any) -> Detections:
    """All boxes of any detector's array, of ROS 1 or 2, whatever their class. A pose counts if its z is positive."""
    table = np.array([_row(detection) for detection in array.detections], float).reshape(-1, 8)
    if not np.isfinite(table[:, :5]).all():
        raise InputError("each box and score must be a finite number")
    middles, halves, positions = table[:, :2], table[:, 2:4] / 2, table[:, 5:]
    positions[~(np.isfinite(positions).all(axis=1) & (positions[:, 2] > 0))] = np.nan
    tracks = np.array([_track_id(getattr(detection, "id", "")) for detection in array.detections], np.int64)
    return Detections(np.hstack([middles - halves, middles + halves]), table[:, 4], positions, track_ids=tracks)


def classes_in(array: Any) -> list[str]:
    """The best class of each box, in lower case; empty where it has none."""
    best = (_best(detection)[0] for detection in array.detections)
    return [str(getattr(guess, "class_id", getattr(guess, "id", ""))).strip().lower() for guess in best]


def _row(detection: Any) -> list[float]:
    box, (guess, point) = detection.bbox, _best(detection)
    middle = getattr(box.center, "position", box.center)  # ROS 1 has no `position` in between
    rest = [guess.score, point.x, point.y, point.z] if guess else [1, 0, 0, 0]
    return [middle.x, middle.y, box.size_x, box.size_y, *rest]


def _best(detection: Any) -> tuple[Any, Any]:
    guesses = [(getattr(result, "hypothesis", result), result.pose.pose.position) for result in detection.results]
    return max(guesses, key=lambda pair: pair[0].score, default=(None, None))


def _track_id(text: str) -> int:
    """Other trackers use words and UUIDs."""
    if text in ("", str(NO_TRACK)):
        return NO_TRACK
    return int(text) if text.isdecimal() and len(text) < 19 else 2**62 + zlib.crc32(text.encode())
