"""The keypoint network, its loss and its export."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, interpolate, normalize

from ...skeleton import KEYPOINTS, POSTURES
from ..default.export import ACTIVATION_CODE, CHANNELS_LAST, Graph, linear, parameters_of, traced
from ..default.losses import Batch
from ..default.networks import Layer, StackNetwork, chain, encode
from .samples import SHAPE

GRID = (SHAPE[0] // 4, SHAPE[1] // 4)
# (2, cells): each cell's x and y in window units.
CELLS = ((np.indices(GRID)[::-1].reshape(2, -1) + 0.5) / np.array(GRID[::-1])[:, None] - 0.5).astype(np.float32)
# Every cell votes for each keypoint: a heat, the offset to it in x and y, its depth, and whether it is visible.
VOTE_SCALES = np.array([1, 0.1, 0.1, 0.2, 1], np.float32)
SHARPNESS = 3.0  # of the softmax over the heat, so that the weaker of two guesses does not pull the stronger away
SPREAD = 0.8  # cells; the deviation of a heatmap's target


class KeypointNetwork(nn.Module):
    """A small U-Net. Its bottleneck sees the whole body, which is what tells left from right."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = chain(4, (16, 2), (32, 2), (32, 1))
        self.middle = chain(32, (64, 2), (64, 1), (64, 1), (64, 1))
        self.coarse = chain(64, (96, 2), (96, 1))
        self.whole = Layer(96, 192, kernel=(4, 3), pad=0)
        self.context = Layer(192, 32, kernel=(1, 1), pad=0)
        self.middle_up = nn.Sequential(Layer(64 + 96 + 32, 96, kernel=(1, 1), pad=0), Layer(96, 64))
        self.fine_up = nn.Sequential(Layer(32 + 64, 64, kernel=(1, 1), pad=0), Layer(64, 64))
        self.votes = nn.Linear(64, len(VOTE_SCALES) * len(KEYPOINTS))
        self.head = nn.Linear(192, 3 + len(POSTURES))

    def start_from(self, stack: StackNetwork) -> None:
        """CNN1 already knows which pixels are this person's."""
        self.fine.load_state_dict(stack.cnn1_fine.state_dict())
        self.middle.load_state_dict(stack.cnn1_coarse[:4].state_dict())

    def trunk(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(encoded)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = self.whole(coarse)
        context = interpolate(self.context(whole), scale_factor=(GRID[0] / 2, GRID[1] / 2))
        middle = self.middle_up(torch.cat([middle, interpolate(coarse, scale_factor=(2.0, 2.0)), context], dim=1))
        return self.fine_up(torch.cat([fine, interpolate(middle, scale_factor=(2.0, 2.0))], dim=1)), whole.flatten(1)

    def forward(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Unscaled votes (N, cells, 5, K), facing (N, 3) and posture logits."""
        cells, whole = self.trunk(encode(depth, geometry))
        votes = self.votes(cells.permute(0, 2, 3, 1)).float().reshape(len(depth), -1, len(VOTE_SCALES), len(KEYPOINTS))
        outputs = self.head(whole).float()
        return votes, outputs[:, :3], outputs[:, 3:]


def keypoint_loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    votes, facing, postures = network(batch["depth"], batch["geometry"])
    heat, across, down, depth, visible = votes.unbind(2)
    x, y, z, seen = batch["keypoints"][:, None].unbind(3)
    columns, rows = (((torch.arange(count, device=x.device) + 0.5) / count - 0.5)[:, None] for count in GRID[::-1])

    def near(place: Tensor, cells: Tensor) -> Tensor:
        """A keypoint outside the window is left to the cells at its border."""
        return (-0.5 * ((place.clamp(-0.5, 0.5) - cells) * len(cells) / SPREAD) ** 2).softmax(dim=1)

    target = (near(y, rows)[:, :, None] * near(x, columns)[:, None]).flatten(1, 2)
    errors = (across - ((x - columns) / VOTE_SCALES[1]).repeat(1, GRID[0], 1)).abs()
    errors = errors + (down - ((y - rows) / VOTE_SCALES[2]).repeat_interleave(GRID[1], dim=1)).abs()
    errors = errors + (depth - z / VOTE_SCALES[3]).abs() - heat.log_softmax(dim=1)
    inside = (x.abs() < 0.5) & (y.abs() < 0.5)
    weights = torch.where(seen > 0, 1.0, torch.where(inside, 0.35, 0.03))[:, 0]
    # Visibility is read where the heat is, which for a hidden keypoint is often not where it is.
    visibility = (heat.detach().softmax(dim=1) * visible).sum(dim=1)
    loss = (
        ((target * errors).sum(dim=1) * weights).mean()
        + 0.5 * binary_cross_entropy_with_logits(visibility, seen[:, 0])
        + 0.6 * (normalize(facing, eps=0.3) - batch["facing"]).norm(dim=1).mean()
        + 0.5 * cross_entropy(postures, batch["posture"], label_smoothing=0.02)
    )
    return loss, torch.zeros_like(facing[:, 0])


def export_keypoints(network: KeypointNetwork) -> bytes:
    graph, count = Graph(SHAPE), len(KEYPOINTS)
    cells, whole = traced(graph, network)
    weight, bias = parameters_of(network.head)
    linear(graph, whole, weight[:3], bias[:3], name="facing")
    linear(graph, whole, weight[3:], bias[3:], name="postures")

    weight, bias = (array.reshape(len(VOTE_SCALES), count, -1) for array in parameters_of(network.votes))
    cells = graph("Reshape", graph("Transpose", cells, perm=CHANNELS_LAST), [0, -1, weight.shape[2]])
    cells = graph("DequantizeLinear", cells, *ACTIVATION_CODE)
    heat = graph("Transpose", graph("MatMul", cells, SHARPNESS * weight[0].T), perm=[0, 2, 1])
    shares = graph("Softmax", heat, axis=2)  # (N, K, cells)
    # The votes are linear in the features, so the features are averaged first, and each keypoint votes once.
    pooled = graph("Unsqueeze", graph("MatMul", shares, cells), [2])
    weight, bias = (array[1:].transpose(1, 2, 0) * VOTE_SCALES[1:] for array in (weight, bias))
    votes = graph("Squeeze", graph("Add", graph("MatMul", pooled, weight), bias), [2])
    votes = graph("Add", votes, graph("MatMul", shares, np.pad(CELLS.T, ((0, 0), (0, 2)))))
    confidence = graph("Sigmoid", graph("Slice", votes, [3], [4], [2]))
    graph("Concat", graph("Slice", votes, [0], [3], [2]), confidence, axis=2, name="keypoints")
    return graph.serialised({"keypoints": (count, 4), "facing": (3,), "postures": (len(POSTURES),)})
