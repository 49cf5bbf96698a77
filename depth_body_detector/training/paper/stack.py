"""The stacked network of section 2.1, and its training layer by layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ...arrays import Array
from .autoencoder import PATCHES, AutoEncoder, random_patches, train_autoencoder
from .export import compiled, export_per_window
from .inversion import Inversion
from .layers import WINDOW, ConvolutionLayer, constant

DEPTH_RANGE = 0.6  # metres from the plane at which a window's values reach 0
BODY_DEPTH = 0.35  # metres from the plane within which a pixel of the box counts as body
BOX = (-0.35, -0.44, 0.35, 0.44)  # the body's part of a window that spans -0.5 to 0.5
RATES = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)


def normalised(depth: Tensor, distance: Tensor) -> Tensor:
    """Metres to nearness to the plane: 1 on it, 0 far before or behind it, and 0 without a reading."""
    return (1 - (depth - distance).abs() / DEPTH_RANGE).relu() * (depth > 0)


class Visualisation(nn.Module):
    """A CNN and its inversion: an image to that layer's high-level image."""

    def __init__(self, weights: AutoEncoder, inversion: Inversion) -> None:
        super().__init__()
        self.layer, self.inversion = ConvolutionLayer(weights), inversion

    def forward(self, image: Tensor) -> Tensor:
        return self.inversion(self.layer, self.layer(image))

    def objectives(self, images: Array) -> Array:
        """(N, steps + 1) values of Eq. 7 along the descent for each image."""
        layer, inversion = self.layer, self.inversion
        targets = map(layer, torch.from_numpy(images))
        return np.array(
            [
                [inversion.objective(layer, target, step) for step in inversion.descend(layer, target)]
                for target in targets
            ]
        )


def feature_stack(layers: Sequence[AutoEncoder], inversions: Sequence[Inversion]) -> nn.Module:
    """An image to the last CNN's features. An inversion follows each CNN but the last."""
    stages = [Visualisation(*stage) for stage in zip(layers[:-1], inversions, strict=True)]
    return nn.Sequential(*stages, ConvolutionLayer(layers[-1]), nn.Flatten(0))


def train_layer(images: Array, rng: np.random.Generator) -> AutoEncoder:
    return train_autoencoder(random_patches(images, PATCHES, rng), rng)


def train_stack(
    first: AutoEncoder, images: Array, stages: int, rng: np.random.Generator
) -> tuple[list[AutoEncoder], list[Inversion], Array]:
    """The layers, each learned from the last one's high-level images; the inversions; and the images' features."""
    layers, inversions = [first], []
    for _ in range(1, stages):
        inversions.append(_fastest_inversion(layers[-1], images[rng.integers(len(images), size=12)]))
        images = compiled(Visualisation(layers[-1], inversions[-1]))(images)
        layers.append(train_layer(images, rng))
    return layers, inversions, compiled(feature_stack(layers[-1:], []))(images)


def _fastest_inversion(weights: AutoEncoder, images: Array) -> Inversion:
    """The learning rate that converges depends on the filters."""

    def reached(inversion: Inversion) -> float:
        return float(np.nan_to_num(Visualisation(weights, inversion).objectives(images)[:, -1].mean(), nan=np.inf))

    return min((replace(Inversion(), rate=rate) for rate in RATES), key=reached)


class WindowClassifier(nn.Module):
    """All that the shipped graph does for one window. PCA and the SVM are one weight for each feature."""

    def __init__(self, features: nn.Module, weights: Array, bias: float) -> None:
        super().__init__()
        self.features, self.weights, self.bias = features, constant(weights), bias
        self.box = constant(np.array(BOX))
        rows, columns = ((np.arange(side) + 0.5) / side - 0.5 for side in WINDOW)
        self.in_box = constant(np.outer(np.abs(rows) < BOX[3], np.abs(columns) < BOX[2]))

    def forward(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        metres, distance = depth[0], geometry[2]
        score = torch.sigmoid((self.features(normalised(metres, distance)) * self.weights).sum() + self.bias)
        near_plane = ((metres - distance).abs() < BODY_DEPTH) & (metres > 0)
        return score, self.box.clone(), 2 * near_plane * self.in_box - 1

    def export(self) -> bytes:
        return export_per_window(self, {"depth": (1, *WINDOW), "geometry": (3,)}, ["scores", "boxes", "bodies"])
