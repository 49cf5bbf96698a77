"""Keypoints, facing and posture on rendered scenes that training has not seen.

usage: python benchmarks/keypoints.py [--model NAME] [--scenes N]
Only people whom the detector finds, and who are at least half visible, count.
"""

from __future__ import annotations

import argparse

import numpy as np

from depth_body_detector import Detector
from depth_body_detector.evaluation.metrics import match
from depth_body_detector.skeleton import VISIBLE
from depth_body_detector.synthetic.poses import POSTURE_CLASSES
from depth_body_detector.synthetic.scenes import render_scene

GROUPS = {
    "Poses that training never meets": ["unseen"],
    "Everyday poses": ["standing", "gesturing", "seated", "behind_desk", "crouching", "lying"],
    "Hard views": ["ceiling", "rolled", "dark_clothes", "sunlight"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--scenes", type=int, default=600, help="of each group")
    args = parser.parse_args()
    detector = Detector.load(args.model)
    columns = ["People", "Visible joints, mean error (m)", "All joints", "Facing, median error", "Posture right"]
    columns += ["Lying: recall", "Precision", "Hidden joints called hidden"]
    print(f"| Scenes | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for group, kinds in GROUPS.items():
        rows = []
        for number in range(args.scenes):
            scene = render_scene(f"test keypoints {number}", kinds[number % len(kinds)])
            found = detector.detect(scene.depth, scene.camera, keypoints=True)
            matches = match(found.boxes, found.scores, [person.box for person in scene.people])
            for ours, index in zip(matches.order, matches.labels[0], strict=True):
                if index >= 0 and not (person := scene.people[index]).ignored and person.visible_share >= 0.5:
                    errors = np.linalg.norm(found.joints[ours] - person.joints, axis=1)
                    angle = np.degrees(np.arccos(np.clip(found.facing[ours] @ person.facing, -1, 1)))
                    postures = found.postures[ours], POSTURE_CLASSES.get(person.posture, person.posture)
                    rows.append((errors, person.keypoints[:, 2] > 0, found.keypoints[ours, :, 2], angle, *postures))
        errors, visible, confidence, angles, said, truth = map(np.array, zip(*rows, strict=True))
        lying = (said == "lying") & (truth == "lying")
        shares = [said == truth, lying[truth == "lying"], lying[said == "lying"], confidence[~visible] < VISIBLE]
        cells = [str(len(rows)), f"{errors[visible].mean():.3f}", f"{errors.mean():.3f}", f"{np.median(angles):.0f}°"]
        print(f"| {group} | {' | '.join(cells + [f'{share.mean():.3f}' for share in shares])} |")


if __name__ == "__main__":
    main()
