"""People as robots meet them. Each situation chooses a camera and puts its people, with their props, on the stage."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from . import furniture, objects, poses
from .chance import Chance
from .meshes import blob, block, box, merged, rod, rotation
from .people import Figure, Person
from .stage import Spot, Stage

Reach = tuple[float, float]  # nearest and farthest, in metres


def anybody(c: Chance) -> Person:
    return Person(c, child=c.odds(0.04))


def upright(c: Chance, person: Person | None = None) -> Figure:
    return (person or anybody(c)).posed(c.weighted(poses.UPRIGHT)(c))


def place(stage: Stage, figure: Figure, kind: str, reach: Reach, radius: float = 0.22) -> Spot | None:
    spot = stage.find_spot(*reach, radius, figure.mesh.top)
    if spot:
        spot = spot.facing_camera(stage.c.about(0.5)) if stage.c.odds(0.25) else spot
        stage.add_person(figure, spot, kind, radius=radius)
    return spot


def _some(make: Callable[[Chance], Figure], most: int = 3, radius: float = 0.22) -> Callable[[Stage, str, Reach], None]:
    def populate(stage: Stage, kind: str, reach: Reach) -> None:
        for _ in range(stage.c.randint(1, most)):
            place(stage, make(stage.c), kind, reach, radius)

    return populate


def _seat(stage: Stage, spot: Spot, kind: str, hands: dict[str, float] = poses.SEATED_ARMS) -> None:
    c = stage.c
    figure = anybody(c).posed(poses.sitting(c, hands))
    height = max(figure.seat, c(0.4, 0.47))
    stage.add_person(figure, spot, kind, height - figure.seat, 0.33)
    stage.add_thing(merged(furniture.chair(c, height)), spot.beside(0, -c(0.03, 0.1), c.about(0.12)))


def on_chairs(stage: Stage, kind: str, reach: Reach) -> None:
    for _ in range(stage.c.randint(1, 3)):
        if spot := stage.find_spot(*reach, 0.35, 1.3):
            _seat(stage, spot, kind)


AT_WORK = {"on_desk": 5.0, "to_face": 1.5, "on_lap": 1, "folded": 0.7, "raised": 0.3, "reaching": 0.5}


def at_desks(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    for _ in range(c.randint(1, 2)):
        if not (spot := stage.find_spot(*reach, 0.5, 1.5)):
            continue
        spot = spot.facing_camera(c.about(0.6)) if c.odds(0.55) else spot
        places, depth = c.randint(1, 3), c(0.55, 1.0)
        desk = spot.beside(0.35 * (places - 1), -c(0.2, 0.4) - depth / 2, math.pi)
        stage.add_thing(
            merged(furniture.table(c, 0.7 * places + c(0.1, 0.7), depth, c(0.7, 0.78))), desk, radius=depth / 2
        )
        seats = [spot.beside(0.7 * n, c.about(0.05), c.about(0.3)) for n in range(places)]
        seats += [spot.beside(0.7 * n, -depth - 0.6, math.pi + c.about(0.3)) for n in range(places) if c.odds(0.3)]
        for number, seat in enumerate(seats):
            if math.hypot(seat.x, seat.y) < 0.6:
                continue
            if number == 0 or c.odds(0.5):
                _seat(stage, seat, kind, AT_WORK)
            else:
                stage.add_thing(merged(furniture.chair(c)), seat, radius=0.25)


def in_rows(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    heading = c.choice([0, 0, math.pi, c.angle()]) + c.about(0.35)
    centre, across, apart = Spot(c.about(0.6), c(reach[0] + 1.5, reach[1]), heading), c(0.58, 0.9), c(0.95, 1.5)
    desks, taken = c.odds(0.7), c(0.08, 0.6)
    empty_chair, desk = merged(furniture.chair(c, 0.45)), merged(furniture.table(c, across, c(0.35, 0.5), 0.74))
    for row in range(-1, c.randint(1, 3)):
        for column in range(-2, c.randint(1, 3)):
            seat = centre.beside(column * across, row * apart)
            if seat.y < 0.9 or not stage.is_free(seat, 0.1):
                continue
            if desks:
                stage.add_thing(desk, seat.beside(0, -0.48, math.pi))
            if c.odds(taken):
                _seat(stage, seat.beside(0, 0, c.about(0.2)), kind, AT_WORK)
            else:
                stage.add_thing(empty_chair, seat.beside(c.about(0.05), c.about(0.08), c.about(0.25)), radius=0.3)


def on_sofas(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    if not (spot := stage.find_spot(*reach, 0.6, 1.2)):
        return
    spot, places, height = spot.facing_camera(c.about(0.75)), c.randint(1, 3), c(0.36, 0.46)
    stage.add_thing(merged(furniture.sofa(c, height, places)), spot, radius=0.3 * places + 0.2)
    if places == 3 and c.odds(0.2):
        stage.add_person(
            anybody(c).posed(poses.lying(c)), spot.beside(0, -0.08, c.sign() * math.pi / 2), kind, height - 0.02
        )
        return
    for number in c.sample(range(places), c.randint(1, places)):
        figure = anybody(c).posed(poses.sitting(c, lean=c(-35, 5)))
        seat = spot.beside((number - (places - 1) / 2) * 0.6, c(-0.15, 0.05), c.about(0.2))
        stage.add_person(figure, seat, kind, height - 0.03 - figure.seat)
    if c.odds(0.35):
        stage.add_thing(merged(furniture.table(c, height=c(0.35, 0.5))), spot.beside(0, -1.2), radius=0.4)


def against_walls(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    if not (spot := stage.find_spot(*reach, 0.3)):
        return
    spot = spot.facing_camera(c(-1.1, 1.1))
    stage.add_thing(block((c(2.5, 7), 0.1, 3)), spot.beside(0, c(0.15, 0.32)))
    for shift in [0, *(side * c(0.55, 1.1) for side in (-1, 1) if c.odds(0.3))]:
        pose = c.weighted({poses.standing: 6, poses.active: 1, poses.on_the_floor: 0.6})(c)
        stage.add_person(
            anybody(c).posed(pose), spot.beside(shift, 0, c.about(0.3) if c.odds(0.7) else c.angle()), kind
        )


def in_crowds(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    for _ in range(c.randint(2, 7)):
        spot = place(stage, upright(c), kind, reach)
        while spot and c.odds(0.5):  # companions, shoulder to shoulder or in a queue
            spot = (
                spot.beside(c(0.44, 0.7), c.about(0.15), c.about(0.3))
                if c.odds(0.6)
                else spot.beside(c.about(0.2), c(0.45, 0.8))
            )
            if spot.y > 0.7 and stage.is_free(spot, 0.2):
                stage.add_person(upright(c), spot, kind)


def carrying(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    for _ in range(c.randint(1, 2)):
        load = c.weighted({"box": 3, "board": 1.5, "bag": 3, "pushed": 2, "stick": 1, "umbrella": 0.5})
        pose = c.choice([poses.standing, poses.walking])(c)
        pose = replace(pose, arms=poses.arms(c, {"down" if load == "bag" else "holding": 1}))
        figure = anybody(c).posed(pose)
        assert figure.hands is not None
        hand, between = figure.hands[c.randrange(2)], figure.hands.mean(axis=0)
        if load == "box":
            size = (c(0.25, 0.6), c(0.2, 0.4), c(0.15, 0.5))
            mesh = (box if c.odds(0.7) else blob)(size, between + np.array([0, -0.08, size[2] / 3]))
        elif load == "board":
            mesh = box((c(0.3, 0.9), 0.02, c(0.3, 0.8))).moved(
                between + np.array([0, -0.1, c(0, 0.2)]), rotation(c.about(0.2), c.about(0.2))
            )
        elif load == "bag":
            mesh = blob(
                (c(0.1, 0.25), c(0.25, 0.5), c(0.25, 0.5)), hand + np.array([np.sign(hand[0]) * 0.06, 0, -0.28]), 0.5
            )
        elif load == "pushed":
            mesh = merged(c.choice([furniture.trolley, objects.luggage, furniture.wheelchair])(c)).moved((0, -0.75, 0))
        else:
            tip = hand + np.array([0, 0, 0.9]) if load == "umbrella" else hand * (1.3, 1.6, 0)
            mesh = merged([rod(hand, tip, 0.015), blob((1, 1, 0.25) if load == "umbrella" else (0.3, 0.08, 0.1), tip)])
        if spot := place(stage, figure, kind, reach, 0.35):
            stage.add_thing(mesh, spot)


def in_wheelchairs(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    pose = poses.sitting(c, {"on_lap": 3, "down": 1, "bent": 1}, c(-10, 0))
    leg = poses.Limb(pose.lean + c(82, 92), c(0, 6), c(68, 88))
    figure = anybody(c).posed(replace(pose, legs=(leg, leg)))
    if spot := stage.find_spot(*reach, 0.45, 1.3):
        stage.add_person(figure, spot, kind, 0.5 - figure.seat, 0.45)
        stage.add_thing(merged(furniture.wheelchair(c, 0.5)), spot.beside(0, -0.07))
        if c.odds(0.25):
            stage.add_person(upright(c), spot.beside(0, 0.75), "standing")


def close_up(stage: Stage, kind: str, reach: Reach) -> None:
    """The head is at about the camera's height, so the view ends at the chest."""
    c = stage.c
    seated = stage.view.pose[2, 3] < 1.3
    figure = anybody(c).posed(poses.sitting(c) if seated else c.choice([poses.standing, poses.walking])(c))
    y = c(*reach)
    spot = Spot(c.about(0.18) * y, y).facing_camera(c.about(0.5) if c.odds(0.65) else c.angle())
    axis_height = stage.view.pose[2, 3] + y * stage.view.pose[2, 2]
    lift = axis_height + c(-0.03, 0.25) * y - figure.head[2]
    stage.add_person(figure, spot.beside(0, -figure.head[1]), kind, lift)
    if seated:
        stage.add_thing(
            merged(furniture.chair(c, max(figure.seat + lift, 0.3))), spot.beside(0, -figure.head[1] - 0.05)
        )


def behind_counters(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    if spot := place(stage, upright(c), kind, reach):
        counter = furniture.table(c, height=c(0.7, 1.15)) if c.odds(0.7) else furniture.sofa(c)
        stage.add_thing(
            merged(counter), spot.facing_camera(c.about(0.4)).beside(c.about(0.3), -c(0.55, 0.9)), radius=0.3
        )


def lying_down(stage: Stage, kind: str, reach: Reach) -> None:
    c = stage.c
    figure = anybody(c).posed(poses.lying(c))
    if spot := stage.find_spot(*reach, 0.85, 0.4):
        lift = c(0.35, 0.6) if stage.view.pose[2, 3] > 1 and c.odds(0.25) else 0.0
        stage.add_person(figure, spot, kind, lift, 0.85)
        if lift:
            stage.add_thing(blob((c(0.9, 1.6), 2.1, lift), (0, 0, lift / 2), 0.2), spot)


def tabletop(stage: Stage, kind: str, reach: Reach) -> None:
    """Nobody, but a crowded work surface close by."""
    c = stage.c
    height, depth = c(0.6, 0.9), c(0.7, 1.4)
    spot = Spot(c.about(0.2), c(0.3, 0.9) + depth / 2, c.about(0.5))
    stage.add_thing(merged(furniture.table(c, c(1, 2.2), depth, height)), spot, radius=depth / 2)
    for _ in range(c.randint(2, 9)):
        family = c.weighted({objects.small_item: 5, furniture.monitor: 2, objects.plush: 0.4, objects.machine: 0.4})
        mesh = merged(family(c)).moved(turn=np.eye(3) * (0.5 if family is objects.machine else 1))
        stage.add_thing(mesh, spot.beside(c(-0.6, 0.6), c(-0.4, 0.4) * depth, c.about(0.8)), height)


@dataclass(frozen=True)
class Situation:
    weight: float
    populate: Callable[[Stage, str, Reach], None]
    reach: Reach = (0.8, 6.0)
    camera_height: tuple[float, float] | None = None  # None: anywhere that cameras are mounted
    aim: float | None = 1.0  # the height that the camera looks at; None: it is about level


SITUATIONS = {
    "standing": Situation(16, _some(upright, 4), (0.6, 6.5)),
    "seated": Situation(6, on_chairs, (0.8, 5.5), aim=0.8),
    "behind_desk": Situation(9, at_desks, (0.8, 5), (0.75, 2.3)),
    "in_rows": Situation(4, in_rows, (1, 4.5), (1.0, 2.6)),
    "on_sofa": Situation(5, on_sofas, (1.2, 5), aim=0.7),
    "against_wall": Situation(5, against_walls, (1, 5.5)),
    "behind_counter": Situation(2.5, behind_counters, (1.6, 5), (0.9, 2.3)),
    "crowd": Situation(9, in_crowds, (1, 7)),
    "carrying": Situation(5, carrying, (1, 6)),
    "coat": Situation(3, _some(lambda c: upright(c, Person(c, coat=True)))),
    "crouching": Situation(
        4,
        _some(lambda c: anybody(c).posed(c.choice([poses.crouching] * 2 + [poses.on_the_floor])(c)), 2, 0.4),
        (1, 5),
        aim=0.5,
    ),
    "lying": Situation(6.5, lying_down, (1.4, 4.2), (0.4, 2.4), 0.2),
    "wheelchair": Situation(2.5, in_wheelchairs, (1, 5.5), aim=0.8),
    "child": Situation(3, _some(lambda c: upright(c, Person(c, child=True))), (0.8, 5), aim=0.7),
    "legs_only": Situation(
        4, _some(lambda c: Person(c).posed(c.choice([poses.standing, poses.walking])(c))), (0.7, 2.2), (0.15, 0.3), None
    ),
    "close_up": Situation(4, close_up, (0.5, 1.0), (1.0, 1.7), None),
    "far": Situation(3, _some(upright, 4), (6, 8.5), (0.6, 2.2)),
    "tabletop": Situation(3, tabletop, (0.3, 1.6), (1.0, 1.7), 0.85),
    "nobody": Situation(15, lambda *_: None, (0.6, 4), aim=0.8),
}
UNSEEN_SITUATION = Situation(0, _some(lambda c: anybody(c).posed(c.weighted(poses.UNSEEN_POSES)(c)), 2, 0.4), (1, 5))
