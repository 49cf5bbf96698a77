"""What the networks are asked to learn. No shape here depends on the data, so a GPU can replay a whole step."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .samples import BACKGROUND, IGNORED, PERSON

Batch = dict[str, Tensor]


def gate_loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the loss, and each window's logit."""
    logits, boxes, offsets = network(batch["depth"], batch["geometry"])
    role = batch["role"]
    overlap, box_loss = _box_terms(boxes, batch["box"])
    # Of several windows on one person, the one with the best box should score highest.
    target = (role == PERSON) * (0.5 + 0.6 * overlap).clamp(max=1)
    score_loss = cross_entropy(logits, target, reduction="none") * (role != IGNORED)
    place_loss = box_loss + (offsets - batch["offset"]).abs()
    return (score_loss + place_loss * (role == PERSON)).mean(), logits


def stack_loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    logits, boxes, bodies = network(batch["depth"], batch["geometry"])
    role = batch["role"]
    overlap, box_loss = _box_terms(boxes, batch["box"])
    target = (role == PERSON) * ((overlap - 0.3) / 0.35).clamp(0, 1)
    score_loss = cross_entropy(logits, target, reduction="none") * (role != IGNORED)
    body_loss = cross_entropy(bodies, batch["body"].float(), reduction="none").mean(dim=(1, 2))
    box_weight = (role == PERSON) + 0.3 * (role == IGNORED)
    return (
        2 * score_loss + box_loss * box_weight + body_loss * torch.where(role == BACKGROUND, 1.5, 3.0)
    ).mean(), logits


def _box_terms(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    shared = _area(torch.maximum(boxes[:, :2], truth[:, :2]), torch.minimum(boxes[:, 2:], truth[:, 2:]))
    overlap = shared / (_area(boxes[:, :2], boxes[:, 2:]) + _area(truth[:, :2], truth[:, 2:]) - shared + 1e-6)
    return overlap.detach(), 1 - overlap + (boxes - truth).abs().sum(dim=1)


def _area(low: Tensor, high: Tensor) -> Tensor:
    sides = (high - low).clamp(min=0)
    return sides[:, 0] * sides[:, 1]
