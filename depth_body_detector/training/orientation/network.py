"""The trainable orientation network, its batches and its loss."""

from __future__ import annotations

import io
import warnings

import torch
from torch import Tensor, nn

from ...checks.orientation import OUTPUTS, SIDE, UPS
from ..default.losses import Batch
from ..default.networks import Layer, chain
from ..default.store import Store

SHARPNESS = 12.0  # of the labels: a roll of 45 degrees is a tie, and one of 30 is odds of 80 to 1
STEEP = (0.75, 0.9)  # sines of the tilts, 49 and 64 degrees, between which a view comes to be from above


class Orienter(nn.Module):
    """Gives the logits of `Orientation.turns`, and its `log_scale` with the logarithm of its `spread`."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *chain(8, (16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2)), Layer(96, 128, kernel=(3, 3), pad=0)
        )
        self.head = nn.Linear(128, 7)
        self.register_buffer("places", (torch.arange(SIDE) + 0.5) / SIDE - 0.5)

    def forward(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(depth.device.type, enabled=False):
            channels, log_mean = self._encoded(depth, geometry)
        features = self.layers(channels).flatten(1)
        with torch.autocast(depth.device.type, enabled=False):
            outputs = self.head(features.float())
        return outputs[:, :5], torch.cat([outputs[:, 5:6] + 1 - log_mean.flatten(1), outputs[:, 6:] - 1], dim=1)

    def _encoded(self, depth: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        """Channels that no unit changes: relative depth, validity, slopes and steps both ways, and each pixel's ray."""
        valid, logs = depth.sign(), depth.clamp(min=1e-6).log()
        log_mean = (logs * valid).sum((2, 3), keepdim=True) / valid.sum((2, 3), keepdim=True).clamp(min=1)
        width, height = geometry[:, 0, None, None, None], geometry[:, 1, None, None, None]
        across = (logs[..., 1:] - logs[..., :-1]) * (valid[..., 1:] * valid[..., :-1]) * (SIDE / width)
        down = (logs[:, :, 1:] - logs[:, :, :-1]) * (valid[:, :, 1:] * valid[:, :, :-1]) * (SIDE / height)
        slopes = torch.cat([torch.cat([across, across[..., -1:]], 3), torch.cat([down, down[:, :, -1:]], 2)], 1)
        places: Tensor = self.get_buffer("places")
        rays = (valid * (2 * width * places), valid * (2 * height * places[:, None]))
        relative = (logs - log_mean).clamp(-2, 2) * valid
        return torch.cat([relative, valid, (slopes * 0.6).tanh(), (slopes * 0.08).tanh(), *rays], 1), log_mean


class Thumbnails(Store):
    """Each batch holds all eight turns and mirror images in equal parts."""

    def draw(self, count: int) -> tuple[Tensor, Batch]:
        places = (torch.rand(count, device=self._device) * (self._filled - 0.5)).long()
        depth, geometry, up = (self._columns[name][places].float() for name in ("depth", "geometry", "up"))
        for part in range(8):
            rows = slice(part, None, 8)
            if part & 1:
                depth[rows], geometry[rows] = depth[rows].transpose(1, 2).clone(), geometry[rows].flip(1)
                up[rows, :2] = up[rows, :2].flip(1)
            for axis in (0, 1):
                if part & (2 << axis):
                    depth[rows] = depth[rows].flip(2 - axis)
                    up[rows, axis] *= -1
        return places, {"depth": depth[:, None], "geometry": geometry, "up": up}

    def note(self, places: Tensor, logits: Tensor) -> None:
        """All thumbnails are drawn equally often, which keeps the logits calibrated."""


def loss(network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Cross-entropy of the turn, and the Laplace likelihood of the scale, which is 1 for these metres."""
    logits, distance = network(batch["depth"], batch["geometry"])
    with torch.autocast(logits.device.type, enabled=False):
        x, y, z = batch["up"].unbind(1)
        alignments = torch.stack([x * up[0] + y * up[1] for up in UPS], 1)
        alignments = alignments / torch.hypot(x, y).clamp(min=1e-3)[:, None]
        above = ((-z - STEEP[0]) / (STEEP[1] - STEEP[0])).clamp(0, 1)[:, None]
        labels = torch.cat([(SHARPNESS * alignments).softmax(1) * (1 - above), above], 1)
        scale = distance[:, 0].abs() * (-distance[:, 1]).exp() + distance[:, 1]
        return nn.functional.cross_entropy(logits, labels) + 0.3 * scale.mean(), logits


def export(network: Orienter) -> bytes:
    """In floats: it runs a few times a second at most."""
    file, inputs = io.BytesIO(), ["depth", "geometry"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of this exporter, the one that writes opset 13
        torch.onnx.export(
            network.cpu().eval(),
            (torch.ones(2, 1, SIDE, SIDE), torch.ones(2, 2)),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=13,
            input_names=inputs,
            output_names=list(OUTPUTS),
            dynamic_axes={name: {0: "N"} for name in (*inputs, *OUTPUTS)},
        )
    return file.getvalue()
