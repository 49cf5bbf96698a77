"""Which files of a folder are frames, where colour, infrared and labels lie beside the depth."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from .annotated import ENDING
from .depth_files import COLOUR_SUFFIXES, DEPTH_SUFFIXES, holds_depth
from .options import INTENSITY, NAMED_DEPTH

PEEKED = 3  # files of a series, so that one bad file does not hide it
NEVER_COLOUR = (".npy", ".npz", ".raw", ".pfm", ".exr")
NAMED_LABELS = re.compile(r"label|mask|instance|semantic|(^|[^a-z])seg|disp|normal", re.I)


def in_natural_order(folder: Path) -> list[Path]:
    """A folder's visible entries: 9.png before 10.png, and 1.25.png before 1.5.png."""

    def key(path: Path) -> list[str | Decimal]:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.name)
        return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted((path for path in sorted(folder.iterdir()) if not path.name.startswith(".")), key=key)


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in (*DEPTH_SUFFIXES, *COLOUR_SUFFIXES) and not path.is_dir()


def frame_files(folder: Path, stream: str) -> list[Path]:
    """The folder's frames of this stream. If it has none, all its images, so that reading them tells why not."""
    files = [path for path in in_natural_order(folder) if is_image_file(path) and not path.name.endswith(ENDING)]
    if stream == "colour":
        files = [path for path in files if path.suffix.lower() not in NEVER_COLOUR]
    series = defaultdict(list)  # files whose names differ only in their numbers
    for path in files:
        series[re.sub(r"[0-9]+", "0", path.name)].append(path)
    contents = {name: _content(paths) for name, paths in series.items()}
    chosen = _of_stream(contents, stream)
    suffixes = {Path(name).suffix for name in chosen}
    chosen += [name for name, content in contents.items() if content is None and Path(name).suffix in suffixes]
    kept = {path for name in chosen for path in series[name]}
    return [path for path in files if path in kept] or files


def folders_of_stream(folders: Sequence[Path], root: Path, stream: str) -> list[Path]:
    """Those of the folders of images below `root` that hold this stream or damage; all, if none holds the stream."""
    names = {folder: folder.relative_to(root).as_posix() for folder in folders}
    contents = {names[folder]: _content(frame_files(folder, stream)) for folder in folders}
    chosen = set(_of_stream(contents, stream))
    return [folder for folder, name in names.items() if not chosen or name in chosen or contents[name] is None]


def holds_stream(folder: Path, stream: str) -> bool:
    return _content(frame_files(folder, stream)) == (stream != "colour")


def _content(paths: Sequence[Path]) -> bool | None:
    """Whether these files hold depth; None if they cannot be read."""
    seen = None
    for path in paths[:PEEKED]:
        if content := holds_depth(path):
            return True
        seen = seen if content is None else False
    return seen


def _of_stream(contents: dict[str, bool | None], stream: str) -> list[str]:
    fitting = [name for name, is_depth in contents.items() if is_depth == (stream != "colour")]
    return [name for name in fitting if not _names_something_else(name.rsplit("/")[-1], stream)] or fitting


def _names_something_else(name: str, stream: str) -> bool:
    if INTENSITY.search(name):
        return True
    return bool(NAMED_LABELS.search(name) and (stream == "colour" or not NAMED_DEPTH.search(name)))
