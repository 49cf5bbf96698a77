"""Time `Pipeline` on streams, beside `Detector.detect` and another detector, and check that it misses no newcomer.

usage: python benchmarks/stream.py RECORDING... --peers FILE.py
FILE.py is that of compare.py. Rendered rooms with a still camera are added: empty ones, and ones that people enter.
"""

from __future__ import annotations

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from depth_body_detector import Camera, Detector, Pipeline
from depth_body_detector.arrays import Array
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.synthetic import scenarios
from depth_body_detector.synthetic.sequences import render_sequence

RATE = 30
Frames = list[tuple[Array, Any]]


def milliseconds(peer: Callable[[Array], Any], call: Callable[[Array, Camera, float], Any], frames: Frames) -> Array:
    """(N, 2) of the peer and of the call. They take turns, so that each finds the caches cold."""
    times = []
    for index, (depth, camera) in enumerate(frames):
        start = time.process_time()
        peer(depth)
        middle = time.process_time()
        call(depth, camera, index / RATE)
        times.append((middle - start, time.process_time() - middle))
    return 1000 * np.array(times)


def late_newcomers(count: int) -> tuple[int, int]:
    """How often `Detector.detect` finds somebody in a room that was empty, and how often `Pipeline` then does not."""
    detector, arrivals, late = Detector.load(), 0, 0
    for seed in range(count):
        pipeline, was_empty = Pipeline(detector), False
        scenario = (scenarios.stranger, scenarios.doorway)[seed % 2](seed)
        for index, moment in enumerate(scenario.render(RATE)):
            scene = moment.scene
            for repeat in range(-RATE - seed % 15 if index == 0 else 0, 1):  # the room has been empty for a while
                people = pipeline.process(scene.depth, scene.camera, moment.seconds + repeat / RATE)
            found = len(detector.detect(scene.depth, scene.camera)) > 0
            if found and was_empty and scene.people:
                arrivals, late = arrivals + 1, late + (not len(people))
            was_empty = not found
    return arrivals, late


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--rooms", type=int, default=6, help="Rendered empty rooms.")
    parser.add_argument("--arrivals", type=int, default=10, help="Rendered recordings in which people enter.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    peer, detector = runpy.run_path(str(args.peers))["Peer"]("yolox_nano"), Detector.load()
    streams: dict[str, list[Frames]] = {}
    for path in args.recordings:
        with open_recording(path) as recording:
            streams[path.name] = [[frame.load() for frame in recording]]
    rooms = (render_sequence(seed, 3 * RATE, people=0) for seed in range(args.rooms))
    streams["still, empty rooms"] = [[(scene.depth, scene.camera) for scene in room] for room in rooms]

    print("| Stream | Call | Median, ms | Mean, ms | YOLOX-Nano takes, median | Mean |\n|---|---|---|---|---|---|")
    for name, parts in streams.items():
        runs = {
            "Detector.detect": [milliseconds(peer, lambda *frame: detector.detect(*frame[:2]), it) for it in parts],
            "Pipeline.process": [milliseconds(peer, Pipeline(detector).process, frames) for frames in parts],
        }
        for call, times in runs.items():
            settled = np.concatenate([part[RATE:] for part in times])
            (theirs, ours), (their_mean, our_mean) = np.median(settled, axis=0), settled.mean(axis=0)
            ratios = f"{theirs / ours:.1f}x | {their_mean / our_mean:.1f}x"
            print(f"| {name} | `{call}` | {ours:.2f} | {our_mean:.2f} | {ratios} |")
    print("\n{} arrivals in an empty view; Pipeline was late for {}".format(*late_newcomers(args.arrivals)))


if __name__ == "__main__":
    main()
