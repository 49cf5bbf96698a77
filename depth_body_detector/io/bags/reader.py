"""ROS 1 bags and rosbag2 of every kind as one stream of messages."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2

from ...atomic import workspace, write_errors
from ...errors import InputError
from ..faults import DamagedBagError, error_context
from ..messages.types import ros1_types, ros2_types
from ..messages.zstd import ZSTD_MAGIC, zstd
from .recovery import CUT_OFF, SCANNERS, Stored, Topic, scan_ros1

METADATA = "metadata.yaml"
LONGEST_PAUSE, LONGEST_OVERLAP = 2 * 10**9, 10**8  # nanoseconds between one split file and the next


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return Path(path.name.lower().removesuffix(".zstd")).suffix in SCANNERS
    return (path / METADATA).is_file() or bool(_splits(path))


def parse(stored: Stored) -> Any:
    """The message in a stored one."""
    topic, data = stored.topic, stored.data
    try:
        if topic.ros1_definition:
            return ros1_types(topic.type, topic.ros1_definition).deserialize_ros1(data, topic.type)
        data = zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data
        return ros2_types(topic.type).deserialize_cdr(data, topic.type)
    except Exception as error:  # rosbags reports damage in many types
        raise InputError(f"the message is damaged, or is not a {topic.type} of a supported version") from error


class Bag:
    """Use in a `with` statement. A damaged bag opens if anything can be read; reading raises at the damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}  # of the topics that have messages
        self.counts: Counter[str] = Counter()
        self._files: list[_File] = []

    def __enter__(self) -> Bag:
        with ExitStack() as stack, error_context(self.path):
            if not self.path.exists():
                raise InputError("no such file or folder")
            for path in _storage_files(self.path):
                self._files.append(file := _File(path, stack))
                for topic, count in file.counts.items():
                    self.types[topic.name] = topic.type
                    self.counts[topic.name] += count
                if file.damage:
                    break
            if not self.counts:
                raise InputError(self.damage or "the bag holds no messages")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def damage(self) -> str:
        """What is known to be wrong before reading."""
        return self._described(self._files[-1], self._files[-1].damage) if self._files[-1].damage else ""

    def stored(self, topics: Collection[str]) -> Iterator[Stored]:
        """The messages of these topics in the order of recording, not yet parsed."""
        for file in self._files:
            try:
                yield from file.read(topics)
            except Exception as error:  # from rosbags, SQLite or one of three decompressors
                raise DamagedBagError(f"{self.path}: {self._described(file, _cause(error))}") from error

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of recording and message."""
        for stored in self.stored(topics):
            with error_context(f"{self.path}: {stored.topic.name}"):
                content = parse(stored)
            yield stored.topic.name, stored.time_ns, content

    def peek(self, topic: str, count: int) -> Iterator[Any]:
        """Those of a topic's first messages that can be read."""
        with suppress(DamagedBagError):
            for stored in islice(self.stored([topic]), count):
                with suppress(InputError):
                    yield parse(stored)

    def _described(self, file: _File, cause: str) -> str:
        return f"{file.name}: {cause}" if self.path.is_dir() else cause


class _File:
    """One storage file: read by its index where that is whole, and else from the start."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.name, self.damage = path.name, ""
        self.counts: Counter[Topic] = Counter()
        self.span = (0, 0)  # the times of its first and last message
        self._path = path
        self._reader: rosbag1.Reader | rosbag2.Reader | None = None
        self._topics: dict[int, Topic] = {}
        if path.suffix == ".zstd" and path.is_file():
            self._unpack(stack.enter_context(workspace(Path(tempfile.gettempdir()), "its unpacked copy")) / path.stem)
        with suppress(Exception):  # the scan below names the cause
            self._open_index(stack)
        if self._reader is None:
            try:
                for stored in self._scan():
                    self.span = (self.span[0] if self.counts else stored.time_ns, stored.time_ns)
                    self.counts[stored.topic] += 1
            except Exception as error:
                self.damage = self.damage or _cause(error)

    def read(self, names: Collection[str]) -> Iterator[Stored]:
        if self._reader is None:
            yield from (stored for stored in self._scan() if stored.topic.name in names)
        elif chosen := [connection for connection in self._reader.connections if connection.topic in names]:
            for connection, time_ns, data in self._reader.messages(chosen):
                yield Stored(self._topics[connection.id], time_ns, data)
        if self.damage:
            raise InputError(self.damage)

    def _unpack(self, copy: Path) -> None:
        with (
            zstd.open(self._path) as packed,
            write_errors(f"its unpacked copy in {copy.parents[1]}"),
            copy.open("wb") as unpacked,
        ):
            try:
                while block := packed.read1(2**20):
                    unpacked.write(block)
            except (EOFError, zstd.ZstdError):
                self.damage = f"{CUT_OFF} or damaged"
        self._path = copy

    def _open_index(self, stack: ExitStack) -> None:
        log = Path(f"{self._path}-wal")
        if log.exists() and log.stat().st_size:  # rosbags would miss the messages in it
            return
        is_ros1 = SCANNERS[self._path.suffix.lower()] is scan_ros1
        reader = rosbag1.Reader(self._path) if is_ros1 else rosbag2.Reader(self._path)
        reader.open()
        stack.callback(reader.close)
        for connection in reader.connections:
            topic = Topic(connection.topic, connection.msgtype, connection.msgdef.data if is_ros1 else "")
            self._topics[connection.id] = topic
            self.counts += Counter({topic: connection.msgcount})
        self._reader, self.span = reader, (reader.start_time, reader.end_time)

    def _scan(self) -> Iterator[Stored]:
        if not self._path.stat().st_size:
            raise InputError("the file is empty")
        return SCANNERS[self._path.suffix.lower()](self._path)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, InputError) else f"{CUT_OFF} or damaged ({error})"


def _splits(folder: Path) -> list[Path]:
    """The files of a split recording that has no metadata, in order; none if the folder holds separate recordings."""
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    pattern = re.compile(rf"{re.escape(folder.resolve().name)}_(\d+)\.(mcap|db3)(\.zstd)?")
    numbered = {int(found[1]): path for path in entries[::-1] if (found := pattern.fullmatch(path.name))}
    if numbered:
        return [numbered[number] for number in sorted(numbered)]
    files = [path for path in entries if path.is_file() and is_bag(path)]
    # While a file is being compressed, it is there twice.
    files = [path for path in files if path.suffix != ".zstd" or path.with_suffix("") not in files]
    if len(files) < 2 or any(path.is_dir() for path in entries):
        return []
    return _in_succession(tuple((path, path.absolute(), path.stat().st_mtime_ns) for path in files))


@lru_cache(maxsize=64)
def _in_succession(files: tuple[tuple[Path, Path, int], ...]) -> list[Path]:
    """The files by time, if each goes on where the last ended. A recorder that died may have left an empty one."""
    spans, empty = [], []
    for path, *_ in files:
        with ExitStack() as stack:
            file = _File(path, stack)
            if file.counts:
                spans.append((*file.span, {topic.name for topic in file.counts}, path))
            else:
                empty.append(path)
    spans.sort(key=lambda span: span[:2])
    follows = [
        start > began and -LONGEST_OVERLAP <= start - ended <= LONGEST_PAUSE and topics & earlier
        for (began, ended, earlier, _), (start, _, topics, _) in pairwise(spans)
    ]
    return [*(span[-1] for span in spans), *empty] if follows and all(follows) and len(empty) <= 1 else []


def _storage_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    try:
        metadata = yaml.load((path / METADATA).read_bytes(), yaml.BaseLoader)["rosbag2_bagfile_information"]
        files = [path / Path(name).name for name in metadata["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        files = []
    if not any(file.exists() for file in files):  # they may have been renamed
        files = _splits(path) or [file for file in sorted(path.iterdir()) if file.is_file() and is_bag(file)] or files
    if not files:
        raise InputError("the folder holds no .mcap or .db3 file")
    return files
