"""Where CVAT, Label Studio and Roboflow put a COCO export, and which frames its renamed images stand for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from ..errors import InputError
from .depth_files import holds_depth, read_depth
from .labels import LabelledImage

PREVIEWS = "previews"  # viewable copies of an exported set's frames, under the same names
SUBSETS = ("train", "valid", "val", "test")
EXPORTS = (
    "result.json",  # Label Studio
    "_annotations.coco.json",  # Roboflow
    *(f"{subset}/_annotations.coco.json" for subset in SUBSETS),
    "annotations/instances_*.json",  # CVAT and Datumaro
    "annotations/person_keypoints_*.json",
)
ROBOFLOW_NAME = re.compile(r"(?P<stem>.*?)(_(?P<suffix>[A-Za-z]{3,4}))?\.rf\.[0-9A-Za-z]+(?P<now>\.\w+)")
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's
LEVELS_ABOVE = 3  # an export is unpacked in the set's folder, or in a folder of its own there


def exports_in(folder: Path) -> list[Path]:
    """The COCO files that a tool has left in a folder: one, or one for each subset."""
    patterns = [*EXPORTS, *(f"*/{pattern}" for pattern in EXPORTS if (folder / PREVIEWS).is_dir())]
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def uploaded_name(name: str) -> str:
    """A file's name before a tool renamed it, as far as that can be told."""
    path = PurePosixPath(unquote(name.rpartition("?d=")[2].partition("?")[0]))
    if found := ROBOFLOW_NAME.fullmatch(path.name):
        stem = re.sub(r"^(\d{10})-(\d+)$", r"\1.\2", found["stem"])  # a stamp, whose dot became a dash
        return str(path.with_name(f"{stem}.{found['suffix']}" if found["suffix"] else stem + found["now"]))
    return str(path.parent / UPLOAD_PREFIX.sub("", path.name))


def was_stretched(file: Path) -> bool:
    """Whether Roboflow's notes say that the images of this export were only stretched to another size."""
    notes = (folder / "README.roboflow.txt" for folder in (file.parent, file.parent.parent))
    return any(path.is_file() and b"(Stretch)" in path.read_bytes() for path in notes)


class FrameFinder:
    """Finds the frames that a COCO file names. Tools return the previews that they were given; the depth wins."""

    def __init__(self, file: Path) -> None:
        folder = file.parent
        above = [Path(os.path.normpath(folder.joinpath(*[".."] * level))) for level in range(1, LEVELS_ABOVE + 1)]
        subset = re.sub("^(instances|person_keypoints)_", "", file.stem)
        beside = [above[0] / name for name in (f"images/{subset}", "images", "images/default", subset)]
        is_inner = folder.resolve().name in ("annotations", *SUBSETS)
        self.homes = [folder, *(above[:1] if is_inner else []), *(it for it in above if (it / PREVIEWS).is_dir())]
        self._roots = list(dict.fromkeys([folder, folder / "images", *beside, *self.homes]))
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, name: str) -> Path | None:
        found = list(dict.fromkeys(path for spelling in (name, uploaded_name(name)) for path in self._places(spelling)))
        return next(filter(holds_depth, found), found[0]) if len(found) > 1 else next(iter(found), None)

    def _places(self, name: str) -> Iterator[Path]:
        """Tools put their own folders before a name, and change its punctuation."""
        *folders, base = PurePosixPath(name).parts or [""]
        for parts in ([part for part in folders if part != PREVIEWS], folders):
            for start in range(len(parts) + 1):
                for folder in (root.joinpath(*parts[start:]) for root in self._roots):
                    alike = self._listing(folder).get(spelling(base), [])
                    if base in alike or len(alike) == 1:
                        yield folder / (base if base in alike else alike[0])

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            for name in next(os.walk(folder), ("", [], []))[2] if os.path.isdir(folder) else ():  # noqa: PTH112
                self._listings[folder].setdefault(spelling(name), []).append(name)
        return self._listings[folder]


def spelling(name: str) -> str:
    """What is left of a name whichever tool has cleaned it."""
    return re.sub(r"[\W_]+", "_", name.lower())


def at_frame_size(image: LabelledImage, stretched: bool) -> LabelledImage:
    """Take labels from Roboflow's resized copy back to the depth frame."""
    if not image.shape or not holds_depth(image.path) or (shape := read_depth(image.path).shape) == image.shape:
        return image
    down, across = shape[0] / image.shape[0], shape[1] / image.shape[1]
    if not stretched and abs(across / down - 1) > 0.01:
        raise InputError(
            f"Roboflow resized {image.path.name} from {shape[1]}x{shape[0]} to {image.shape[1]}x{image.shape[0]}, and "
            "no README.roboflow.txt says that it was stretched, not padded or cropped; export without resizing"
        )
    labels = [
        replace(
            label,
            box=tuple(np.multiply(label.box, (across, down, across, down)).tolist()),
            area=label.area and label.area * across * down,
            keypoints=label.keypoints and tuple((x * across, y * down, seen) for x, y, seen in label.keypoints),
        )
        for label in image.labels
    ]
    return replace(image, shape=(shape[0], shape[1]), labels=labels)
