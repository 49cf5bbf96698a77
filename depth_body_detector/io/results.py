"""Result files: JSON Lines, one line a frame."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..detections import Detections
from ..errors import InputError
from ..outputs import FileKind
from ..skeleton import KEYPOINTS
from ..tracking import NO_TRACK
from .faults import error_context
from .schema import mapping, number, numbers, parse_json, rows_of, whole_number

FORMAT_VERSION = 1
RESULT_FILE = FileKind("a result file", rb'\A\{"version": \d+, "source": ')
KEYS = ("version", "source", "frame", "stamp_ns", "people", "error", "partial")
# A person's key, and its column of `Detections`, the shape of one row, and the decimals kept.
COLUMNS: dict[str, tuple[str, tuple[int, ...], int]] = {
    "box": ("boxes", (4,), 4),
    "score": ("scores", (), 7),
    "position": ("positions", (3,), 4),
    "velocity": ("velocities", (3,), 3),
    "nearest": ("nearest", (3,), 3),
    "floor_position": ("floor_positions", (3,), 3),
    "height": ("heights", (), 3),
    "box_pose": ("box_poses", (4, 4), 3),
    "box_size": ("box_sizes", (3,), 3),
    "keypoints": ("keypoints", (len(KEYPOINTS), 3), 3),
    "joints": ("joints", (len(KEYPOINTS), 3), 3),
    "facing": ("facing", (3,), 3),
}
ALWAYS = ("box", "score", "position", "track_id", "velocity", "nearest")


@dataclass(frozen=True)
class FrameResult:
    source: str
    frame: int
    stamp_ns: int | None
    people: Detections | None  # None for a frame that says nothing, such as a blind one
    error: str = ""  # why there are no `people`
    partial: bool = False  # the recording is damaged; known only at its end, so `marked_partial` writes it

    def line(self) -> str:
        entry = {"version": FORMAT_VERSION, "source": self.source, "frame": self.frame, "stamp_ns": self.stamp_ns}
        prediction = (
            {"people": None, "error": self.error} if self.people is None else {"people": to_entries(self.people)}
        )
        return json.dumps(entry | prediction) + "\n"


def marked_partial(line: str) -> str:
    return line.removesuffix("}\n") + ', "partial": true}\n'


def to_entries(people: Detections) -> list[dict[str, Any]]:
    """Every person has the keys of `ALWAYS`, and the others where the column exists. What is unknown is null."""
    if not len(people):
        return []
    tracks = [NO_TRACK] * len(people) if people.track_ids is None else people.track_ids.tolist()
    columns = {"track_id": [None if track == NO_TRACK else track for track in tracks]}
    for key, (name, _, decimals) in COLUMNS.items():
        if (values := getattr(people, name)) is not None or key in ALWAYS:
            columns[key] = [None] * len(people) if values is None else _rounded(values, decimals)
    if people.postures is not None:
        columns["posture"] = [posture or None for posture in people.postures.tolist()]
    keys = [*ALWAYS, *(key for key in columns if key not in ALWAYS)]
    return [dict(zip(keys, row, strict=True)) for row in zip(*map(columns.__getitem__, keys), strict=True)]


def from_entries(entries: Any) -> Detections:
    if not isinstance(entries, list):
        raise InputError("'people' must be a list")
    people = [mapping(entry, (*COLUMNS, "track_id", "posture"), required=("box", "score")) for entry in entries]
    columns: dict[str, Any] = {}
    for key, (name, shape, _) in COLUMNS.items():
        if key in ("box", "score", "position") or any(key in person for person in people):
            unknown = np.full(shape, np.nan)
            columns[name] = np.array([_parsed(it[key], key, shape) if key in it else unknown for it in people])
            columns[name] = columns[name].reshape(-1, *shape)
    if any("posture" in person for person in people):
        columns["postures"] = np.array([str(person.get("posture", "")) for person in people])
    tracks = np.array([whole_number(person.get("track_id", NO_TRACK), "track_id") for person in people], np.int64)
    return Detections(**columns, track_ids=tracks)


def _rounded(values: Array, decimals: int) -> list[Any]:
    rows: list[Any] = values.astype(float, copy=False).round(decimals).tolist()
    if math.isfinite(values.sum()):
        return rows
    return [row if np.isfinite(row).all() else None for row in rows]


def _parsed(value: Any, key: str, shape: tuple[int, ...]) -> Any:
    return (
        rows_of(value, key, *shape) if len(shape) == 2 else numbers(value, key, *shape) if shape else number(value, key)
    )


def read_results(path: str | os.PathLike[str]) -> Iterator[FrameResult]:
    with error_context(path), Path(path).open("rb") as file:
        for count, line in enumerate(file, 1):
            if line.strip():
                with error_context(f"line {count}"):
                    result = _result(line)
                yield result


def _result(line: bytes) -> FrameResult:
    entry = mapping(parse_json(line), KEYS, required=("version", "source", "frame"))
    if whole_number(entry["version"], "version") > FORMAT_VERSION:
        raise InputError(f"the result has version {entry['version']}; this release reads {FORMAT_VERSION}")
    return FrameResult(
        str(entry["source"]),
        whole_number(entry["frame"], "frame"),
        whole_number(entry["stamp_ns"], "stamp_ns") if "stamp_ns" in entry else None,
        from_entries(entry["people"]) if "people" in entry else None,
        str(entry.get("error", "")),
        bool(entry.get("partial")),
    )
