"""Whole labelled scenes from a seed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..camera import Camera
from . import rooms, sensors
from .catalogue import FREE_STANDING, UNSEEN_PROPS, pick
from .raster import Surfaces, View, camera_pose, draw
from .rng import Rng
from .scans import Scans
from .situations import SITUATIONS, UNSEEN_SITUATION, Situation, place, upright
from .stage import Actor, Stage

UNSEEN = "unseen"
KINDS = (*SITUATIONS, UNSEEN)
# (rows, columns), horizontal field of view in degrees: weight
LENSES = {
    ((240, 320), 58): 40,
    ((240, 320), 70): 12,
    ((265, 320), 71): 14,
    ((240, 424), 87): 16,
    ((144, 176), 62): 8,
    ((288, 320), 76): 6,
    ((320, 240), 46): 3,
}
BODY_AREA = 0.17  # the outline of a whole body, averaged over its sides, in squares of its height
NO_SCANS = Scans()


@dataclass(frozen=True, eq=False)
class Annotation:
    """One person of whom anything is in view."""

    number: int  # in `Scene.owners`; in a recording it stays with the person
    box: Array  # x1, y1, x2, y2 in pixel edges, around the visible body
    position: Array  # median of the visible points, optical frame
    visible_share: float
    ignored: bool  # too little is visible, or has depth, to count as a miss
    posture: str
    kind: str


@dataclass(frozen=True, eq=False)
class Scene:
    depth: Array  # uint16 millimetres
    camera: Camera
    people: list[Annotation]
    owners: Array  # uint8: the number of the person that each pixel shows, or 0
    pose: Array  # 4x4, optical frame to world
    kind: str


def render_scene(
    seed: int | str, kind: str | None = None, shape: tuple[int, int] | None = None, scans: Scans = NO_SCANS
) -> Scene:
    """Render one of `KINDS`; by default any but "unseen", whose things, room and poses training never meets."""
    rng = Rng(seed)
    while True:
        chosen = kind or rng.weighted({name: situation.weight for name, situation in SITUATIONS.items()})
        situation = SITUATIONS.get(chosen, UNSEEN_SITUATION)
        if (
            scans.rooms
            and not shape
            and situation.aim
            and chosen not in ("far", "lying", "tabletop")
            and rng.bernoulli(0.5 if chosen == "nobody" else 0.2)
        ):
            stage = Stage(rng, *scans.backdrop(rng))
        else:
            stage = Stage(rng, _view(rng, situation, shape))
        _fill(stage, chosen, situation, scans)
        sensor = (
            sensors.inpainted if stage.backdrop is not None and rng.bernoulli(0.3) else rng.weighted(sensors.SENSORS)
        )
        reach = max([2.5, *(float(actor.head[1]) + 0.8 for actor in stage.actors)])
        scene = photograph(stage, chosen, sensor, reach, rng.fork(), rng.fork())
        if np.count_nonzero(scene.depth > 300) > 0.1 * scene.depth.size:
            return scene


def _view(rng: Rng, situation: Situation, shape: tuple[int, int] | None) -> View:
    usual_shape, degrees = rng.weighted(LENSES)
    shape = shape or usual_shape
    anywhere = rng.weighted({rng(0.3, 0.8): 2, rng(0.8, 1.6): 5.5, rng(1.6, 2.7): 2.5})
    height = rng(*situation.camera_height) if situation.camera_height else anywhere
    if situation.aim is None:
        pitch = rng(-0.03, 0.15) if height < 0.5 else rng.normal(0.12)
    else:
        pitch = math.atan2(situation.aim - height, rng(situation.reach[0] + 0.7, situation.reach[1])) + rng.normal(0.1)
    pose = camera_pose((0, 0, height), pitch, rng.normal(0.03 if rng.bernoulli(0.85) else 0.13))
    return View(Camera.from_field_of_view(degrees * rng(0.92, 1.08), shape), shape, pose)


def _fill(stage: Stage, kind: str, situation: Situation, scans: Scans) -> None:
    rng = stage.rng
    if kind in ("standing", "coat") and (scans.cutouts or scans.silhouettes) and rng.bernoulli(0.35):
        for _ in range(rng.randint(1, 3)):
            if spot := stage.find_spot(1.1, 6, 0.25):
                stage.add_person(scans.figure(rng), spot.facing_camera(rng.normal(0.15)), kind)
    else:
        situation.populate(stage, kind, situation.reach)
    while kind not in ("nobody", UNSEEN) and rng.bernoulli(0.25):
        place(stage, upright(rng), "standing", (1.2, 7))

    families = UNSEEN_PROPS if kind == UNSEEN else FREE_STANDING
    nearby = rng.randint(1, 5) if kind in ("nobody", UNSEEN) else rng.choice([0, 0, 1, 1, 2])
    rooms.scatter(stage, nearby, lambda rng: pick(rng, families), far=2.8)
    for _ in range(rng.randint(1, 3) if scans.rooms and rng.bernoulli(0.6 if kind == "nobody" else 0.2) else 0):
        if spot := stage.find_spot(0.6, 5, 0.2, 1.2):
            stage.add_prop(scans.shape(rng), spot.facing_camera(rng.normal(0.3)), rng.choice([0, 0, rng(0, 0.7)]), 0.2)
    if stage.backdrop is None:
        rooms.floor(stage)
        if kind == UNSEEN and rng.bernoulli(0.5):
            rooms.vault(stage)
        elif rng.bernoulli(0.94):
            rooms.box_room(stage)
        rooms.scatter(stage, int(rng.log_uniform(1, 16)), lambda rng: pick(rng, families), 1.2, 8)


def photograph(stage: Stage, kind: str, sensor: sensors.Sensor, reach: float, style: Rng, noise: Rng) -> Scene:
    view, actors = stage.view, stage.actors
    surfaces = draw(view, [*(actor.mesh for actor in actors), *stage.props], stage.backdrop)
    depth = sensors.measure(surfaces, view.camera.fx, sensor, reach, style, noise)
    numbers = np.repeat(np.arange(len(actors) + 1), [1, *(actor.mesh.parts for actor in actors)])
    owners = np.append(numbers, 0).astype(np.uint8).take(surfaces.part, mode="clip")
    pixels = np.flatnonzero(owners)
    shown = [(number, pixels[owners.ravel()[pixels] == number]) for number in range(1, len(actors) + 1)]
    people = [_label(number, actors[number - 1], own, view, surfaces, depth) for number, own in shown if len(own)]
    return Scene(depth, view.camera, people, owners, view.pose, kind)


def _label(number: int, actor: Actor, pixels: Array, view: View, surfaces: Surfaces, measured: Array) -> Annotation:
    camera, (rows, columns) = view.camera, np.divmod(pixels, view.shape[1])
    z = surfaces.depth.ravel()[pixels]
    points = np.array([(columns - camera.cx) * z / camera.fx, (rows - camera.cy) * z / camera.fy, z])
    share = min(float(np.square(z).sum()) / (camera.fx * camera.fy) / (BODY_AREA * actor.stature**2), 1.0)
    head_column, head_row, _ = view.project(actor.head)
    at_head = np.abs(rows - head_row * view.shape[0]) + np.abs(columns - head_column * view.shape[1]) < 2
    with_depth = np.count_nonzero(measured.ravel()[pixels]) / len(pixels)
    too_little = share * min(with_depth / 0.75, 1) < (0.17 if at_head.any() else 0.33)
    ignored = bool(too_little or with_depth < 0.45 or len(pixels) < 100)
    return Annotation(number, _box(rows, columns), np.median(points, axis=1), share, ignored, actor.posture, actor.kind)


def _box(rows: Array, columns: Array) -> Array:
    """Around the pixels, but for specks that show through a gap, which nobody would take for part of a person."""
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 1
    pieces = cv2.connectedComponentsWithStats(mask)[2][1:]
    pieces = pieces[pieces[:, 4] >= 0.06 * pieces[:, 4].max()]
    corners = [*pieces[:, :2].min(axis=0), *(pieces[:, :2] + pieces[:, 2:4]).max(axis=0)]
    return np.add(corners, [left, top, left, top], dtype=float)
