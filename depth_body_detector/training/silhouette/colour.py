"""Train a colour model: shapes from masks; settings and threshold from windows, where there are any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from ...arrays import Array
from ...manifest import write_model
from ...silhouette.detector import KIND, SilhouetteDetector
from ...silhouette.edges import EdgeMap, colour_edges
from ...silhouette.scorer import Calibration, Method, Scorer
from .examples import holds_windows, read_masks, read_windows
from .fitting import COMPONENTS, calibrate, fit_scorer

METHODS = [
    Method(max_edges=max_edges, prior_power=power, bandwidth=bandwidth, iterations=iterations)
    for max_edges, power, bandwidth, iterations in product((450, 600), (0.5, 1), (0.2, 0.3, 0.4), (2, 5))
]

CARD = """\
# Silhouette model for colour pictures

A prior and a space of {components} eigen shapes for `SilhouetteDetector`. It finds upright people by their outline.

- Shapes: {masks} masks.
- Filter settings and threshold: {calibration}.
- Data: {data}.
- Made by: `{command}`
"""


def train_colour(out: Path, data: list[Path], seed: int, command: str) -> None:
    masks = [mask for folder in data if not holds_windows(folder) for mask in read_masks(folder)]
    sets = [read_windows(folder) for folder in data if holds_windows(folder)]
    edges = [colour_edges(window) for _, windows, _ in sets for window in windows]
    human = np.array([label for _, _, labels in sets for label in labels])

    if edges:
        scorer = fit_scorer(masks, METHODS[0], Calibration(), seed)
        tried = np.array(
            [
                window_distances(replace(scorer, method=method), edges)
                for method in tqdm(METHODS, "settings", disable=None)
            ]
        )
        best = best_row(tried, human)
        scorer = replace(scorer, method=METHODS[best], calibration=calibrate(tried[best], human))
        source = f"chosen on {human.sum()} person and {(~human).sum()} other windows"
    else:
        shipped = SilhouetteDetector.load().scorer
        scorer = fit_scorer(masks, shipped.method, shipped.calibration, seed)
        source = "those of the shipped `silhouette` model"

    entries, files = scorer.stored()
    names = [folder.resolve().name for folder in data]
    training = {"data": names, "masks": len(masks), "windows": len(edges), "command": command, "seed": seed}
    card = CARD.format(
        components=COMPONENTS, masks=len(masks), calibration=source, data=", ".join(names), command=command
    )
    write_model(out, {"kind": KIND, "threshold": 0.5, **entries, "training": training}, files, card)


def window_distances(scorer: Scorer, windows: Sequence[EdgeMap]) -> Array:
    return scorer.distances(scorer.foreground(edges) for edges in windows)


def best_row(distances: Array, human: Array) -> int:
    """Which row of (methods, windows) distances has the largest ROC area."""
    return int(np.argmax([roc_auc_score(human, -row) for row in distances]))
