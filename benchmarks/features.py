"""Time each feature of `Pipeline` on small and large frames.

usage: python benchmarks/features.py RECORDING [--frames N]
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from compare import Frames, resized
from threadpoolctl import threadpool_limits

from depth_body_detector import Pipeline
from depth_body_detector.arrays import Array
from depth_body_detector.io.recordings import open_recording

SIZES = ((160, 120), (640, 480), (2048, 1536))
LENS = (0.05, -0.02, 0.0, 0.0, 0.0)


def speckled(depth: Array) -> Array:
    holes = (np.random.default_rng(0).random((120, 160)) < 0.35).astype(np.uint8)
    return depth * (1 - cv2.resize(holes, depth.shape[::-1], interpolation=cv2.INTER_NEAREST))


def features(mask: Path) -> dict[str, tuple[Callable[..., Any] | None, dict[str, Any], dict[str, bool]]]:
    """By name: what is done to a frame and its camera, the settings, and the columns that are asked for."""

    def on_its_side(depth: Array, camera: Any) -> Any:
        turned = replace(camera, fx=camera.fy, fy=camera.fx, cx=camera.cy, cy=depth.shape[1] - 1 - camera.cx)
        return np.ascontiguousarray(np.rot90(depth)), turned

    return {
        "Plain": (None, {}, {}),
        "`masks`": (None, {}, {"masks": True}),
        "`keypoints`": (None, {}, {"keypoints": True}),
        "Float metres": (lambda depth, camera: (depth / np.float32(1000), camera), {}, {}),
        "Lens distortion": (lambda depth, camera: (depth, replace(camera, distortion=LENS)), {}, {}),
        "On its side": (on_its_side, {}, {}),
        "Speckled": (lambda depth, camera: (speckled(depth), camera), {}, {}),
        "Intrinsics of half the size": (lambda depth, camera: (depth, camera.scaled(0.5, 0.5)), {}, {}),
        "`radial`": (None, {"radial": True}, {}),
        "`ignore_mask`": (None, {"ignore_mask": mask}, {}),
    }


def milliseconds(frames: Frames, mask: Path) -> dict[str, float]:
    """The features take turns on each frame, so that all meet the same machine."""
    cases = features(mask)
    pipelines = {name: Pipeline.load(**settings) for name, (_, settings, _) in cases.items()}
    times: dict[str, list[float]] = {name: [] for name in cases}
    for index, (depth, camera) in enumerate(frames):
        for name, (change, _, columns) in cases.items():
            given = change(depth, camera) if change else (depth.copy(), camera)
            start = time.process_time()
            pipelines[name].process(*given, index / 30, **columns)
            times[name].append(1000 * (time.process_time() - start))
    return {name: float(np.median(values)) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--frames", type=int, default=100, help="Taken from the middle of the recording.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    with open_recording(args.recording) as recording, tempfile.TemporaryDirectory() as folder:
        start = max((recording.count - args.frames) // 2, 0)
        frames = [frame.load() for frame in islice(recording, start, start + args.frames)]
        corner = np.zeros((120, 160), np.uint8)
        corner[100:, :40] = 255
        cv2.imwrite(str(mask := Path(folder, "mask.png")), corner)
        columns = [milliseconds(resized(frames, size), mask) for size in SIZES]
    print("| Milliseconds |", " | ".join("{}x{}".format(*size) for size in SIZES), "|\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.2f}" for column in columns), "|")


if __name__ == "__main__":
    main()
