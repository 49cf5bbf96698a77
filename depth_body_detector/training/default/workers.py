"""Scenes, and work on them in other processes. Free of torch, so that workers start quickly."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file
from threadpoolctl import threadpool_limits

from ...atomic import replacing
from ...depth import to_millimetres
from ...detector import Detector
from ...errors import BlindFrameError, InputError
from ...evaluation.metrics import Matches, match
from ...processes import end_with_parent
from ...settings import Settings
from ...stages.gate import Gate
from ...stages.network import Network
from ...synthetic.rng import Rng
from ...synthetic.scenes import Scene, render_scene
from . import real_data
from .samples import Samples, harvest, joined
from .shapes import Proposals

Result = TypeVar("Result")
SHARD = 250  # scenes in one task
LOOSE_GATE = 0.03  # lets more through than the gate that ships, so that the stack has seen all of that


@dataclass(frozen=True)
class Scenes:
    """An endless, seeded mix of rendered scenes and real frames."""

    sources: real_data.Sources
    name: str  # the seed
    held_back: bool = False
    empty_share: float = 0.05  # real frames without people, as they were recorded
    labelled_share: float = 0.15

    def __call__(self, numbers: range) -> Iterator[Scene]:
        real = real_data.load(self.sources)[self.held_back]
        for number in numbers:
            rng = Rng(f"{self.name} {number} choice")
            draw = rng.random()
            if real.scans.rooms and draw < self.empty_share:
                view, depth = real.scans.backdrop(rng, rescale=not self.held_back and rng.bernoulli(0.6))
                yield Scene(to_millimetres(depth), view.camera, [], np.zeros(depth.shape, np.uint8), view.pose, "real")
            elif real.labelled and draw > 1 - self.labelled_share:
                yield rng.choice(real.labelled)
            else:
                yield render_scene(f"{self.name} {number}", scans=real.scans)


def cut_windows(scenes: Scenes, proposals: Proposals, gate_graph: bytes | None, folder: Path, numbers: range) -> Path:
    """Write a shard's windows, unless an interrupted run has done so."""
    path = folder / f"{scenes.name} {numbers.start}.safetensors"
    if path.exists():
        return path
    gate = Gate(Network(gate_graph, Settings()), LOOSE_GATE) if gate_graph else None
    rng = None if scenes.held_back else Rng(f"{scenes.name} {numbers.start} windows")
    harvests = []
    for scene in scenes(numbers):
        with suppress(InputError):  # rescaling can carry a real frame out of reach
            harvests.append(harvest(scene, proposals, gate, rng))
    parts = (joined(part) for part in zip(*harvests, strict=True))
    with replacing(path) as draft:
        save_file(
            {f"{index}{name}": values for index, part in enumerate(parts) for name, values in part.items()}, draft
        )
    return path


def read_windows(path: Path) -> tuple[Samples, Samples]:
    """Those for the gate, and those for the stack."""
    arrays = load_file(path)
    for_gate, for_stack = ({name[1:]: values for name, values in arrays.items() if name[0] == part} for part in "01")
    return for_gate, for_stack


def judge(scenes: Scenes, models: Sequence[Path], numbers: range) -> list[list[Matches]]:
    """For each scene, the matches of each model."""
    detectors, results = [Detector.load(model, min_score=0.02) for model in models], []
    for scene in scenes(numbers):
        truth = [person.box for person in scene.people], [person.ignored for person in scene.people]
        with suppress(BlindFrameError):
            answers = [detector.detect(scene.depth, scene.camera) for detector in detectors]
            results.append([match(found.boxes, found.scores, *truth) for found in answers])
    return results


class Workers:
    def __init__(self, executor: ProcessPoolExecutor, count: int) -> None:
        self._executor, self._count = executor, count

    def map(self, task: Callable[[range], Result], scenes: int) -> Iterator[Result]:
        """Results shard by shard, in order; the workers stay a little ahead."""
        pending: deque[Future[Result]] = deque()
        for numbers in shards(scenes):
            # A worker that starts now inherits the mask, so that Ctrl-C is the trainer's alone to handle.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                pending.append(self._executor.submit(task, numbers))
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
            if len(pending) > 8 * self._count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def shards(scenes: int) -> list[range]:
    size = max(min(SHARD, scenes // 16), 8)
    return [range(start, min(start + size, scenes)) for start in range(0, scenes, size)]


@contextmanager
def start_workers(count: int) -> Iterator[Workers]:
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare_worker, (os.getpid(),))
    try:
        yield Workers(executor, count)
    except BrokenExecutor as error:
        raise InputError("a rendering process was killed, perhaps for memory; go on with fewer --jobs") from error
    finally:
        executor.shutdown(cancel_futures=True)


def _prepare_worker(parent: int) -> None:
    end_with_parent(parent)
    os.nice(5)
    cv2.setNumThreads(1)
    threadpool_limits(1)
