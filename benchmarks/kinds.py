"""Recall for each kind of person, on rendered scenes that training has not seen.

usage: python benchmarks/kinds.py [--model NAME] [--scenes N]
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

from depth_body_detector import Detector
from depth_body_detector.evaluation.candidate_recall import Coverage
from depth_body_detector.evaluation.metrics import FALSE_POSITIVE, match
from depth_body_detector.synthetic.output import labels_of
from depth_body_detector.synthetic.scenes import KINDS, render_scene


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--scenes", type=int, default=200, help="of each kind")
    args = parser.parse_args()
    detector = Detector.load(args.model)
    before_gate = Coverage(Detector(replace(detector.model, gate=None), detector.settings))
    after_gate = Coverage(detector)
    people, false_alarms = defaultdict(list), defaultdict(list)
    for kind in KINDS:
        for number in range(args.scenes):
            scene = render_scene(f"test {kind} {number}", kind)
            found, labels = detector.detect(scene.depth, scene.camera), labels_of(scene, tracked=False)
            matches = match(found.boxes, found.scores, [one.box for one in labels], [one.ignored for one in labels])
            covered = [coverage(scene.depth, scene.camera, labels) for coverage in (before_gate, after_gate)]
            for name in (kind, "all"):
                false_alarms[name].append(np.count_nonzero(matches.labels[0] == FALSE_POSITIVE))
            for index, person in enumerate(scene.people):
                hits = matches.order[matches.labels[0] == index]
                error = np.linalg.norm(found.positions[hits[0]] - person.position) if len(hits) else np.nan
                for name in () if person.ignored else (person.kind, "all"):
                    people[name].append((covered[0][index], covered[1][index], len(hits), person.visible_share, error))

    print("| Kind | People | Candidate recall | After the gate | Recall | Of those half visible | FPPI | Error (m) |")
    print("|---" * 8 + "|")
    for name in (*KINDS, "all"):
        cells = [""] * 4
        if people[name]:
            candidate, gated, hit, visible, errors = np.array(people[name], float).T
            cells = [f"{share.mean():.3f}" for share in (candidate, gated, hit, hit[visible >= 0.5])]
        error_text = f"{np.nanmedian(errors):.3f}" if people[name] else ""
        row = [f"`{name}`", str(len(people[name])), *cells, f"{np.mean(false_alarms[name]):.2f}", error_text]
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
