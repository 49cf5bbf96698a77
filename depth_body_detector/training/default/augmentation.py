"""Every time that a window is shown, it is bent and spoiled anew, so that the network cannot learn it by heart."""

from __future__ import annotations

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from ...stages.windows import OUTSIDE
from .losses import Batch
from .packing import HOLE_CODE, OFFSETS, OUTSIDE_CODE


def augmented(batch: Batch) -> Batch:
    """Takes packed windows, and gives them in metres with a channel axis."""
    codes, geometry = batch["depth"][:, None], batch["geometry"]
    count, device = len(codes), codes.device
    noise = torch.randn(count, 8, device=device).clamp(-2, 2)
    mirror = torch.where(torch.rand(count, device=device) < 0.5, -1.0, 1.0)
    zoom, shift = 0.98 + 0.04 * noise[:, :2], 0.03 * noise[:, 2:4]
    scale = torch.stack([zoom[:, 0] * mirror, zoom[:, 1]], dim=1)
    ripples = 0.016 * torch.randn(count, 2, 6, 5, device=device)

    def resampled(image: Tensor) -> Tensor:
        places = _places(image.shape[2], image.shape[3], device)
        grid = places * scale[..., None, None] + shift[..., None, None] + _stretched(ripples, image)
        grid[:, 0] += 0.05 * noise[:, 4, None, None] * places[1]  # a lean
        return grid_sample(image.float(), grid.permute(0, 2, 3, 1), "nearest", "border", align_corners=False)

    corners = (batch["box"].view(-1, 2, 2) - shift[:, None] / 2) / scale[:, None]
    depth_shift = 0.03 * noise[:, 5]
    result = {
        "role": batch["role"],
        "depth": _corrupted(resampled(codes).long(), geometry[:, 2] + depth_shift),
        "geometry": torch.cat([geometry[:, :2] * zoom * (1 + 0.025 * noise[:, 6:8]), geometry[:, 2:]], dim=1),
        "box": torch.cat([corners.amin(dim=1), corners.amax(dim=1)], dim=1),
    }
    if "body" in batch:
        return result | {"body": resampled(batch["body"][:, None])[:, 0]}
    return result | {"offset": batch["offset"] + depth_shift}


def _corrupted(codes: Tensor, planes: Tensor) -> Tensor:
    count, device = len(codes), codes.device
    noise = torch.randn(5, count, 1, 1, 1, device=device).clamp(-2, 2)
    odds = torch.rand(2, count, 1, 1, 1, device=device)
    offsets = _offsets(device)[codes]
    blots = _stretched(torch.randn(count, 2, codes.shape[2] // 5, codes.shape[3] // 5, device=device), codes)
    tilt = 0.06 * noise[1] * _places(codes.shape[2], codes.shape[3], device)[1]
    depth = offsets * (1 + 0.09 * noise[0]) + tilt + 0.008 * noise[2] * blots[:, :1] + planes[:, None, None, None]

    is_hole = (codes == HOLE_CODE) | ((odds[0] < 0.15) & (blots[:, 1:] > 1.3 + 0.2 * noise[3]))
    is_hole |= (odds[1] < 0.06) & (offsets > 0.9 + 0.1 * noise[4])  # a background beyond the camera's reach
    return torch.where(codes == OUTSIDE_CODE, OUTSIDE, torch.where(is_hole, 0.0, depth.clamp(min=0.01)))


def _stretched(coarse: Tensor, like: Tensor) -> Tensor:
    """Bilinear enlargement as two products, which is much faster than `interpolate` for many small images."""
    down = _enlarger(coarse.shape[2], like.shape[2], like.device)
    return down.T @ coarse @ _enlarger(coarse.shape[3], like.shape[3], like.device)


@cache
def _enlarger(before: int, after: int, device: torch.device) -> Tensor:
    return interpolate(torch.eye(before)[None], after, mode="linear", align_corners=True)[0].to(device)


@cache
def _places(rows: int, columns: int, device: torch.device) -> Tensor:
    """(2, rows, columns): each pixel's x and y, from -1 to 1."""
    x, y = ((torch.arange(count, device=device) + 0.5) * 2 / count - 1 for count in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


@cache
def _offsets(device: torch.device) -> Tensor:
    return torch.from_numpy(OFFSETS).to(device)
