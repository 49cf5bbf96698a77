"""Write frames and detections as a rosbag2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ...arrays import Array
from ...atomic import is_occupied, replacing
from ...camera import Camera
from ...depth import checked_depth
from ...detections import Detections
from ...errors import InputError
from ...tracking import NO_TRACK
from ..calibration import calibration_of
from ..coco import IGNORED_CLASS, Label, as_detections
from ..messages.types import header, message, pose_at, ros2_types
from ..options import info_topic_beside

DEPTH_TOPIC, DETECTIONS_TOPIC, LABELS_TOPIC = "/depth/image", "/detections", "/ground_truth"
FRAME_ID = "camera_depth_optical_frame"
SIGNATURE = "depth_body_detector"  # in metadata.yaml; only such bags are ever replaced


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def add(self, topic: str, content: Any, time_ns: int) -> None:
        """Add any message of `message_types`, to be played at `time_ns`."""
        kind, types = content.__msgtype__, ros2_types(content.__msgtype__)
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=types)
        self._writer.write(self._connections[topic], int(time_ns), types.serialize_cdr(content, kind))

    def add_frame(self, stamp_ns: int, depth: Array, camera: Camera, topic: str = DEPTH_TOPIC) -> None:
        """Add depth (`uint16` millimetres or float metres), with `camera_info` beside its topic."""
        self.add(info_topic_beside(topic), info_message(stamp_ns, camera, depth.shape), stamp_ns)
        self.add(topic, depth_message(stamp_ns, depth), stamp_ns)

    def add_people(self, stamp_ns: int, people: Detections, topic: str = DETECTIONS_TOPIC) -> None:
        self.add(topic, detections_message(stamp_ns, people), stamp_ns)

    def add_labels(self, stamp_ns: int, labels: Sequence[Label], topic: str = LABELS_TOPIC) -> None:
        """Add the truth about a frame, as `evaluate` reads it."""
        content = detections_message(stamp_ns, as_detections(labels))
        for label, detection in zip(labels, content.detections, strict=True):
            if label.ignored:
                detection.results[0].hypothesis.class_id = IGNORED_CLASS
        self.add(topic, content, stamp_ns)


@contextmanager
def write_bag(folder: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    """Write a whole bag, or nothing. `storage` is "mcap" (compressed) or "sqlite3"."""
    metadata = folder / "metadata.yaml"
    is_ours = metadata.is_file() and f"written_by: {SIGNATURE}".encode() in metadata.read_bytes()
    if not is_ours and is_occupied(folder):
        raise InputError(f"{folder} exists and is not an earlier output; choose another place")
    with replacing(folder) as draft:
        # Version 8 is the last whose metadata Humble reads.
        writer = Writer(draft, version=8, storage_plugin=StoragePlugin[storage.upper()])
        writer.set_custom_data("written_by", SIGNATURE)
        if storage == "mcap":
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            yield BagWriter(writer)


def depth_message(stamp_ns: int, depth: Array) -> Any:
    depth = checked_depth(depth)
    encoding, data = "32FC1" if depth.dtype.kind == "f" else "16UC1", depth.view(np.uint8).ravel()
    return message("sensor_msgs/Image", header(stamp_ns, FRAME_ID), *depth.shape, encoding, 0, depth[0].nbytes, data)


def info_message(stamp_ns: int, camera: Camera, shape: tuple[int, ...]) -> Any:
    calibration = calibration_of(camera, shape)
    return message(
        "sensor_msgs/CameraInfo",
        header(stamp_ns, FRAME_ID),
        *shape[:2],
        calibration.distortion_model,
        d=np.array(calibration.d),
        k=np.array(calibration.k),
        r=np.eye(3).ravel(),
        p=np.array(calibration.p),
        binning_x=0,
        binning_y=0,
        roi=message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )


def detections_message(stamp_ns: int, people: Detections, frame_id: str = FRAME_ID) -> Any:
    stamped, detections = header(stamp_ns, frame_id), []
    for index, (left, top, right, bottom) in enumerate(people.boxes.tolist()):
        middle = message("vision_msgs/Point2D", (left + right) / 2, (top + bottom) / 2)
        box = message("vision_msgs/BoundingBox2D", message("vision_msgs/Pose2D", middle, 0), right - left, bottom - top)
        guess = message("vision_msgs/ObjectHypothesis", "person", people.scores[index])
        result = message("vision_msgs/ObjectHypothesisWithPose", guess, pose_at(people.positions[index]))
        track = NO_TRACK if people.track_ids is None else int(people.track_ids[index])
        detections.append(
            message("vision_msgs/Detection2D", stamped, [result], box, str(track) if track != NO_TRACK else "")
        )
    return message("vision_msgs/Detection2DArray", stamped, detections)
