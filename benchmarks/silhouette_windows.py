"""The silhouette method on colour windows: the ROC area of each repair and variant, and its speed on one thread."""

import argparse
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from depth_body_detector.silhouette import SilhouetteDetector
from depth_body_detector.silhouette.edges import WINDOW, colour_edges
from depth_body_detector.silhouette.shape_space import unit_rows
from depth_body_detector.training.silhouette.colour import METHODS, best_row, window_distances
from depth_body_detector.training.silhouette.examples import read_masks, read_windows
from depth_body_detector.training.silhouette.fitting import COMPONENTS, calibrate, fit_scorer, outline, outline_vectors

PAPERS_DELTA = 800_000
ALL_EDGES = 2000


def variants(shipped, masks, windows, edges):
    """Names, and for each window a number that is larger for people."""

    def encoded(edge_filter, method):
        return np.array([method.cells(edge_filter(window.strongest(method.max_edges))) for window in edges])

    outlines = [outline(mask) for mask in masks]
    method = replace(shipped.method, cell=1, directions=1, max_edges=ALL_EDGES)
    space = fit_scorer(masks, method, shipped.calibration, 0).space
    written = space.coefficient_distances(encoded(replace(shipped.filter, prior=shipped.mean_outline), method))
    yield f"as written (its δ accepts {np.mean(written < PAPERS_DELTA):.0%} of all windows)", -written
    pixels = encoded(shipped.filter, method)
    yield "+ prior blurred and scaled", -space.coefficient_distances(pixels)
    projected = replace(space, coefficients=space.project(outline_vectors(outlines, method.cells)))
    yield "+ training shapes projected by Eq. 15", -projected.coefficient_distances(pixels)
    yield "+ cosine distance to the rebuilt shapes", -space.distances(pixels)
    yield (
        "+ cells and directions",
        -shipped.space.distances(encoded(shipped.filter, replace(shipped.method, max_edges=ALL_EDGES))),
    )
    vectors = encoded(shipped.filter, shipped.method)
    yield "+ strongest edges only: the shipped score", -shipped.space.distances(vectors)

    yield "shipped, without filtering", -shipped.space.distances(encoded(lambda kept: kept, shipped.method))
    yield (
        "shipped, prior but no iterations",
        -shipped.space.distances(encoded(replace(shipped.filter, iterations=0), shipped.method)),
    )
    linear = PCA(COMPONENTS, random_state=0)
    rebuilt = linear.inverse_transform(linear.fit_transform(outline_vectors(outlines, shipped.method.cells)))
    yield "shipped, with linear PCA", (unit_rows(vectors) @ unit_rows(rebuilt).T).max(axis=1)
    yield "count of the edges that survive", [len(shipped.foreground(window).rows) for window in edges]
    hog, weights = cv2.HOGDescriptor(), cv2.HOGDescriptor.getDefaultPeopleDetector().ravel()
    yield "OpenCV's HOG, trained on these windows", [hog.compute(window).ravel() @ weights[:-1] for window in windows]


def cross_validated(shipped, masks, edges, human, photographs):
    """Held-out scores. The cells, the filter's settings and the calibration are all chosen inside each fold."""
    tried = []
    for cell, directions in ((4, 1), (4, 4), (8, 4), (8, 8)):
        grid = {"cell": cell, "directions": directions}
        scorer = fit_scorer(masks, replace(shipped.method, **grid), shipped.calibration, 0)
        tried += [window_distances(replace(scorer, method=replace(method, **grid)), edges) for method in METHODS]
    tried, scores = np.array(tried), np.zeros(len(human))
    for seen, unseen in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(human, human, photographs):
        distances = tried[best_row(tried[:, seen], human[seen])]
        scores[unseen] = calibrate(distances[seen], human[seen])(distances[unseen])
    return scores


def milliseconds(function, inputs):
    spent = []
    for item in inputs:
        start = time.process_time()
        function(item)
        spent.append(1000 * (time.process_time() - start))
    return f"median {np.median(spent):.1f} ms, worst {max(spent):.1f} ms"


def report_speed(detector, windows, streets):
    print("window:", milliseconds(detector.score, windows))
    chequered = ((np.indices(WINDOW) // 3).sum(axis=0) % 2 * 255).astype(np.uint8)
    tracemalloc.start()
    detector.score(chequered)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print("window of all edges:", milliseconds(detector.score, [chequered] * 50), f"and {peak / 1e6:.1f} MB")
    for size in ((320, 240), (640, 480), (4000, 3000)):
        images = (cv2.resize(cv2.imread(str(path)), size) for path in sorted(streets.glob("*.jpg"))[:8])
        print("image of {}x{}:".format(*size), milliseconds(detector.detect, images))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colour", type=Path, help="folder with silhouettes/, windows/ and streets/")
    parser.add_argument("--speed-only", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    detector = SilhouetteDetector.load()
    files, windows, labels = read_windows(args.colour / "windows")
    report_speed(detector, windows, args.colour / "streets")
    if args.speed_only:
        return

    human, masks = np.array(labels), read_masks(args.colour / "silhouettes")
    edges = [colour_edges(window) for window in windows]
    for name, scores in variants(detector.scorer, masks, windows, edges):
        print(f"{roc_auc_score(human, scores):.3f}  {name}", flush=True)
    photographs = [path.stem[:-1] for path in files]  # a last letter numbers the windows of one photograph
    scores = cross_validated(detector.scorer, masks, edges, human, photographs)
    resamples = np.random.default_rng(0).integers(len(human), size=(1000, len(human)))
    low, high = np.quantile([roc_auc_score(human[drawn], scores[drawn]) for drawn in resamples], (0.025, 0.975))
    print(f"{roc_auc_score(human, scores):.3f}  cross-validated (95% interval {low:.3f} to {high:.3f})")
    print(f"{np.mean((scores > 0.5) == human):.3f}  share judged rightly at δ, cross-validated")


if __name__ == "__main__":
    main()
