"""What the commands share: their flags, and the care for existing files."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ..atomic import replacing
from ..errors import InputError
from ..io.flags import add_settings, settings_from
from ..io.options import ReadingSettings
from ..manifest import shipped_models
from ..settings import Settings

if TYPE_CHECKING:
    from ..batch.status import JobStatus

INPUT_HELP = "bags (.bag, .mcap, .db3, rosbag2 folders), pictures (PNG, TIFF, .npy), folders of either, labelled sets"
MODEL_HELP = f"A model folder, or one of: {', '.join(shipped_models())}."
# An output with such a name is a slip of the hand that would destroy an input.
INPUT_SUFFIXES = (".bag", ".mcap", ".db3", ".zstd", ".png", ".tif", ".tiff", ".npy", ".jpg", ".yaml", ".yml", ".onnx")


def add_frame_settings(parser: argparse.ArgumentParser) -> None:
    add_settings(parser.add_argument_group("reading"), ReadingSettings)
    add_settings(parser.add_argument_group("detector"), Settings)


def frame_settings(args: argparse.Namespace) -> tuple[Settings, ReadingSettings]:
    """With absolute paths, since workers have other working directories."""
    settings, reading = settings_from(args, Settings), settings_from(args, ReadingSettings)
    return replace(settings, ignore_mask=absolute(settings.ignore_mask)), replace(
        reading, camera=absolute(reading.camera)
    )


def absolute(path: str) -> str:
    return path and str(Path(path).expanduser().absolute())


def model_path(model: str) -> str:
    return model if model in shipped_models() else absolute(model)


def file_output(path: Path | None, inputs: Iterable[Path]) -> Path | None:
    """Check a text output's place before the work starts. None for what is not a file, such as a pipe."""
    if path is None or str(path) == "-":
        return None
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        return None
    is_input = path.exists() and any(other.exists() and path.samefile(other) for other in inputs)
    if is_input or path.suffix.lower() in INPUT_SUFFIXES or (path.exists() and path.name == "annotations.json"):
        raise InputError(f"will not write results to {path}, which is an input or is named like one")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write {path}: {parent} is not a folder that you may write to")
    return path


@contextmanager
def text_output(path: Path, failed: bool) -> Iterator[TextIO]:
    """Open an output for writing whole. The results of a failed run go beside an earlier file, not over it."""
    if str(path) == "-":
        yield sys.stdout
    elif path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8") as device:
            yield device
    else:
        if failed and path.exists():
            earlier, path = path, path.with_name(f"{path.stem}.partial{path.suffix}")
            print(f"{earlier} is left as it was; this run's results are in {path}", file=sys.stderr)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
            yield file


def report_problems(statuses: Iterable[JobStatus]) -> bool:
    """Print what went wrong; return whether any of it was an error."""
    failed = False
    for status in statuses:
        for level, texts in (("warning", status.warnings), ("error", status.errors)):
            for text in texts:
                print(f"{level}: {text}", file=sys.stderr)
        failed = failed or bool(status.errors)
    return failed


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install the package with its [{extra}] extra") from error


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
