"""Iterative feature selection (Eq. 1-7): edges that look like those on a person's outline become foreground."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .edges import Edges

# Floors that keep every product a normal `float32`: no zero to divide by, and no slow denormal.
LEAST_PROBABILITY = 1e-12
LEAST_EXPONENT = -50.0


def kernel_matrix(features: Array, variances: Array) -> Array:
    """Eq. 2 and 5 for (N, D) features, with `variances` as H. Factors that cancel in Eq. 4 are left out."""
    scaled = (features / np.sqrt(variances)).astype(np.float32)
    halves = -0.5 * np.square(scaled).sum(axis=1, keepdims=True)
    ones = np.ones_like(halves)
    exponents = np.hstack([scaled, halves, ones]) @ np.hstack([scaled, ones, halves]).T
    return np.exp(exponents.clip(LEAST_EXPONENT, 0, out=exponents), out=exponents)


def iterate(probabilities: Array, kernel: Array) -> Array:
    """Eq. 6, 7 and 4: one step for the (2, N) probabilities of foreground and background."""
    updated = probabilities * np.stack([kernel @ row for row in probabilities])
    return np.maximum(updated / updated.sum(axis=0), LEAST_PROBABILITY)


def outline_prior(mean_outline: Array, blur: float, power: float, peak: float = 0.95) -> Array:
    """P⁰(F) at each pixel. The plain mean stays under one half nearly everywhere, which rejects all edges."""
    prior = cv2.GaussianBlur(mean_outline.astype(np.float32), (0, 0), blur).clip(0) ** power
    return prior * (peak / prior.max())


@dataclass(frozen=True, eq=False)
class EdgeFilter:
    prior: Array  # (rows, columns) P⁰(F)
    bandwidth: float  # in standard deviations of each feature over the window's edges
    iterations: int

    def __call__(self, edges: Edges) -> Edges:
        """The edges that end as foreground."""
        foreground, background = self.probabilities(edges)
        return edges[foreground > background]

    def probabilities(self, edges: Edges) -> Array:
        """(2, N) final probabilities of foreground and background."""
        prior = self.prior[edges.rows, edges.columns]
        probabilities = np.maximum([prior, 1 - prior], LEAST_PROBABILITY, dtype=np.float32)
        if len(prior) and self.iterations:
            centred = edges.features - edges.features.mean(axis=0)
            kernel = kernel_matrix(centred, self.bandwidth**2 * (np.square(centred).mean(axis=0) + 1e-4))
            for _ in range(self.iterations):
                probabilities = iterate(probabilities, kernel)
        return probabilities
