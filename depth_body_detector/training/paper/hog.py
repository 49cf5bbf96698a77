"""A differentiable HOG, which takes the first CNN's place in HOG-FV-CNN (section 3.3)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...arrays import Array
from .baselines import BLOCK_FLOOR, CELL, ORIENTATIONS
from .inversion import Inversion

INVERSION = Inversion(steps=50, rate=0.01, momentum=0.9, variation_weight=0.5)


class Hog:
    """Φ for (rows, columns, N) images. Orientations are signed, or near and far could not be told apart."""

    def __init__(self) -> None:
        angles = torch.arange(ORIENTATIONS) * (2 * np.pi / ORIENTATIONS)
        self._directions = torch.stack([angles.sin(), angles.cos()])

    def __call__(self, images: Tensor) -> Tensor:
        differences = torch.stack(torch.gradient(images, dim=(0, 1)), dim=-1) * 2
        strength = (differences.square().sum(dim=-1, keepdim=True) + 1e-6).sqrt()
        # A gradient votes for the directions within one bin of its own.
        votes = functional.relu(differences @ self._directions - np.cos(2 * np.pi / ORIENTATIONS) * strength)
        cells = votes.unflatten(0, (-1, CELL)).mean(dim=1).unflatten(1, (-1, CELL)).mean(dim=2)
        blocks = torch.cat([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], dim=-1)
        return blocks / (blocks.square().sum(dim=-1, keepdim=True) + BLOCK_FLOOR**2).sqrt()

    def linearised(self, image: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        features, pull_back, *_ = torch.func.vjp(self, image)
        return features, lambda gradient: pull_back(gradient)[0]

    def decode(self, features: Tensor) -> Tensor:
        """Faint noise, the same for every window: a flat image has no gradient to follow."""
        rows, columns = ((side + 1) * CELL for side in features.shape[:2])
        noise = torch.randn(rows, columns, 1, generator=torch.Generator().manual_seed(0))
        return 0.01 * noise.expand(-1, -1, features.shape[2])


def hog_visualisations(images: Array) -> Array:
    """(N, rows, columns) images as reconstructed from their HOG."""
    hog = Hog()
    batches = (batch.permute(1, 2, 0).contiguous() for batch in torch.from_numpy(images).split(4))
    return torch.cat([INVERSION(hog, hog(batch)).permute(2, 0, 1) for batch in batches]).numpy()
