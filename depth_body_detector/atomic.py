"""Outputs appear whole or not at all."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def is_occupied(path: Path) -> bool:
    """Whether putting a folder here would destroy something."""
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to build a file or folder, which takes the place of `path` only if the block succeeds.

    The draft has the final name, in a hidden folder beside it. An old folder is replaced whole, so the caller
    must know that it is an earlier output.
    """
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        workspace = tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with workspace as folder:
        draft, previous = Path(folder) / path.name, Path(folder) / f"{path.name}.previous"
        yield draft
        try:
            if draft.is_dir() and path.is_dir():
                path.rename(previous)
            draft.replace(path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        finally:
            if previous.exists() and not path.exists():
                previous.rename(path)
