"""Measure the view checks: what they win back, their false alarms, and their cost.

usage: python benchmarks/view.py --recording BAG --labelled SET --upright INPUT... [--rendered N] [PART...]
Every input must be upright and in millimetres; this script turns and rescales it.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from depth_body_detector import BlindFrameError, Camera, Detections, Detector, InputError, Pipeline
from depth_body_detector.arrays import Array
from depth_body_detector.checks.estimator import SetupEstimator
from depth_body_detector.checks.freeze import FreezeWatch
from depth_body_detector.checks.sight import SightWatch, blindness
from depth_body_detector.evaluation.metrics import match, score
from depth_body_detector.frame import Frame
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.settings import Settings
from depth_body_detector.synthetic import rooms, sensors
from depth_body_detector.synthetic.kinds import SITUATIONS
from depth_body_detector.synthetic.raster import View
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scenes import Scene, photograph, render_scene
from depth_body_detector.synthetic.sequences import render_sequence
from depth_body_detector.synthetic.stage import Stage

RATE = 30
PLAINLY = 0.99  # the score of somebody who is plainly in view
KINDS = ("lying", "child", "ceiling", "high_corner", "tabletop", "open ground")


@dataclass(frozen=True)
class Shot:
    depth: Array
    camera: Camera
    scene: str = ""
    boxes: Array | None = None
    ignored: Array | None = None


def read(path: Path) -> list[Shot]:
    shots = []
    with open_recording(path) as recording:
        for frame in recording:
            (depth, camera), labels = frame.load(), frame.labels or ()
            assert camera
            boxes, ignored = np.reshape([it.box for it in labels], (-1, 4)), np.array([it.ignored for it in labels])
            shots.append(Shot(depth, camera, frame.scene, boxes, ignored))
    return shots


def turned(degrees: int) -> Callable[[Shot], Shot]:
    def change(shot: Shot) -> Shot:
        frame = Frame(shot.depth, shot.camera, Settings(rotation=degrees))
        boxes = None if shot.boxes is None else frame.upright_boxes(shot.boxes)
        return replace(shot, depth=frame.values, camera=frame.camera, boxes=boxes)

    return change


def in_unit(millimetres: float, dither: bool = False) -> Callable[[Shot], Shot]:
    """With `dither`, as a camera that measures in this unit, whose values are no multiples of a millimetre."""

    def change(shot: Shot) -> Shot:
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, shot.depth.shape) if dither else 0
        values = np.rint((shot.depth + noise) / millimetres)
        return replace(shot, depth=np.where((shot.depth > 0) & (values < 65535), values, 0).astype(np.uint16))

    return change


def cropped(shot: Shot) -> Shot:
    """The lower right part, whose principal point lies where that of a frame half its size would."""
    top, left, camera = shot.depth.shape[0] // 3, shot.depth.shape[1] // 3, shot.camera
    return Shot(shot.depth[top:, left:], replace(camera, cx=camera.cx - left, cy=camera.cy - top), shot.scene)


CHANGES: dict[str, Callable[[Shot], Shot]] = {
    **{f"turned by {degrees}": turned(degrees) for degrees in (90, 180, 270)},
    **{f"in {unit} mm": in_unit(unit) for unit in (0.1, 0.125, 0.2, 0.25, 10)},
    **{f"measured in {unit} mm": in_unit(unit, dither=True) for unit in (0.1, 0.25)},
    "floats in mm": lambda shot: replace(shot, depth=shot.depth.astype(np.float32)),
    "turned, in 0.2 mm": lambda shot: turned(90)(in_unit(0.2)(shot)),
    "half-size intrinsics": lambda shot: replace(shot, camera=shot.camera.scaled(0.5, 0.5)),
}


def answers(pipeline: Pipeline, shots: list[Shot], stills: bool = False) -> Iterator[Detections | InputError]:
    """Each scene as a recording of its own, or each frame as a still."""
    for _, scene in groupby(shots, lambda shot: shot.scene):
        pipeline.reset()
        for index, shot in enumerate(scene):
            try:
                yield pipeline.process(shot.depth, shot.camera, None if stills else index / RATE)
            except InputError as error:
                yield error


def people_of(answer: Detections | InputError) -> Detections:
    return Detections.empty() if isinstance(answer, InputError) else answer


def recovered(pipeline: Pipeline, shots: list[Shot]) -> None:
    print("| Recording | Same people | First one later by, s | As stills | Errors |\n|---|---|---|---|---|")
    stills = shots[::10]
    upright, upright_stills = (list(map(people_of, answers(pipeline, *given))) for given in ((shots,), (stills, True)))
    plain = next(index for index, people in enumerate(upright) if (people.scores > PLAINLY).any())
    for name, change in CHANGES.items():

        def same(
            shots: list[Shot], wanted: list[Detections], stills: bool, change: Callable[[Shot], Shot] = change
        ) -> tuple[Array, int]:
            changed = [change(replace(shot, boxes=people.boxes)) for shot, people in zip(shots, wanted, strict=True)]
            found, counts = list(answers(pipeline, changed, stills)), []
            for shot, answer, people in zip(changed, map(people_of, found), wanted, strict=True):
                assert shot.boxes is not None
                gaps = np.abs(shot.boxes[:, None] - answer.boxes).max(axis=2) / np.ptp(shot.boxes, axis=1)[:, None]
                in_depth = np.abs(people.positions[:, None, 2] / answer.positions[:, 2] - 1)
                counts.append(((gaps < 0.2) & (in_depth < 0.05)).any(axis=1).sum())
            return np.array(counts), sum(isinstance(answer, InputError) for answer in found)

        (counts, errors), (still_counts, _) = same(shots, upright, False), same(stills, upright_stills, True)
        delay = f"{counts[plain:].nonzero()[0][0] / RATE:.2f}" if counts[plain:].any() else "never"
        shares = counts.sum() / sum(map(len, upright)), still_counts.sum() / sum(map(len, upright_stills))
        print(f"| {name} | {shares[0]:.3f} | {delay} | {shares[1]:.3f} | {errors} |")


def recall(pipeline: Pipeline, shots: list[Shot]) -> None:
    print("| Labelled set | Recall, scenes as recordings | As stills |\n|---|---|---|")
    changes = {"as it is": lambda shot: shot} | {name: it for name, it in CHANGES.items() if "measured" not in name}
    for name, change in changes.items():
        changed, recalls = list(map(change, shots)), []
        for stills in (False, True):
            pairs = zip(changed, map(people_of, answers(pipeline, changed, stills)), strict=True)
            matches = [match(people.boxes, people.scores, shot.boxes, shot.ignored) for shot, people in pairs]
            recalls.append(score(matches).at(pipeline.min_score)["recall"])
        print(f"| {name} | {recalls[0]:.3f} | {recalls[1]:.3f} |")


def rendered(kind: str, seed: int) -> Scene:
    if kind != "open ground":
        return render_scene(f"view checks {kind} {seed}", kind)
    rng = Rng(f"open ground {seed}")
    view: View = replace(SITUATIONS["standing"], camera_height=(0.3, 1.6)).view(rng, None)
    stage = Stage(rng, view)
    if seed % 2:
        SITUATIONS["standing"].populate(stage, kind, (2, 7))
    rooms.floor(stage)
    return photograph(stage, kind, rng.choice([sensors.stereo, sensors.ideal]), 10, rng.fork(), rng.fork())


def false_alarms(pipeline: Pipeline, inputs: dict[str, list[Shot]]) -> None:
    print("| Input | Frames | Read wrongly | Cannot tell | As stills: read wrongly | Cannot tell |")
    print("|---|---|---|---|---|---|")
    for name, shots in inputs.items():
        cells = []
        for stills in (False, True):
            wrong, blind = Counter[str](), Counter[str]()
            for answer in answers(pipeline, shots, stills):
                wrong.update(list(pipeline.findings))
                if isinstance(answer, InputError):
                    (blind if isinstance(answer, BlindFrameError) else wrong)[" ".join(str(answer).split()[:4])] += 1
            cells += [", ".join(f"{n} ({what})" for what, n in it.items()) or "0" for it in (wrong, blind)]
        print(f"| {name} | {len(shots)} | {' | '.join(cells)} |")


def cost(detector: Detector, streams: dict[str, list[Shot]]) -> None:
    print("| Stream | Checks, as a share of a search of every frame: first second | Later |\n|---|---|---|")
    make_frame, in_frames = detector.frame, [0.0]

    def timed_frame(*arguments: Any) -> Frame:
        """The estimator asks for the frame, which a search needs anyway."""
        start = time.process_time()
        frame = make_frame(*arguments)
        in_frames.append(time.process_time() - start)
        return frame

    detector.frame = timed_frame  # type: ignore[method-assign, assignment]
    for name, shots in streams.items():
        estimator, watch, sight, times = SetupEstimator(detector), FreezeWatch(), SightWatch(), []
        estimator.frame(shots[0].depth, shots[0].camera, None, None)  # loads the network
        for index, shot in enumerate(shots):
            start = time.process_time()
            watch.is_frozen(shot.depth, index / RATE, index / RATE)
            frame = estimator.frame(shot.depth, shot.camera, index / RATE, None)
            before = time.process_time() - in_frames[-1]
            people = detector.find(frame, detector.model.propose(frame))
            after = time.process_time()
            sight.update(frame, people.positions[:, 2], index / RATE)
            if not len(people):
                blindness(frame)
            times.append((before - start + time.process_time() - after, after - before))
        first, later = np.sum(times[:RATE], axis=0), np.sum(times[RATE:], axis=0)
        print(f"| {name} | {first[0] / first[1]:.1%} | {later[0] / later[1]:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="Any of: recovered, recall, false_alarms, cost. Default: all.")
    parser.add_argument("--recording", type=Path, required=True, help="A recording with people.")
    parser.add_argument("--labelled", type=Path, required=True, help="A labelled set.")
    parser.add_argument("--upright", type=Path, nargs="*", default=[], help="More inputs for false alarms.")
    parser.add_argument("--rendered", type=int, default=100, help="Scenes of each kind for false alarms.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    pipeline, recording, labelled = Pipeline.load(), read(args.recording), read(args.labelled)
    parts = args.parts or ["recovered", "recall", "false_alarms", "cost"]
    if "recovered" in parts:
        recovered(pipeline, recording)
    if "recall" in parts:
        recall(pipeline, labelled)
    if "false_alarms" in parts:
        inputs = {args.recording.name: recording, args.labelled.name: labelled}
        inputs |= {f"{name}, cropped": list(map(cropped, shots)) for name, shots in inputs.items()}
        inputs |= {path.name: read(path) for path in args.upright}
        for kind in KINDS:
            scenes = (rendered(kind, seed) for seed in range(args.rendered))
            inputs[f"rendered: {kind}"] = [Shot(it.depth, it.camera, str(seed)) for seed, it in enumerate(scenes)]
        false_alarms(pipeline, inputs)
    if "cost" in parts:
        empty = {f"empty room {seed}": render_sequence(seed, 4 * RATE, people=0) for seed in range(3)}
        streams = {name: [Shot(scene.depth, scene.camera) for scene in scenes] for name, scenes in empty.items()}
        cost(pipeline.detector, {args.recording.name: recording} | streams)


if __name__ == "__main__":
    main()
