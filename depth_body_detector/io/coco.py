"""Labelled sets: a COCO detection file, and 16-bit PNG frames in millimetres."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..errors import InputError
from ..skeleton import KEYPOINTS
from ..tracking import NO_TRACK
from .faults import error_context
from .schema import flag, mapping, number, numbers, parse_json, rows_of, whole_number

FORMAT_VERSION = 1
VERSION_KEY = "depth_body_detector_format"  # in `info`, whose `version` is the data set's own
ANNOTATIONS = "annotations.json"
CALIBRATION = "camera_info.yaml"  # stands in for intrinsics, which annotation tools drop
PREVIEWS = "previews"  # viewable copies of the frames, under the same names
PERSON_NAMES = ("person", "persons", "people", "pedestrian", "pedestrians", "human", "humans")
IGNORED_CLASS = "ignore"  # in a topic of labels, what `iscrowd` is in COCO

Parser = Callable[[Any, str], Any]
LABEL_DETAILS: dict[str, Parser] = {
    "position": lambda value, name: numbers(value, name, 3),
    "distance_m": number,
    "track_id": whole_number,
    "kind": lambda value, _: str(value).strip().lower(),
    "posture": lambda value, _: str(value).strip().lower(),
    "visible_share": number,
    "partial": flag,
    "mask_value": whole_number,
    "score": number,
    "joints": lambda value, name: rows_of(value, name, len(KEYPOINTS), 3),
    "facing": lambda value, name: numbers(value, name, 3),
}
LABEL_KEYS = ("image_id", "bbox", "category_id", "iscrowd", "keypoints", "num_keypoints", *LABEL_DETAILS)
IMAGE_KEYS = ("id", "file_name", "width", "height", "scene", "intrinsics", "distortion", "stamp_ns", "mask_file")


@dataclass(frozen=True)
class Label:
    """One person."""

    box: tuple[float, ...]  # x1, y1, x2, y2 in pixel edges, around the visible body
    ignored: bool = False  # COCO's `iscrowd`: neither a miss nor a false alarm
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


@dataclass(frozen=True)
class LabelledImage:
    """One frame; `pictures.read_depth(image.path)` gives its pixels."""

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
    tracks = [NO_TRACK] * len(people) if people.track_ids is None else people.track_ids.tolist()
    rows = zip(people.boxes.tolist(), people.positions.tolist(), tracks, people.scores.tolist(), strict=True)
    return [
        Label(
            tuple(box),
            position=tuple(point) if point[2] > 0 else None,
            track_id=None if track == NO_TRACK else track,
            score=score,
        )
        for box, point, track, score in rows
    ]


def check_labelled_size(image: Array, shape: tuple[int, int] | None) -> None:
    if shape and shape != image.shape[:2]:
        raise InputError(
            f"the frame is {image.shape[1]}x{image.shape[0]}, but its labels are for {shape[1]}x{shape[0]}"
        )


def annotations_file(path: Path) -> Path | None:
    """The COCO file that `path` is or holds, under our name or that of a common annotation tool."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".json" else None
    names = (ANNOTATIONS, "_annotations.coco.json", "result.json", "annotations/instances_default.json")
    return next((path / name for name in names if (path / name).is_file()), None)


def read_labelled_set(path: str | os.PathLike[str]) -> list[LabelledImage]:
    """Read a set's folder or COCO file. Categories other than people are left out."""
    file = annotations_file(Path(path)) or (Path(path) / ANNOTATIONS if Path(path).is_dir() else Path(path))
    with error_context(file):
        document = parse_json(file.read_bytes())
        coco = mapping(document, ("images", "annotations", "categories"), required=("images", "annotations"))
        version = coco["info"].get(VERSION_KEY, 1) if isinstance(coco.get("info"), dict) else 1
        if whole_number(version, VERSION_KEY) > FORMAT_VERSION:
            raise InputError(f"the set has version {version}; this release reads {FORMAT_VERSION}")

        images: dict[int | str, LabelledImage] = {}
        for place, entry in _entries(coco, "images"):
            with error_context(place):
                image = _image(entry, file.parent)
                if images.setdefault(image.id, image) is not image:
                    raise InputError(f"the id {image.id} is used twice")
        if not images:
            raise InputError("it lists no images")

        is_person = _categories(coco)
        for place, entry in _entries(coco, "annotations"):
            with error_context(place):
                entry = mapping(entry, LABEL_KEYS, required=("image_id", "bbox"))
                image_id, category = identifier(entry["image_id"]), identifier(entry.get("category_id"))
                if image_id not in images:
                    raise InputError(f"image_id {image_id} matches no image")
                if category not in is_person and not all(is_person.values()):
                    raise InputError(f"category_id {category} matches no category")
                if is_person.get(category, True):
                    images[image_id].labels.append(_label(entry))
    return list(images.values())


def _entries(coco: dict[str, Any], key: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(coco.get(key, []), list):
        raise InputError(f"{key!r} must be a list")
    return ((f"{key}[{index}]", entry) for index, entry in enumerate(coco.get(key, [])))


def identifier(value: Any) -> int | str:
    try:
        return whole_number(value, "id")
    except InputError:
        return str(value)


def _categories(coco: dict[str, Any]) -> dict[int | str, bool]:
    """For each category id, whether it means people."""
    names = {}
    for place, entry in _entries(coco, "categories"):
        with error_context(place):
            entry = mapping(entry, ("id", "name"), required=("id", "name"))
            names[identifier(entry["id"])] = str(entry["name"])
    is_person = {key: name.strip().lower() in PERSON_NAMES for key, name in names.items()}
    if names and not any(is_person.values()):
        raise InputError(f"no category is named 'person'; there are {', '.join(map(repr, names.values()))}")
    return is_person


def _image(entry: Any, folder: Path) -> LabelledImage:
    entry = mapping(entry, IMAGE_KEYS, required=("id", "file_name"))
    name = str(entry["file_name"]).strip().replace("\\", "/")
    rows, columns = (whole_number(entry.get(key, 0), key) for key in ("height", "width"))
    camera = None
    if "intrinsics" in entry:
        fx, fy, cx, cy = numbers(entry["intrinsics"], "intrinsics", 4)
        distortion = numbers(entry.get("distortion", []), "distortion")
        camera = Camera(fx, fy, cx, cy, distortion, flag(entry.get("fisheye", False), "fisheye"))
    return LabelledImage(
        id=identifier(entry["id"]),
        file_name=name,
        path=_locate(PurePosixPath(name), folder),
        shape=(rows, columns) if rows and columns else None,
        scene=str(entry.get("scene", "")).strip(),
        camera=camera,
        stamp_ns=whole_number(entry["stamp_ns"], "stamp_ns") if "stamp_ns" in entry else None,
        mask_path=folder / str(entry["mask_file"]) if "mask_file" in entry else None,
    )


def _locate(name: PurePosixPath, folder: Path) -> Path:
    """Tools put their own folders before a name, or keep the pictures in `images` beside the labels."""
    parts = [part for part in name.parts if part != PREVIEWS]
    roots = (folder, folder / "images", folder.parent / "images", folder.parent / "images/default")
    places = (root.joinpath(*parts[start:]) for start in range(len(parts)) for root in roots)
    return next((place for place in places if place.is_file()), folder / name)


def _label(entry: dict[str, Any]) -> Label:
    left, top, width, height = numbers(entry["bbox"], "bbox", 4)
    if width <= 0 or height <= 0:
        raise InputError(f"bbox must be [x, y, width, height] with a positive size, not {entry['bbox']}")
    if max(left, top, width, height) <= 1 and min(width, height) < 1:
        raise InputError(f"bbox must be in pixels, not in 0-1 units like {entry['bbox']}")
    details = {name: parse(entry[name], name) for name, parse in LABEL_DETAILS.items() if name in entry}
    if entry.get("keypoints"):
        details["keypoints"] = rows_of(entry["keypoints"], "keypoints", len(KEYPOINTS), 3)
    return Label((left, top, left + width, top + height), flag(entry.get("iscrowd", 0), "iscrowd"), **details)
