"""Score and time the detector beside the peers of ../shared/bench, on the validation set and one thread.

usage: python benchmarks/compare.py [--model NAME] [--shared FOLDER]
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from depth_body_detector import Camera, Detector
from depth_body_detector.arrays import Array
from depth_body_detector.evaluation.timing import time_stages

PEERS = ("yolox_nano", "fastestdet")
PASSES = 2
COLUMNS = ("ap50", "miss_at_0.1_fppi", "threshold", "recall", "fppi")
Frames = list[tuple[Array, Camera]]


def in_turns(peer: Callable[[Array], Any], detector: Detector, frames: Frames, inputs: Frames) -> tuple[Array, Array]:
    """Milliseconds of the peer on `frames` and of the detector on `inputs`; each finds the caches cold."""
    times = []
    for (depth, _), given in list(zip(frames, inputs, strict=True)) * PASSES:
        start = time.process_time()
        peer(depth)
        middle = time.process_time()
        detector.detect(*given)
        times.append((middle - start, time.process_time() - middle))
    theirs, ours = 1000 * np.array(times).T
    return theirs, ours


def resized(frames: Frames, size: tuple[int, int]) -> Frames:
    return [
        (cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST), camera.scaled(*np.divide(size, depth.shape[::-1])))
        for depth, camera in frames
    ]


def widened(frames: Frames) -> Frames:
    """A 1280x720 camera that also sees a third more: each frame with its mirrored edges."""
    return [
        (cv2.copyMakeBorder(depth, 0, 0, 160, 160, cv2.BORDER_REFLECT), Camera(c.fx, c.fy, c.cx + 160, c.cy))
        for depth, c in resized(frames, (960, 720))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    args = parser.parse_args()
    folder = args.shared / "data" / "validation"
    if not folder.is_dir():
        sys.exit(f"skipped: {folder} is absent; `depth-body-detector benchmark` needs no data")
    sys.path.insert(0, str(args.shared / "bench"))
    peers, scorer = {name: import_module("peers").Peer(name) for name in PEERS}, import_module("score").score
    cv2.setNumThreads(1)
    threadpool_limits(1)
    images = json.loads((folder / "annotations.json").read_text())["images"]
    frames = [
        (cv2.imread(str(folder / i["file_name"]), cv2.IMREAD_UNCHANGED), Camera(*i["intrinsics"])) for i in images
    ]
    detector, eager = Detector.load(args.model), Detector.load(args.model, min_score=0.01)

    def ours(depth: Array, camera: Camera) -> tuple[Array, Array]:
        people = eager.detect(depth, camera)
        return np.hstack([people.boxes[:, :2], people.boxes[:, 2:] - people.boxes[:, :2]]), people.scores

    print("| Detector | AP50 | Miss at 0.1 FPPI | Threshold | Recall | FPPI |\n|---|---|---|---|---|---|")
    for name in (args.model, *PEERS):
        found = [
            {"image_id": image["id"], "category_id": 1, "bbox": box.tolist(), "score": float(score)}
            for image, frame in zip(images, frames, strict=True)
            for box, score in zip(*(peers[name](frame[0]) if name in peers else ours(*frame)), strict=True)
        ]
        threshold = 0.5 if name in peers else detector.min_score
        figures = scorer(folder, found, threshold) | {"threshold": threshold}
        print(f"| {name} | " + " | ".join(f"{figures[column]:.3f}" for column in COLUMNS) + " |")

    print(
        "\n| Peer | Its median ms | Ours | Ratio | Its 99th percentile | Ours | Ratio |\n|---|---|---|---|---|---|---|"
    )
    for name, peer in peers.items():
        times = np.percentile(in_turns(peer, detector, frames, frames), [50, 99], axis=1)
        print(f"| {name} | " + " | ".join(f"{them:.2f} | {us:.2f} | {them / us:.1f}x" for them, us in times) + " |")

    usual = resized(frames, (640, 480))
    forms = {
        "640x480 uint16": lambda: usual,
        "640x480 float32": lambda: [(depth.astype(np.float32) / 1000, camera) for depth, camera in usual],
        "1280x720 uint16, a third wider": lambda: widened(frames),
        "176x144 uint16": lambda: resized(frames, (176, 144)),
    }
    print("\n| Input | Median ms | Relative |\n|---|---|---|")
    shares = []
    for name, make in forms.items():
        them, us = np.median(in_turns(peers[PEERS[0]], detector, frames, make()), axis=1)
        shares.append(us / them)  # the peer's time cancels the machine's drift
        print(f"| {name} | {us:.2f} | {shares[-1] / shares[0]:.2f} |")

    print("\n| Stage | Mean ms, without a peer in between |\n|---|---|")
    for stage, milliseconds in time_stages(detector, frames, 2).items():
        print(f"| {stage} | {milliseconds:.2f} |")


if __name__ == "__main__":
    main()
