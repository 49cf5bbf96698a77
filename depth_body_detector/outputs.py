"""The one rule for what users name as outputs: it replaces only an earlier output of its kind, known by its content."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from .atomic import PREFIX, move_into_place, workspace, write_errors
from .errors import InputError

SIGNATURE = "depth_body_detector"  # in outputs whose format is not ours
MARK_BYTES = 4096  # at either end of a file, among which its mark stands


@dataclass(frozen=True)
class FileKind:
    noun: str
    mark: bytes  # a regular expression that every such file has near its start or its end

    def made(self, path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(MARK_BYTES)
            file.seek(max(path.stat().st_size - MARK_BYTES, len(start)))
            return not start or bool(re.search(self.mark, start + file.read(), re.DOTALL))


@dataclass(frozen=True)
class FolderKind:
    noun: str
    patterns: tuple[str, ...]  # of the names that it writes
    # The entries of an earlier output in a folder, or None if there is none and the folder must be empty.
    earlier: Callable[[Path], Collection[str] | None]


Kind = FileKind | FolderKind


def check_outputs(outputs: Iterable[tuple[Path, Kind]], inputs: Iterable[Path] = ()) -> None:
    """Before the work starts, refuse outputs that would replace anything else, an input or each other."""
    sources, kinds = {path.resolve() for path in inputs}, dict[Path, Kind]()
    for path, kind in outputs:
        with write_errors(path):
            target = path.resolve()
            if target in kinds:
                raise InputError(f"cannot write {path}: it is named for both {kinds[target].noun} and {kind.noun}")
            kinds[target] = kind
            replaced = [target / name for name in _replaced(path, kind)] if isinstance(kind, FolderKind) else [target]
            if not sources.isdisjoint([*replaced, target] if replaced else []):
                raise InputError(f"cannot write {path}: it is an input of this run; choose another name")
            if isinstance(kind, FileKind):
                check_file(path, kind)
            existing = next(folder for folder in target.parents if folder.exists())
            if not existing.is_dir() or not os.access(target if target.is_dir() else existing, os.W_OK):
                raise InputError(f"cannot write {path}: {existing} is not a folder that you may write to")
    for path, kind in kinds.items():
        for inner, parent in zip([path, *path.parents], path.parents, strict=False):
            outer = kinds.get(parent)
            if outer and (isinstance(outer, FileKind) or any(fnmatch(inner.name, name) for name in outer.patterns)):
                raise InputError(f"cannot write {path}: {kind.noun} would collide with {outer.noun} at {parent}")


def check_file(path: Path, kind: FileKind) -> None:
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not (path.is_file() and kind.made(path)):
        raise _occupied(path, kind)


@contextmanager
def writing(path: Path, kind: Kind) -> Iterator[Path]:
    """Yield where to build a file or folder, which is put at `path` if the block succeeds.

    Other files in a folder stay. The block names its own errors with `write_errors`, as several may be open at once.
    """
    check_outputs([(path, kind)])
    target = path.resolve()
    earlier = _replaced(path, kind) if isinstance(kind, FolderKind) else ()
    # An existing folder may be a mount point, or the only one here that we may write to.
    with workspace(target if target.is_dir() else target.parent, path) as folder:
        draft = folder / target.name
        yield draft
        with write_errors(path):
            if isinstance(kind, FileKind):
                check_file(path, kind)
                move_into_place(draft, target)
            elif target.exists():
                _merge(draft, path, earlier, folder / f"{target.name}.previous")
            else:
                draft.rename(target)


def _replaced(path: Path, kind: FolderKind) -> Collection[str]:
    if not path.exists():
        return ()
    names = kind.earlier(path) if path.is_dir() else None
    if names is None and not (path.is_dir() and all(entry.name.startswith(PREFIX) for entry in path.iterdir())):
        raise _occupied(path, kind)
    return [name for name in names or () if name == Path(name).name and (path / name).is_file()]


def _merge(draft: Path, folder: Path, earlier: Collection[str], previous: Path) -> None:
    """Swap the earlier output's files for the draft's; on any failure, swap them back."""
    new = sorted(draft.iterdir())
    for entry in new:
        if os.path.lexists(folder / entry.name) and entry.name not in earlier:
            raise InputError(f"cannot write {folder}: its {entry.name} is not from an earlier run; move it away")
    previous.mkdir()
    moves = [(folder / name, previous / name) for name in earlier if (folder / name).exists()]
    moves += [(entry, folder / entry.name) for entry in new]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise


def _occupied(path: Path, kind: Kind) -> InputError:
    state = "is not empty" if path.is_dir() else "exists"
    return InputError(f"cannot write {path}: it {state}, and is not {kind.noun} to replace; remove it or name another")
