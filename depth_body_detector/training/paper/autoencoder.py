"""The sparse auto-encoder of section 2.2."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn import functional

from ...arrays import Array

PATCH = 16
PATCHES = 40_000
UNITS = 64
SPARSITY = 0.05  # ρ
SPARSITY_WEIGHT = 10.0  # β
WEIGHT_DECAY = 3e-3  # λ
ITERATIONS = 250


@dataclass(frozen=True)
class AutoEncoder:
    """Sigmoid hidden units and a linear output."""

    filters: Array  # (UNITS, PATCH, PATCH)
    biases: Array  # (UNITS,)
    decoder: Array  # (UNITS, PATCH, PATCH)
    decoder_biases: Array  # (PATCH, PATCH)


def random_patches(images: Array, count: int, rng: np.random.Generator) -> Array:
    """(count, PATCH, PATCH) patches of (N, rows, columns) images."""
    patches = sliding_window_view(images, (PATCH, PATCH), axis=(1, 2))  # type: ignore[call-overload]
    return patches[tuple(rng.integers(size, size=count) for size in patches.shape[:3])]


def divergence(target: float, activations: Tensor) -> Tensor:
    """Eq. 1, for each unit's mean activation."""
    return target * torch.log(target / activations) + (1 - target) * torch.log((1 - target) / (1 - activations))


def objective(patches: Tensor, encoder: Tensor, biases: Tensor, decoder: Tensor, decoder_biases: Tensor) -> Tensor:
    """Eq. 2, divided by the number of (N, pixels) patches so that λ and β do not depend on it."""
    errors, activations = [], []
    for part in patches.split(2000):  # small enough for the allocator to reuse its memory
        hidden = torch.sigmoid(torch.addmm(biases, part, encoder.T))
        errors.append(functional.mse_loss(torch.addmm(decoder_biases, hidden, decoder), part, reduction="sum"))
        activations.append(hidden.sum(dim=0))
    decay = encoder.square().sum() + decoder.square().sum()
    sparsity = divergence(SPARSITY, (torch.stack(activations).sum(dim=0) / len(patches)).clamp(1e-6, 1 - 1e-6)).sum()
    return torch.stack(errors).sum() / len(patches) + WEIGHT_DECAY * decay + SPARSITY_WEIGHT * sparsity


def train_autoencoder(patches: Array, rng: np.random.Generator, iterations: int = ITERATIONS) -> AutoEncoder:
    """Minimise Eq. 2 by L-BFGS on back-propagated gradients."""
    # Centring only helps the optimiser: the mean goes back into the biases.
    mean = patches.mean(axis=0, dtype=np.float64).astype(np.float32)
    inputs = torch.from_numpy((patches - mean).reshape(len(patches), -1))
    encoder, decoder = rng.uniform(-1, 1, (2, UNITS, PATCH**2)) / PATCH
    starts = (encoder, np.full(UNITS, np.log(SPARSITY / (1 - SPARSITY))), decoder, np.zeros(PATCH**2))
    weights = [torch.tensor(start, dtype=torch.float32, requires_grad=True) for start in starts]
    optimiser = torch.optim.LBFGS(weights, max_iter=iterations, history_size=20, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        loss = objective(inputs, *weights)
        loss.backward()
        return loss.detach()

    optimiser.step(evaluate)
    encoder, biases, decoder, decoder_biases = (weight.detach().numpy() for weight in weights)
    shape = (UNITS, PATCH, PATCH)
    return AutoEncoder(
        encoder.reshape(shape),
        biases - encoder @ mean.ravel(),
        decoder.reshape(shape),
        decoder_biases.reshape(mean.shape) + mean,
    )
