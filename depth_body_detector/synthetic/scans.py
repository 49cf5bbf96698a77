"""Real material for scenes: empty rooms, shapes cut from them, and scanned or traced bodies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..errors import InputError
from .meshes import Mesh, relief
from .people import Figure
from .raster import View, camera_pose
from .rng import Rng

CUTOUT_FOCAL = 285.0  # pixels; only proportions matter, since each body is scaled to a drawn height
ROOM_FOCAL = 260.0  # pixels; larger frames are shrunk to this


@dataclass(frozen=True, eq=False)
class Room:
    depth: Array  # uint16 millimetres
    camera: Camera


@dataclass(frozen=True, eq=False)
class Scans:
    rooms: Sequence[Room] = ()
    cutouts: Sequence[Path] = ()  # depth images of one body on nothing
    silhouettes: Sequence[Path] = ()  # masks of one upright body

    def backdrop(self, rng: Rng, rescale: bool = True, roll: float = 0.0) -> tuple[View, Array]:
        """A room in metres, mirrored and resized at random, and a view whose floor is about the room's."""
        room = rng.choice(self.rooms)
        depth: Array = room.depth.astype(np.float32) * (0.001 * (rng.log_uniform(0.7, 1.35) if rescale else 1))
        camera = room.camera
        if rng.bernoulli(0.5):
            depth, camera = (
                depth[:, ::-1].copy(),
                Camera(camera.fx, camera.fy, depth.shape[1] - 1 - camera.cx, camera.cy),
            )
        pitch, z = -rng(0, 0.3), depth[::8, ::8]
        slopes = (np.arange(len(depth))[::8, None] - camera.cy) / camera.fy
        height = float(np.clip(np.percentile(z * (slopes * math.cos(pitch) - math.sin(pitch)), 98), 0.7, 1.9))
        if roll:
            turn = cv2.getRotationMatrix2D((camera.cx, camera.cy), math.degrees(roll), 1)
            border = rng.choice([cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT])
            depth = cv2.warpAffine(depth, turn, depth.shape[::-1], flags=cv2.INTER_NEAREST, borderMode=border)
        return View(camera, depth.shape, camera_pose((0, 0, height), pitch, roll)), depth

    def shape(self, rng: Rng) -> Mesh:
        """Something real, cut out along its own outline and resized to anything from a bag to a wardrobe."""
        return _room_shape(self, rng.randrange(20 * len(self.rooms)))

    def figure(self, rng: Rng) -> Figure:
        traced = self.silhouettes and (not self.cutouts or rng.bernoulli(0.4))
        mesh = _inflated(rng.choice(self.silhouettes), rng) if traced else _cutout(rng.choice(self.cutouts))
        stature = rng(1.5, 1.9)
        size = stature / mesh.top if traced else rng(0.9, 1.1)
        mesh = mesh.moved(turn=np.diag([rng.sign() * rng(0.92, 1.15), 1, 1]) * size)
        return Figure(mesh, stature, "standing", np.array([0, 0, mesh.top - 0.15]))


def _read(path: Path, flags: int) -> Array:
    image = cv2.imread(str(path), flags)
    if image is None or not image.any():
        raise InputError(f"{path}: not an image of a body")
    x, y, width, height = cv2.boundingRect((image > 0).astype(np.uint8))
    return image[y : y + height, x : x + width]


def _upright(depth: Array, pixel: float) -> Mesh:
    """A patch of metres as a surface that faces -y."""
    rows, columns = np.indices(depth.shape) * pixel
    return relief(np.dstack([columns, depth, -rows]), depth > 0)


@lru_cache(maxsize=2000)
def _cutout(path: Path) -> Mesh:
    depth = _read(path, cv2.IMREAD_ANYDEPTH) * 0.001
    valid = (depth > 0).astype(float)
    depth = valid * cv2.blur(depth, (3, 3)) / cv2.blur(valid, (3, 3)).clip(0.01)  # a sensor adds its noise later
    return _upright(depth, float(np.median(depth[depth > 0])) / CUTOUT_FOCAL)


def _inflated(path: Path, rng: Rng) -> Mesh:
    mask = _read(path, cv2.IMREAD_GRAYSCALE)
    mask = np.pad(cv2.resize(mask, None, fx=130 / len(mask), fy=130 / len(mask), interpolation=cv2.INTER_AREA) > 100, 1)
    pixel = 1.7 / 130
    inset = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3) * pixel
    bulge = cv2.GaussianBlur(np.sqrt(inset * rng(0.06, 0.14)), (0, 0), 1)
    return _upright((2 - bulge + 0.025 * rng.field(mask.shape, 22) + 0.005 * rng.field(mask.shape, 5)) * mask, pixel)


@lru_cache(maxsize=4000)
def _room_shape(scans: Scans, number: int) -> Mesh:
    rng = Rng(number)
    best, best_standing_out = np.ones((20, 20), np.float32), -1.0
    for _ in range(4):
        room = rng.choice(scans.rooms)
        depth = room.depth[::2, ::2] * np.float32(0.001)
        row, column = rng.randrange(len(depth)), rng.randrange(depth.shape[1])
        half_height, half_width = rng.randint(15, 55), rng.randint(10, 35)
        top, left = max(row - half_height, 0), max(column - half_width, 0)
        patch = depth[top : row + half_height, left : column + half_width]
        slab = (np.abs(patch - depth[row, column]) < rng(0.15, 0.45)) & (patch > 0)
        _, labels = cv2.connectedComponents(
            cv2.morphologyEx(slab.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        )
        piece = (labels == labels[row - top, column - left]) & (labels > 0) & slab
        border = np.concatenate([piece[0], piece[:, 0], piece[:, -1]])
        if piece.sum() > 150 and 1 - border.mean() > best_standing_out:
            best, best_standing_out = patch * piece * (2 / depth[row, column]), 1 - border.mean()
    mesh = _upright(best, 2 / (ROOM_FOCAL / 2))
    return mesh.moved(turn=np.eye(3) * min(rng(0.6, 1.9) / mesh.top, 2.5))
