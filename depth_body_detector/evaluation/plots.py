"""The report's curves, as SVG."""

from __future__ import annotations

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("-", "--", "-.", ":")
STYLE: Any = {"svg.hashsalt": "fixed", "font.size": 10, "axes.spines.top": False, "axes.spines.right": False}


def miss_rate_plot(detectors: dict[str, Any]) -> bytes:
    limits = {"xscale": "log", "xlim": (1e-3, 10), "ylim": (0, 1.01)}
    return _plot(detectors, "fppi", "miss", xlabel="False positives per image (FPPI)", ylabel="Miss rate", **limits)


def precision_plot(detectors: dict[str, Any]) -> bytes:
    return _plot(detectors, "recall", "precision", xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.01))


def _plot(detectors: dict[str, Any], across: str, up: str, **axis: Any) -> bytes:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(5.2, 3.8), constrained_layout=True)
        axes = figure.subplots()
        axes.set(**axis)
        axes.grid(color="0.9")
        lines = []
        for index, summary in enumerate(detectors.values()):
            curve = {name: np.array(values) for name, values in summary["curve"].items()}
            curve |= {"recall": 1 - curve["miss"], "fppi": np.maximum(curve["fppi"], 1e-3)}  # zero has no logarithm
            x, y, colour = curve[across], curve[up], COLOURS[index % len(COLOURS)]
            lines += axes.step(x, y, where="post", color=colour, linestyle=DASHES[index % len(DASHES)])
            chosen = np.flatnonzero(curve["score"] >= summary["threshold"])[-1:]
            axes.plot(x[chosen], y[chosen], "o", color=colour, clip_on=False)
        names = [name[-40:].replace("$", r"\$").lstrip("_") for name in detectors]
        axes.legend(lines, names, frameon=False, loc="upper right" if up == "miss" else "lower left")
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
