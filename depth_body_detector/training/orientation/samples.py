"""Thumbnails of scenes, with the direction of up. Free of torch, so that workers start quickly."""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import save_file

from ...arrays import Array
from ...atomic import replacing
from ...checks.orientation import thumbnail
from ...synthetic.rng import Rng
from ...synthetic.scenes import Scene
from ..default.workers import Scenes

VIEWS = 4  # thumbnails of each scene


def write_thumbnails(scenes: Scenes, folder: Path, numbers: range) -> Path:
    """Write a shard's thumbnails, unless an interrupted run has done so."""
    path = folder / f"{scenes.name} {numbers.start}.safetensors"
    if not path.exists():
        rng, views = Rng(f"{scenes.name} {numbers.start} thumbnails"), 1 if scenes.held_back else VIEWS
        rows = [_view(scene, rng if view else None) for scene in scenes(numbers) for view in range(views)]
        depth, geometry, up = map(np.stack, zip(*(row for row in rows if row[0].any()), strict=True))
        with replacing(path) as draft:
            save_file({"depth": depth.astype(np.float16), "geometry": geometry, "up": up.astype(np.float32)}, draft)
    return path


def _view(scene: Scene, rng: Rng | None) -> tuple[Array, Array, Array]:
    """The thumbnail in metres, its extent, and up in its optical frame; with `rng`, as another camera would see it."""
    depth, up = scene.depth, scene.pose[2, :3]
    if rng:
        if rng.bernoulli(0.15):
            roll = rng(-0.5, 0.5)
            turn = cv2.getRotationMatrix2D((scene.camera.cx, scene.camera.cy), math.degrees(roll), 1)
            depth = cv2.warpAffine(depth, turn, depth.shape[::-1], flags=cv2.INTER_NEAREST)
            up = np.array([*turn[:, :2] @ up[:2], up[2]])
        depth = _spoilt(_cropped(depth, rng), scene.camera.fy, rng)
    small, extent = thumbnail(depth, scene.camera)
    return small / 1000, extent, up


def _cropped(depth: Array, rng: Rng) -> Array:
    rows, columns = (round(side * rng(0.6, 1)) for side in depth.shape)
    top, left = rng.randint(0, depth.shape[0] - rows), rng.randint(0, depth.shape[1] - columns)
    return depth[top : top + rows, left : left + columns].copy()


def _spoilt(depth: Array, focal: float, rng: Rng) -> Array:
    """Rendered sensors are level. On its side, a camera has its shadows and blank borders above and below objects."""
    if rng.bernoulli(0.4):
        flipped = depth[:: rng.sign()]
        disparity = focal * rng(20, 90) / np.where(flipped > 0, flipped, np.inf)
        seen_at = np.arange(len(depth))[:, None] + disparity
        flipped[seen_at < np.maximum.accumulate(seen_at) - 0.3] = 0
    for side in (depth, depth[::-1], depth.T, depth.T[::-1]):
        if rng.bernoulli(0.3):
            side[: int(rng(0, 0.1) * len(side))] = 0
    if rng.bernoulli(0.25):
        depth[rng.field(depth.shape, rng.log_uniform(2, 40)) > rng(0.5, 2)] = 0
    if rng.bernoulli(0.15):  # a short range
        depth[depth > np.percentile(depth[::8, ::8], rng(55, 95)) + 1] = 0
    return depth
