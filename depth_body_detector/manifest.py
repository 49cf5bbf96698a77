"""A model folder: files, and a versioned `manifest.json` that describes them and holds their checksums."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .atomic import is_occupied, replacing
from .errors import ModelError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "models"
ORIENTATION = "orientation"  # the one shipped model that is no detector


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}") if path.parent.name != ORIENTATION)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> ModelFolder:
        """Open a shipped model by name, or any model by path. `./default` is a path."""
        path = SHIPPED / model if model in shipped_models() else Path(model).expanduser()
        if not (path / MANIFEST).is_file():
            cause = f"it is not a folder with a {MANIFEST}" if path.exists() else "no such folder"
            raise ModelError(f"model {path}: {cause}; the shipped models are {', '.join(shipped_models())}")
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
        except (OSError, ValueError) as error:
            raise ModelError(f"model {path}: {MANIFEST} is damaged: {error}") from error
        version = manifest.get("version") if isinstance(manifest, dict) else None
        if version != FORMAT_VERSION:
            raise ModelError(f"model {path}: {MANIFEST} has version {version!r}; this release reads {FORMAT_VERSION}")
        return cls(path, manifest)

    def read(self, name: str) -> bytes:
        """A file of the model, checked against its checksum."""
        try:
            data = (self.path / name).read_bytes()
        except OSError as error:
            raise ModelError(f"model {self.path}: {name}: {error.strerror}") from error
        with self.interpreting():
            if hashlib.sha256(data).hexdigest() != self.manifest["sha256"][name]:
                raise ModelError(f"model {self.path}: {name} is damaged: its checksum differs from the manifest's")
        return data

    @contextmanager
    def interpreting(self) -> Iterator[None]:
        """Report a missing or unfit entry of the manifest as damage to it."""
        try:
            yield
        except ModelError:
            raise
        except KeyError as error:
            raise ModelError(f"model {self.path}: {MANIFEST} is damaged: it lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise ModelError(f"model {self.path}: {MANIFEST} is damaged: {error}") from error


def threshold_in(entry: Mapping[str, Any]) -> float:
    """The checked threshold of a manifest, or of its gate."""
    if not 0 <= entry["threshold"] <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {entry['threshold']}")
    return float(entry["threshold"])


def check_replaceable(path: Path) -> None:
    """Refuse to put a model in the place of anything but another model."""
    if not (path / MANIFEST).is_file() and is_occupied(path):
        raise ModelError(f"{path} exists and is not a model folder; choose another place")


def write_model(path: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes], card: str) -> None:
    """Write a whole model folder, or nothing. The card has no checksum, so that people can add to it."""
    check_replaceable(path)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    text = json.dumps({"version": FORMAT_VERSION, **manifest, "sha256": checksums}, indent=2) + "\n"
    contents = {**files, "README.md": card.encode(), MANIFEST: text.encode()}
    with replacing(path) as draft:
        draft.mkdir()
        for other in path.iterdir() if path.exists() else ():
            if other.name not in contents:
                (shutil.copytree if other.is_dir() else shutil.copy2)(other, draft / other.name)
        for name, data in contents.items():
            (draft / name).write_bytes(data)
