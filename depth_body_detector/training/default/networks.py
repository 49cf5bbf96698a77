"""The trainable networks of the default recipe. `export.py` traces each one's `trunk` into 8-bit ONNX."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

CEILING = 6.0  # every activation is clipped to 0..6, so one fixed 8-bit scale fits all and nothing is calibrated
DEPTH_SPANS = (1.3, 0.35)  # metres before and behind its plane that a window resolves
BODY_GAIN, BODY_LEVEL = 3.0, CEILING / 2  # from the decoder's range to the logit of "this pixel is body"


def encode(depth: Tensor, geometry: Tensor) -> Tensor:
    """Four channels from -1 to 1: depth from the plane, coarse and fine; reading, hole or outside; the window's size.

    Without a reading, a pixel counts as far. Width and height take turns by row, which a stride of 2 tells apart.
    """
    relative = torch.where(depth > 0, depth - geometry[:, 2, None, None, None], 2 * DEPTH_SPANS[0])
    size = (geometry[:, None, :2, None] * 0.5 - 1).repeat(1, 1, depth.shape[2] // 2, 1).expand_as(depth)
    channels = [*(relative / span for span in DEPTH_SPANS), depth.sign(), size]
    return torch.stack([channel[:, 0] for channel in channels], dim=3).clamp_(-1, 1).permute(0, 3, 1, 2)


class Layer(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, kernel: tuple[int, int] = (3, 3), pad: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, pad, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor, clip: bool = True) -> Tensor:
        if self.training:
            features = self.norm(self.conv(features))
        else:
            features = nn.functional.conv2d(features, *self.folded(), self.conv.stride, self.conv.padding)
        return nn.functional.hardtanh(features, 0, CEILING, inplace=True) if clip else features

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of one convolution that also does the batch normalisation, with frozen statistics."""
        norm = self.norm
        assert norm.running_mean is not None
        assert norm.running_var is not None
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain


def chain(inputs: int, *steps: tuple[int, int]) -> nn.Sequential:
    """3x3 layers from (channels, stride) pairs."""
    return nn.Sequential(*(Layer(before[0], *after) for before, after in pairwise([(inputs, 0), *steps])))


class GateNetwork(nn.Module):
    """Gives two proposals a window, each a logit, a box in window units and a depth from the window's plane."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *chain(4, (16, 2), (32, 2), (32, 1), (64, 2)),
            Layer(64, 96, kernel=(4, 3), pad=0),
            Layer(96, 128, kernel=(1, 1), pad=0),
        )
        self.head, self.second_head = nn.Linear(128, 6), nn.Linear(128, 6)

    def upgraded(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The weights of a model folder of version 1 have one head. The second starts as its timid copy."""
        bias = tensors["gate.head.bias"] - 3 * torch.eye(6)[0]
        return {"gate.second_head.weight": tensors["gate.head.weight"], "gate.second_head.bias": bias} | tensors

    def trunk(self, encoded: Tensor) -> tuple[Tensor]:
        return (self.layers(encoded).flatten(1),)

    def forward(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        [features] = self.trunk(encode(depth, geometry))
        with torch.autocast(depth.device.type, enabled=False):
            outputs = torch.stack([head(features.float()) for head in (self.head, self.second_head)], dim=1)
        return outputs[..., 0], corners(outputs[..., 1:5]), outputs[..., 5]


class StackNetwork(nn.Module):
    """CNN1, a decoder that rebuilds the body from CNN1's features, and CNN2, which sees only what was rebuilt.

    The rebuilt image has 32x24 pixels of 8 channels, kept as 16x12 blocks of 2x2. Its first channel is the body.
    """

    def __init__(self) -> None:
        super().__init__()
        self.cnn1_fine = chain(4, (16, 2), (32, 2), (32, 1))
        self.cnn1_coarse = nn.Sequential(
            *chain(32, (64, 2), (64, 1), (64, 1), (64, 1)), Layer(64, 32, kernel=(1, 1), pad=0)
        )
        self.inversion = Layer(64, 32)
        self.cnn2 = nn.Sequential(*chain(32, (64, 2), (64, 1), (96, 2)), Layer(96, 128, kernel=(4, 3), pad=0))
        self.head = nn.Linear(128, 5)  # its logit trains the features; the SVM then takes its place
        nn.init.constant_(self.inversion.norm.bias[:4], BODY_LEVEL - 0.5)

    def trunk(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.cnn1_fine(encoded)
        coarse = nn.functional.interpolate(self.cnn1_coarse(fine), scale_factor=(2.0, 2.0))
        rebuilt = self.inversion(torch.cat([fine, coarse], dim=1), clip=False)
        return self.cnn2(nn.functional.hardtanh(rebuilt, 0, CEILING)).flatten(1), rebuilt

    def forward(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, rebuilt = self.trunk(encode(depth, geometry))
        with torch.autocast(depth.device.type, enabled=False):
            outputs = self.head(features.float())
            # Not clipped here, so that a pixel that is far wrong still has a gradient.
            bodies = (nn.functional.pixel_shuffle(rebuilt[:, :4].float(), 2)[:, 0] - BODY_LEVEL) * BODY_GAIN
        return outputs[:, 0], corners(outputs[:, 1:]), bodies


BOX_STEP = 0.25  # scales the head's outputs to the size of real corrections
USUAL_BOX = (-0.25, -0.3, 0.25, 0.3)


def corners(outputs: Tensor) -> Tensor:
    return outputs * BOX_STEP + torch.stack([torch.full_like(outputs[..., 0], edge) for edge in USUAL_BOX], dim=-1)
