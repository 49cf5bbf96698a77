"""From a window's edges to its score: filter, encode, measure, threshold. Colour and depth models share it."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..manifest import ModelFolder
from ..settings import SettingGroup, setting
from .edge_filter import EdgeFilter, outline_prior
from .edges import WINDOW, EdgeMap, Edges
from .logistic_pca import logistic
from .shape_space import Cells, ShapeSpace

SHAPES_FILE = "shapes.npz"


@dataclass(frozen=True)
class Method(SettingGroup):
    """What the paper leaves open, or what had to change. A model's manifest holds it."""

    max_edges: int = setting(600, "Only so many of a window's edges, the strongest, are used.", limits=(1, 2000))
    prior_blur: float = setting(2.0, "Pixels by which the mean outline is blurred.", limits=(0.1, 20))
    prior_power: float = setting(0.5, "Power of the blurred outline; under 1 widens the prior.", limits=(0.01, 10))
    bandwidth: float = setting(0.2, "Of the kernel, in standard deviations of each feature.", limits=(0.01, 100))
    iterations: int = setting(3, "Of the filter.", limits=(0, 100))
    cell: int = setting(8, "Side of a cell of the edge vector, in pixels.", choices=(1, 2, 4, 8, 16))
    directions: int = setting(4, "Edge directions that a cell tells apart.", limits=(1, 16))
    signed: bool = setting(False, "Opposite directions count as different.")

    @property
    def cells(self) -> Cells:
        return Cells(self.cell, self.directions, self.signed)


@dataclass(frozen=True)
class Calibration(SettingGroup):
    """Turns a distance into a score."""

    delta: float = setting(0.5, "The paper's threshold δ: the distance that scores one half.", limits=(0, 1))
    steepness: float = setting(20.0, "Log-odds lost per unit of distance.", limits=(1e-3, 1e4))

    def __call__(self, distances: Array, prior_odds: float = 1.0) -> Array:
        log_odds = self.steepness * (self.delta - distances.astype(float)) + np.log(prior_odds)
        # A window that shares no edge with any shape is not human, however flat the curve.
        return logistic(log_odds) * (distances < 1)


@dataclass(frozen=True, eq=False)
class Scorer:
    method: Method
    mean_outline: Array  # of the size of a window
    space: ShapeSpace
    calibration: Calibration

    @classmethod
    def load(cls, folder: ModelFolder) -> Scorer:
        with folder.interpreting():
            arrays = dict(np.load(io.BytesIO(folder.read(SHAPES_FILE)), allow_pickle=False))
            method, outline = Method.from_mapping(folder.manifest["method"]), arrays.pop("mean_outline")
            space = ShapeSpace(**arrays)
            if outline.shape != WINDOW or space.shapes.shape[1] != np.prod(method.cells.shape):
                raise ValueError(f"its cell and directions do not fit {SHAPES_FILE}")
            return cls(method, outline, space, Calibration.from_mapping(folder.manifest["calibration"]))

    def stored(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The manifest's entries and the files that `load` reads."""
        arrays = {"mean_outline": self.mean_outline, **asdict(self.space)}
        packed: dict[str, Any] = {name: array.astype(np.float32) for name, array in arrays.items()}
        file = io.BytesIO()
        np.savez_compressed(file, **packed)
        return {"method": asdict(self.method), "calibration": asdict(self.calibration)}, {SHAPES_FILE: file.getvalue()}

    @cached_property
    def filter(self) -> EdgeFilter:
        method = self.method
        prior = outline_prior(self.mean_outline, method.prior_blur, method.prior_power)
        return EdgeFilter(prior, method.bandwidth, method.iterations)

    def foreground(self, edges: EdgeMap, top: int = 0, left: int = 0) -> Edges:
        """The edges that the filter keeps in the window with this corner."""
        return self.filter(edges.strongest(self.method.max_edges, top, left))

    def distances(self, windows: Iterable[Edges]) -> Array:
        """The distance of each window's foreground from the shape space."""
        vectors = np.array([self.method.cells(edges) for edges in windows], np.float32)
        return self.space.distances(vectors.reshape(-1, len(self.space.mean)))

    def scores(self, windows: Iterable[Edges], prior_odds: float = 1.0) -> Array:
        return self.calibration(self.distances(windows), prior_odds)
