"""Messages and bags in every form that drivers and recorders give them."""

import gzip
import json
import struct
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from depth_body_detector import Detector
from depth_body_detector.cli.main import main
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.io.bags.writer import FRAME_ID
from depth_body_detector.io.messages.detections import detections_message
from depth_body_detector.io.messages.image import info_message
from depth_body_detector.io.messages.types import header, message, ros2_types

TOPIC, INFO = "/camera/depth/image_raw", "/camera/depth/camera_info"
START, PERIOD = 1_700_000_000 * 10**9, 33_333_333
PROGRAM = [sys.executable, "-m", "depth_body_detector"]


def stamp(index):
    return START + index * PERIOD


@cache
def scene():
    """The sample frame in which the model finds most people, its camera, and those people."""
    detector = Detector.load()
    found = [(depth, camera, detector.detect(depth, camera)) for depth, camera in sample_frames(320)]
    depth, camera, people = max(found, key=lambda entry: entry[2].scores.sum())
    assert len(people), "the default model finds nobody in the sample"
    depth.flags.writeable = False
    return depth, camera, people


def image(values, encoding=None, *, padding=0, big_endian=False, at=START):
    encoding = encoding or {"uint16": "16UC1", "float32": "32FC1", "float64": "64FC1"}[values.dtype.name]
    ordered = np.ascontiguousarray(values, values.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.view(np.uint8).reshape(len(values), -1), ((0, 0), (0, padding)), constant_values=255)
    return message(
        "sensor_msgs/Image", header(at, "optical"), *values.shape[:2], encoding, big_endian, rows.shape[1], rows.ravel()
    )


def compressed(form, data, at=START):
    return message("sensor_msgs/CompressedImage", header(at, "optical"), form, np.frombuffer(data, np.uint8))


def png(values):
    return cv2.imencode(".png", values)[1].tobytes()


def rvl(depth):
    """Wilson's encoder, a pixel at a time."""
    nibbles, pixels, place, previous = [], depth.astype(np.int16).ravel().tolist(), 0, 0

    def put(value):
        while value >= 8:
            nibbles.append(value & 7 | 8)
            value >>= 3
        nibbles.append(value)

    while place < len(pixels):
        start = place
        while place < len(pixels) and not pixels[place]:
            place += 1
        put(place - start)
        start = place
        while place < len(pixels) and pixels[place]:
            place += 1
        put(place - start)
        for pixel in pixels[start:place]:
            put((pixel - previous) << 1 ^ (pixel - previous) >> 31)
            previous = pixel
    text = "".join(f"{nibble:x}" for nibble in nibbles) + "0" * (-len(nibbles) % 8)
    return struct.pack("<II", *depth.shape[::-1]) + np.frombuffer(bytes.fromhex(text), ">u4").astype("<u4").tobytes()


def compressed_depth(payload, form="16UC1; compressedDepth", quantisation=(np.nan, -7.0)):
    return compressed(form, struct.pack("<iff", 0, *quantisation) + payload)


def zstd_message(raw, compress=gzip.compress):
    layout = struct.pack("<IIBII", raw.height, raw.width, raw.is_bigendian, raw.step, len(raw.encoding))
    return compressed("zstd", layout + raw.encoding.encode() + compress(raw.data.tobytes()))


def cloud(depth, camera, *, axes=lambda x, y, z: (x, y, z), big_endian=False):
    rows, columns = np.indices(depth.shape)
    z = np.where(depth > 0, depth / 1000, np.nan)
    x, y = (columns - camera.cx) / camera.fx * z, (rows - camera.cy) / camera.fy * z
    points = np.stack([np.ones_like(z), *axes(x, y, z), np.ones_like(z)], axis=2).astype(">f4" if big_endian else "<f4")
    fields = [message("sensor_msgs/PointField", name, 4 * place, 7, 1) for place, name in enumerate(["rgb", *"xyz"])]
    data = points.view(np.uint8).ravel()
    stamped = header(START, "optical")
    return message(
        "sensor_msgs/PointCloud2", stamped, *depth.shape, fields, big_endian, 20, points[0].nbytes, data, False
    )


def info(camera, shape, **changes):
    content = info_message(header(START, FRAME_ID), camera, shape)
    vars(content).update(changes)
    return content


def boxes_message(at, people):
    return detections_message(header(at, FRAME_ID), people)


def still(count=3):
    """The scene, so many times, as (topic, message)."""
    depth, camera, _ = scene()
    return [(INFO, info(camera, depth.shape)), *((TOPIC, image(depth, at=stamp(index))) for index in range(count))]


def write_ros2(path, messages, storage="mcap", compression=None, first=0):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    with writer:
        _write(writer, messages, ros2_types, lambda types, content, kind: types.serialize_cdr(content, kind), first)
    return path


def write_ros1(path, messages, compression=None, first=0):
    def serialise(types, content, kind):
        return ros2_types(kind).cdr_to_ros1(ros2_types(kind).serialize_cdr(content, kind), kind)

    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    with writer:
        _write(writer, messages, lambda _: _ros1_types(), serialise, first)
    return path


@cache
def _ros1_types():
    return get_typestore(Stores.ROS1_NOETIC)


def _write(writer, messages, types_of, serialise, first):
    connections = {}
    for index, (topic, content) in enumerate(messages, first):
        if topic not in connections:
            kind = content.__msgtype__
            connections[topic] = writer.add_connection(topic, kind, typestore=types_of(kind))
        kind = connections[topic].msgtype
        data = content if isinstance(content, bytes) else serialise(types_of(kind), content, kind)
        writer.write(connections[topic], stamp(index) + 5, data)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Command:
    """Runs the command in this process, and keeps what it printed."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        status = main(arguments)
        self.out, self.err = self._capsys.readouterr()
        assert "Traceback" not in self.err
        return status

    def detect(self, *arguments, status=0):
        assert self("detect", *arguments) == status, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def evaluate(self, *arguments, status=0):
        assert self("evaluate", *arguments, "--json", "-") == status, self.err
        return json.loads(self.out)

    def fails(self, *arguments, saying):
        assert self(*arguments) == 1, self.err
        assert not self.out
        assert len(self.err) < 900
        for words in saying:
            assert str(words) in self.err, self.err


def assert_same_people(line, people, pixels=1e-3, metres=1e-3):
    assert len(line["people"]) == len(people)
    np.testing.assert_allclose([person["box"] for person in line["people"]], people.boxes, atol=pixels)
    np.testing.assert_allclose([person["position"] for person in line["people"]], people.positions, atol=metres)
