"""Score the detector on labelled sets, and time it on the first, beside other detectors and on one thread.

usage: python benchmarks/compare.py SET[:SCENE]... [--model NAME] [--peers FILE.py] [--baseline MODEL]
FILE.py defines `Peer(name)`, whose call takes uint16 millimetres and gives (N, 4) x, y, width, height and (N,) scores.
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

from depth_body_detector import BlindFrameError, Camera, Detector
from depth_body_detector.arrays import Array
from depth_body_detector.evaluation.metrics import match, score
from depth_body_detector.evaluation.timing import time_stages
from depth_body_detector.io.coco import read_labelled_set

PEERS = ("yolox_nano", "fastestdet")
PASSES = 2
Frames = list[tuple[Array, Camera]]


def in_turns(
    peer: Callable[[Array], Any], detector: Detector, frames: Frames, inputs: Frames, passes: int = PASSES
) -> tuple[Array, Array]:
    """Milliseconds of the peer on `frames` and of the detector on `inputs`; each finds the caches cold."""
    times = []
    for (depth, _), given in list(zip(frames, inputs, strict=True)) * passes:
        start = time.process_time()
        peer(depth)
        middle = time.process_time()
        detector.detect(*given)
        times.append((middle - start, time.process_time() - middle))
    theirs, ours = 1000 * np.array(times).T
    return theirs, ours


def keypoint_share(peer: Callable[[Array], Any], detector: Detector, frames: Frames) -> float:
    """The median, over frames with people, of the time that keypoints add for each."""
    shares = []
    for depth, camera in frames:
        times = []
        for keypoints in (False, True):
            start = time.process_time()
            peer(depth)
            middle = time.process_time()
            count = len(detector.detect(depth, camera, keypoints=keypoints))
            times.append(time.process_time() - middle)
        if count:
            shares.append((times[1] - times[0]) / count / (middle - start))
    return float(np.median(shares))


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


def read(name: str) -> tuple[Frames, list[Any]]:
    folder, _, scene = name.partition(":")
    images = [image for image in read_labelled_set(folder) if scene in ("", image.scene)]
    frames = [(cv2.imread(str(image.path), cv2.IMREAD_UNCHANGED), image.camera) for image in images]
    return frames, [([one.box for one in image.labels], [one.ignored for one in image.labels]) for image in images]


def print_accuracy(sets: list[str], model: str, peers: dict[str, Any]) -> None:
    eager = Detector.load(model, min_score=0.01)

    def detect(name: str, depth: Array, camera: Camera) -> tuple[Array, Array]:
        if name in peers:
            boxes, scores = peers[name](depth)
            return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), scores
        try:
            people = eager.detect(depth, camera)
        except BlindFrameError:
            return np.zeros((0, 4)), np.zeros(0)
        return people.boxes, people.scores

    print("| Set | Detector | AP50 | Miss at 0.1 FPPI | Recall | FPPI |\n|---|---|---|---|---|---|")
    for folder in sets:
        frames, truths = read(folder)
        for name in (model, *peers):
            metrics = score([match(*detect(name, *frame), *truth) for frame, truth in zip(frames, truths, strict=True)])
            at = metrics.at(0.5 if name in peers else eager.model.threshold)
            cells = [f"{value:.3f}" for value in (metrics.ap50, metrics.miss_at(0.1), at["recall"], at["fppi"])]
            print(f"| {Path(folder).name} | {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="SET[:SCENE]")
    parser.add_argument("--model", default="default")
    parser.add_argument("--peers", metavar="FILE.py", help=f"gives {' and '.join(PEERS)}")
    parser.add_argument("--baseline", metavar="MODEL", help="another model to time beside the first peer")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    args = parser.parse_args()
    peers = {name: runpy.run_path(args.peers)["Peer"](name) for name in PEERS} if args.peers else {}
    cv2.setNumThreads(1)
    threadpool_limits(1)
    if args.only != "speed":
        print_accuracy(args.sets, args.model, peers)
    if args.only != "accuracy" and peers:
        print_speed(read(args.sets[0])[0], Detector.load(args.model), peers, args.baseline)


def print_speed(frames: Frames, detector: Detector, peers: dict[str, Any], baseline: str | None) -> None:
    print(
        "\n| Peer | Its median ms | Ours | Ratio | Its 99th percentile | Ours | Ratio |\n|---|---|---|---|---|---|---|"
    )
    for name, peer in peers.items():
        times = np.percentile(in_turns(peer, detector, frames, frames), [50, 99], axis=1)
        print(f"| {name} | " + " | ".join(f"{them:.2f} | {us:.2f} | {them / us:.1f}x" for them, us in times) + " |")

    first = peers[PEERS[0]]
    if baseline:
        other = Detector.load(baseline)
        pairs = [
            [in_turns(first, one, [frame], [frame], 1)[1] for one in (detector, other)] for frame in frames * PASSES
        ]
        ours, theirs = np.median(pairs, axis=0)[:, 0]
        print(f"\n{ours:.2f} ms against the baseline's {theirs:.2f} ms: {ours / theirs:.2f} times")
    if detector.has_keypoints:
        print(f"\nKeypoints: {keypoint_share(first, detector, frames):.3f} of the peer's time for each person")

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
        them, us = np.median(in_turns(first, detector, frames, make()), axis=1)
        shares.append(us / them)  # the peer's time cancels the machine's drift
        print(f"| {name} | {us:.2f} | {shares[-1] / shares[0]:.2f} |")

    print("\n| Stage | Mean ms, without a peer in between |\n|---|---|")
    for stage, milliseconds in time_stages(detector, frames, 2).items():
        print(f"| {stage} | {milliseconds:.2f} |")


if __name__ == "__main__":
    main()
