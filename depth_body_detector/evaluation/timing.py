"""Time a detector, whole and stage by stage, in processor time."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..detector import Detector
from ..errors import BlindFrameError
from ..io.recordings import open_recording
from ..pipeline import Pipeline
from ..tracking import Tracker

Frames = Sequence[tuple[Array, Any]]  # images and their cameras

SAMPLE = Path(__file__).parents[1] / "sample"  # a few rendered frames
# The steps of a `Model`, and their names in tables.
STAGES = {
    "candidates": "candidates",
    "windows": "windows",
    "gate": "gate",
    "classify": "classifier",
    "suppress": "suppression",
}


def sample_frames(columns: int) -> list[tuple[Array, Camera]]:
    """The frames that come with the package, resized to this width."""
    frames = []
    with open_recording(SAMPLE) as recording:
        for depth, camera in (frame.load() for frame in recording):
            assert camera
            scale = columns / depth.shape[1]
            resized = cv2.resize(depth, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
            frames.append((resized, camera.scaled(scale, scale)))
    return frames


def time_calls(call: Callable[..., object], arguments: Sequence[tuple[Any, ...]], seconds: float) -> dict[str, float]:
    """Milliseconds a call, over whole passes through the arguments for about this long."""
    call(*arguments[0])  # the first call sets up buffers
    times: list[tuple[float, float]] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        for entry in arguments:
            wall, processor = time.perf_counter(), time.process_time()
            call(*entry)
            times.append((time.process_time() - processor, time.perf_counter() - wall))
    processors, walls = 1000 * np.array(times).T
    return {
        "median_ms": float(np.median(processors)),
        "mean_ms": float(processors.mean()),
        "p95_ms": float(np.percentile(processors, 95)),
        "frames_a_second": float(1000 / walls.mean()),
    }


def time_stream(pipeline: Pipeline, frames: Frames, seconds: float) -> float:
    """Mean milliseconds of `Pipeline.process`, with the frames as a looping stream at 30 Hz."""
    numbers = count()

    def process(depth: Array, camera: Camera) -> None:
        with suppress(BlindFrameError):
            pipeline.process(depth, camera, next(numbers) / 30)

    return time_calls(process, frames, seconds)["mean_ms"]


def time_stages(detector: Detector, frames: Frames, seconds: float) -> dict[str, float]:
    """Mean milliseconds a frame in each stage; `other` is the checks, the positions and what lies between."""
    spent: dict[str, float] = defaultdict(float)
    calls = 0

    def timed(name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.process_time()
            result = step(*arguments)
            spent[name] += time.process_time() - start
            return result

        return call

    steps: dict[str, Any] = {
        key: timed(name, step) for key, name in STAGES.items() if (step := getattr(detector.model, key))
    }
    detect = timed("whole", Detector(replace(detector.model, **steps), detector.settings).detect)
    tracker, end = Tracker(), time.perf_counter() + seconds
    track = timed("tracking", tracker.update)
    while not calls or time.perf_counter() < end:
        for depth, camera in frames:
            track(detect(depth, camera), (calls := calls + 1) / 30)
    whole, tracking = spent.pop("whole"), spent.pop("tracking")
    totals = {STAGES[key]: spent[STAGES[key]] for key in steps} | {
        "other": whole - sum(spent.values()),
        "tracking": tracking,
    }
    return {name: 1000 * total / calls for name, total in totals.items()}
