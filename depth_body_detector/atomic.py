"""Files appear whole or not at all, and a killed run's drafts are cleared by a later one."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import InputError

PREFIX = ".draft-"
LOCK = ".depth_body_detector.lock"  # marks a workspace as ours; its process holds the lock while it lives


@contextmanager
def write_errors(path: object) -> Iterator[None]:
    """Name the output in an error of the file system, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def workspace(parent: Path, output: object) -> Iterator[Path]:
    """A hidden folder in `parent` for the drafts of `output`, which is removed afterwards."""
    with write_errors(output):
        parent.mkdir(parents=True, exist_ok=True)
        _clear_stale(parent)
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with write_errors(output):
            lock = (folder / f"{LOCK}.new").open("w")
        with lock:
            with suppress(OSError):  # where there are no locks, nothing tells a stale draft from a live one
                _lock(lock)
                Path(lock.name).rename(folder / LOCK)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path, output: str = "") -> Iterator[Path]:
    """Yield where to write a file of the program's own, which takes the place of `path` if the block succeeds.

    What a user names goes through `outputs.writing` instead, which first looks at what is there. Errors name the
    `output` that the file is a part of.
    """
    target = path.resolve()
    with workspace(target.parent, output or path) as folder, write_errors(output or path):
        yield folder / target.name
        move_into_place(folder / target.name, target)


def move_into_place(draft: Path, target: Path) -> None:
    with draft.open("ab") as file:
        os.fsync(file.fileno())  # some file systems report a full disk only now
    draft.replace(target)


def _clear_stale(parent: Path) -> None:
    for path in parent.glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), path.open("r+") as lock:
            _lock(lock)
            shutil.rmtree(path.parent)


def _lock(file: IO[str]) -> None:
    if sys.platform == "win32":
        raise OSError("no flock")
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
