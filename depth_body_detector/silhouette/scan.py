"""Where to look in a whole image: a pyramid of scales, and the windows whose edges best meet the mean outline."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .edges import BODY_ROWS, WINDOW, EdgeMap, colour_edges
from .scorer import Scorer

MAX_PIXELS = 640 * 480 * 2  # of the finest scale; larger images are shrunk to this
SCALE_STEP = 2 ** (1 / 6)
STRIDE = 4  # pixels of a scale between windows
BORDER = 16  # pixels around a scale, so that a person may touch the image's side
EFFORT = 0.28  # windows filtered at a scale, for each pixel of its mean side: 1,200 in all at 640x480
BODY_ASPECT = 0.4  # the width of a reported box over its height


@dataclass(frozen=True, eq=False)
class Level:
    """One scale of an image, and the corners of its promising windows."""

    edges: EdgeMap
    pixel: Array  # (2,) width and height of a pixel, in those of the image
    corners: Array  # (N, 2) top, left
    prior_odds: float  # of a person in one window: a finer scale has more windows, but no more people

    def boxes(self) -> Array:
        """(N, 4) boxes, in the image's pixel edges, of people who fill the windows."""
        centres = self.corners[:, ::-1] + np.divide(WINDOW[::-1], 2) - BORDER
        half = np.array([BODY_ASPECT, 1]) * BODY_ROWS / 2
        return np.hstack([(centres - half) * self.pixel, (centres + half) * self.pixel])


def levels(bgr: Array, scorer: Scorer) -> Iterator[Level]:
    """From the finest scale down to that at which a person is as tall as the image."""
    rows, columns = bgr.shape[:2]
    finest = min(1, math.sqrt(MAX_PIXELS / (rows * columns)))
    coarsest = max(BODY_ROWS / rows, (WINDOW[1] - 2 * BORDER) / columns)
    scales = finest / SCALE_STEP ** np.arange(int(math.log(finest / coarsest, SCALE_STEP) + 1e-9) + 1)
    # Each scale is shrunk from the one an octave finer, which is quick and blurs least.
    images = [bgr] * 6
    for scale in scales:
        size = (round(columns * scale), round(rows * scale))
        images = [*images[1:], cv2.resize(images[0], size, interpolation=cv2.INTER_AREA)]
        edges = colour_edges(cv2.copyMakeBorder(images[-1], BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE))
        corners = promising_corners(edges, scorer, round(EFFORT * math.sqrt(math.prod(size))))
        yield Level(edges, np.divide((columns, rows), size), corners, BODY_ASPECT * BODY_ROWS**2 / math.prod(size))


def promising_corners(edges: EdgeMap, scorer: Scorer, count: int) -> Array:
    """(N, 2) top and left of at most `count` windows, by the cosine of their unfiltered edges with the mean shape."""
    cells = scorer.method.cells
    rows, columns = np.nonzero(edges.strength > 0)
    step = min(STRIDE, cells.side)
    spread = cells.side // step
    bits = np.zeros((cells.directions, *(-(-side // step) for side in edges.strength.shape)), np.float32)
    bits[cells.direction(edges.angles[rows, columns]), rows // step, columns // step] = 1

    # Only where the prior lets edges through does it matter what else is there.
    support = cv2.resize(scorer.filter.prior, cells.shape[:0:-1], interpolation=cv2.INTER_AREA) > 0.3
    templates = np.zeros((cells.directions + 1, WINDOW[0] // step, WINDOW[1] // step), np.float32)
    templates[:, ::spread, ::spread] = [*scorer.space.mean.reshape(cells.shape), support]
    filled = [cv2.dilate(plane, np.ones((spread, spread), np.uint8), anchor=(0, 0)) for plane in bits]
    *shared, total = (
        cv2.matchTemplate(plane, template, cv2.TM_CCORR)
        for plane, template in zip([*filled, np.sum(filled, axis=0)], templates, strict=True)
    )
    last_top, last_left = np.subtract(edges.strength.shape, WINDOW) // step
    cosines = (np.sum(shared, axis=0) / np.sqrt(total + 1))[: last_top + 1, : last_left + 1]
    best = np.argsort(-cosines, axis=None, kind="stable")[:count]
    best = best[cosines.ravel()[best] > 0.1]
    return np.column_stack(np.unravel_index(best, cosines.shape)) * step
