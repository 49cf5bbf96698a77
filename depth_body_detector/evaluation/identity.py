"""Tracking metrics: IDF1 (Ristani et al. 2016) and the identity switches of CLEAR MOT."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from ..arrays import Array
from ..tracking import NO_TRACK
from .metrics import IOU_THRESHOLDS, coco_ious

# The labels' ids, boxes and `iscrowd`, then the detections' track ids and boxes.
TrackedFrame = tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike, ArrayLike]


@dataclass(frozen=True)
class IdentityCounts:
    """Those of several sequences add up."""

    true_positives: int = 0  # boxes that are right under the best one-to-one map from tracks to people
    labels: int = 0
    detections: int = 0
    switches: int = 0

    @property
    def idf1(self) -> float:
        return 2 * self.true_positives / (self.labels + self.detections or math.nan)

    def __add__(self, other: IdentityCounts) -> IdentityCounts:
        return IdentityCounts(*(value + vars(other)[name] for name, value in vars(self).items()))


def count_identities(frames: Iterable[TrackedFrame]) -> IdentityCounts:
    """Score one sequence. Detections without an id are left out, and so are those that only an ignored label fits."""
    together: Counter[tuple[int, int]] = Counter()
    latest: dict[int, int] = {}  # each person's last track
    labels = detections = switches = 0
    for frame in frames:
        people, tracks, ious, absorbed = _counted(*map(np.asarray, frame))
        fits = ious >= IOU_THRESHOLDS[0]
        together.update((people[column], tracks[row]) for row, column in zip(*fits.nonzero(), strict=True))
        # A pair that still fits stays a pair.
        goes_on = np.array(tracks)[:, None] == np.array([latest.get(person, NO_TRACK) for person in people])
        rows, columns = linear_sum_assignment(fits * (ious + 1e3 + 1e6 * goes_on), maximize=True)
        rows, columns = rows[fits[rows, columns]], columns[fits[rows, columns]]
        for row, column in zip(rows, columns, strict=True):
            switches += latest.get(people[column], tracks[row]) != tracks[row]
            latest[people[column]] = tracks[row]
        absorbed[rows] = False
        together.subtract(
            (people[column], tracks[row]) for row, column in zip(*(fits & absorbed[:, None]).nonzero(), strict=True)
        )
        labels, detections = labels + len(people), detections + int((~absorbed).sum())
    return IdentityCounts(_best_total(together), labels, detections, switches)


def _counted(
    people: Array, truth: Array, ignored: Array, tracks: Array, boxes: Array
) -> tuple[list[int], list[int], Array, Array]:
    """The ids that count, their (tracks, people) IoUs, and which detections lie on an ignored label."""
    ignored, has_id = ignored.astype(bool) | (people == NO_TRACK), tracks != NO_TRACK
    ious = coco_ious(boxes.reshape(-1, 4)[has_id].astype(float), truth.reshape(-1, 4).astype(float), ignored)
    absorbed = ious[:, ignored].max(axis=1, initial=0) >= IOU_THRESHOLDS[0]
    return people[~ignored].tolist(), tracks[has_id].tolist(), ious[:, ~ignored], absorbed


def _best_total(together: Counter[tuple[int, int]]) -> int:
    if not together:
        return 0
    people, tracks = (np.unique(ids, return_inverse=True)[1] for ids in zip(*together, strict=True))
    counts = np.zeros((people.max() + 1, tracks.max() + 1), int)
    counts[people, tracks] = list(together.values())
    return int(counts[linear_sum_assignment(counts, maximize=True)].sum())
