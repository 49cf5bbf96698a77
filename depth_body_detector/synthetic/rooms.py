"""Walls and furnishings, built around whatever is on the stage already."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .catalogue import ALONG_WALLS, FREE_STANDING, pick
from .meshes import Mesh, block, box, loft, merged, rotation, sheet
from .objects import garment, small_item
from .rng import Rng
from .stage import Spot, Stage


def _resized(rng: Rng, mesh: Mesh) -> Mesh:
    size = rng(0.85, 1.15)
    return mesh.moved(turn=np.diag([rng.sign() * size * rng(0.85, 1.15), size * rng(0.85, 1.15), size]))


def scatter(stage: Stage, count: int, make: Callable[[Rng], Mesh], near: float = 0.5, far: float = 7.0) -> None:
    """Free-standing props, also at the edges of the view. A few are toppled, raised or in pairs."""
    rng = stage.rng
    for _ in range(count):
        mesh = _resized(rng, make(rng))
        if rng.bernoulli(0.04):
            mesh = mesh.moved((0, mesh.top / 2, 0.15), rotation(x=math.pi / 2))
        radius = 0.75 * mesh.radius
        spot = stage.find_spot(near + radius, far, radius, mesh.top)
        if not spot or (rng.bernoulli(0.88) and _hides_somebody(stage, spot, mesh)):
            continue
        lift = rng(0.3, 0.9) if mesh.top < 1.1 and rng.bernoulli(0.12) else 0.0
        if lift:
            stage.add_prop(block((2.2 * radius, 2.2 * radius, lift)), spot)
        stage.add_prop(mesh, spot, lift, radius)
        if rng.bernoulli(0.12) and stage.is_free(twin := spot.beside(2.1 * radius + rng(0, 0.3), 0), radius):
            stage.add_prop(mesh, twin, lift, radius)


def _hides_somebody(stage: Stage, spot: Spot, mesh: Mesh) -> bool:
    if stage.overhead:
        return False
    eye = stage.view.pose[2, 3]
    for x, y, z in (actor.head for actor in stage.actors):
        share = spot.y / max(y, 0.1)
        if (
            share < 1
            and abs(spot.x - x * share) < mesh.radius + 0.15 * share
            and mesh.top > eye + (0.55 * z - eye) * share
        ):
            return True
    return False


def floor(stage: Stage) -> None:
    stage.props.append(sheet(np.array([[(-30, -5, 0), (30, -5, 0)], [(-30, 40, 0), (30, 40, 0)]])))


def box_room(stage: Stage, least_depth: float = 1.5) -> None:
    """Four walls at any angle to the camera, from a corridor to a hall, lined with furniture."""
    rng = stage.rng
    axes = Spot(0, 0, rng.normal(0.15) if rng.bernoulli(0.4) else rng(-0.8, 0.8))
    points = np.array([(0, 0, 0.3), (0, least_depth, 0.3), *stage.footprints])
    local = points[:, :2] @ rotation(z=axes.yaw)[:2, :2]
    (left, front), (right, back) = (local - points[:, 2:]).min(axis=0), (local + points[:, 2:]).max(axis=0)
    left, right, back = left - rng.log_uniform(0.1, 5), right + rng.log_uniform(0.1, 5), back + rng.log_uniform(0.1, 7)
    height, middle = max(rng(2.3, 3.6), stage.view.pose[2, 3] + 0.2), (front + back) / 2
    walls = [
        (axes.beside((left + right) / 2, back), right - left),
        (axes.beside(left, middle, math.pi / 2), back - front),
        (axes.beside(right, middle, -math.pi / 2), back - front),
    ]
    if rng.bernoulli(0.8):
        stage.add_prop(block((40, 40, 0.1), bottom=height), axes)
    crowding = rng(0, 1.2)
    for wall, length in walls:
        if rng.bernoulli(0.93):
            stage.add_prop(block((length + 0.2, 0.1, height), y=0.05), wall)
        for _ in range(min(int(length * crowding + rng.random()), 8)):
            mesh = _resized(rng, pick(rng, ALONG_WALLS if rng.bernoulli(0.75) else FREE_STANDING))
            spot = wall.beside(rng(-0.5, 0.5) * length, -mesh.vertices[:, 1].max() - rng(0, 0.1))
            if stage.is_free(spot, 0.6 * mesh.radius) and (
                rng.bernoulli(0.2) or not _hides_somebody(stage, spot, mesh)
            ):
                stage.add_prop(mesh, spot, radius=0.4 * mesh.radius)
        for _ in range(rng.randint(0, 3)):
            stage.add_prop(_hung_on_wall(rng), wall.beside(rng(-0.5, 0.5) * length, -0.06), rng(0.9, 1.9))


def doorway(stage: Stage) -> None:
    """A wall with an opening near the spot under the camera, and often an open door."""
    rng = stage.rng
    middle, width = Spot(0, 0, rng.angle()).beside(rng.normal(0.3), rng(0.2, 1.3)), rng(0.8, 1.9)
    height = stage.view.pose[2, 3] + 0.2
    stage.add_prop(block((width, 0.15, height - 2.05), bottom=2.05), middle)
    for side in (-1, 1):
        stage.add_prop(block((3, 0.15, height)), middle.beside(side * (width / 2 + 1.5), 0))
        along = (middle.beside(side * (width / 2 + 0.15 + 0.3 * step), 0) for step in range(10))
        stage.footprints += [(spot.x, spot.y, 0.1) for spot in along]
    if rng.bernoulli(0.6):
        leaf = middle.beside(-width / 2, 0, rng.sign() * rng(0.6, 2)).beside(0.42, 0)
        stage.add_prop(block((0.84, 0.045, 2.03)), leaf, radius=0.15)


def _hung_on_wall(rng: Rng) -> Mesh:
    if rng.bernoulli(0.3):
        return garment(rng, rng(0.6, 1.2), rng(0.3, 0.55))
    return (
        merged(small_item(rng))
        if rng.bernoulli(0.3)
        else box((rng(0.3, 1.6), rng.log_uniform(0.03, 0.6), rng(0.3, 1.1)))
    )


def vault(stage: Stage) -> None:
    """A round tunnel or a cave; never trained on, to measure generalisation."""
    rng = stage.rng
    radius = max([2.0, stage.view.pose[2, 3], *(abs(x) + 1 for x, _, _ in stage.footprints)]) + rng(0, 1)
    tube = loft(np.outer(np.linspace(-12, 1, 30), (0, 0, 1)), np.full((30, 2), radius), 40)
    stage.props.append(tube.moved((0, 0, 0.8), rotation(x=math.pi / 2)).crumpled(rng, rng(0, 0.15), 2.5))
