"""What the commands share: their flags, text outputs and messages."""

from __future__ import annotations

import argparse
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..atomic import write_errors
from ..errors import InputError
from ..evaluation.options import EvaluationSettings
from ..io.flags import add_settings, settings_from
from ..io.options import ReadingSettings
from ..manifest import shipped_models
from ..outputs import FileKind, writing
from ..settings import Settings

if TYPE_CHECKING:
    from ..batch.status import JobStatus

INPUT_HELP = "bags (.bag, .mcap, .db3, rosbag2 folders), depth files (PNG, .npy, ...), folders of them, labelled sets"
MODEL_HELP = f"A model folder, or one of: {', '.join(shipped_models())}."
NODE_NAMES = {"calibration": "--camera", "camera_info_topic": "--info-topic", "depth_topic": "--topic"}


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


def file_output(path: Path | None) -> Path | None:
    """None for an output that is not a file, such as a pipe."""
    is_stream = path is None or str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir())
    return None if is_stream else path


def write_text(path: Path, kind: FileKind, lines: Iterable[str], failed: bool = False) -> None:
    """Write an output whole. The results of a failed run go beside an earlier file, not over it."""
    if str(path) == "-":
        sys.stdout.writelines(lines)
        return
    is_file = file_output(path) is not None
    if failed and is_file and path.exists():
        names = (path.with_name(f"{path.stem}.partial{number or ''}{path.suffix}") for number in itertools.count())
        earlier, path = path, next(name for name in names if not name.exists() or (name.is_file() and kind.made(name)))
        print(f"{earlier} is left as it was; this run's results are in {path}", file=sys.stderr)
    place = writing(path, kind) if is_file else nullcontext(path)
    with place as draft, write_errors(path), draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(lines)


def as_flags(text: str) -> str:
    """Respell the settings that a message names, such as `depth_scale`, as this interface's flags."""
    settings = {*Settings.declarations(), *ReadingSettings.declarations(), *EvaluationSettings.declarations()}
    flags = {name: f"--{name.replace('_', '-')}" for name in settings} | NODE_NAMES
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), text)


def report_problems(statuses: Iterable[JobStatus]) -> bool:
    """Print what the checks found and what went wrong; return whether any of it was an error."""
    failed = False
    for status in statuses:
        for level, texts in (("note", status.notes), ("warning", status.warnings), ("error", status.errors)):
            for text in texts:
                print(f"{level}: {as_flags(text)}", file=sys.stderr)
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
