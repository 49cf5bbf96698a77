"""Detection metrics: COCO's average precision, and the miss rate against false positives per image (FPPI).

metrics = score([match(boxes, scores, true_boxes, ignored) for ... in frames])
metrics.ap50, metrics.miss_at(0.1), metrics.fppi, metrics.miss
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)  # the first decides everything but `ap`
RECALLS = np.linspace(0, 1, 101)
FPPI_POINTS = np.logspace(-2, 0, 9)
MOST_DETECTIONS = 100  # a frame, as in COCO
FALSE_POSITIVE, IGNORED = -1, -2


@dataclass(frozen=True, eq=False)
class Matches:
    """One frame's detections, best first, against its labels."""

    order: Array  # (N,) indices into the detections as given
    scores: Array  # (N,)
    labels: Array  # (IoU thresholds, N) the index of the label found, FALSE_POSITIVE or IGNORED
    people: int  # labels that are not ignored


def match(boxes: ArrayLike, scores: ArrayLike, truth: ArrayLike, ignored: ArrayLike | None = None) -> Matches:
    """Match by COCO's rule. Boxes are (N, 4) x1, y1, x2, y2; `ignored` marks the labels with `iscrowd`."""
    scores, truth = np.asarray(scores, float), np.asarray(truth, float).reshape(-1, 4)
    ignored = np.zeros(len(truth), bool) if ignored is None else np.asarray(ignored, bool)
    return match_similarities(coco_ious(np.asarray(boxes, float).reshape(-1, 4), truth, ignored), scores, ignored)


def match_similarities(similarities: Array, scores: Array, ignored: Array, most: int = MOST_DETECTIONS) -> Matches:
    """Match by (detections, labels) IoU or OKS."""
    order = np.argsort(-scores, kind="stable")[:most]
    ious = similarities[order]
    labels = np.where((ious * ignored).max(axis=1, initial=0) >= IOU_THRESHOLDS[:, None], IGNORED, FALSE_POSITIVE)

    ious[:, ignored] = 0
    taken = np.zeros((len(IOU_THRESHOLDS), len(ignored)), bool)
    for detection in np.flatnonzero(ious.max(axis=1, initial=0) >= IOU_THRESHOLDS[0]):
        free = np.where(taken, 0, ious[detection])
        best = len(ignored) - 1 - free[:, ::-1].argmax(axis=1)  # of equals the last, as in pycocotools
        found = np.flatnonzero(free.max(axis=1) >= IOU_THRESHOLDS)
        labels[found, detection], taken[found, best[found]] = best[found], True
    return Matches(order, scores[order], labels, int((~ignored).sum()))


@dataclass(frozen=True, eq=False)
class Metrics:
    """Metrics that need people are NaN where there are none."""

    frames: int
    people: int
    ap50: float
    ap: float  # the mean over IoU thresholds from 0.5 to 0.95
    thresholds: Array  # (N,) falling scores
    true_positives: Array  # (N + 1,) among the best 0, 1, ... N detections
    false_positives: Array  # (N + 1,)

    @property
    def fppi(self) -> Array:
        return self.false_positives / self.frames

    @property
    def miss(self) -> Array:
        return 1 - self.true_positives / (self.people or math.nan)

    def miss_at(self, fppi: float) -> float:
        return float(self.miss[np.searchsorted(self.fppi, fppi, side="right") - 1])

    @property
    def log_average_miss(self) -> float:
        """The geometric mean of the miss rate from 0.01 to 1 FPPI (Dollár et al. 2012)."""
        misses = self.miss[np.searchsorted(self.fppi, FPPI_POINTS, side="right") - 1]
        return float(np.exp(np.log(np.maximum(misses, 1e-3)).mean()))

    def at(self, threshold: float) -> dict[str, float]:
        """`precision`, `recall` and `fppi` of the detections that score `threshold` or more."""
        kept = np.count_nonzero(self.thresholds >= threshold)
        true_positives, false_positives = int(self.true_positives[kept]), int(self.false_positives[kept])
        return {
            "precision": true_positives / (true_positives + false_positives or math.nan),
            "recall": true_positives / (self.people or math.nan),
            "fppi": false_positives / self.frames,
        }


class Ranking:
    """The detections of many frames in order of score. Sorted once, it is cheap to score again in a bootstrap."""

    def __init__(self, frames: Sequence[Matches]) -> None:
        scores = np.concatenate([frame.scores for frame in frames])
        order = np.argsort(-scores, kind="stable")
        labels = np.concatenate([frame.labels for frame in frames], axis=1)[:, order]
        self._scores, self._hits, self._wrong = scores[order], labels >= 0, labels == FALSE_POSITIVE
        self._frames = np.repeat(np.arange(len(frames)), [len(frame.scores) for frame in frames])[order]
        self._people = np.array([frame.people for frame in frames])
        self._worst_first = np.lexsort(
            (self._hits[0], -self._scores)
        )  # among equal scores, false positives count first

    def metrics(self, repeats: Array | None = None) -> Metrics:
        """`repeats` says how many times each frame counts."""
        repeats = np.ones(len(self._people), int) if repeats is None else repeats
        weights, people = repeats[self._frames], int(repeats @ self._people)
        precisions = [
            _average_precision(true_positives, wrong, weights, people)
            for true_positives, wrong in zip(self._hits, self._wrong, strict=True)
        ]
        true_positives, false_positives = (
            np.r_[0, np.cumsum((flags[0] * weights)[self._worst_first])] for flags in (self._hits, self._wrong)
        )
        average = float(np.mean(precisions))
        return Metrics(
            int(repeats.sum()), people, precisions[0], average, self._scores, true_positives, false_positives
        )


def score(frames: Sequence[Matches]) -> Metrics:
    return Ranking(frames).metrics()


def _average_precision(is_hit: Array, is_wrong: Array, weights: Array, people: int) -> float:
    if not people:
        return math.nan
    true_positives, false_positives = np.cumsum(weights[is_hit]), np.cumsum(weights * is_wrong)[is_hit]
    envelope = np.maximum.accumulate((true_positives / np.maximum(true_positives + false_positives, 1))[::-1])[::-1]
    return float(np.append(envelope, 0)[np.searchsorted(true_positives / people, RECALLS)].mean())


def coco_ious(boxes: Array, truth: Array, ignored: Array) -> Array:
    """Intersection over union; with an ignored region, over the detection alone."""
    sides = np.minimum(boxes[:, None, 2:], truth[:, 2:]) - np.maximum(boxes[:, None, :2], truth[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas, true_areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)[:, None], (truth[:, 2:] - truth[:, :2]).prod(axis=1)
    return shared / np.maximum(np.where(ignored, areas, areas + true_areas - shared), 1e-12)
