"""Write frames and detections as a rosbag2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ...arrays import Array
from ...atomic import write_errors
from ...camera import Camera
from ...depth import checked_depth
from ...outputs import SIGNATURE, FolderKind, writing
from ..coco import IGNORED_CLASS
from ..labels import Label, as_detections
from ..messages.detections import detections_message
from ..messages.image import image_message, info_message
from ..messages.types import header, ros2_types
from ..options import info_topic_beside
from .reader import METADATA

DEPTH_TOPIC, DETECTIONS_TOPIC, LABELS_TOPIC = "/depth/image", "/detections", "/ground_truth"
FRAME_ID = "camera_depth_optical_frame"
CONTACT_SHEET = "contact_sheet.jpg"


class BagWriter:
    def __init__(self, writer: Writer, draft: Path, folder: Path) -> None:
        self._writer, self._draft, self._folder = writer, draft, folder
        self._connections: dict[str, Any] = {}

    def add(self, topic: str, content: Any, time_ns: int) -> None:
        """Add any message of `messages.types`, to be played at `time_ns`."""
        kind, types = content.__msgtype__, ros2_types(content.__msgtype__)
        with write_errors(self._folder):
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(topic, kind, typestore=types)
            self._writer.write(self._connections[topic], int(time_ns), types.serialize_cdr(content, kind))

    def add_file(self, name: str, data: bytes) -> None:
        with write_errors(self._folder):
            (self._draft / name).write_bytes(data)

    def add_frame(self, stamp_ns: int, depth: Array, camera: Camera, topic: str = DEPTH_TOPIC) -> None:
        """Add depth (`uint16` millimetres or float metres), with `camera_info` beside its topic."""
        self.add(info_topic_beside(topic), info_message(header(stamp_ns, FRAME_ID), camera, depth.shape), stamp_ns)
        self.add(topic, image_message(header(stamp_ns, FRAME_ID), checked_depth(depth)), stamp_ns)

    def add_labels(self, stamp_ns: int, labels: Sequence[Label], topic: str = LABELS_TOPIC) -> None:
        """Add the truth about a frame, as `evaluate` reads it."""
        content = detections_message(header(stamp_ns, FRAME_ID), as_detections(labels))
        for label, detection in zip(labels, content.detections, strict=True):
            if label.ignored:
                detection.results[0].hypothesis.class_id = IGNORED_CLASS
        self.add(topic, content, stamp_ns)


def _earlier_bag(folder: Path, with_frames: bool) -> list[str] | None:
    try:
        metadata = yaml.load((folder / METADATA).read_bytes(), yaml.BaseLoader)["rosbag2_bagfile_information"]
        topics = {entry["topic_metadata"]["name"] for entry in metadata["topics_with_message_count"]}
        if metadata["custom_data"]["written_by"] == SIGNATURE and with_frames != (topics <= {DETECTIONS_TOPIC}):
            return [METADATA, *metadata["relative_file_paths"], *([CONTACT_SHEET] if with_frames else [])]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        pass
    return None


RENDERED_BAG = FolderKind("a rendered recording", ("*",), lambda folder: _earlier_bag(folder, True))
DETECTION_BAG = FolderKind("a bag of detections", (METADATA, "*.mcap"), lambda folder: _earlier_bag(folder, False))


@contextmanager
def write_bag(folder: Path, kind: FolderKind = RENDERED_BAG) -> Iterator[BagWriter]:
    """Write a whole MCAP bag, or nothing."""
    with writing(folder, kind) as draft:
        # Version 8 is the last whose metadata Humble reads.
        writer = Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_custom_data("written_by", SIGNATURE)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with write_errors(folder):
            writer.open()
        try:
            yield BagWriter(writer, draft, folder)
        except BaseException:
            with suppress(OSError):  # the first error is the one to report
                writer.close()
            raise
        with write_errors(folder):
            writer.close()
