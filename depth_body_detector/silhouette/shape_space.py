"""The space of human outlines, and the distance of an edge map from it (Eq. 14-16)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from .edges import WINDOW, Edges
from .logistic_pca import logistic


@dataclass(frozen=True)
class Cells:
    """How edges become the binary vector E. The paper's is `Cells(1, 1)`: one bit a pixel."""

    side: int  # pixels
    directions: int
    signed: bool = False  # in colour a person may be lighter or darker than the rest; in depth always nearer

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.directions, WINDOW[0] // self.side, WINDOW[1] // self.side

    def direction(self, angles: Array) -> Array:
        """The bin of each angle."""
        period = 2 * np.pi if self.signed else np.pi
        return np.rint(angles * (self.directions / period)).astype(np.intp) % self.directions

    def __call__(self, edges: Edges) -> Array:
        """One bit for each direction in each cell: whether it holds such an edge."""
        bits = np.zeros(self.shape, np.float32)
        bits[self.direction(edges.angles), edges.rows // self.side, edges.columns // self.side] = 1
        return bits.ravel()


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    mean: Array  # (M,) Ē
    components: Array  # (L, M) V
    bias: Array  # (M,) log-odds
    coefficients: Array  # (K, L) U

    @cached_property
    def shapes(self) -> Array:
        """(K, M) training outlines as the space rebuilds them (Eq. 10 and 14), each of length one."""
        return unit_rows(logistic(self.coefficients @ self.components + self.bias))

    def project(self, vectors: Array) -> Array:
        """Eq. 15 for (N, M) edge vectors."""
        return (vectors - self.mean) @ self.components.T

    def coefficient_distances(self, vectors: Array) -> Array:
        """Eq. 16 as written. It is blind to all that lies outside the space, so an empty map comes out near."""
        return np.array([np.linalg.norm(self.coefficients - row, axis=1).min() for row in self.project(vectors)])

    def distances(self, vectors: Array) -> Array:
        """Eq. 16 repaired: the cosine distance, 0 to 1, from each edge vector to the nearest of `shapes`."""
        return 1 - (unit_rows(vectors) @ self.shapes.T).max(axis=1)


def unit_rows(matrix: Array) -> Array:
    return (matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)).astype(np.float32)
