"""Open any input as a stream of frames."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from ..errors import InputError
from .bags.frames import BagFrames
from .bags.reader import Bag, is_bag
from .coco import annotation_files, read_labelled_set
from .faults import error_context, unsupported
from .frames import Recording
from .image_folders import folders_of_stream, frame_files, holds_stream, in_natural_order, is_image_file
from .image_frames import ImageFrames, calibrations_near, unlabelled
from .options import ReadingSettings

AS_RECORDED = ReadingSettings()
KINDS = (
    "a bag (.bag, .mcap, .db3 or a rosbag2 folder), a depth file (PNG, TIFF, PGM, PFM, EXR, .npy, .npz), "
    "a folder of these or a COCO file"
)


@dataclass(frozen=True)
class Source:
    """One recording: a bag, a labelled set, a folder of images, or images that were named in a row."""

    paths: tuple[Path, ...]
    base: Path | None = None  # what `absolute` has put before the paths

    def absolute(self) -> Source:
        """The same for a process with another working directory."""
        if self.paths[0].is_absolute():
            return self
        return Source(tuple(path.absolute() for path in self.paths), Path.cwd())

    def as_given(self, path: str) -> str:
        """A file of this recording as the user would write it."""
        return path.removeprefix(f"{self.base}{os.sep}") if self.base else path

    def files(self) -> list[Path]:
        """Every file on which the frames may depend."""
        path = self.paths[0]
        if annotations := annotation_files(path):
            files = [*annotations, *(image.path for image in read_labelled_set(path))]
        else:
            is_part = is_bag if is_bag(path) else is_image_file
            files = list(filter(is_part, in_natural_order(path))) if path.is_dir() else list(self.paths)
        return [*files, *sorted({place for file in files for place in calibrations_near(file)})]

    def __str__(self) -> str:
        return f"{self.paths[0]}" + (f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else "")


def sources(inputs: Sequence[Path], stream: str = "depth") -> list[Source]:
    """The recordings among a command's inputs. A folder of recordings stands for all of them."""
    found: list[Source] = []
    for (are_images, _), paths in groupby(inputs, key=lambda path: (is_image_file(path), path.is_absolute())):
        if are_images:
            found.append(Source(tuple(paths)))
        else:
            found += [Source((inner,)) for path in paths for inner in _recordings_in(path, stream) or [path]]
    return list(dict.fromkeys(found))


@contextmanager
def open_recording(
    source: Source | str | os.PathLike[str],
    settings: ReadingSettings = AS_RECORDED,
    *,
    own_units: bool = True,
) -> Iterator[Recording]:
    """With `own_units`, a depth unit that the recording states is applied."""
    paths = source.paths if isinstance(source, Source) else (Path(source),)
    path = paths[0]
    if not path.exists() and len(paths) == 1:
        raise InputError(f"{path}: no such file or folder")
    if settings.target_frame and not is_bag(path):
        raise InputError(f"{path}: `target_frame` needs a bag with transforms")
    if annotation_files(path):
        images = read_labelled_set(path)
        yield Recording(len(images), ImageFrames(images, settings, labelled=True), settings.every)
    elif is_bag(path):
        with Bag(path) as bag:
            with error_context(path):
                frames = BagFrames(bag, settings, own_units)
            yield Recording(bag.counts[frames.topic], frames, settings.every)
    else:
        files = frame_files(path, settings.stream) if path.is_dir() else list(filter(is_image_file, paths))
        if not files:
            cause = "the folder holds no frames" if path.is_dir() else "unknown kind of file"
            advice = next(filter(None, map(unsupported, in_natural_order(path) if path.is_dir() else [path])), "")
            raise InputError(f"{path}: {cause}; {advice or f'an input is {KINDS}'}")
        yield Recording(len(files), ImageFrames(unlabelled(files), settings, labelled=False), settings.every)


def with_its_stream(source: Source, settings: ReadingSettings) -> ReadingSettings:
    """Where no model decides it, a recording is read as colour only if it cannot be read as depth."""
    for stream in ("depth", "colour") if settings.stream == "auto" else ():
        any_camera = replace(settings, camera="", field_of_view=90.0, stream=stream)
        with suppress(InputError), open_recording(source, any_camera) as recording:
            next(iter(recording)).load()
            return replace(settings, stream=stream)
    return settings


def _recordings_in(root: Path, stream: str) -> list[Path]:
    """Of the folders of images, such as `depth` and `rgb`, only those that hold the stream."""
    found = dict(_within(root, stream))
    folders = [path for path, of_images in found.items() if of_images]
    chosen = set(folders_of_stream(folders, root, stream) if len(folders) > 1 else folders)
    return [path for path, of_images in found.items() if path in chosen or not of_images]


def _within(path: Path, stream: str) -> Iterator[tuple[Path, bool]]:
    """Each recording, and whether it is a folder of images."""
    if not os.access(path, os.R_OK) or is_bag(path) or (path.is_dir() and annotation_files(path)):
        yield path, False
    elif path.is_dir():
        entries = in_natural_order(path)
        if has_images := bool(frame_files(path, stream)):
            yield path, True
        is_leaf = has_images and holds_stream(path, stream)  # then its subfolders are previews or masks
        for entry in entries:
            if (entry.is_dir() and not is_leaf) or is_bag(entry):
                yield from _within(entry, stream)
