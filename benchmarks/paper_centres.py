"""Section 3.2 of the FV-SCNN paper: centres by projection against centres by k-means. Run by paper.py."""

import time
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from depth_body_detector.training.paper.samples import CANDIDATES, WINDOW_SIZES

NINE_POINTS = 16 * (np.indices((3, 3)).reshape(2, -1).T - 1)


def k_means(planes):
    """scikit-learn's defaults: 8 clusters and one start."""
    centres, distances = [np.zeros((0, 2))], []
    for peak, distance in zip(planes.peaks, CANDIDATES.distances(planes), strict=True):
        points = np.argwhere(np.abs(planes.bins - peak) <= planes.spread)[:, ::-1] + 0.5
        if len(points) >= KMeans().n_clusters:
            centres.append(KMeans(random_state=0).fit(points).cluster_centers_)
            distances += [distance] * len(centres[-1])
    return np.concatenate(centres), np.array(distances)


METHODS = {
    "Projection": CANDIDATES.centres,
    "Projection, one maximum across the whole plane": replace(CANDIDATES, reach=100).centres,
    "k-means": k_means,
}


def timed(function, items):
    """The results, and the mean milliseconds for each over at least a second."""
    function(items[0])
    started, rounds = time.process_time(), 0
    while time.process_time() - started < 1:
        results = list(map(function, items))
        rounds += 1
    return results, (time.process_time() - started) * 1000 / (rounds * len(items))


def compare_centres(examples):
    """For each method, with and without the extra points: recall, and centres and milliseconds a frame.

    Also the milliseconds for the planes, which all methods share.
    """
    planes, shared_milliseconds = timed(CANDIDATES.planes, [example.frame for example in examples])
    rows = {}
    for name, method in METHODS.items():
        results, milliseconds = timed(method, planes)
        for suffix, offsets in (("", np.zeros((1, 2))), (", with eight extra points", NINE_POINTS)):
            found, count = [], 0
            for example, own, (centres, distances) in zip(examples, planes, results, strict=True):
                pixels = centres * np.divide(example.frame.shape, own.bins.shape)[::-1]
                windows = WINDOW_SIZES(
                    example.frame, (pixels[:, None] + offsets).reshape(-1, 2), distances.repeat(len(offsets))
                )
                found += list(example.overlaps(windows)[~example.ignored].max(axis=1, initial=0) >= 0.5)
                count += len(centres) * len(offsets)
            rows[name + suffix] = (np.mean(found), count / len(examples), milliseconds)
    return rows, shared_milliseconds
