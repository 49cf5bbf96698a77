"""Recall for each kind of scene, on rendered scenes that training has not seen.

usage: python benchmarks/kinds.py [--model NAME] [--scenes N] [--seed TEXT]
"""

from __future__ import annotations

import argparse
from collections import defaultdict

import numpy as np

from depth_body_detector import Detector
from depth_body_detector.evaluation.candidate_recall import covered_labels
from depth_body_detector.evaluation.metrics import FALSE_POSITIVE, match
from depth_body_detector.synthetic.output import labels_of
from depth_body_detector.synthetic.scenes import KINDS, render_scene


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--scenes", type=int, default=200, help="of each kind")
    parser.add_argument("--seed", default="test")
    args = parser.parse_args()
    detector = Detector.load(args.model)
    people, false_positives = defaultdict(list), defaultdict(list)
    for kind in KINDS:
        for number in range(args.scenes):
            scene = render_scene(f"{args.seed} {kind} {number}", kind)
            frame, labels = detector.frame(scene.depth, scene.camera), labels_of(scene, tracked=False)
            windows = detector.model.propose(frame)
            found = detector.find(frame, windows)
            matches = match(found.boxes, found.scores, [one.box for one in labels], [one.ignored for one in labels])
            passed = covered_labels(np.column_stack([windows.centres, windows.distances]), scene.camera, labels)
            for name in (kind, "all"):
                false_positives[name].append(np.count_nonzero(matches.labels[0] == FALSE_POSITIVE))
            for index, person in enumerate(scene.people):
                hits = matches.order[matches.labels[0] == index]
                error = np.linalg.norm(found.positions[hits[0]] - person.position) if len(hits) else np.nan
                for name in () if person.ignored else (person.kind, "all"):
                    people[name].append((passed[index], len(hits), person.visible_share, error))

    print("| Kind | People | Past the gate | Recall | Of those half visible | FPPI | Error (m) |\n" + "|---" * 7 + "|")
    for name in (*KINDS, "all"):
        cells, error_text = [""] * 3, ""
        if people[name]:
            gated, hit, visible, errors = np.array(people[name], float).T
            cells = [f"{share.mean():.3f}" for share in (gated, hit, hit[visible >= 0.5])]
            error_text = f"{np.nanmedian(errors):.3f}"
        row = [f"`{name}`", str(len(people[name])), *cells, f"{np.mean(false_positives[name]):.2f}", error_text]
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
