"""The ground truth about frames and the people in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..errors import InputError
from ..skeleton import VISIBLE
from ..tracking import NO_TRACK


@dataclass(frozen=True)
class Label:
    """One person."""

    box: tuple[float, ...]  # x1, y1, x2, y2 in pixel edges, around the visible body
    ignored: bool = False  # COCO's `iscrowd`: neither a miss nor a false positive
    position: tuple[float, ...] | None = None  # metres in the optical frame
    distance_m: float | None = None
    track_id: int | None = None
    kind: str | None = None
    posture: str | None = None
    visible_share: float | None = None
    partial: bool | None = None
    mask_value: int | None = None  # this person's number in the frame's mask
    score: float | None = None  # of a box that a model proposed
    # In the order of `KEYPOINTS`: x, y and COCO's flag, which is 0 for unlabelled, 1 for hidden and 2 for visible.
    keypoints: tuple[tuple[float, ...], ...] | None = None
    joints: tuple[tuple[float, ...], ...] | None = None  # metres in the optical frame
    facing: tuple[float, ...] | None = None  # a unit vector in the optical frame
    area: float | None = field(default=None, compare=False)  # in pixels, which OKS takes; by default the box's


@dataclass(frozen=True)
class LabelledImage:
    """One frame; `read_depth(image.path)` gives its pixels."""

    id: int | str
    file_name: str
    path: Path
    shape: tuple[int, int] | None  # rows and columns, where the file states them
    scene: str
    camera: Camera | None
    stamp_ns: int | None
    mask_path: Path | None
    labels: list[Label] = field(default_factory=list)


def as_detections(labels: Sequence[Label]) -> Detections:
    return Detections(
        np.array([label.box for label in labels], float).reshape(-1, 4),
        np.array([1.0 if label.score is None else label.score for label in labels]),
        np.array([(np.nan,) * 3 if label.position is None else label.position for label in labels]).reshape(-1, 3),
        track_ids=np.array([NO_TRACK if label.track_id is None else label.track_id for label in labels], int),
    )


def labels_from(people: Detections) -> list[Label]:
    labels = []
    for index, (box, point) in enumerate(zip(people.boxes.tolist(), people.positions.tolist(), strict=True)):
        track = NO_TRACK if people.track_ids is None else int(people.track_ids[index])
        details: dict[str, Any] = {"position": tuple(point)} if point[2] > 0 else {}
        if people.keypoints is not None:
            rows = people.keypoints[index].tolist()
            details["keypoints"] = tuple((x, y, 2 if confidence >= VISIBLE else 0) for x, y, confidence in rows)
        if people.postures is not None:
            details["posture"] = str(people.postures[index])
        score = float(people.scores[index])
        labels.append(Label(tuple(box), track_id=None if track == NO_TRACK else track, score=score, **details))
    return labels


def check_labelled_size(image: Array, shape: tuple[int, int] | None) -> None:
    if shape and shape != image.shape[:2]:
        raise InputError(
            f"the frame is {image.shape[1]}x{image.shape[0]}, but its labels are for {shape[1]}x{shape[0]}"
        )
