"""Whole labelled scenes from a seed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..camera import Camera
from . import rooms, sensors
from .annotations import Annotation, annotate
from .catalogue import FREE_STANDING, UNDER_CEILINGS, UNSEEN_PROPS, pick
from .kinds import KINDS, SITUATIONS, UNSEEN, WEIGHTS, Kind, draw_kind
from .raster import draw
from .rng import Rng
from .scans import Scans
from .situations import place, upright
from .stage import Stage

__all__ = ["KINDS", "Annotation", "Scene", "photograph", "render_scene"]
NO_SCANS = Scans()
SCANNED = (SITUATIONS["standing"].populate, SITUATIONS["coat"].populate)  # real bodies may stand in for these


@dataclass(frozen=True, eq=False)
class Scene:
    depth: Array  # uint16 millimetres
    camera: Camera
    people: list[Annotation]
    owners: Array  # uint8: the number of the person that each pixel shows, or 0
    pose: Array  # 4x4, optical frame to a world with z up
    kind: str


def render_scene(
    seed: int | str, kind: str | None = None, shape: tuple[int, int] | None = None, scans: Scans = NO_SCANS
) -> Scene:
    """Render one of `KINDS`; by default any but "unseen", whose props, room and poses training never meets."""
    rng = Rng(seed)
    while True:
        name = kind or rng.weighted(WEIGHTS)
        chosen = draw_kind(rng, name)
        if scans.rooms and not shape and chosen.real_rooms and rng.bernoulli(0.5 if chosen.empty else 0.2):
            stage = Stage(rng, *scans.backdrop(rng, roll=chosen.draw_roll(rng)))
        else:
            stage = Stage(rng, chosen.view(rng, shape), looks_down=bool(chosen.tilt))
        _fill(stage, name, chosen, scans)
        sensor = rng.weighted(chosen.sensors)
        if stage.backdrop is not None and sensor in sensors.SENSORS and rng.bernoulli(0.3):
            sensor = sensors.inpainted
        depths = (float(stage.view.optical(actor.head)[2]) + 0.8 for actor in stage.actors)
        reach = max([2.5, stage.view.pose[2, 3] + 0.3, *depths])
        scene = photograph(stage, name, sensor, reach, rng.fork(), rng.fork())
        if np.count_nonzero(scene.depth > 300) > 0.1 * scene.depth.size:
            return scene


def _fill(stage: Stage, name: str, kind: Kind, scans: Scans) -> None:
    rng, sparse = stage.rng, kind.empty or name == UNSEEN
    if stage.overhead and rng.bernoulli(0.3):
        rooms.doorway(stage)
    # A scan has only a front, so it is for cameras that face it.
    if kind.populate in SCANNED and not stage.overhead and (scans.cutouts or scans.silhouettes) and rng.bernoulli(0.45):
        for _ in range(rng.randint(1, 3)):
            if spot := stage.find_spot(1.1, 6, 0.25):
                stage.add_person(scans.figure(rng), spot.facing_camera(rng.normal(0.15)), name)
    else:
        kind.populate(stage, name, kind.reach)
    while not sparse and rng.bernoulli(0.25):
        place(stage, upright(rng), "standing" if name in SITUATIONS else name, (1.2, 7))

    families = UNSEEN_PROPS if name == UNSEEN else UNDER_CEILINGS if stage.looks_down else FREE_STANDING
    nearby = rng.randint(1, 5) if sparse else rng.choice([0, 0, 1, 1, 2])
    rooms.scatter(stage, nearby, lambda rng: pick(rng, families), rng(0.25, 0.5) if sparse else 0.5, 2.8)
    cut_outs = scans.rooms and not stage.overhead and rng.bernoulli(0.6 if kind.empty else 0.2)
    for _ in range(rng.randint(1, 3) if cut_outs else 0):
        if spot := stage.find_spot(0.6, 5, 0.2, 1.2):
            stage.add_prop(scans.shape(rng), spot.facing_camera(rng.normal(0.3)), rng.choice([0, 0, rng(0, 0.7)]), 0.2)
    if stage.backdrop is None:
        rooms.floor(stage)
        if name == UNSEEN and rng.bernoulli(0.5):
            rooms.vault(stage)
        elif rng.bernoulli(0.7 if stage.looks_down else 0.94):
            rooms.box_room(stage)
        count = int(rng.log_uniform(1, 8 if stage.looks_down else 16))
        rooms.scatter(stage, count, lambda rng: pick(rng, families), 1.2, 8)


def photograph(stage: Stage, kind: str, sensor: sensors.Sensor, reach: float, style: Rng, noise: Rng) -> Scene:
    view, actors = stage.view, stage.actors
    surfaces = replace(
        draw(view, [*(actor.mesh for actor in actors), *stage.props], stage.backdrop), people=len(actors)
    )
    depth = sensors.measure(surfaces, view.camera.fx, sensor, reach, style, noise)
    owners = (surfaces.mesh_of_part * (surfaces.mesh_of_part <= len(actors))).astype(np.uint8).take(surfaces.part)
    people = [
        annotate(number, actor, view, owners, surfaces.depth, depth)
        for number, actor in enumerate(actors, 1)
        if (owners == number).any()
    ]
    return Scene(depth, view.camera, people, owners, view.pose, kind)
