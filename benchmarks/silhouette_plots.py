"""Draw the plots of docs/silhouette.md from the shipped colour model."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from depth_body_detector.silhouette import SilhouetteDetector
from depth_body_detector.silhouette.edges import BODY_ROWS, WINDOW, colour_edges
from depth_body_detector.synthetic.sequences import render_sequence
from depth_body_detector.training.silhouette.colour import window_distances
from depth_body_detector.training.silhouette.examples import placed, read_windows

IMAGES = Path(__file__).parent.parent / "docs" / "images"
STEPS = (0, 1, 2, 4, 8)


def panels(rows, columns):
    figure = Figure(figsize=(1.1 * columns, 2.35 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set(xticks=[], yticks=[], facecolor="black", xlim=(-0.5, WINDOW[1] - 0.5), ylim=(WINDOW[0] - 0.5, -0.5))
    return figure, axes


def painted_windows():
    """Generated clutter, with and without a rendered body in front."""
    random, clutter = np.random.default_rng(5), np.full((*WINDOW, 3), 190, np.uint8)
    for _ in range(16):
        corners = random.integers(-10, np.add(WINDOW[::-1], 10), (3, 2)).astype(np.int32)
        cv2.fillPoly(clutter, [corners], random.integers((60, 130, 110), (170, 250, 240)).tolist(), cv2.LINE_AA)
    scenes = render_sequence(1, 30, people=1, shape=(480, 640), rate=4)
    body = placed(max((scene.owners > 0 for scene in scenes), key=np.count_nonzero))[..., None] / 255
    clothes = np.where(np.arange(WINDOW[0])[:, None, None] < 16 + BODY_ROWS / 2, (50, 40, 150), (110, 55, 30))
    for image in (clutter * (1 - body) + clothes * body, clutter):
        yield (image + random.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def iterations(scorer):
    figure, axes = panels(2, len(STEPS) + 2)
    for row, window in zip(axes, painted_windows(), strict=True):
        row[0].imshow(window[..., ::-1])
        edges = colour_edges(window).strongest(scorer.method.max_edges)
        for panel, steps in zip(row[1:], STEPS, strict=False):
            probabilities = np.full(WINDOW, np.nan)
            probabilities[edges.rows, edges.columns] = replace(scorer.filter, iterations=steps).probabilities(edges)[0]
            shown = panel.imshow(probabilities, cmap="coolwarm", vmin=0, vmax=1, interpolation="nearest")
            panel.set_title(f"step {steps}" if steps else "prior", fontsize=9)
        kept, foreground = scorer.filter(edges), np.zeros(WINDOW)
        foreground[kept.rows, kept.columns] = 1
        row[-1].imshow(foreground, cmap="gray", interpolation="nearest")
        row[-1].set_title(f"score {scorer.scores([kept])[0]:.2f}", fontsize=9)
    figure.colorbar(shown, ax=axes, label="P(foreground)", shrink=0.6)
    return figure


def shapes(scorer):
    """The prior, and each eigen shape as strokes along the edges that it adds (red) or removes (blue)."""
    figure, axes = panels(2, 6)
    for panel, name, values in zip(
        axes[:, 0], ("mean outline", "prior"), (scorer.mean_outline, scorer.filter.prior), strict=True
    ):
        panel.imshow(values, cmap="magma", vmin=0, vmax=1)
        panel.set_title(name, fontsize=9)
    cells, mean = scorer.method.cells, scorer.space.mean
    direction, row, column = np.indices(cells.shape).reshape(3, -1)
    angles = direction * np.pi / cells.directions
    centres = (np.column_stack([column, row]) + 0.5) * cells.side - 0.5
    reach = np.column_stack([-np.sin(angles), np.cos(angles)]) * cells.side / 2
    for number, (panel, component) in enumerate(zip(axes[:, 1:].flat, scorer.space.components, strict=True), 1):
        change = component * mean * (1 - mean)  # of probability, at the mean shape
        for index in np.flatnonzero(np.abs(change) > 0.1 * np.abs(change).max()):
            ends = np.transpose([centres[index] - reach[index], centres[index] + reach[index]])
            panel.plot(
                *ends, color="C3" if change[index] > 0 else "C0", alpha=abs(change[index]) / np.abs(change).max()
            )
        panel.set(facecolor="white", aspect=1)
        panel.set_title(f"shape {number}", fontsize=9)
    return figure


def distances(scorer, folder):
    _, windows, human = read_windows(folder)
    measured, human = window_distances(scorer, [colour_edges(window) for window in windows]), np.array(human)
    figure = Figure(figsize=(6, 2.4), layout="constrained")
    panel = figure.subplots()
    for name, chosen, colour in (("people", human, "C0"), ("clutter", ~human, "C3")):
        panel.hist(measured[chosen], np.linspace(0.2, 1, 49), alpha=0.6, label=name, color=colour)
    panel.axvline(scorer.calibration.delta, color="black", linestyle="--", label="δ")
    panel.set(xlabel="distance from the shape space", ylabel="windows")
    panel.legend()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windows", type=Path, help="folder with person/ and other/, for the distances")
    scorer = SilhouetteDetector.load().scorer
    figures = {
        "distances": distances(scorer, parser.parse_args().windows),
        "shapes": shapes(scorer),
        "iterations": iterations(scorer),
    }
    IMAGES.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(IMAGES / f"silhouette-{name}.png", dpi=100)


if __name__ == "__main__":
    main()
