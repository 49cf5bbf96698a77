"""People as robots meet them. Each function puts its people, with their props, on the stage."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from . import furniture, objects, poses
from .meshes import Mesh, blob, block, box, merged, rod, rotation, sheet
from .people import NECKLESS, Figure, Person
from .rng import Rng
from .stage import Spot, Stage

Reach = tuple[float, float]  # nearest and farthest, in metres
Populate = Callable[[Stage, str, Reach], None]


def anybody(rng: Rng) -> Person:
    return Person(rng, child=rng.bernoulli(0.04))


def upright(rng: Rng, person: Person | None = None) -> Figure:
    return (person or anybody(rng)).posed(rng.weighted(poses.UPRIGHT)(rng))


def place(stage: Stage, figure: Figure, kind: str, reach: Reach, radius: float = 0.22) -> Spot | None:
    spot = stage.find_spot(*reach, radius, figure.mesh.top)
    if spot:
        spot = spot.facing_camera(stage.rng.normal(0.5)) if stage.rng.bernoulli(0.25) else spot
        stage.add_person(figure, spot, kind, radius=radius)
    return spot


def some(make: Callable[[Rng], Figure], most: int = 3, radius: float = 0.22) -> Populate:
    def populate(stage: Stage, kind: str, reach: Reach) -> None:
        for _ in range(stage.rng.randint(1, most)):
            place(stage, make(stage.rng), kind, reach, radius)

    return populate


def _seat(
    stage: Stage, spot: Spot, kind: str, hands: dict[str, float] = poses.SEATED_ARMS, person: Person | None = None
) -> None:
    rng = stage.rng
    figure = (person or anybody(rng)).posed(poses.sitting(rng, hands))
    height = max(figure.seat, rng(0.4, 0.47))
    stage.add_person(figure, spot, kind, height - figure.seat, 0.33)
    stage.add_prop(merged(furniture.chair(rng, height)), spot.beside(0, -rng(0.03, 0.1), rng.normal(0.12)))


def on_chairs(stage: Stage, kind: str, reach: Reach) -> None:
    for _ in range(stage.rng.randint(1, 3)):
        if spot := stage.find_spot(*reach, 0.35, 1.3):
            _seat(stage, spot, kind)


AT_WORK = {"on_desk": 5.0, "to_face": 1.5, "on_lap": 1, "folded": 0.7, "raised": 0.3, "reaching": 0.5}


def at_desks(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    for _ in range(rng.randint(1, 2)):
        if not (spot := stage.find_spot(*reach, 0.5, 1.5)):
            continue
        spot = spot.facing_camera(rng.normal(0.6)) if rng.bernoulli(0.55) else spot
        places, depth = rng.randint(1, 3), rng(0.55, 1.0)
        desk = spot.beside(0.35 * (places - 1), -rng(0.2, 0.4) - depth / 2, math.pi)
        stage.add_prop(
            merged(furniture.table(rng, 0.7 * places + rng(0.1, 0.7), depth, rng(0.7, 0.78))), desk, radius=depth / 2
        )
        seats = [spot.beside(0.7 * n, rng.normal(0.05), rng.normal(0.3)) for n in range(places)]
        seats += [
            spot.beside(0.7 * n, -depth - 0.6, math.pi + rng.normal(0.3)) for n in range(places) if rng.bernoulli(0.3)
        ]
        for number, seat in enumerate(seats):
            if math.hypot(seat.x, seat.y) < 0.6:
                continue
            if number == 0 or rng.bernoulli(0.5):
                _seat(stage, seat, kind, AT_WORK)
            else:
                stage.add_prop(merged(furniture.chair(rng)), seat, radius=0.25)


def in_rows(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    heading = rng.choice([0, 0, math.pi, rng.angle()]) + rng.normal(0.35)
    centre, across, apart = (
        Spot(rng.normal(0.6), rng(reach[0] + 1.5, reach[1]), heading),
        rng(0.58, 0.9),
        rng(0.95, 1.5),
    )
    desks, taken = rng.bernoulli(0.7), rng(0.08, 0.6)
    empty_chair, desk = merged(furniture.chair(rng, 0.45)), merged(furniture.table(rng, across, rng(0.35, 0.5), 0.74))
    for row in range(-1, rng.randint(1, 3)):
        for column in range(-2, rng.randint(1, 3)):
            seat = centre.beside(column * across, row * apart)
            if seat.y < 0.9 or not stage.is_free(seat, 0.1):
                continue
            if desks:
                stage.add_prop(desk, seat.beside(0, -0.48, math.pi))
            if rng.bernoulli(taken):
                _seat(stage, seat.beside(0, 0, rng.normal(0.2)), kind, AT_WORK)
            else:
                stage.add_prop(
                    empty_chair, seat.beside(rng.normal(0.05), rng.normal(0.08), rng.normal(0.25)), radius=0.3
                )


def on_sofas(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    if not (spot := stage.find_spot(*reach, 0.6, 1.2)):
        return
    spot, places, height = spot.facing_camera(rng.normal(0.75)), rng.randint(1, 3), rng(0.36, 0.46)
    stage.add_prop(merged(furniture.sofa(rng, height, places)), spot, radius=0.3 * places + 0.2)
    if places == 3 and rng.bernoulli(0.2):
        stage.add_person(
            anybody(rng).posed(poses.lying(rng)), spot.beside(0, -0.08, rng.sign() * math.pi / 2), kind, height - 0.02
        )
        return
    for number in rng.sample(range(places), rng.randint(1, places)):
        figure = anybody(rng).posed(poses.sitting(rng, lean=rng(-35, 5)))
        seat = spot.beside((number - (places - 1) / 2) * 0.6, rng(-0.15, 0.05), rng.normal(0.2))
        stage.add_person(figure, seat, kind, height - 0.03 - figure.seat)
    if rng.bernoulli(0.35):
        stage.add_prop(merged(furniture.table(rng, height=rng(0.35, 0.5))), spot.beside(0, -1.2), radius=0.4)


def against_walls(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    if not (spot := stage.find_spot(*reach, 0.3)):
        return
    spot = spot.facing_camera(rng(-1.1, 1.1))
    stage.add_prop(block((rng(2.5, 7), 0.1, 3)), spot.beside(0, rng(0.15, 0.32)))
    for shift in [0, *(side * rng(0.55, 1.1) for side in (-1, 1) if rng.bernoulli(0.3))]:
        pose = rng.weighted({poses.standing: 6, poses.active: 1, poses.on_the_floor: 0.6})(rng)
        stage.add_person(
            anybody(rng).posed(pose),
            spot.beside(shift, 0, rng.normal(0.3) if rng.bernoulli(0.7) else rng.angle()),
            kind,
        )


def in_crowds(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    for _ in range(rng.randint(2, 7)):
        spot = place(stage, upright(rng), kind, reach)
        while spot and rng.bernoulli(0.5):  # companions, shoulder to shoulder or in a queue
            spot = (
                spot.beside(rng(0.44, 0.7), rng.normal(0.15), rng.normal(0.3))
                if rng.bernoulli(0.6)
                else spot.beside(rng.normal(0.2), rng(0.45, 0.8))
            )
            if (stage.overhead or spot.y > 0.7) and stage.is_free(spot, 0.2):
                stage.add_person(upright(rng), spot, kind)


def carrying(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    for _ in range(rng.randint(1, 2)):
        load = rng.weighted({"box": 3, "board": 1.5, "bag": 3, "pushed": 2, "stick": 1, "umbrella": 0.5})
        pose = rng.choice([poses.standing, poses.walking])(rng)
        pose = replace(pose, arms=poses.arms(rng, {"down" if load == "bag" else "holding": 1}))
        figure = anybody(rng).posed(pose)
        assert figure.hands is not None
        hand, between = figure.hands[rng.randrange(2)], figure.hands.mean(axis=0)
        if load == "box":
            size = (rng(0.25, 0.6), rng(0.2, 0.4), rng(0.15, 0.5))
            mesh = (box if rng.bernoulli(0.7) else blob)(size, between + np.array([0, -0.08, size[2] / 3]))
        elif load == "board":
            mesh = box((rng(0.3, 0.9), 0.02, rng(0.3, 0.8))).moved(
                between + np.array([0, -0.1, rng(0, 0.2)]), rotation(rng.normal(0.2), rng.normal(0.2))
            )
        elif load == "bag":
            mesh = blob(
                (rng(0.1, 0.25), rng(0.25, 0.5), rng(0.25, 0.5)),
                hand + np.array([np.sign(hand[0]) * 0.06, 0, -0.28]),
                0.5,
            )
        elif load == "pushed":
            mesh = merged(rng.choice([furniture.trolley, objects.luggage, furniture.wheelchair])(rng)).moved(
                (0, -0.75, 0)
            )
        else:
            tip = hand + np.array([0, 0, 0.9]) if load == "umbrella" else hand * (1.3, 1.6, 0)
            mesh = merged([rod(hand, tip, 0.015), blob((1, 1, 0.25) if load == "umbrella" else (0.3, 0.08, 0.1), tip)])
        if spot := place(stage, figure, kind, reach, 0.35):
            stage.add_prop(mesh, spot)


def in_wheelchairs(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    pose = poses.sitting(rng, {"on_lap": 3, "down": 1, "bent": 1}, rng(-10, 0))
    leg = poses.Limb(pose.lean + rng(82, 92), rng(0, 6), rng(68, 88))
    figure = anybody(rng).posed(replace(pose, legs=(leg, leg)))
    if spot := stage.find_spot(*reach, 0.45, 1.3):
        stage.add_person(figure, spot, kind, 0.5 - figure.seat, 0.45)
        stage.add_prop(merged(furniture.wheelchair(rng, 0.5)), spot.beside(0, -0.07))
        if rng.bernoulli(0.25):
            stage.add_person(upright(rng), spot.beside(0, 0.75), "standing")


def close_up(stage: Stage, kind: str, reach: Reach) -> None:
    """The head is at about the camera's height, so the view ends at the chest."""
    rng = stage.rng
    seated = stage.view.pose[2, 3] < 1.3
    figure = anybody(rng).posed(poses.sitting(rng) if seated else rng.choice([poses.standing, poses.walking])(rng))
    y = rng(*reach)
    spot = Spot(rng.normal(0.18) * y, y).facing_camera(rng.normal(0.5) if rng.bernoulli(0.65) else rng.angle())
    axis_height = stage.view.pose[2, 3] + y * stage.view.pose[2, 2]
    lift = axis_height + rng(-0.03, 0.25) * y - figure.head[2]
    stage.add_person(figure, spot.beside(0, -figure.head[1]), kind, lift)
    if seated:
        stage.add_prop(
            merged(furniture.chair(rng, max(figure.seat + lift, 0.3))), spot.beside(0, -figure.head[1] - 0.05)
        )


def behind_counters(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    if spot := place(stage, upright(rng), kind, reach):
        counter = furniture.table(rng, height=rng(0.7, 1.15)) if rng.bernoulli(0.7) else furniture.sofa(rng)
        stage.add_prop(
            merged(counter), spot.facing_camera(rng.normal(0.4)).beside(rng.normal(0.3), -rng(0.55, 0.9)), radius=0.3
        )


def lying_down(stage: Stage, kind: str, reach: Reach) -> None:
    rng = stage.rng
    figure = anybody(rng).posed(rng.choice([poses.lying, poses.fallen])(rng))
    if spot := stage.find_spot(*reach, 0.85, 0.4):
        lift = rng(0.35, 0.6) if stage.view.pose[2, 3] > 1 and rng.bernoulli(0.25) else 0.0
        stage.add_person(figure, spot, kind, lift, 0.85)
        if lift:
            stage.add_prop(blob((rng(0.9, 1.6), 2.1, lift), (0, 0, lift / 2), 0.2), spot)


def tabletop(stage: Stage, kind: str, reach: Reach) -> None:
    """Nobody, but a crowded work surface close by."""
    rng = stage.rng
    height, depth = rng(0.6, 0.9), rng(0.7, 1.4)
    spot = Spot(rng.normal(0.2), rng(0.3, 0.9) + depth / 2, rng.normal(0.5))
    stage.add_prop(merged(furniture.table(rng, rng(1, 2.2), depth, height)), spot, radius=depth / 2)
    for _ in range(rng.randint(2, 9)):
        family = rng.weighted({objects.small_item: 5, furniture.monitor: 2, objects.plush: 0.4, objects.machine: 0.4})
        mesh = merged(family(rng)).moved(turn=np.eye(3) * (0.5 if family is objects.machine else 1))
        stage.add_prop(mesh, spot.beside(rng(-0.6, 0.6), rng(-0.4, 0.4) * depth, rng.normal(0.8)), height)


def at_arms_length(stage: Stage, kind: str, reach: Reach) -> None:
    """Somebody passes just before the camera, often cut by the edge of the image."""
    rng, view = stage.rng, stage.view
    y = rng(*reach)
    edge = view.shape[1] / 2 / view.camera.fx * y
    x = rng.sign() * (edge + rng(-0.2, 0.08)) if rng.bernoulli(0.45) else rng(-0.8, 0.8) * edge
    spot = Spot(x, y, rng.angle())
    figure = anybody(rng).posed(rng.weighted({poses.walking: 5, poses.standing: 4, poses.bowed: 0.5})(rng))
    stage.add_person(figure, spot.facing_camera(rng.normal(0.3)) if rng.bernoulli(0.3) else spot, kind)


def without_necks(stage: Stage, kind: str, reach: Reach) -> None:
    """From behind, with a hood, long hair, a shawl or a bowed head."""
    rng = stage.rng
    for _ in range(rng.randint(1, 2)):
        if spot := stage.find_spot(*reach, 0.25):
            person, spot = (
                Person(rng, coat=rng.bernoulli(0.4), headwear=NECKLESS),
                spot.facing_camera(math.pi + rng.normal(0.6)),
            )
            if rng.bernoulli(0.25):
                _seat(stage, spot, kind, person=person)
            else:
                pose = rng.weighted({poses.bowed: 4, poses.standing: 3, poses.walking: 2, poses.bending: 1})(rng)
                stage.add_person(person.posed(pose), spot, kind)


def touching(stage: Stage, kind: str, reach: Reach) -> None:
    """Side by side at one distance: shoulder to shoulder, arm in arm or face to face."""
    rng = stage.rng
    if not (spot := stage.find_spot(*reach, 0.5)):
        return
    spot, face_to_face = spot.facing_camera(rng.choice([0, math.pi]) + rng.normal(0.3)), rng.bernoulli(0.25)
    for number in range(2 if face_to_face else rng.randint(2, 3)):
        pose = rng.choice([poses.standing, poses.walking])(rng)
        if rng.bernoulli(0.3):
            pose = replace(pose, arms=poses.arms(rng, {"holding" if face_to_face else "embracing": 1, "down": 1}))
        turn = (0.5 - number) * math.pi * face_to_face + rng.normal(0.25)
        stage.add_person(anybody(rng).posed(pose), spot.beside(0, rng.normal(0.05), turn), kind)
        spot = spot.beside(rng(0.4, 1.1) if stage.overhead else rng(0.34, 0.52), 0)


def in_beds(stage: Stage, kind: str, reach: Reach) -> None:
    """Under a duvet, which counts as their clothing where they lift it. A third of the beds are only unmade."""
    rng = stage.rng
    if not (spot := stage.find_spot(*reach, 0.9, 0.8)):
        return
    width, height = rng(0.9, 1.7), rng(0.35, 0.65)
    figure = anybody(rng).posed(poses.lying(rng))
    spot = spot.facing_camera(rng.normal(1.2)) if rng.bernoulli(0.7) else spot
    top = figure.head[1] + 0.3
    frame = [blob((width, 2.05, height), (0, top - 1, height / 2), 0.2), block((width, 0.06, rng(0.6, 1.2)), y=top)]
    pillow = blob((rng(0.5, 0.8), 0.4, rng(0.1, 0.2)), (figure.head[0], top - 0.25, height + 0.02), 0.7)
    occupied = rng.bernoulli(0.67)
    under = figure.mesh if occupied else merged(objects.heap(rng)).moved(turn=np.diag([1, 1, rng(0.05, 0.4)]))
    lifted, flat = _duvet(rng, under, width, top - 2, figure.head[1] - rng(0.1, 0.55))
    stage.add_prop(merged([*frame, pillow, flat.moved((0, 0, height))]), spot, radius=0.9)
    if occupied:
        stage.add_person(replace(figure, mesh=merged([figure.mesh, lifted])), spot, kind, height, 0.9)
    else:
        stage.add_prop(lifted, spot, height)


def _duvet(rng: Rng, under: Mesh, width: float, foot: float, hem: float) -> tuple[Mesh, Mesh]:
    """A cover from `foot` to `hem` along y: the part that is lifted by what is under it, and the part that is not."""
    cell = 0.05
    x, y = np.meshgrid(np.arange(-width / 2, width / 2 + cell, cell), np.arange(foot, hem, cell))
    columns, rows = np.rint((under.vertices[:, :2] - (x[0, 0], foot)) / cell).astype(int).T
    covered = (columns >= 0) & (columns < x.shape[1]) & (rows >= 0) & (rows < len(x))
    heights: Array = np.zeros(x.shape)
    np.maximum.at(heights, (rows[covered], columns[covered]), under.vertices[covered, 2])
    heights = cv2.dilate(heights, np.ones((3, 3), np.uint8))
    heights = np.maximum(cv2.GaussianBlur(heights, (0, 0), rng(1, 2.5)) * 1.1, 0.9 * heights)
    cover = sheet(np.dstack([x, y, heights + rng(0.03, 0.08)])).crumpled(rng, rng(0.005, 0.025), 9)
    is_lifted = heights.ravel()[cover.faces[:, :3]].mean(axis=1) > 0.08
    return Mesh(cover.vertices, cover.faces[is_lifted]), Mesh(cover.vertices, cover.faces[~is_lifted])
