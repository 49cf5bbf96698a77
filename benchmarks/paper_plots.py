"""The plots of docs/paper.md. Run by paper.py."""

import numpy as np
from matplotlib.figure import Figure


def save(figure, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=80, metadata={"Software": None})


def draw_strips(strips, size, path):
    """One titled grey image under another."""
    figure = Figure(figsize=size, layout="constrained")
    for axes, (title, image) in zip(figure.subplots(len(strips), squeeze=False).flat, strips.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, loc="left", fontsize=11)
        axes.set_axis_off()
    save(figure, path)


def draw_filters(layers, path):
    strips = {}
    for number, layer in enumerate(layers, 1):
        tiles = 0.5 + 0.5 * layer.filters / np.abs(layer.filters).max(axis=(1, 2), keepdims=True)
        tiles = np.pad(tiles, ((0, 0), (0, 1), (0, 1)), constant_values=1)
        strips[f"CNN{number}"] = np.vstack([np.hstack(row) for row in np.split(tiles, 4)])
    draw_strips(strips, (7, 2 * len(layers)), path)


def draw_inversions(rows, path):
    """HOG loses level and contrast, so each image is stretched to its own range."""
    strips = {}
    for title, images in rows.items():
        low, high = np.percentile(images, (1, 99.5), axis=(1, 2), keepdims=True)
        tiles = (images - low) / np.maximum(high - low, 1e-6)
        strips[title] = np.hstack(np.pad(tiles, ((0, 0), (0, 0), (0, 2)), constant_values=1))
    draw_strips(strips, (8.5, 1.9 * len(rows)), path)


def draw_convergence(objectives, steps, path):
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(objectives.T / objectives[:, -1], color="0.8", linewidth=0.5)
    axes.semilogy(objectives.mean(axis=0) / objectives[:, -1].mean(), label=f"mean of {len(objectives)} windows")
    axes.axvline(steps, color="black", linestyle=":", label="the model stops here")
    axes.set(xlabel="step", ylabel="Eq. 7 over its last value", ylim=(0.9, 20))
    axes.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.legend()
    save(figure, path)


def draw_miss_rates(results, path):
    """`results[method][test set]` are Metrics."""
    names = list(next(iter(results.values())))
    figure = Figure(figsize=(3.8 * len(names), 3.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), sharey=True, squeeze=False).flat, names, strict=True):
        for method, figures in results.items():
            axes.semilogx(figures[name].fppi, figures[name].miss, label=method)
        axes.set(title=name, xlabel="false positives per image", xlim=(0.01, 10), ylim=(0, 1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("miss rate")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    save(figure, path)
