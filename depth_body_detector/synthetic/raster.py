"""A depth buffer that triangles are drawn into."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numba
import numpy as np

from ..arrays import Array
from ..camera import Camera
from .meshes import Mesh, rotation

FISHEYE_EDGE = math.radians(62)  # from the axis; a fisheye image is a circle
NEAR = 0.12  # metres; what is nearer is clipped
LEVEL_VIEW = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # optical axes of a camera that looks along +y


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    shape: tuple[int, ...]
    pose: Array  # 4x4, optical frame to world

    def project(self, point: Array) -> tuple[float, float, float]:
        """A world point's column and row as shares of the frame, and its depth."""
        optical = self.optical(point)
        column, row = self.pixels(optical)
        return column / self.shape[1], row / self.shape[0], max(optical[2], 1e-6)

    def optical(self, points: Array) -> Array:
        """(..., 3) world points in the optical frame."""
        return (points - self.pose[:3, 3]) @ self.pose[:3, :3]

    def pixels(self, optical: Array) -> Array:
        """(..., 2) columns and rows of points in the optical frame; the first pixel's centre is (0, 0)."""
        camera, rays = self.camera, optical[..., :2] / np.maximum(optical[..., 2:], 1e-6)
        if camera.fisheye:
            slopes = np.linalg.norm(rays, axis=-1, keepdims=True) + 1e-9
            rays = rays * np.arctan(slopes) / slopes
        return rays * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def camera_pose(position: tuple[float, float, float], pitch: float, roll: float = 0.0, yaw: float = 0.0) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation(pitch, roll, yaw) @ LEVEL_VIEW, position
    return pose


@dataclass(frozen=True, eq=False)
class Surfaces:
    """What each pixel of an ideal camera sees."""

    depth: Array  # metres; 0 where there is nothing
    part: Array  # parts are numbered from 1 through all meshes in turn; 0 is the backdrop
    facing: Array  # cosine between the ray and the surface's normal
    mesh_of_part: Array  # meshes are numbered from 1, too
    people: int = 0  # the first meshes are bodies

    @property
    def parts(self) -> int:
        return len(self.mesh_of_part)


def draw(view: View, meshes: Iterable[Mesh], backdrop: Array | None = None) -> Surfaces:
    """Draw world meshes, in front of or behind a `backdrop` of metres."""
    if view.camera.fisheye:
        return _draw_fisheye(view, meshes)
    nearness = np.zeros(view.shape, np.float32)
    if backdrop is not None:
        np.divide(1, backdrop, out=nearness, where=backdrop > 0)
    part, facing, mesh_of_part = np.zeros(view.shape, np.int32), np.ones(view.shape, np.float32), [0]
    lens = (view.camera.fx, view.camera.fy, view.camera.cx, view.camera.cy)
    for number, mesh in enumerate(meshes, 1):
        _draw_mesh(view.optical(mesh.vertices), mesh.faces, len(mesh_of_part), lens, nearness, part, facing)
        mesh_of_part += [number] * mesh.parts
    depth = np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0)
    return Surfaces(depth, part, facing, np.array(mesh_of_part))


def _draw_fisheye(view: View, meshes: Iterable[Mesh]) -> Surfaces:
    """An ideal equidistant lens, resampled from a wide pinhole image."""
    camera = view.camera
    half = int(camera.fx * math.tan(FISHEYE_EDGE)) + 1
    wide = draw(View(Camera(camera.fx, camera.fx, half, half), (2 * half + 1, 2 * half + 1), view.pose), meshes)
    rows, columns = np.indices(view.shape, np.float32)
    x, y = columns - np.float32(camera.cx), rows - np.float32(camera.cy)
    angles = np.hypot(x, y) / camera.fx + 1e-6
    stretch = np.where(angles < FISHEYE_EDGE, np.tan(angles) / angles, 99)
    maps = x * stretch + half, y * stretch + half
    images = {name: cv2.remap(getattr(wide, name), *maps, cv2.INTER_NEAREST) for name in ("depth", "part", "facing")}
    return replace(wide, **images)


@numba.njit(cache=True, error_model="numpy")
def _draw_mesh(
    points: Array, faces: Array, first_part: int, lens: tuple[float, ...], nearness: Array, part: Array, facing: Array
) -> None:
    fx, fy, cx, cy = lens
    rows, columns = nearness.shape
    us, vs = np.empty(4), np.empty(4)
    for face in range(len(faces)):
        corners = 0  # of the outline on screen, after clipping at the near plane
        for side in range(3):
            i, j = faces[face, side], faces[face, (side + 1) % 3]
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            if z >= NEAR:
                us[corners], vs[corners] = x / z * fx + cx, y / z * fy + cy
                corners += 1
            if (z >= NEAR) != (points[j, 2] >= NEAR):
                share = (NEAR - z) / (points[j, 2] - z)
                us[corners] = (x + share * (points[j, 0] - x)) / NEAR * fx + cx
                vs[corners] = (y + share * (points[j, 1] - y)) / NEAR * fy + cy
                corners += 1
        if corners == 0:
            continue
        if corners == 3:
            us[3], vs[3] = us[2], vs[2]
        top, bottom = (
            max(math.ceil(min(vs[0], vs[1], vs[2], vs[3])), 0),
            min(math.floor(max(vs[0], vs[1], vs[2], vs[3])), rows - 1),
        )
        if top > bottom or max(us[0], us[1], us[2], us[3]) < 0 or min(us[0], us[1], us[2], us[3]) > columns:
            continue
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ex, ey, ez = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
        gx, gy, gz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
        nx, ny, nz = ey * gz - ez * gy, ez * gx - ex * gz, ex * gy - ey * gx
        offset = nx * points[a, 0] + ny * points[a, 1] + nz * points[a, 2]
        if abs(offset) < 1e-12:
            continue
        clearance = abs(offset) / math.sqrt(nx * nx + ny * ny + nz * nz)  # from the lens to the face's plane
        per_column = nx / fx / offset
        for row in range(top, bottom + 1):
            left, right = 1e9, -1e9
            for i in range(4):
                j = (i + 1) % 4
                if (vs[i] <= row) != (vs[j] <= row):
                    crossing = us[i] + (row - vs[i]) / (vs[j] - vs[i]) * (us[j] - us[i])
                    left, right = min(left, crossing), max(right, crossing)
            start = (ny * (row - cy) / fy + nz) / offset - cx * per_column
            for column in range(max(math.ceil(left), 0), min(math.floor(right), columns - 1) + 1):
                near = start + column * per_column
                if near > nearness[row, column]:
                    nearness[row, column], facing[row, column] = near, clearance * near
                    part[row, column] = first_part + faces[face, 3]
