"""Write frames and detections as a rosbag2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ...arrays import Array
from ...atomic import is_occupied, replacing
from ...camera import Camera
from ...depth import checked_depth
from ...detections import Detections
from ...errors import InputError
from ..coco import IGNORED_CLASS, Label, as_detections
from ..messages.detections import detections_message
from ..messages.image import image_message, info_message
from ..messages.types import header, ros2_types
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
        self.add(info_topic_beside(topic), info_message(header(stamp_ns, FRAME_ID), camera, depth.shape), stamp_ns)
        self.add(topic, image_message(header(stamp_ns, FRAME_ID), checked_depth(depth)), stamp_ns)

    def add_people(self, stamp_ns: int, people: Detections, topic: str = DETECTIONS_TOPIC) -> None:
        self.add(topic, detections_message(header(stamp_ns, FRAME_ID), people), stamp_ns)

    def add_labels(self, stamp_ns: int, labels: Sequence[Label], topic: str = LABELS_TOPIC) -> None:
        """Add the truth about a frame, as `evaluate` reads it."""
        content = detections_message(header(stamp_ns, FRAME_ID), as_detections(labels))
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
