"""A folder of annotated images. Each appears as soon as it is whole, and the folder's other files stay."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..arrays import Array
from ..atomic import workspace, write_errors
from ..errors import InputError
from ..outputs import SIGNATURE, FileKind, FolderKind, check_file
from .png import encode_drawing

ENDING = "_people.png"
IMAGE = FileKind("an annotated image", f"tEXtSoftware\0{SIGNATURE}".encode())
ANNOTATED_IMAGES = FolderKind("a folder of annotated images", (f"*{ENDING}",), lambda _: ())


@contextmanager
def write_annotated(folder: Path, inputs: Collection[Path] = ()) -> Iterator[Callable[[str, Array, bool], None]]:
    """Yield the function that adds a drawing under its frame's name."""
    protected = {path.resolve() for path in inputs if path.name.endswith(ENDING)}
    with workspace(folder, folder) as drafts:

        def add(name: str, image: Array, is_depth: bool) -> None:
            path, draft = folder / f"{name}{ENDING}", drafts / "draft.png"
            with write_errors(path):
                if protected and path.resolve() in protected:
                    raise InputError(f"cannot write {path}: it is an input of this run; choose another folder")
                check_file(path, IMAGE)
                draft.write_bytes(encode_drawing(image, SIGNATURE, indexed=is_depth))
                draft.replace(path)

        yield add
