"""Read a bag file from its start, up to the damage. rosbags needs the index, which a cut-off file lacks."""

from __future__ import annotations

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lz4.frame import LZ4FrameDecompressor

from ...errors import InputError
from ..images import LFS_POINTER
from ..messages.zstd import zstd

ROS1_MAGIC, MCAP_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n"
SQLITE_MAGIC = b"SQLite format 3\0"
# What to say of a file that starts like another kind than its name says.
MISNAMED = {
    ROS1_MAGIC: "it is a ROS 1 bag, so name it .bag",
    MCAP_MAGIC: "it is an MCAP file, so name it .mcap",
    SQLITE_MAGIC: "it is an SQLite file, so name it .db3",
    LFS_POINTER: "it is only a Git LFS pointer; run 'git lfs pull'",
}
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
MCAP_FOOTER, MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = range(2, 7)
LARGEST_RECORD = 2**30  # bytes; a greater length is damage
CUT_OFF = "the file is cut off"


class Topic(NamedTuple):
    name: str
    type: str
    ros1_definition: str = ""


class Stored(NamedTuple):
    topic: Topic
    time_ns: int
    data: bytes


def scan_ros1(path: Path) -> Iterator[Stored]:
    with path.open("rb") as file:
        _expect(file, ROS1_MAGIC, "a ROS 1 bag")
        yield from _ros1_records(file, {})
    raise InputError(f"{CUT_OFF}: it has no whole index")


def scan_mcap(path: Path) -> Iterator[Stored]:
    with path.open("rb") as file:
        _expect(file, MCAP_MAGIC, "an MCAP file")
        yield from _mcap_records(file, {}, {})
        file.seek(-len(MCAP_MAGIC), io.SEEK_END)
        if file.read() != MCAP_MAGIC:
            raise InputError(CUT_OFF)


def scan_sqlite(path: Path) -> Iterator[Stored]:
    with path.open("rb") as file:
        _expect(file, SQLITE_MAGIC, "an SQLite file")
    has_log = Path(f"{path}-wal").exists()  # it holds the last messages of a recorder that was killed
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file shorter than its header says
        topics = {key: Topic(name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")}
        # One row a query: a cursor reads ahead, and would lose the row before the damage.
        query, row = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1", (-1,)
        while found := database.execute(query, row).fetchone():
            row = found[:1]
            yield Stored(topics[found[1]], *found[2:])


SCANNERS: dict[str, Callable[[Path], Iterator[Stored]]] = {
    ".bag": scan_ros1,
    ".active": scan_ros1,
    ".mcap": scan_mcap,
    ".db3": scan_sqlite,
}


def _expect(file: BinaryIO, magic: bytes, kind: str) -> None:
    start = file.read(len(LFS_POINTER))
    if not start.startswith(magic):
        raise InputError(
            ": ".join([f"not {kind}", *(text for other, text in MISNAMED.items() if start.startswith(other))])
        )
    file.seek(len(magic))


def _ros1_records(file: BinaryIO, topics: dict[bytes, Topic]) -> Iterator[Stored]:
    while start := file.read(4):
        header = _ros1_fields(_exactly(file, int.from_bytes(start, "little")))
        size = int.from_bytes(_exactly(file, 4), "little")
        if header[b"op"] == ROS1_CHUNK:
            yield from _ros1_records(_unpacked(header[b"compression"], file.read(min(size, LARGEST_RECORD))), topics)
            continue
        data = _exactly(file, size)
        if header[b"op"] == ROS1_CONNECTION:
            details = _ros1_fields(data)
            kind = details[b"type"].decode().replace("/", "/msg/")
            topics[header[b"conn"]] = Topic(header[b"topic"].decode(), kind, details[b"message_definition"].decode())
        elif header[b"op"] == ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield Stored(topics[header[b"conn"]], seconds * 10**9 + nanoseconds, data)


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, fields[name] = _counted(stream).partition(b"=")
    return fields


def _mcap_records(file: BinaryIO, schemas: dict[bytes, Topic], topics: dict[bytes, Topic]) -> Iterator[Stored]:
    while (code := file.read(1)) and code[0] != MCAP_FOOTER:
        size = int.from_bytes(_exactly(file, 8), "little")
        record = io.BytesIO(file.read(min(size, LARGEST_RECORD)) if code[0] == MCAP_CHUNK else _exactly(file, size))
        if code[0] == MCAP_CHUNK:
            record.seek(28)  # past its times, size and checksum
            compression, length = _counted(record), int.from_bytes(record.read(8), "little")
            yield from _mcap_records(_unpacked(compression, record.read(length)), schemas, topics)
        elif code[0] == MCAP_SCHEMA:
            key, kind, encoding, text = record.read(2), _counted(record).decode(), _counted(record), _counted(record)
            is_ros1 = encoding == b"ros1msg"
            schemas[key] = Topic("", kind.replace("/", "/msg/"), text.decode()) if is_ros1 else Topic("", kind)
        elif code[0] == MCAP_CHANNEL:
            key, schema = record.read(2), schemas.get(record.read(2), Topic("", ""))
            topics[key] = schema._replace(name=_counted(record).decode())
        elif code[0] == MCAP_MESSAGE:
            key, time_ns = struct.unpack("<2s4xQ8x", record.read(22))
            yield Stored(topics[key], time_ns, record.read())


def _unpacked(compression: bytes, data: bytes) -> BinaryIO:
    """As much of a chunk as there is."""
    if compression in (b"", b"none"):
        return io.BytesIO(data)
    unpacker = {b"bz2": bz2.BZ2Decompressor, b"lz4": LZ4FrameDecompressor, b"zstd": zstd.ZstdDecompressor}[compression]
    return io.BytesIO(unpacker().decompress(data))


def _counted(file: BinaryIO) -> bytes:
    return _exactly(file, int.from_bytes(_exactly(file, 4), "little"))


def _exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size) if size <= LARGEST_RECORD else b""
    if len(data) != size:
        raise InputError(CUT_OFF)
    return data
