"""Labelled sets: a COCO detection file, and 16-bit PNG frames in millimetres."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from ..camera import Camera
from ..errors import InputError
from ..skeleton import KEYPOINTS
from .faults import error_context, unsupported
from .label_tools import ROBOFLOW_NAME, FrameFinder, at_frame_size, exports_in, was_stretched
from .labels import Label, LabelledImage
from .schema import flag, mapping, number, numbers, parse_json, rows_of, whole_number

FORMAT_VERSION = 1
VERSION_KEY = "depth_body_detector_format"  # in `info`, whose `version` is the data set's own
ANNOTATIONS = "annotations.json"
CALIBRATION = "camera_info.yaml"  # stands in for intrinsics, which annotation tools drop
PROPOSALS = "Frames with proposed boxes"  # describes a set that `detect` exported
EXPORT_AS_COCO = "is not COCO; export the labels as COCO (in CVAT, COCO 1.0)"
OTHER_FORMATS = {
    ".xml": f"the XML of CVAT or Pascal VOC {EXPORT_AS_COCO}",
    ".txt": f"the text format of YOLO {EXPORT_AS_COCO}",
    ".yaml": f"a YOLO data set {EXPORT_AS_COCO}",
    ".csv": f"a list of tasks or boxes, such as Label Studio's own JSON or CSV, {EXPORT_AS_COCO}",
}
ATTRIBUTES = ("track_id", "posture", "kind", "partial", "ignore")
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


def annotation_files(path: Path) -> list[Path]:
    """The COCO files that `path` is or holds. A labelling tool's export wins over the boxes that `detect` proposed."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".json" else []
    exports, own = exports_in(path), path / ANNOTATIONS
    return [own] if own.is_file() and not (exports and PROPOSALS.encode() in own.read_bytes()) else exports


def read_labelled_set(path: str | os.PathLike[str]) -> list[LabelledImage]:
    """Read a set's folder or COCO file. Categories other than people are left out."""
    files = annotation_files(Path(path)) or [Path(path) / ANNOTATIONS if Path(path).is_dir() else Path(path)]
    if len(files) == 1:
        return _read_file(files[0])
    labelled_in: dict[Path, Path] = {}
    images = [(file, image) for file in files for image in _read_file(file, may_be_empty=True)]
    for file, image in images:
        if (other := labelled_in.setdefault(image.path, file)) != file:
            raise InputError(f"{path}: both {other} and {file} label {image.file_name}; name the file that is meant")
    if not images:
        raise InputError(f"{path}: its COCO files list no images")
    if len({image.id for _, image in images}) < len(images):  # each subset counts from the start
        return [replace(image, id=f"{file.relative_to(path)}:{image.id}") for file, image in images]
    return [image for _, image in images]


def categories_of(path: Path) -> dict[int | str, bool]:
    """For each category id of a set, whether it means people."""
    documents = (_document(file) for file in annotation_files(path) or [path])
    return {key: names is not None for coco in documents for key, names in _categories(coco).items()}


def _document(file: Path) -> dict[str, Any]:
    data, advice = file.read_bytes(), unsupported(file) or OTHER_FORMATS.get(file.suffix.lower())
    if advice and not data.lstrip().startswith(b"{"):
        raise InputError(advice)
    document = parse_json(data)
    if isinstance(document, list) and document:
        is_results = isinstance(document[0], dict) and "image_id" in document[0]
        raise InputError("this is a list of COCO results, not of labels" if is_results else OTHER_FORMATS[".csv"])
    coco = mapping(document, ("images", "annotations", "categories"), required=("images", "annotations"))
    version = coco["info"].get(VERSION_KEY, 1) if isinstance(coco.get("info"), dict) else 1
    if whole_number(version, VERSION_KEY) > FORMAT_VERSION:
        raise InputError(f"the set has version {version}; this release reads {FORMAT_VERSION}")
    return coco


def _read_file(file: Path, may_be_empty: bool = False) -> list[LabelledImage]:
    with error_context(file):
        coco, finder, images = _document(file), FrameFinder(file), dict[int | str, LabelledImage]()
        for where, entry in _entries(coco, "images"):
            with error_context(where):
                image = _image(entry, file.parent, finder)
                if images.setdefault(image.id, image) is not image:
                    raise InputError(f"the id {image.id} is used twice")
        if not images and not may_be_empty:
            raise InputError("it lists no images")

        people = _categories(coco)
        for where, entry in _entries(coco, "annotations"):
            with error_context(where):
                entry = mapping(entry, LABEL_KEYS, required=("image_id", "bbox"))
                image_id, category = identifier(entry["image_id"]), identifier(entry.get("category_id"))
                if image_id not in images:
                    raise InputError(f"image_id {image_id} matches no image")
                if category not in people and None in people.values():
                    raise InputError(f"category_id {category} matches no category")
                keypoint_names = people.get(category, KEYPOINTS)
                if keypoint_names and (label := _label(entry, keypoint_names)):
                    images[image_id].labels.append(label)
        return _as_exported(list(images.values()), file, finder.homes)


def _as_exported(images: list[LabelledImage], file: Path, homes: Sequence[Path]) -> list[LabelledImage]:
    """Undo a labelling tool's work: it drops intrinsics, scenes and stamps, and Roboflow renames and resizes."""
    renamed = [image for image in images if ROBOFLOW_NAME.fullmatch(PurePosixPath(image.file_name).name)]
    for path, count in Counter(image.path for image in renamed).items():
        if count > 1:
            raise InputError(
                f"it has {count} versions of {path.name}, whose boxes have moved; export without augmentation"
            )
    originals: dict[Path, LabelledImage] = {}
    for own in (home / ANNOTATIONS for home in homes):
        if own.is_file() and own.resolve() != file.resolve() and any(image.camera is None for image in images):
            with suppress(InputError):
                entries = (_image(entry, own.parent, None) for _, entry in _entries(_document(own), "images"))
                originals |= {image.path.resolve(): image for image in entries}
    restored, resized, stretched = [], {image.id for image in renamed}, was_stretched(file)
    for image in images:
        if originals and (known := originals.get(image.path.resolve())):
            stamp = known.stamp_ns if image.stamp_ns is None else image.stamp_ns
            image = replace(
                image, camera=image.camera or known.camera, scene=image.scene or known.scene, stamp_ns=stamp
            )
        restored.append(at_frame_size(image, stretched) if image.id in resized else image)
    return restored


def _entries(coco: dict[str, Any], key: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(coco.get(key, []), list):
        raise InputError(f"{key!r} must be a list")
    return ((f"{key}[{index}]", entry) for index, entry in enumerate(coco.get(key, [])))


def identifier(value: Any) -> int | str:
    try:
        return whole_number(value, "id")
    except InputError:
        return str(value)


def _categories(coco: dict[str, Any]) -> dict[int | str, Sequence[str] | None]:
    """For each category id, the names of its keypoints; None if it does not mean people."""
    names, people = [], dict[int | str, Sequence[str] | None]()
    for where, entry in _entries(coco, "categories"):
        with error_context(where):
            entry = mapping(entry, ("id", "name"), required=("id", "name"))
        names.append(str(entry["name"]))
        listed = entry["keypoints"] if isinstance(entry.get("keypoints"), list) else []
        keypoints = [re.sub(r"[\s-]+", "_", str(name).strip().lower()) for name in listed] or KEYPOINTS
        people[identifier(entry["id"])] = keypoints if names[-1].strip().lower() in PERSON_NAMES else None
    if names and not any(people.values()):
        raise InputError(f"no category is named 'person'; there are {', '.join(map(repr, names))}")
    return people


def _image(entry: Any, folder: Path, finder: FrameFinder | None) -> LabelledImage:
    entry = mapping(entry, IMAGE_KEYS, required=("id", "file_name"))
    name = str(entry["file_name"]).strip().replace("\\", "/")
    rows, columns = (whole_number(entry.get(key, 0), key) for key in ("height", "width"))
    camera = None
    if "intrinsics" in entry:
        fx, fy, cx, cy = numbers(entry["intrinsics"], "intrinsics", 4)
        distortion = numbers(entry.get("distortion", []), "distortion")
        camera = Camera(fx, fy, cx, cy, distortion, flag(entry.get("fisheye", False), "fisheye"))
    is_untouched = finder is None or (camera and (folder / name).is_file())  # by a tool
    return LabelledImage(
        id=identifier(entry["id"]),
        file_name=name,
        path=(finder and not is_untouched and finder.find(name)) or folder / name,
        shape=(rows, columns) if rows and columns else None,
        scene=str(entry.get("scene", "")).strip(),
        camera=camera,
        stamp_ns=whole_number(entry["stamp_ns"], "stamp_ns") if "stamp_ns" in entry else None,
        mask_path=folder / str(entry["mask_file"]) if "mask_file" in entry else None,
    )


def _label(entry: dict[str, Any], keypoint_names: Sequence[str]) -> Label | None:
    """None for an ignored region of no size."""
    if isinstance(entry.get("attributes"), dict):  # CVAT keeps its track ids and the user's own fields there
        entry = {key: value for key, value in entry["attributes"].items() if key in ATTRIBUTES and value != ""} | entry
    left, top, width, height = numbers(entry["bbox"], "bbox", 4)
    ignored = flag(entry.get("iscrowd", 0), "iscrowd") or flag(entry.get("ignore", 0), "ignore")
    if ignored and min(width, height) == 0:
        return None
    if width <= 0 or height <= 0:
        raise InputError(f"bbox must be [x, y, width, height] with a positive size, not {entry['bbox']}")
    if max(left, top, width, height) <= 1 and min(width, height) < 1:
        raise InputError(f"bbox must be in pixels, not in 0-1 units like {entry['bbox']}")
    details = {name: parse(entry[name], name) for name, parse in LABEL_DETAILS.items() if name in entry}
    if entry.get("keypoints"):
        rows = dict(zip(keypoint_names, rows_of(entry["keypoints"], "keypoints", len(keypoint_names), 3), strict=True))
        details["keypoints"] = tuple(rows.get(name, (0.0, 0.0, 0.0)) for name in KEYPOINTS)
        details["area"] = number(entry.get("area", 0), "area") or None
    return Label((left, top, left + width, top + height), ignored, **details)
