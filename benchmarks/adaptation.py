"""Fine-tune the default model for a new site, and count false positives on other frames of that site.

usage: python benchmarks/adaptation.py [--validation LABELLED_SET] [--site N]
The site is one rendered room, crowded with the kinds of objects that training never meets.
"""

from __future__ import annotations

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from depth_body_detector import Camera, Detector
from depth_body_detector.synthetic import output, rooms, sensors
from depth_body_detector.synthetic.catalogue import UNSEEN_PROPS, pick
from depth_body_detector.synthetic.raster import View, camera_pose
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scenes import Scene, photograph
from depth_body_detector.synthetic.stage import Stage

SHAPE, TRAINING_FRAMES, TEST_FRAMES = (240, 320), 400, 1000


def visit(site: int, day: str, frames: int) -> Iterator[Scene]:
    """Views from wherever a robot might stop; each day has other stops."""
    rng, stops = Rng(f"site {site}"), Rng(f"site {site} {day}")
    view = View(Camera.from_field_of_view(62, SHAPE), SHAPE, camera_pose((0, 0, 1), -0.1))
    room = Stage(rng, view)
    rooms.scatter(room, 16, lambda rng: pick(rng, UNSEEN_PROPS), 2, 6)
    rooms.floor(room)
    rooms.box_room(room)
    for _ in range(frames):
        x, y = stops(-1, 1), stops(-0.5, 1.2)
        pose = camera_pose((x, y, 1), -0.1 + stops.normal(0.03), yaw=math.atan2(x, 4 - y) + stops.normal(0.25))
        stage = replace(room, view=replace(view, pose=pose))
        yield photograph(stage, "site", sensors.structured_light, 6, Rng(site), stops.fork())


def command(*words: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "depth_body_detector", *map(str, words)], check=True, stdout=subprocess.DEVNULL
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", type=Path, help="a labelled set on which recall must hold")
    parser.add_argument("--site", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        bag, adapted, figures = (Path(name) / part for part in ("empty_site", "adapted", "figures.json"))
        output.write_recording(bag, visit(args.site, "first", TRAINING_FRAMES), TRAINING_FRAMES, 30)
        start = time.perf_counter()
        command("train", "--from", "default", "--negatives", bag, "--out", adapted)
        print(f"adapting took {time.perf_counter() - start:.0f} s")
        frames = list(visit(args.site, "second", TEST_FRAMES))
        for label, model in (("before", "default"), ("after", str(adapted))):
            detector = Detector.load(model)
            count = sum(len(detector.detect(scene.depth, scene.camera)) for scene in frames)
            print(f"{label}: {count} false positives in {len(frames)} other frames of the site")
            if args.validation:
                command("evaluate", args.validation, "--model", model, "--json", figures)
                [summary] = json.loads(figures.read_text())["detectors"].values()
                print(f"{label}: validation recall {summary['recall']:.3f}, FPPI {summary['fppi']:.3f}")


if __name__ == "__main__":
    main()
