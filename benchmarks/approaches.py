"""Recall by distance for a rendered person who comes straight at a level camera, frame by frame, without tracks.

usage: python benchmarks/approaches.py [--model NAME] [--people N]
The distance is that of the body's front. Where the sensor is too near to measure it, the frame does not count.
"""

from __future__ import annotations

import argparse
from collections import defaultdict

import numpy as np

from depth_body_detector import Detector
from depth_body_detector.evaluation.metrics import match
from depth_body_detector.synthetic import poses, rooms, sensors
from depth_body_detector.synthetic.kinds import SITUATIONS
from depth_body_detector.synthetic.people import Person
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scenes import photograph
from depth_body_detector.synthetic.stage import Spot, Stage

DISTANCES = (0.4, 0.5, 0.6, 0.8, 1.0, 1.5, 2.0, 3.0)
CHEST = 0.13  # metres from a body's axis to its front


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--people", type=int, default=200)
    args = parser.parse_args()
    detector, hits = Detector.load(args.model), defaultdict(list)
    for number in range(args.people):
        rng = Rng(f"test approach {number}")
        room, person = Stage(rng, SITUATIONS["arms_length"].view(rng, None)), Person(rng)
        room.footprints += [(0, y, 0.5) for y in DISTANCES]
        rooms.floor(room)
        rooms.box_room(room, least_depth=4)
        sensor, bearing = rng.weighted(sensors.SENSORS), rng(-0.3, 0.3)
        for distance in DISTANCES:
            stage = Stage(rng, room.view, props=room.props)
            spot = Spot(bearing * distance, distance + CHEST).facing_camera(rng.normal(0.15))
            stage.add_person(person.posed(poses.stride(rng.angle(), rng(5, 22))), spot, "approach")
            scene = photograph(stage, "approach", sensor, 4, Rng(number), rng.fork())
            if scene.people and not scene.people[0].ignored:
                found = detector.detect(scene.depth, scene.camera)
                hits[distance].append(0 in match(found.boxes, found.scores, [scene.people[0].box]).labels[0])
    print(f"| Metres | {' | '.join(map(str, DISTANCES))} |\n" + "|---" * (len(DISTANCES) + 1) + "|")
    print(f"| Frames | {' | '.join(str(len(hits[distance])) for distance in DISTANCES)} |")
    print(f"| Recall | {' | '.join(f'{np.mean(hits[distance]):.3f}' for distance in DISTANCES)} |")


if __name__ == "__main__":
    main()
