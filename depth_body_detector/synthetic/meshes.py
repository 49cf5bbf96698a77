"""Triangle meshes and the primitives that everything is built from. Metres; z is up; objects face -y."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..arrays import Array
from .rng import Rng

Point = Sequence[float] | Array


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (V, 3) float64
    faces: Array  # (F, 4) int32: three vertices, and the number of the part, which has one material
    parts: int = 1

    def moved(self, offset: Point = (0, 0, 0), turn: Array | None = None) -> Mesh:
        """Apply the 3x3 `turn`, then the offset."""
        vertices = self.vertices if turn is None else self.vertices @ turn.T
        return Mesh(vertices + offset, self.faces, self.parts)

    def crumpled(self, rng: Rng, amount: float, waves: float = 12.0) -> Mesh:
        """Bend the surface by smooth noise of `waves` radians a metre, as cloth and foliage are."""
        phases = self.vertices @ (rng.normals(3, 6) * waves) + rng.normals(6) * 3
        return Mesh(self.vertices + np.sin(phases) @ (rng.normals(6, 3) * (amount / 1.7)), self.faces, self.parts)

    @cached_property
    def radius(self) -> float:
        """Of the footprint."""
        return float(np.abs(self.vertices[:, 0]).max() + np.abs(self.vertices[:, 1]).max()) / 2

    @cached_property
    def top(self) -> float:
        return float(self.vertices[:, 2].max())


def merged(meshes: Iterable[Mesh]) -> Mesh:
    vertices, faces, count, parts = [], [], 0, 0
    for mesh in meshes:
        vertices.append(mesh.vertices)
        faces.append(mesh.faces + np.array([count, count, count, parts], np.int32))
        count, parts = count + len(mesh.vertices), parts + mesh.parts
    return Mesh(np.concatenate(vertices), np.concatenate(faces), parts)


def rotation(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Array:
    """Turn about y, then x, then z, in radians."""
    cx, sx, cy, sy, cz, sz = math.cos(x), math.sin(x), math.cos(y), math.sin(y), math.cos(z), math.sin(z)
    return np.array(
        [
            [cz * cy - sz * sx * sy, -sz * cx, cz * sy + sz * sx * cy],
            [sz * cy + cz * sx * sy, cz * cx, sz * sy - cz * sx * cy],
            [-cx * sy, sx, cx * cy],
        ]
    )


def hanging_from(direction: Array) -> Array:
    """The least rotation that turns `direction` straight down."""
    x, y, z = direction / max(math.hypot(*direction), 1e-9)
    if z > 0.9999:
        return rotation(x=math.pi)
    k = 1 / (1 - z)
    return np.array([[1 - x * x * k, -x * y * k, x], [-x * y * k, 1 - y * y * k, y], [-x, -y, -z]])


@cache
def _grid_faces(rows: int, columns: int) -> Array:
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1, 1)
    faces = (corner + np.array([[0, 1, columns], [1, columns + 1, columns]])).reshape(-1, 3)
    return np.column_stack([faces, np.zeros(len(faces))]).astype(np.int32)


def sheet(points: Array) -> Mesh:
    """The surface through a (rows, columns, 3) grid."""
    return Mesh(points.reshape(-1, 3).astype(float), _grid_faces(*points.shape[:2]))


@cache
def _ring(sides: int, squareness: float = 1.0) -> Array:
    angles = np.linspace(0, 2 * np.pi, sides + 1) + np.pi / sides
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.sign(circle) * np.abs(circle) ** squareness


def loft(centres: Array, radii: Array, sides: int = 14, squareness: float = 1.0) -> Mesh:
    """The skin over level rings with (N, 3) centres and (N, 2) radii. A `squareness` below 1 gives corners."""
    points = np.repeat(centres[:, None].astype(float), sides + 1, axis=1)
    points[:, :, :2] += radii[:, None] * _ring(sides, squareness)
    return sheet(points)


def lathe(profile: Sequence[tuple[float, float]], sides: int = 14, squareness: float = 1.0) -> Mesh:
    """A closed solid about the z axis from (radius, height) pairs."""
    rings = np.array([(0, profile[0][1]), *profile, (0, profile[-1][1])], float)
    return loft(rings[:, 1:] * (0, 0, 1), rings[:, [0, 0]], sides, squareness)


@cache
def _unit_box() -> Mesh:
    return lathe([(0.5**0.5, -0.5), (0.5**0.5, 0.5)], 4)


def box(size: Point, centre: Point = (0, 0, 0)) -> Mesh:
    return Mesh(_unit_box().vertices * size + centre, _unit_box().faces)


def block(size: Point, x: float = 0.0, y: float = 0.0, bottom: float = 0.0) -> Mesh:
    """A box by the middle of its underside."""
    return box(size, (x, y, bottom + size[2] / 2))


@cache
def _unit_blob(squareness: float) -> Mesh:
    angles = np.linspace(-np.pi / 2, np.pi / 2, 9)[1:-1]
    profile = zip(
        np.cos(angles) ** squareness / 2, np.sign(angles) * np.abs(np.sin(angles)) ** squareness / 2, strict=True
    )
    return lathe(list(profile), 12, squareness)


def blob(size: Point, centre: Point = (0, 0, 0), squareness: float = 1.0) -> Mesh:
    """An ellipsoid; with a `squareness` near 0.3, a cushion."""
    unit = _unit_blob(round(squareness, 1))
    return Mesh(unit.vertices * size + centre, unit.faces)


@cache
def _unit_rod(sides: int) -> Mesh:
    return lathe([(1, -1), (1, 0)], sides)


def rod(start: Point, end: Point, radius: float) -> Mesh:
    along = np.subtract(end, start)
    turn = hanging_from(along).T * (radius, radius, math.hypot(*along))
    return _unit_rod(5 if radius < 0.03 else 12).moved(start, turn)


def wheel(centre: Point, radius: float, thickness: float) -> Mesh:
    """A hoop that rolls along y."""
    rim = [
        (radius, -thickness),
        (radius, thickness),
        (radius - 2 * thickness, thickness),
        (radius - 2 * thickness, -thickness),
    ]
    rings = np.array([*rim, rim[0]])
    return loft(rings[:, 1:] * (0, 0, 1), rings[:, [0, 0]], 16).moved(centre, rotation(y=math.pi / 2))


def relief(points: Array, valid: Array) -> Mesh:
    """The surface through the valid points of a (rows, columns, 3) grid, standing on the origin."""
    faces = _grid_faces.__wrapped__(*valid.shape)
    faces = faces[valid.ravel()[faces[:, :3]].all(axis=1)]
    faces[:, :3] = (np.cumsum(valid.ravel()) - 1)[faces[:, :3]]
    vertices = points[valid].astype(float)
    return Mesh(vertices - (*np.median(vertices[:, :2], axis=0), vertices[:, 2].min()), faces)
