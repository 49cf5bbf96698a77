"""Feature visualisation, section 2.3: find the image that has the given features."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

ALPHA = 6  # the α-norm's; total variation's β is 2, which makes it a plain sum of squares


class Representation(Protocol):
    """Φ."""

    def linearised(self, image: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The features, and the function that takes a gradient by them back to the image."""

    def decode(self, features: Tensor) -> Tensor:
        """The image at which the descent starts."""


@dataclass(frozen=True)
class Inversion:
    steps: int = 12
    rate: float = 2.0  # η
    momentum: float = 0.55  # m
    range_weight: float = 1e-3  # λ of the α-norm
    variation_weight: float = 0.02  # λ of total variation

    def __call__(self, representation: Representation, features: Tensor) -> Tensor:
        *_, image = self.descend(representation, features)
        return image

    def descend(self, representation: Representation, features: Tensor) -> Iterator[Tensor]:
        """Eq. 8: the start, and the image after each step."""
        image = representation.decode(features)
        velocity: Tensor | float = 0.0
        yield image
        for _ in range(self.steps):
            velocity = self.momentum * velocity - self.rate * self.gradient(representation, features, image)
            image = image + velocity
            yield image

    def objective(self, representation: Representation, features: Tensor, image: Tensor) -> Tensor:
        """Eq. 7: the loss of Eq. 4 and the regularisers of Eq. 5 and 6."""
        loss = (representation.linearised(image)[0] - features).square().sum()
        variation = image.diff(dim=0).square().sum() + image.diff(dim=1).square().sum()
        return loss + self.range_weight * image.pow(ALPHA).sum() + self.variation_weight * variation

    def gradient(self, representation: Representation, features: Tensor, image: Tensor) -> Tensor:
        """The gradient of Eq. 7, written out because ONNX cannot differentiate."""
        current, pull_back = representation.linearised(image)
        squares = image * image
        tall = torch.cat([image[:1], image, image[-1:]])
        wide = torch.cat([image[:, :1], image, image[:, -1:]], dim=1)
        curvature = 4 * image - (tall[:-2] + tall[2:] + wide[:, :-2] + wide[:, 2:])
        return (
            pull_back(2 * (current - features))
            + ALPHA * self.range_weight * (squares * squares * image)
            + 2 * self.variation_weight * curvature
        )
