"""Does the depth silhouette remove the false positives of another model? It rescores that model's detections."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from depth_body_detector import Detector
from depth_body_detector.evaluation.metrics import FALSE_POSITIVE, IGNORED, Ranking, match
from depth_body_detector.frame import Frame
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.synthetic.scenes import render_scene

WEIGHTS = (0.1, 0.3, 1.0)  # powers of the second score, by which the first is multiplied
VETOES = (0.05, 0.2, 0.5)  # second scores under which a detection is dropped


def opinions(first, second, frames):
    """For each frame: boxes, both models' scores, and the truth."""
    for depth, camera, labels in frames:
        people, frame = first.detect(depth, camera), Frame(depth, camera)
        windows = second.windows(frame, (people.boxes[:, :2] + people.boxes[:, 2:]) / 2, people.positions[:, 2])
        outline = second.classify(frame, windows)["scores"] if len(people) else np.zeros(0)
        yield (
            people.boxes,
            people.scores,
            outline,
            ([label.box for label in labels], [label.ignored for label in labels]),
        )


def report(name, frames, threshold):
    print(f"{name}: {len(frames)} frames\n{'':16}AP50   miss at 0.1 FPPI  gain in AP50, 95% interval")
    rules = {"alone": lambda own, outline: own}
    rules |= {f"weight {power}": lambda own, outline, power=power: own * outline**power for power in WEIGHTS}
    rules |= {f"veto under {least}": lambda own, outline, least=least: own * (outline >= least) for least in VETOES}
    rankings = {
        rule_name: Ranking([match(boxes, rule(own, outline), *truth) for boxes, own, outline, truth in frames])
        for rule_name, rule in rules.items()
    }
    resamples = np.random.default_rng(0).multinomial(len(frames), np.full(len(frames), 1 / len(frames)), 300)
    alone = np.array([rankings["alone"].metrics(repeats).ap50 for repeats in resamples])
    for rule_name, ranking in rankings.items():
        metrics, gains = ranking.metrics(), [ranking.metrics(repeats).ap50 for repeats in resamples] - alone
        low, high = np.quantile(gains, (0.025, 0.975))
        print(f"{rule_name:16}{metrics.ap50:.3f}  {metrics.miss_at(0.1):.3f}             {low:+.3f} to {high:+.3f}")

    right, outlines = [], []
    for boxes, own, outline, truth in frames:
        matches = match(boxes, own, *truth)
        counted = (matches.labels[0] != IGNORED) & (matches.scores >= threshold)
        right += (matches.labels[0][counted] != FALSE_POSITIVE).tolist()
        outlines += outline[matches.order][counted].tolist()
    if 0 < sum(right) < len(right):
        area = roc_auc_score(right, outlines)
        print(f"ROC area of the outline on {sum(right)} hits and {len(right) - sum(right)} false positives: {area:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="*", help="labelled sets, measured after the rendered scenes")
    parser.add_argument("--model", default="default")
    parser.add_argument("--scenes", type=int, default=600)
    args = parser.parse_args()
    first, second = Detector.load(args.model, min_score=0.01), Detector.load("silhouette_depth").model
    scenes = (render_scene(f"second opinion {number}") for number in range(args.scenes))
    sources = {"rendered": ((scene.depth, scene.camera, scene.people) for scene in scenes)}
    for path in args.sets:
        sources[path.name] = ((read_depth(image.path), image.camera, image.labels) for image in read_labelled_set(path))
    for name, frames in sources.items():
        report(name, list(opinions(first, second, frames)), first.model.threshold)


if __name__ == "__main__":
    main()
