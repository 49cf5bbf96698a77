"""Pair labels or recorded detections with the frames that they belong to."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from ..io.frames import RecordedFrame, Recording
from ..io.label_tools import spelling, uploaded_name

Value = TypeVar("Value")


@dataclass(frozen=True)
class Entry(Generic[Value]):
    """Something about one frame, with whatever is known of which."""

    value: Value
    name: str = ""  # of an image file
    stamp_ns: int | None = None
    image_id: int | str | None = None

    def __str__(self) -> str:
        return self.name or (f"image_id {self.image_id}" if self.stamp_ns is None else f"stamp {self.stamp_ns}")


class Pairing(Generic[Value]):
    """Image files pair by name. A bag's frames pair by stamp, or by a name that is a stamp or a frame's number."""

    def __init__(self, entries: Sequence[Entry[Value]], recording: Recording, tolerance_ns: int) -> None:
        self.entries, self._tolerance = entries, tolerance_ns
        self._taken: set[int] = set()
        self._by_id = {entry.image_id: place for place, entry in enumerate(entries) if entry.image_id is not None}
        self._by_index: dict[int, int] = {}
        self._stamps: list[tuple[int, int]] = []
        if next(iter(recording)).name and all(entry.name for entry in entries):
            self._by_index = _pair_names(entries, list(recording.frames()))
            return
        for place, entry in enumerate(entries):
            stamp, index = (
                (entry.stamp_ns, None) if entry.stamp_ns is not None else _read_name(uploaded_name(entry.name))
            )
            if stamp is not None:
                self._stamps.append((stamp, place))
            elif index is not None:
                self._by_index.setdefault(index, place)
        self._stamps.sort()

    @property
    def has_unpaired(self) -> bool:
        return len(self._taken) < len(self.entries)

    @property
    def unpaired(self) -> list[Entry[Value]]:
        return [entry for place, entry in enumerate(self.entries) if place not in self._taken]

    def take(self, frame: RecordedFrame, image_id: int | str | None = None) -> Value | None:
        """Each entry is given once, so the frames of a bag that loops get theirs in turn."""
        place = self._by_index.get(frame.index, None if image_id is None else self._by_id.get(image_id))
        if place is None and (stamp := frame.stamp_ns) is not None:
            start = bisect_left(self._stamps, (stamp - self._tolerance, 0))
            stop = bisect_right(self._stamps, (stamp + self._tolerance, len(self.entries)))
            near = [
                (abs(other - stamp), place) for other, place in self._stamps[start:stop] if place not in self._taken
            ]
            place = min(near)[1] if near else None
        if place is None:
            return None
        self._taken.add(place)
        return self.entries[place].value


def _read_name(name: str) -> tuple[int | None, int | None]:
    """The stamp in `1548339826.028.png` or `1548339826028260000.png`, or the number in `frame_000012.png`."""
    found = re.search(r"([0-9]+(\.[0-9]+)?)(\.[A-Za-z]+)?$", name)
    if not found:
        return None, None
    if found[2]:
        return int(Decimal(found[1]) * 10**9), None
    if int(found[1]) >= 10**9:
        return int(found[1]), None
    return None, int(found[1]) if re.search(r"(^|/)(frame[_-]?)?$", name[: found.start()]) else None


def _pair_names(entries: Sequence[Entry[Value]], frames: Sequence[RecordedFrame]) -> dict[int, int]:
    """For each frame's index, the entry whose path ends most like its own. An entry that fits two fits none."""
    namesakes = defaultdict(list)
    for frame in frames:
        parts = _backwards(Path(frame.source).absolute().as_posix())
        namesakes[parts[0]].append((parts, frame.index))
    claims = []
    for place, entry in enumerate(entries):
        parts = _backwards(entry.name)
        parts = parts if parts[0] in namesakes else _backwards(uploaded_name(entry.name))
        fits = sorted((_common_length(parts, other), index) for other, index in namesakes.get(parts[0], ()))
        if fits and (len(fits) == 1 or fits[-1][0] > fits[-2][0]):
            claims.append((*fits[-1], place))
    return {index: place for _, index, place in sorted(claims)}


def _common_length(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _backwards(name: str) -> list[str]:
    path = PurePosixPath(name)
    return [spelling(path.stem), *reversed(path.parent.parts)]
