"""Recordings in which people come and go: what identity, counting and stopping are measured on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from . import rooms
from .meshes import block
from .people import Person
from .rng import Rng
from .sequences import Mounting, Scenario, furnished
from .stage import Spot, Stage
from .walkers import RouteWalker

CLEARLY_DIFFERENT = 0.25  # metres of stature
PERSONAL_SPACE = 0.55  # metres between the centres of two people
OFF_STAGE = 0.8  # metres beyond the edge of the view
DOOR_HEIGHT = 2.05
DOORWAY_LINE = ((-1.0, 0.0), (1.0, 0.0))  # under the camera of `doorway`
# The side of the door on which each person starts, and the side on which they end.
PASSES = {
    "alone": [(-1, 1)],
    "side by side": [(-1, 1), (-1, 1)],
    "in file": [(-1, 1), (-1, 1)],
    "meeting": [(-1, 1), (1, -1)],
    "turning back": [(-1, -1)],
}


def traffic(seed: int, people: int = 4, moving: bool = False) -> Scenario:
    """Adults and children who each cross the view once; some pause, turn or leave the way they came."""
    rng = Rng(f"traffic {seed}")
    mounting = replace(_mounting(rng), moving=moving)
    walkers: list[RouteWalker] = []
    while len(walkers) < people:
        person, side = Person(rng, child=rng.bernoulli(0.2)), rng.sign()
        for _ in range(20):
            y = rng(2.2, 4.8)
            middle = (rng(-0.3, 0.3) * y, y, rng.choice([0, 0, rng(0.5, 2)]))
            ends = (side, side if rng.bernoulli(0.25) else -side)
            first, last = (_outside(mounting, end, max(y + rng(-1, 1), 2)) for end in ends)
            walker = RouteWalker(person, [first, middle, last], rng(0.7, 1.4), rng(-1, 4))
            if all(_keep_apart(walker, other) for other in walkers):
                walkers.append(walker)
                break
    return _in_a_room(rng, mounting, walkers, min(max(walker.end for walker in walkers), 12))


def stranger(seed: int, same_person: bool = False) -> Scenario:
    """Somebody leaves, over an edge of the view or behind a screen, and soon a person comes out there.

    That is the second walker, of a clearly different height; or, with `same_person`, of the same body.
    """
    rng = Rng(f"stranger {seed}")
    mounting, side, y = _mounting(rng), rng.sign(), rng(2.4, 4.2)
    pair = [Person(rng), Person(rng, child=True)]
    while pair[0].stature - pair[1].stature < CLEARLY_DIFFERENT:
        pair = [Person(rng), Person(rng, child=rng.bernoulli(0.5))]
    rng.shuffle(pair)
    screened = rng.bernoulli(0.4)
    exit_ = (side * 0.3 * y, y) if screened else _outside(mounting, side, y, 0.45)
    inside = (exit_[0] - side * 1.9, y + rng(-0.3, 0.3))
    speed = rng(0.9, 1.3)
    leaving = RouteWalker(pair[0], [inside, exit_, (exit_[0] * 1.3, y * 1.3)], speed)
    start = math.dist(inside, exit_) / speed + rng(0.2, 1.8)
    coming = RouteWalker(pair[not same_person], [exit_, inside], rng(0.9, 1.3), start)
    scenario = _in_a_room(rng, mounting, [leaving, coming], start + 1.7)
    if screened:
        share = (y - 0.6) / y
        scenario.room.add_prop(block((1.0, 0.1, 2.6)), Spot(exit_[0] * share, y * share))
    return scenario


def approach(seed: int, falls: bool = False) -> Scenario:
    """Somebody walks from 4 m to 0.4 m before the camera. With `falls`, they fall on the way, and lie there."""
    rng = Rng(f"approach {seed}")
    mounting = Mounting((0, 0, rng(0.9, 1.3)), rng(-0.25, -0.15) if falls else rng(-0.1, 0.05))
    stops = [(-1.0, 4.0), (0.3, 3.0)] if falls else [(rng(-0.8, 0.8), 4.0), (rng(-0.1, 0.1), 0.55)]
    walker = RouteWalker(Person(rng), stops, rng(0.7, 1.2), falls=falls)
    return _in_a_room(rng, mounting, [walker], walker.end + (6 if falls else 1))


def doorway(seed: int, kind: str | None = None) -> Scenario:
    """One of `PASSES` over `DOORWAY_LINE`, under a ceiling camera that hangs just inside a door."""
    rng = Rng(f"doorway {seed}")
    kind = kind or rng.weighted({"alone": 4, "side by side": 2, "in file": 2, "meeting": 1, "turning back": 1})
    position, yaw = (rng(-0.1, 0.1), 0, rng(2.6, 3.4)), rng.choice([0, math.pi]) + rng.normal(0.08)
    mounting = Mounting(position, -math.pi / 2 + rng.normal(0.06), yaw, degrees=rng(70, 90))
    abreast = kind in ("side by side", "meeting")
    width = rng(1.4, 1.8) if abreast else rng(0.9, 1.6)
    direction, speed, lane = rng.sign(), rng(0.7, 1.5), rng.sign() * rng(0.28, 0.36)
    walkers = []
    for number, (first, last) in enumerate(PASSES[kind]):
        x = lane * (-1) ** number if abreast else rng(-1, 1) * (width / 2 - 0.35)
        turn = direction * first * rng(0.3, 0.6) if first == last else 0.0
        stops = [(x, direction * first * 2.2), (x, turn), (x + rng.normal(0.08), direction * last * 2.2)]
        start = number * rng(0.65, 1.1) / speed if kind == "in file" else rng(0, 0.2)
        walkers.append(RouteWalker(Person(rng, child=rng.bernoulli(0.15)), stops, speed, start))
    room, door = Stage(rng, mounting.view()), Spot(0, rng(0.5, 0.9))
    rooms.floor(room)
    for side in (-1, 1):
        room.add_prop(block((4, 0.15, 3.6)), door.beside(side * (width / 2 + 2), 0))
    room.add_prop(block((width, 0.15, 1.5), bottom=DOOR_HEIGHT), door)
    if rng.bernoulli(0.6):
        room.add_prop(block((0.05, 0.85, DOOR_HEIGHT)), door.beside(rng.sign() * (width / 2 + 0.05), -0.5))
    if rng.bernoulli(0.5):
        room.add_prop(block((0.5, rng(0.5, 1.2), rng(0.5, 1.1))), Spot(rng.sign() * (width / 2 + 0.5), -0.4))
    return Scenario(room, walkers, [mounting], 4.5, max(walker.end for walker in walkers))


def _mounting(rng: Rng) -> Mounting:
    """On a robot, a stand or a wall; some are rolled."""
    height = rng.choice([rng(0.5, 1.0), rng(1.0, 1.6), rng(1.9, 2.6)])
    pitch, roll = math.atan2(rng(0.8, 1.1) - height, 3.2), rng.normal(0.03 if rng.bernoulli(0.8) else 0.15)
    return Mounting((0, 0, height), pitch, roll=roll, degrees=rng.choice([58, 62, 70, 87]))


def _outside(mounting: Mounting, side: int, y: float, margin: float = OFF_STAGE) -> tuple[float, float]:
    half_angle = math.radians(mounting.degrees) / 2 + (0.2 if mounting.moving else 0)
    return side * (math.tan(half_angle) * y + margin), y


def _keep_apart(first: RouteWalker, second: RouteWalker) -> bool:
    times = np.arange(0, max(first.end, second.end), 0.1)
    return bool(np.linalg.norm(first.places(times) - second.places(times), axis=1).min() > PERSONAL_SPACE)


def _in_a_room(rng: Rng, mounting: Mounting, walkers: Sequence[RouteWalker], duration: float) -> Scenario:
    paths = np.concatenate([walker.places(np.arange(0, duration, 0.4)) for walker in walkers])
    kept_free = [(x * share, y * share, 0.5) for x, y in paths.tolist() for share in (0.4, 0.7, 1)]
    depth = float(paths[:, 1].max())
    return Scenario(furnished(rng, mounting, kept_free, depth + 1), walkers, [mounting], depth + 3, duration)
