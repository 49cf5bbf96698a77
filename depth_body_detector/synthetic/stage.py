"""A scene under construction: a view, and what has been put in it. The camera stands over the origin."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from .meshes import Mesh, rotation
from .people import Figure
from .raster import View
from .rng import Rng


@dataclass(frozen=True)
class Spot:
    x: float
    y: float
    yaw: float = 0.0

    def beside(self, right: float, behind: float, turn: float = 0.0) -> Spot:
        """A spot given in this one's own axes."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Spot(self.x + cos * right - sin * behind, self.y + sin * right + cos * behind, self.yaw + turn)

    def facing_camera(self, turn: float = 0.0) -> Spot:
        return Spot(self.x, self.y, math.atan2(-self.x, self.y) + turn)


@dataclass(frozen=True, eq=False)
class Actor:
    """A figure in the world."""

    mesh: Mesh
    head: Array
    stature: float
    posture: str
    kind: str
    joints: Array | None = None  # (K, 3)
    facing: Array | None = None  # (3,)


@dataclass
class Stage:
    rng: Rng
    view: View
    backdrop: Array | None = None  # a real room's depth
    actors: list[Actor] = field(default_factory=list)
    props: list[Mesh] = field(default_factory=list)
    footprints: list[tuple[float, float, float]] = field(default_factory=list)  # x, y, radius
    looks_down: bool = False  # the floor fills the view, so spots are found by casting rays at it

    @property
    def overhead(self) -> bool:
        """Whether people pass under the camera."""
        return self.looks_down and bool(self.view.pose[2, 3] > 2.1)

    def is_free(self, spot: Spot, radius: float) -> bool:
        clear_of_camera = self.overhead or math.hypot(spot.x, spot.y) > radius + 0.2
        return clear_of_camera and all(math.hypot(spot.x - x, spot.y - y) > radius + r for x, y, r in self.footprints)

    def find_spot(self, near: float, far: float, radius: float, height: float = 1.7) -> Spot | None:
        """Free floor from which something of this height reaches into the view, if only at its edge."""
        if self.looks_down:
            return self._spot_on_a_ray(far, radius, height)
        rng, view = self.rng, self.view
        half_width = view.shape[1] / 2 / view.camera.fx
        for _ in range(12):
            y = (rng.log_uniform(near, far) + rng(near, far)) / 2 if rng.bernoulli(0.4) else rng.log_uniform(near, far)
            spot = Spot(rng(-1, 1) * (half_width * y + 0.08), y, rng.angle())
            low, high = (view.project(np.array([spot.x, spot.y, share * height]))[1] for share in (0.25, 0.8))
            if high < 0.95 and low > 0.05 and self.is_free(spot, radius) and self._before_backdrop(spot, height):
                return spot
        return None

    def _spot_on_a_ray(self, far: float, radius: float, height: float) -> Spot | None:
        rng, (rows, columns), pose = self.rng, self.view.shape, self.view.pose
        drop = pose[2, 3] - min(0.6 * height, (0.4 if self.overhead else 0.2) * pose[2, 3])
        for _ in range(12):
            pixel = np.array([[rng(-0.04, 1.04) * columns, rng(-0.04, 1.04) * rows]])
            x, y, z = pose[:3, :3] @ [*self.view.camera.rays(pixel)[0], 1]
            spot = Spot(x * drop / -z, y * drop / -z, rng.angle())
            if z < 0 and math.hypot(spot.x, spot.y) < far and self.is_free(spot, radius):
                return spot
        return None

    def add_prop(self, mesh: Mesh, spot: Spot, lift: float = 0.0, radius: float = 0.0) -> None:
        self.props.append(mesh.moved((spot.x, spot.y, lift), rotation(z=spot.yaw)))
        if radius:
            self.footprints.append((spot.x, spot.y, radius))

    def add_person(self, figure: Figure, spot: Spot, kind: str, lift: float = 0.0, radius: float = 0.22) -> None:
        offset, turn = np.array([spot.x, spot.y, lift]), rotation(z=spot.yaw)
        mesh, head = figure.mesh.moved(offset, turn), turn @ figure.head + offset
        joints = None if figure.joints is None else figure.joints @ turn.T + offset
        facing = None if figure.facing is None else turn @ figure.facing
        self.actors.append(Actor(mesh, head, figure.stature, figure.posture, kind, joints, facing))
        self.footprints.append((spot.x, spot.y, radius))

    def _before_backdrop(self, spot: Spot, height: float) -> bool:
        if self.backdrop is None:
            return True
        column, row, depth = self.view.project(np.array([spot.x, spot.y, 0.65 * height]))
        rows, columns = self.view.shape
        behind = self.backdrop[int(np.clip(row, 0, 0.99) * rows), int(np.clip(column, 0, 0.99) * columns)]
        return bool(behind == 0 or behind > depth + 0.1)
