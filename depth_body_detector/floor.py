"""The floor plane: found in the depth by RANSAC, and told from walls by gravity or by the people on it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from .arrays import Array
from .detections import Detections
from .frame import QUARTER_TURNS, Frame

GRID_POINTS = 1200  # about this many pixels are looked at
HYPOTHESES = 160
LEAST_SUPPORT = 0.02  # share of the grid
MOST_BENEATH = 0.12  # points under the plane, for each one on it; a table has more
CAMERA_HEIGHTS = (0.08, 12.0)  # metres
GRAVITY_COSINE = math.cos(math.radians(10))  # between the floor's normal and the pose's z axis
TALLEST = 2.5  # metres, with raised arms
LONGEST_TABLE = 2.5  # metres from the camera
LOWEST_CEILING = 1.9  # metres
REFIT_PERIOD = 0.25  # seconds
SEARCH_PERIOD = 2.0  # seconds, at most; the first searches for a floor follow each other sooner
PATIENCE = 5.0  # seconds for which a floor that is out of sight still holds, without a pose


@dataclass(frozen=True, eq=False)
class Floor:
    """In the optical frame."""

    up: Array  # (3,) unit normal
    camera_height: float  # metres

    def heights(self, points: Array) -> Array:
        return points @ self.up + self.camera_height


class FloorEstimator:
    """Follows one camera's floor. It works only while somebody is in view, and then only on a few frames a second."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._floor: Floor | None = None
        self._pose: Array | None = None  # at the time of `_floor`
        self._looked = self._searched = self._confirmed = -math.inf
        self._search_period = REFIT_PERIOD / 2
        self._origin_is_floor = False

    def update(self, frame: Frame, people: Detections, seconds: float, pose: Array | None = None) -> Floor | None:
        """This frame's floor, if it is known. `pose` leads to a fixed frame whose z is up."""
        floor = self._carried(pose)
        if len(people) and abs(seconds - self._looked) >= min(REFIT_PERIOD, self._search_period):
            floor = self._look(_Cloud(frame), floor, people, seconds, pose)
            self._floor, self._pose, self._looked = floor, pose, seconds
        if floor is None and pose is not None and self._origin_is_floor:
            return _ground_plane(pose)
        return floor

    def _carried(self, pose: Array | None) -> Floor | None:
        """The last floor, as the camera has since tilted and risen. What the pose is off by stays with the camera."""
        if self._floor is None or pose is None or self._pose is None:
            return self._floor
        change = pose[2] - self._pose[2]
        up = self._floor.up + change[:3]
        return Floor(up / math.hypot(*up), self._floor.camera_height + float(change[3]))

    def _look(
        self, cloud: _Cloud, floor: Floor | None, people: Detections, seconds: float, pose: Array | None
    ) -> Floor | None:
        found = None if floor is None else cloud.refitted(floor)
        if abs(seconds - self._searched) >= (self._search_period if found is None else SEARCH_PERIOD):
            self._searched, self._search_period = seconds, min(2 * self._search_period, SEARCH_PERIOD)
            searched = cloud.search(people, None if pose is None else pose[2, :3])
            # Only a plane that the people stand on displaces one that still fits: somebody may lie along a wall.
            if searched is not None and (found is None or _stood_on(searched, people) > _stood_on(found, people)):
                found = searched
        if found is not None:
            self._confirmed, self._search_period = seconds, REFIT_PERIOD
            return found
        if pose is not None:
            self._origin_is_floor = cloud.allows(_ground_plane(pose), people)
        expired = pose is None and abs(seconds - self._confirmed) > PATIENCE
        return None if floor is None or expired or not cloud.allows(floor, people) else floor


def _ground_plane(pose: Array) -> Floor:
    return Floor(pose[2, :3], float(pose[2, 3]))


class _Cloud:
    """A coarse grid of a frame's points, in the optical frame. Holes lie at the origin, which is on no floor."""

    def __init__(self, frame: Frame) -> None:
        step = max(math.sqrt(frame.shape[0] * frame.shape[1] / GRID_POINTS), 1)
        self.shape = rows, columns = round(frame.shape[0] / step), round(frame.shape[1] / step)
        depths = frame.metres(frame.sample(self.shape)).ravel()
        camera, rays = frame.camera, np.ones((rows, columns, 3))
        rays[..., 0] = ((np.arange(columns) + 0.5) * (frame.shape[1] / columns) - 0.5 - camera.cx) / camera.fx
        rays[..., 1] = ((np.arange(rows)[:, None] + 0.5) * (frame.shape[0] / rows) - 0.5 - camera.cy) / camera.fy
        self.rays = frame.restore_points(rays.reshape(-1, 3))
        self.depths, self.points = depths, self.rays * depths[:, None]
        self.tolerances = 0.025 + 0.01 * depths
        self.image_up = -QUARTER_TURNS[frame.turns][1]

    def allows(self, floor: Floor, people: Detections) -> bool:
        """Whether nothing in view speaks against a floor that is itself out of sight."""
        beneath = np.count_nonzero(floor.heights(self.points) < -4 * self.tolerances)
        in_reach = floor.camera_height > CAMERA_HEIGHTS[0] and floor.heights(people.positions).min() < TALLEST - 0.5
        return bool(in_reach and beneath < LEAST_SUPPORT * len(self.points))

    def refitted(self, floor: Floor) -> Floor | None:
        """The plane through the points near this one, if it is in view and is still the lowest."""
        for slack in (2.5, 1):
            on_it = self._patches(np.abs(floor.heights(self.points)) < slack * self.tolerances).nonzero()[0]
            if len(on_it) < LEAST_SUPPORT * len(self.points):
                return None
            # Least squares in inverse depth, where a plane is linear and the noise about even.
            rays = self.rays.take(on_it, axis=0)
            solved, plane = cv2.solve(rays.T @ rays, rays.T @ (1 / self.depths.take(on_it))[:, None])
            if not solved:
                return None
            height = 1 / math.hypot(*plane.ravel())
            before, floor = floor, Floor(plane.ravel() * -height, height)
            if before.up @ floor.up < GRAVITY_COSINE or height < CAMERA_HEIGHTS[0]:
                return None
        beneath = np.count_nonzero(floor.heights(self.points) < -4 * self.tolerances)
        return floor if beneath <= MOST_BENEATH * len(on_it) else None

    def search(self, people: Detections, gravity_up: Array | None) -> Floor | None:
        triplets = _triplets(*self.shape)
        a, b, c = self.points[triplets[:, self.depths[triplets].all(axis=0)][:, :HYPOTHESES]]
        normals = np.cross(b - a, c - a)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
        offsets = -(normals * a).sum(axis=1)
        normals, offsets = normals * np.sign(offsets)[:, None], np.abs(offsets)
        upward = normals @ self.image_up > -0.5 if gravity_up is None else normals @ gravity_up > GRAVITY_COSINE
        kept = upward & (offsets > CAMERA_HEIGHTS[0]) & (offsets < CAMERA_HEIGHTS[1])
        normals, offsets = normals[kept], offsets[kept]
        heights = normals.astype(np.float32) @ self.points.T.astype(np.float32) + offsets[:, None].astype(np.float32)
        support = self._patches(np.abs(heights) < self.tolerances.astype(np.float32)).sum(axis=1)
        support[(heights < -6 * self.tolerances.astype(np.float32)).sum(axis=1) > support] = 0

        best, best_score = None, 0.0
        for _ in range(4):  # a floor and three walls
            if not len(support) or support.max() < LEAST_SUPPORT * len(self.points) / 2:
                break
            index = support.argmax()
            share, floor = support[index] / len(self.points), Floor(normals[index], float(offsets[index]))
            support[(normals @ floor.up > 0.9) & (np.abs(offsets - floor.camera_height) < 0.3)] = 0
            refitted = self.refitted(floor)
            if refitted and (score := self._likeness(refitted, people, gravity_up)) and score + share / 2 > best_score:
                best, best_score = refitted, score + share / 2
        return best

    def _likeness(self, floor: Floor, people: Detections, gravity_up: Array | None) -> float:
        """How much a plane with nothing beneath it looks like these people's floor; 0 for not at all."""
        heights = floor.heights(people.positions)
        if not ((heights > -0.1) & (heights < TALLEST - 0.5)).any():
            return 0.0
        # A table ends before the people behind it; the floor goes on.
        on_it = self.points[self._patches(np.abs(floor.heights(self.points)) < self.tolerances)]
        reach, nearest = (np.square(p).sum(axis=1) - np.square(p @ floor.up) for p in (on_it, people.positions))
        if np.count_nonzero(reach > min(nearest.min(), LONGEST_TABLE**2)) < 3:
            return 0.0
        if gravity_up is not None:
            return float(floor.up @ gravity_up > GRAVITY_COSINE)
        level = float(floor.up @ self.image_up)
        roll = math.sqrt(max(1 - level**2 - floor.up[2] ** 2, 0))
        from_above = floor.up[2] < -0.6 and floor.camera_height > LOWEST_CEILING
        if (level > 0.4 or from_above) and _stood_on(floor, people):
            return 1.8 + level
        lain_on = 0.9 if heights.min() < 0.25 else 0.0
        return 1 + level + lain_on if level > 0.5 and roll < 0.4 else 0.0

    def _patches(self, on_plane: Array) -> Array:
        """Those of (..., points) that no neighbour contradicts: not where the plane cuts through a wall."""
        columns, possible, kept = self.shape[1], on_plane | (self.depths == 0), np.zeros_like(on_plane)
        above, middle, below = np.s_[..., : -2 * columns], np.s_[..., columns:-columns], np.s_[..., 2 * columns :]
        kept[middle] = on_plane[middle] & possible[above] & possible[below] & (on_plane[above] | on_plane[below])
        kept[..., 1:-1] &= possible[..., :-2] & possible[..., 2:]
        return kept


def _stood_on(floor: Floor, people: Detections) -> bool:
    """Whether more people are upright on this plane than would float along it."""
    assert people.points is not None
    votes = 0
    for points, position in zip(people.points, people.positions, strict=True):
        offsets = points - position
        along = offsets @ floor.up
        spared = len(along) // 25
        low, top = np.sort(along)[[spared, -1 - spared]] + floor.heights(position)
        across = np.sort(np.square(offsets).sum(axis=1) - along * along)[len(along) * 3 // 4] ** 0.5
        if -0.15 < low < 0.7 < top < TALLEST and across < 0.35 and top - low > max(0.5, 2.5 * across):
            votes += 1
        elif low > 0.4 and across > max(0.25, 0.6 * (top - low)):
            votes -= 1
    return votes > 0


@lru_cache(maxsize=4)
def _triplets(rows: int, columns: int) -> Array:
    """(3, N) grid points, close enough to share a surface, and more often low in the image."""
    random, count = np.random.default_rng(0), 8 * HYPOTHESES  # enough for a frame that is half holes
    row = (rows * np.sqrt(random.random(count))).astype(int).clip(1, rows - 1)
    column, rise = random.integers(0, columns, count), random.integers(2, 8, count)
    aside = np.where(column < columns / 2, 1, -1) * random.integers(4, 14, count)
    corners = [(row, column), (row, column + aside), (row - rise, column + aside // 2)]
    return np.array([np.ravel_multi_index(corner, (rows, columns), mode="clip") for corner in corners])
