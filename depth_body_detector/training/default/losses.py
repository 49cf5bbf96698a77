"""What the networks are asked to learn. No shape here depends on the data, so a GPU can replay a whole step."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .samples import BACKGROUND, IGNORED, PERSON, SECOND

Batch = dict[str, Tensor]


def gate_loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the loss, and each window's first logit. Two people may be proposed in either order."""
    logits, boxes, offsets = network(batch["depth"], batch["geometry"])

    def loss(proposal: int, prefix: str) -> Tensor:
        role = batch[f"{prefix}role"]
        iou, box_loss = _box_terms(boxes[:, proposal], batch[f"{prefix}box"])
        # Of several windows on one person, the one with the best box should score highest.
        target = (role == PERSON) * (0.5 + 0.6 * iou).clamp(max=1)
        score_loss = cross_entropy(logits[:, proposal], target, reduction="none") * (role != IGNORED)
        return score_loss + (box_loss + (offsets[:, proposal] - batch[f"{prefix}offset"]).abs()) * (role == PERSON)

    in_order, swapped = loss(0, "") + loss(1, SECOND), loss(1, "") + loss(0, SECOND)
    both = (batch["role"] == PERSON) & (batch[f"{SECOND}role"] == PERSON)
    return torch.where(both, torch.minimum(in_order, swapped), in_order).mean(), logits[:, 0]


def stack_loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    logits, boxes, bodies = network(batch["depth"], batch["geometry"])
    role = batch["role"]
    iou, box_loss = _box_terms(boxes, batch["box"])
    target = (role == PERSON) * ((iou - 0.3) / 0.35).clamp(0, 1)
    score_loss = cross_entropy(logits, target, reduction="none") * (role != IGNORED)
    body_loss = cross_entropy(bodies, batch["body"].float(), reduction="none").mean(dim=(1, 2))
    box_weight = (role == PERSON) + 0.3 * (role == IGNORED)
    return (
        2 * score_loss + box_loss * box_weight + body_loss * torch.where(role == BACKGROUND, 1.5, 3.0)
    ).mean(), logits


def _box_terms(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    shared = _area(torch.maximum(boxes[:, :2], truth[:, :2]), torch.minimum(boxes[:, 2:], truth[:, 2:]))
    iou = shared / (_area(boxes[:, :2], boxes[:, 2:]) + _area(truth[:, :2], truth[:, 2:]) - shared + 1e-6)
    return iou.detach(), 1 - iou + (boxes - truth).abs().sum(dim=1)


def _area(low: Tensor, high: Tensor) -> Tensor:
    sides = (high - low).clamp(min=0)
    return sides[:, 0] * sides[:, 1]
