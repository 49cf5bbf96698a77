"""What colour and depth models learn alike: the shapes from masks, and the threshold from examples."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from ...arrays import Array
from ...errors import InputError
from ...silhouette.edges import Edges, gradients
from ...silhouette.logistic_pca import LogisticPCA
from ...silhouette.scorer import Calibration, Method, Scorer
from ...silhouette.shape_space import Cells, ShapeSpace

COMPONENTS = 10
NEVER = -20.0  # log-odds of a bit that no training shape sets


def fit_scorer(masks: Sequence[Array], method: Method, calibration: Calibration, seed: int) -> Scorer:
    if len(masks) < COMPONENTS:
        raise InputError(f"the recipe needs at least {COMPONENTS} masks of people, and has {len(masks)}")
    outlines = [outline(mask) for mask in masks]
    space = fit_shape_space(outline_vectors(outlines, method.cells), seed)
    return Scorer(method, mean_outline(outlines), space, calibration)


def outline(mask: Array) -> Edges:
    """The border pixels of a `uint8` window that is 255 on the body."""
    body = (mask > 127).view(np.uint8)
    rows, columns = np.nonzero(body > cv2.erode(body, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))))
    across, down = gradients(mask)
    return Edges(rows, columns, np.arctan2(down[rows, columns], across[rows, columns]), np.zeros((len(rows), 0)))


def outline_vectors(outlines: Sequence[Edges], cells: Cells) -> Array:
    """The observation matrix X of Eq. 11."""
    return np.array([cells(edges) for edges in outlines])


def mean_outline(outlines: Sequence[Edges]) -> Array:
    pixels = Cells(1, 1)
    return outline_vectors(outlines, pixels).mean(axis=0).reshape(pixels.shape[1:])


def fit_shape_space(vectors: Array, seed: int) -> ShapeSpace:
    used = vectors.any(axis=0)
    estimator = LogisticPCA(COMPONENTS, random_state=seed)
    coefficients = estimator.fit_transform(vectors[:, used])
    components, bias = np.zeros((COMPONENTS, len(used))), np.full(len(used), NEVER)
    components[:, used], bias[used] = estimator.components_, estimator.bias_
    return ShapeSpace(vectors.mean(axis=0), components, bias, coefficients)


def calibrate(distances: Array, human: Array) -> Calibration:
    """The logistic curve that best tells people from the rest, were both equally common."""
    percent = 100 * distances[:, None].astype(float)  # on this scale the default penalty is slight
    curve = LogisticRegression(class_weight="balanced").fit(percent, human)
    slope, intercept = 100 * float(curve.coef_[0, 0]), float(curve.intercept_[0])
    if slope >= 0 or not 0 < intercept / -slope < 1:
        raise InputError("the examples of people are no nearer to the shapes than the others; are the labels swapped?")
    return Calibration(round(intercept / -slope, 4), round(-slope, 2))
