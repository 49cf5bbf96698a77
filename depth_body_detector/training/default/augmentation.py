"""Data augmentation: each time that a window is shown, it is warped and corrupted anew, against overfitting."""

from __future__ import annotations

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from ...skeleton import KEYPOINTS
from ...stages.windows import OUTSIDE
from .losses import Batch
from .packing import HOLE_CODE, OFFSETS, OUTSIDE_CODE


def augmented(batch: Batch) -> Batch:
    """Takes packed windows, and gives them in metres with a channel axis. The labels move with them."""
    codes, geometry = batch["depth"][:, None], batch["geometry"]
    count, device = len(codes), codes.device
    noise = torch.randn(count, 10, device=device).clamp(-2, 2)
    mirror = torch.where(torch.rand(count, device=device) < 0.5, -1.0, 1.0)
    zoom, shift, lean = 0.98 + 0.04 * noise[:, :2], 0.03 * noise[:, 2:4], 0.05 * noise[:, 4]
    scale = torch.stack([zoom[:, 0] * mirror, zoom[:, 1]], dim=1)
    ripples = 0.016 * torch.randn(count, 2, 6, 5, device=device)
    depth_shift, depth_gain, tilt = 0.03 * noise[:, 5], 1 + 0.09 * noise[:, 8], 0.06 * noise[:, 9]

    def resampled(image: Tensor) -> Tensor:
        places = _places(image.shape[2], image.shape[3], device)
        grid = places * scale[..., None, None] + shift[..., None, None] + _stretched(ripples, image)
        grid[:, 0] += lean[:, None, None] * places[1]
        return grid_sample(image.float(), grid.permute(0, 2, 3, 1), "nearest", "border", align_corners=False)

    result = batch | {
        "depth": _corrupted(resampled(codes).long(), geometry[:, 2] + depth_shift, depth_gain, tilt),
        "geometry": torch.cat([geometry[:, :2] * zoom * (1 + 0.025 * noise[:, 6:8]), geometry[:, 2:]], dim=1),
    }
    for name in batch:
        if name.endswith("box"):
            corners = (batch[name].view(-1, 2, 2) - shift[:, None] / 2) / scale[:, None]
            result[name] = torch.cat([corners.amin(dim=1), corners.amax(dim=1)], dim=1)
        elif name.endswith("offset"):
            result[name] = batch[name] + depth_shift
    if "body" in batch:
        result["body"] = resampled(batch["body"][:, None])[:, 0]
    if "keypoints" in batch:
        keypoints = torch.where(mirror[:, None, None] < 0, batch["keypoints"][:, _mirrored(device)], batch["keypoints"])
        places = (2 * keypoints[..., :2] - shift[:, None]) / scale[:, None]
        ripple = grid_sample(ripples, places[:, None], padding_mode="border", align_corners=True)[:, :, 0].mT
        x, y = (places - ripple / scale[:, None]).unbind(2)
        x = x - (lean / scale[:, 0])[:, None] * y
        z = keypoints[..., 2] * depth_gain[:, None] + tilt[:, None] * y + depth_shift[:, None]
        result["keypoints"] = torch.stack([x / 2, y / 2, z, keypoints[..., 3]], dim=2)
        result["facing"] = torch.cat([batch["facing"][:, :1] * mirror[:, None], batch["facing"][:, 1:]], dim=1)
    return result


def _corrupted(codes: Tensor, *per_window: Tensor) -> Tensor:
    """`per_window` are the plane in metres, the gain of depth from it, and a tilt."""
    count, device = len(codes), codes.device
    plane, gain, tilt = (values[:, None, None, None] for values in per_window)
    noise = torch.randn(3, count, 1, 1, 1, device=device).clamp(-2, 2)
    draws = torch.rand(2, count, 1, 1, 1, device=device)
    offsets = _offsets(device)[codes]
    blots = _stretched(torch.randn(count, 2, codes.shape[2] // 5, codes.shape[3] // 5, device=device), codes)
    down = _places(codes.shape[2], codes.shape[3], device)[1]
    depth = offsets * gain + tilt * down + 0.008 * noise[0] * blots[:, :1] + plane

    is_hole = (codes == HOLE_CODE) | ((draws[0] < 0.15) & (blots[:, 1:] > 1.3 + 0.2 * noise[1]))
    is_hole |= (draws[1] < 0.06) & (offsets > 0.9 + 0.1 * noise[2])  # a background beyond the camera's reach
    return torch.where(codes == OUTSIDE_CODE, OUTSIDE, torch.where(is_hole, 0.0, depth.clamp(min=0.01)))


@cache
def _mirrored(device: torch.device) -> Tensor:
    """Each keypoint's twin: after the nose, left and right take turns."""
    return torch.tensor([0, *(index + 1 if index % 2 else index - 1 for index in range(1, len(KEYPOINTS)))]).to(device)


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
