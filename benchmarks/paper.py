"""Repeat the FV-SCNN paper's experiments on one thread, and write the tables and plots of docs/paper.md.

What is slow is cached under the checksums of the models and labels. After changing code, give --fresh.
"""

import argparse
import hashlib
import re
import sys
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import joblib
import numpy as np
import paper_plots
import torch
from paper_centres import compare_centres
from paper_windows import compare_windows
from threadpoolctl import threadpool_limits

from depth_body_detector import Detector, InputError
from depth_body_detector.atomic import replacing
from depth_body_detector.evaluation.metrics import match, score
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.manifest import ModelFolder
from depth_body_detector.training.paper import samples
from depth_body_detector.training.paper.baselines import DESCRIPTORS
from depth_body_detector.training.paper.classifier import draw_samples, fit_classifier
from depth_body_detector.training.paper.export import compiled
from depth_body_detector.training.paper.hog import hog_visualisations
from depth_body_detector.training.paper.recipe import labelled_windows, read_stack
from depth_body_detector.training.paper.stack import Visualisation, feature_stack

ROOT = Path(__file__).resolve().parent.parent
SMALL = "176x144"
RENDERED_SCENES = 100
TIMED_FRAMES = 32
LONG_DESCENT = 60  # steps


def shrunk(example):
    factors = np.divide((176, 144), example.depth.shape[::-1])
    depth = cv2.resize(example.depth, (176, 144), interpolation=cv2.INTER_NEAREST_EXACT)
    return samples.Example(
        depth, example.camera.scaled(*factors), example.people * np.tile(factors, 2), example.ignored
    )


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


class Experiments:
    """Each of `PARTS` is a method that draws its plots and returns its table."""

    PARTS = ("centres", "windows", "detection", "inversion", "speed")

    def __init__(self, args):
        self.args, self.model, self.images = args, ModelFolder.open(args.model), args.out / "images"
        self.layers, self.inversions = read_stack(self.model)
        if not self.inversions:
            raise InputError(f"model {args.model} has one stage, so it has no inversion to study")
        self.labels = [read_labelled_set(path) for path in (args.test, *args.data)]

    @cached_property
    def test_sets(self):
        real = list(samples.labelled_examples(self.args.test))
        # Kept, so that a row measured later meets the same scenes even if the renderer has changed.
        rendered = self.cached("scenes", self.model, lambda: list(samples.rendered_examples("test", RENDERED_SCENES)))
        return {self.args.test.name: real, SMALL: list(map(shrunk, real)), "rendered": rendered}

    @cached_property
    def training_data(self):
        """Bodies, non-bodies and held-back frames, as the model's own training had them."""
        origin = self.model.manifest["training"]
        training, held_back = samples.split_examples(self.args.data, origin["scenes"], origin["seed"])
        return *labelled_windows(training, held_back, np.random.default_rng(origin["seed"])), held_back

    def cached(self, name, model, compute):
        key = hashlib.sha256(repr((self.model.manifest, model.manifest, self.labels)).encode()).hexdigest()[:16]
        path = ROOT / "build" / "paper" / f"{name}-{key}.joblib"
        if self.args.fresh or not path.exists():
            print(f"measuring {name}", file=sys.stderr)
            result = compute()
            with replacing(path) as draft:
                joblib.dump(result, draft)
        return joblib.load(path)

    def centres(self):
        rows, shared = compare_centres(self.test_sets[SMALL])
        slowest = rows["k-means"][2]
        return table(
            ["Centres by", "Recall", "Centres a frame", "ms a frame", "Speed against k-means"],
            [
                [name, f"{recall:.2f}", f"{count:.0f}", f"{taken:.3g}", f"{slowest / taken:.0f}x"]
                for name, (recall, count, taken) in rows.items()
            ]
            + [["The planes, which each needs first", "", "", f"{shared:.3g}", ""]],
        )

    def windows(self):
        def compute():
            return compare_windows(self.layers, self.inversions, *self.training_data[:2], self.test_sets)

        results = self.cached("windows", self.model, compute)
        return table(
            ["Method", "Training windows", *next(iter(results.values()))],
            [
                [method, f"{7 * count:,}", *(f"{accuracy:.1%} ({area:.3f})" for accuracy, area in metrics.values())]
                for (method, count), metrics in sorted(results.items(), key=lambda entry: entry[0][1])
            ],
        )

    def detection(self):
        describers = {**DESCRIPTORS, "SAE-CNN": compiled(feature_stack(self.layers[:1], []))}
        results = {
            name: self.cached(name, self.model, lambda describe=describe: self._try_features(describe))
            for name, describe in describers.items()
        }
        for name, model in (("FV-SCNN", self.model), ("default", ModelFolder.open("default"))):
            results[name] = self.cached(name, model, lambda model=model: self._try_model(model))
        paper_plots.draw_miss_rates(results, self.images / "paper-miss-rates.png")
        return table(
            ["Method", *results["default"]],
            [
                [name, *(f"{f.ap50:.2f} / {f.miss_at(0.1):.2f} / {f.miss_at(1):.2f}" for f in metrics.values())]
                for name, metrics in results.items()
            ],
        )

    def inversion(self):
        examples = list(samples.rendered_examples("pictures", 60))
        others = samples.non_body_windows(examples, np.random.default_rng(0))
        images = samples.sample_images([*samples.body_windows(examples)[:25], *others[:25]])
        shown = images[np.r_[:8, -2:0]]
        first, inversion = self.layers[0], self.inversions[0]
        rows = {
            "Windows: eight bodies, two others": shown,
            "From CNN1's features": compiled(Visualisation(first, inversion))(shown),
            "From HOG": hog_visualisations(shown),
        }
        paper_plots.draw_filters(self.layers, self.images / "paper-filters.png")
        paper_plots.draw_inversions(rows, self.images / "paper-inversions.png")
        objectives = Visualisation(first, replace(inversion, steps=LONG_DESCENT)).objectives(images)
        paper_plots.draw_convergence(objectives, inversion.steps, self.images / "paper-convergence.png")
        steps = sorted({0, 4, 8, inversion.steps, 24, LONG_DESCENT})
        return table(["Step", *steps], [["Mean of Eq. 7", *(f"{mean:.3f}" for mean in objectives.mean(axis=0)[steps])]])

    def speed(self):
        detector, examples, seconds = Detector.load(self.args.model), self.test_sets[SMALL], []
        examples = examples[:: max(len(examples) // TIMED_FRAMES, 1)]
        for example in examples:
            started = time.process_time()
            detector.detect(example.depth, example.camera)
            seconds.append(time.process_time() - started)
        counts = [len(detector.model.propose(example.frame)) for example in examples]
        row = [len(examples), f"{np.median(counts):.0f}", f"{1000 * sum(seconds) / sum(counts):.1f}"]
        return table(
            [f"Frames of {SMALL}", "Median windows", "ms a window", "Median s a frame", "Slowest"],
            [[*row, f"{np.median(seconds):.2f}", f"{max(seconds):.2f}"]],
        )

    def _try_features(self, describe):
        bodies, others, held_back = self.training_data
        drawn, is_body = draw_samples(bodies, others, describe)
        classifier = fit_classifier(samples.described(drawn, describe), is_body, describe, held_back)
        return {
            name: samples.detection_figures(
                examples, classifier.scores(samples.described(samples.all_windows(examples), describe))
            )
            for name, examples in self.test_sets.items()
        }

    def _try_model(self, model):
        detector = Detector.load(model.path, min_score=0)

        def matched(example):
            people = detector.detect(example.depth, example.camera)
            return match(people.boxes, people.scores, example.people, example.ignored)

        return {name: score(list(map(matched, examples))) for name, examples in self.test_sets.items()}


def write_table(page, part, text):
    """Replace what stands between the part's marks, or add it to the page."""
    block = f"<!-- {part} -->\n{text}\n<!-- end -->"
    old = page.read_text() if page.exists() else ""
    new, count = re.subn(f"<!-- {part} -->.*?<!-- end -->", lambda _: block, old, flags=re.DOTALL)
    with replacing(page) as draft:
        draft.write_text(new if count else f"{old}\n{block}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=Experiments.PARTS, default=Experiments.PARTS)
    parser.add_argument("--model", default="paper", help="A model of the paper recipe.")
    parser.add_argument("--data", type=Path, nargs="*", required=True, help="Its training sets.")
    parser.add_argument("--test", type=Path, required=True, help="The labelled set to measure on.")
    parser.add_argument("--out", type=Path, default=ROOT / "build/paper", help="The folder of paper.md and images/.")
    parser.add_argument("--fresh", action="store_true", help="Ignore the cache.")
    args = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    try:
        experiments = Experiments(args)
        for part in args.only:
            text = getattr(experiments, part)()
            print(f"{part}\n\n{text}\n", flush=True)
            write_table(args.out / "paper.md", part, text)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
