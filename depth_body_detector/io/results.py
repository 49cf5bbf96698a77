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

from ..detections import Detections
from ..errors import InputError
from ..outputs import FileKind
from ..tracking import NO_TRACK
from .faults import error_context
from .schema import mapping, number, numbers, parse_json, whole_number

FORMAT_VERSION = 1
RESULT_FILE = FileKind("a result file", rb'\A\{"version": \d+, "source": ')
KEYS = ("version", "source", "frame", "stamp_ns", "people", "error", "partial")
PERSON_KEYS = ("box", "score", "position", "track_id")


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
    tracks = [NO_TRACK] * len(people) if people.track_ids is None else people.track_ids.tolist()
    columns = people.boxes.tolist(), people.scores.tolist(), people.positions.tolist(), tracks
    return [
        {
            "box": [round(edge, 4) for edge in box],
            "score": round(score, 7),
            "position": None if math.isnan(position[2]) else [round(metres, 4) for metres in position],
            "track_id": None if track == NO_TRACK else track,
        }
        for box, score, position, track in zip(*columns, strict=True)
    ]


def from_entries(entries: Any) -> Detections:
    if not isinstance(entries, list):
        raise InputError("'people' must be a list")
    people = [mapping(entry, PERSON_KEYS, required=("box", "score")) for entry in entries]
    unknown = (math.nan,) * 3
    positions = [numbers(person["position"], "position", 3) if "position" in person else unknown for person in people]
    return Detections(
        np.array([numbers(person["box"], "box", 4) for person in people]).reshape(-1, 4),
        np.array([number(person["score"], "score") for person in people]),
        np.array(positions).reshape(-1, 3),
        track_ids=np.array([whole_number(person.get("track_id", NO_TRACK), "track_id") for person in people], int),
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
