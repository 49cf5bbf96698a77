"""Labelled frames, their candidate windows, and the body and non-body sub-images drawn from those."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...arrays import Array
from ...camera import Camera
from ...detections import box_overlaps
from ...errors import InputError
from ...evaluation.metrics import Metrics, match, score
from ...frame import Frame
from ...io.coco import read_labelled_set
from ...io.depth_files import read_depth
from ...io.faults import error_context
from ...stages.histogram_candidates import HistogramCandidates
from ...stages.suppression import Suppression
from ...stages.windows import Windows, WindowSizes
from ...synthetic.scenes import render_scene
from .export import in_batches
from .layers import HEIGHT, WIDTH, WINDOW
from .stack import BODY_DEPTH, BOX, normalised

CANDIDATES = HistogramCandidates()
WINDOW_SIZES = WindowSizes(tuple((round(height * WIDTH / HEIGHT, 3), height) for height in (1.4, 1.75, 2.1)))
SUPPRESSION = Suppression(overlap=0.3, containment=1.0, separation=100.0)  # in the image alone, whatever the depth
BODY_OVERLAP, NON_BODY_OVERLAP = 0.6, 0.3
# A box of fixed proportions suits upright people, which are the paper's subject.
SCENE_KINDS = ("standing", "coat", "standing", "carrying", "standing", "crowd", "against_wall", "nobody")


@dataclass(frozen=True, eq=False)
class Example:
    depth: Array
    camera: Camera
    people: Array  # (N, 4) boxes
    ignored: Array  # (N,)

    @classmethod
    def labelled(cls, depth: Array, camera: Camera, labels: Sequence[Any]) -> Example:
        """A label has a `box` and may be `ignored`."""
        boxes = np.reshape([label.box for label in labels], (-1, 4))
        return cls(depth, camera, boxes, np.array([label.ignored for label in labels], bool))

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.depth, self.camera)

    @cached_property
    def windows(self) -> Windows:
        return WINDOW_SIZES(self.frame, *CANDIDATES(self.frame))

    def boxes(self, windows: Windows) -> Array:
        return np.reshape(windows.pixel_boxes(self.frame, np.tile(BOX, (len(windows), 1))), (-1, 4))

    def overlaps(self, windows: Windows) -> Array:
        """(people, windows)."""
        return box_overlaps(self.people[:, None], self.boxes(windows))

    def bodies(self) -> list[int]:
        """For each person the window that fits best, if one fits and its plane passes through the body."""
        if not len(self.windows):
            return []
        depths = self.windows.cut(self.frame, (HEIGHT // 4, WIDTH // 4))[:, 5:-5, 6:-6]
        filled = (np.abs(depths - self.windows.distances[:, None, None]) < BODY_DEPTH).mean(axis=(1, 2))
        overlaps = self.overlaps(self.windows)[~self.ignored] * (filled > 0.4)
        return [int(row.argmax()) for row in overlaps if row.max() >= BODY_OVERLAP]

    def non_bodies(self) -> list[int]:
        return list(np.flatnonzero(self.overlaps(self.windows).max(axis=0, initial=0) < NON_BODY_OVERLAP))

    def images(self, windows: Windows) -> Array:
        """(N, 120, 64) as the first CNN gets them."""
        distances = torch.tensor(windows.distances, dtype=torch.float32)[:, None, None]
        return normalised(torch.from_numpy(windows.cut(self.frame, WINDOW)), distances).numpy()


Sample = tuple[Example, int]  # one of its windows
Describer = Callable[[Array], Array]  # (N, 120, 64) images to (N, features)


def sample_images(samples: Sequence[Sample]) -> Array:
    return np.concatenate([example.images(example.windows[index : index + 1]) for example, index in samples])


def described(samples: Sequence[Sample], describe: Describer) -> Array:
    return in_batches(lambda batch: describe(sample_images(batch)), samples)


def all_windows(examples: Iterable[Example]) -> list[Sample]:
    return [(example, index) for example in examples for index in range(len(example.windows))]


def body_windows(examples: Iterable[Example]) -> list[Sample]:
    return [(example, index) for example in examples for index in example.bodies()]


def non_body_windows(examples: Iterable[Example], rng: np.random.Generator) -> list[Sample]:
    """In random order."""
    samples = [(example, index) for example in examples for index in example.non_bodies()]
    return [samples[index] for index in rng.permutation(len(samples))]


def detection_figures(examples: Sequence[Example], scores: Array) -> Metrics:
    """Suppress and score, given one score for each of `all_windows`."""
    matches, ends = [], np.cumsum([len(example.windows) for example in examples])
    for example, own in zip(examples, np.split(scores, ends[:-1]), strict=True):
        boxes = example.boxes(example.windows)
        kept = SUPPRESSION(boxes.tolist(), own.tolist(), example.windows.distances.tolist())
        matches.append(match(boxes[kept], own[kept], example.people, example.ignored))
    return score(matches)


def rendered_examples(name: str, count: int) -> Iterator[Example]:
    """Different names give different scenes."""
    for index in range(count):
        scene = render_scene(f"paper/{name}/{index}", SCENE_KINDS[index % len(SCENE_KINDS)])
        yield Example.labelled(scene.depth, scene.camera, scene.people)


def labelled_examples(path: Path) -> Iterator[Example]:
    for image in read_labelled_set(path):
        depth = read_depth(image.path)
        with error_context(image.path):
            if image.camera is None:
                raise InputError("the labelled set gives no intrinsics for it")
            example = Example.labelled(depth, image.camera, image.labels)
            _ = example.windows  # refuses an unusable frame while its name is at hand
        yield example


def split_examples(data: Sequence[Path], scenes: int, seed: int) -> tuple[list[Example], list[Example]]:
    """Frames to train on, and a tenth held back for the threshold."""
    examples = [example for path in data for example in labelled_examples(path)]
    examples += rendered_examples(str(seed), scenes)
    order = np.random.default_rng(seed).permutation(len(examples))
    held_back, training = ([examples[index] for index in part] for part in np.split(order, [len(order) // 10]))
    return training, held_back
