"""A model folder: files, and a versioned `manifest.json` that describes them and holds their checksums."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .atomic import write_errors
from .errors import ModelError
from .outputs import FolderKind, check_outputs, writing

FORMAT_VERSION = 2  # since version 1, a gate may give several proposals a window
MANIFEST, CARD = "manifest.json", "README.md"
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
        if version not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"model {path}: {MANIFEST} has version {version!r}; this release reads 1 to {FORMAT_VERSION}"
            )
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


def _model_files(folder: Path) -> list[str] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return [MANIFEST, CARD, *manifest["sha256"]] if "version" in manifest else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


MODEL = FolderKind("a model folder", ("*",), _model_files)


def check_replaceable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse to put a model in the place of anything but another model."""
    check_outputs([(path, MODEL)], inputs)


def write_model(path: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes], card: str) -> None:
    """Write a whole model folder, or nothing. The card has no checksum, so that people can add to it."""
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    text = json.dumps({"version": FORMAT_VERSION, **manifest, "sha256": checksums}, indent=2) + "\n"
    contents = {**files, CARD: card.encode(), MANIFEST: text.encode()}
    with writing(path, MODEL) as draft, write_errors(path):
        draft.mkdir()
        for name, data in contents.items():
            (draft / name).write_bytes(data)
