"""The kinds of scene: who is in view, where the camera is, and what it does to depth."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ..camera import Camera
from . import poses, sensors
from . import situations as people
from .people import Person
from .raster import View, camera_pose
from .rng import Rng
from .situations import anybody, some, upright

Span = tuple[float, float]
Lenses = dict[tuple[tuple[int, int], int], float]  # (rows, columns), horizontal field of view in degrees: weight

USUAL_LENSES: Lenses = {
    ((240, 320), 58): 40,
    ((240, 320), 70): 12,
    ((265, 320), 71): 14,
    ((240, 424), 87): 16,
    ((144, 176), 62): 8,
    ((288, 320), 76): 6,
    ((320, 240), 46): 3,
}
COARSE_LENSES: Lenses = {((60, 80), 58): 3, ((72, 96), 66): 2, ((100, 100), 70): 2, ((120, 160), 75): 2}
CEILING_LENSES: Lenses = USUAL_LENSES | {((212, 256), 71): 25, ((240, 320), 95): 12, ((120, 160), 75): 10}


@dataclass(frozen=True)
class Kind:
    weight: float  # in the training mix
    populate: people.Populate
    reach: people.Reach = (0.8, 6.0)
    camera_height: Span | None = None  # None: anywhere that cameras are mounted
    aim: float | None = 1.0  # the height that the camera looks at; None: it is about level
    tilt: Span | None = None  # degrees below level, whatever the aim
    roll: Span | None = None  # degrees to either side
    lenses: Lenses = field(default_factory=lambda: USUAL_LENSES)
    fisheye: bool = False
    sensors: dict[sensors.Sensor, float] = field(default_factory=lambda: sensors.SENSORS)
    empty: bool = False  # nobody is there, so more props are
    real_rooms: bool = True  # a recorded room may be the backdrop

    def draw_roll(self, rng: Rng) -> float:
        return rng.sign() * math.radians(rng(*self.roll)) if self.roll else 0.0

    def view(self, rng: Rng, shape: tuple[int, int] | None) -> View:
        usual_shape, degrees = rng.weighted(self.lenses)
        shape = shape or usual_shape
        anywhere = rng.weighted({rng(0.3, 0.8): 2, rng(0.8, 1.6): 5.5, rng(1.6, 2.7): 2.5})
        height = rng(*self.camera_height) if self.camera_height else anywhere
        if self.tilt:
            pitch = -math.radians(rng(*self.tilt))
        elif self.aim is None:
            pitch = rng(-0.03, 0.15) if height < 0.5 else rng.normal(0.12)
        else:
            pitch = math.atan2(self.aim - height, rng(self.reach[0] + 0.7, self.reach[1])) + rng.normal(0.1)
        roll = self.draw_roll(rng) + rng.normal(0.03 if rng.bernoulli(0.85) else 0.13)
        camera = Camera.from_field_of_view(degrees * rng(0.92, 1.08), shape)
        if self.fisheye:
            focal = shape[1] / math.radians(degrees)
            camera = Camera(focal, focal, camera.cx, camera.cy, (0, 0, 0, 0), fisheye=True)
        return View(camera, shape, camera_pose((0, 0, height), pitch, roll))


def _walkers(rng: Rng) -> people.Figure:
    return Person(rng).posed(rng.choice([poses.standing, poses.walking])(rng))


def _low(rng: Rng) -> people.Figure:
    return anybody(rng).posed(rng.weighted({poses.crouching: 2, poses.on_the_floor: 1})(rng))


def _gesturing(rng: Rng) -> people.Figure:
    return anybody(rng).posed(rng.choice([poses.gesturing, poses.active])(rng))


def _unseen(rng: Rng) -> people.Figure:
    return anybody(rng).posed(rng.weighted(poses.UNSEEN_POSES)(rng))


UNSEEN = "unseen"  # its props, room and poses are never trained on
SITUATIONS = {
    "standing": Kind(10, some(upright, 4), (0.6, 6.5)),
    "gesturing": Kind(1, some(_gesturing, 3, 0.3), (1, 4.5)),
    "seated": Kind(4, people.on_chairs, (0.8, 5.5), aim=0.8),
    "behind_desk": Kind(7, people.at_desks, (0.8, 5), (0.75, 2.3)),
    "in_rows": Kind(5, people.in_rows, (1, 4.5), (1.0, 2.6)),
    "on_sofa": Kind(4, people.on_sofas, (1.2, 5), aim=0.7),
    "against_wall": Kind(4, people.against_walls, (1, 5.5)),
    "behind_counter": Kind(2.5, people.behind_counters, (1.6, 5), (0.9, 2.3)),
    "crowd": Kind(6, people.in_crowds, (1, 7)),
    "touching": Kind(5, people.touching, (1.2, 5)),
    "carrying": Kind(3, people.carrying, (1, 6)),
    "coat": Kind(2, some(lambda rng: upright(rng, Person(rng, coat=True)))),
    "hooded": Kind(5, people.without_necks, (0.9, 3), (0.8, 1.9), 1.25),
    "crouching": Kind(3, some(_low, 2, 0.4), (1, 5), aim=0.5),
    "lying": Kind(5, people.lying_down, (1.4, 4.2), (0.4, 2.4), 0.2, real_rooms=False),
    "in_bed": Kind(5, people.in_beds, (1.5, 3.5), (1.1, 2.6), 0.6, real_rooms=False),
    "wheelchair": Kind(1.5, people.in_wheelchairs, (1, 5.5), aim=0.8),
    "child": Kind(6, some(lambda rng: upright(rng, Person(rng, child=True))), (0.8, 5), aim=0.7),
    "legs_only": Kind(2.5, some(_walkers), (0.7, 2.2), (0.15, 0.3), None, real_rooms=False),
    "close_up": Kind(2, people.close_up, (0.5, 1.0), (1.0, 1.7), None, real_rooms=False),
    "arms_length": Kind(8, people.at_arms_length, (0.43, 1.1), (0.3, 1.7), None),
    "far": Kind(3, some(upright, 4), (6, 8.5), (0.6, 2.2), real_rooms=False),
    "tabletop": Kind(2.5, people.tabletop, (0.3, 1.6), (1.0, 1.7), 0.85, real_rooms=False),
    "nobody": Kind(11, lambda *_: None, (0.6, 4), aim=0.8, empty=True),
    UNSEEN: Kind(0, some(_unseen, 2, 0.4), (1, 5), real_rooms=False),
}
EVERYDAY = {name: kind.weight for name, kind in SITUATIONS.items() if name not in ("far", "in_bed")}
UNDER_A_CEILING = {
    "standing": 10.0,
    "crowd": 7,
    "child": 4,
    "carrying": 3,
    "touching": 5,
    "seated": 2,
    "behind_desk": 2,
    "hooded": 1,
    "crouching": 1,
    "lying": 1.5,
    "in_bed": 1,
    "wheelchair": 0.7,
    "on_sofa": 0.7,
    "nobody": 8,
}
NEAR_THE_FLOOR = {"legs_only": 6.0, "standing": 3, "coat": 1, "seated": 1, "child": 0.7, "lying": 0.5, "nobody": 5}
AT_TABLES = {"behind_desk": 5.0, "in_rows": 1.5, "seated": 2, "on_sofa": 1.5, "standing": 2, "hooded": 1, "nobody": 4}


class Condition:
    """A mounting or a sensor, met in any of several situations; `changes` are to the situation's `Kind`."""

    def __init__(self, weight: float, situations: dict[str, float], **changes: Any) -> None:
        self.weight, self._situations, self._changes = weight, situations, changes

    def draw(self, rng: Rng) -> Kind:
        return replace(SITUATIONS[rng.weighted(self._situations)], **self._changes)


_ANY_SENSOR = sensors.SENSORS | {sensors.in_sunlight: 3, sensors.on_dark_clothes: 5}
_FROM_ABOVE = {"reach": (0, 6), "lenses": CEILING_LENSES, "sensors": _ANY_SENSOR, "real_rooms": False}
CONDITIONS = {
    "ceiling": Condition(24, UNDER_A_CEILING, camera_height=(2.3, 4.2), tilt=(68, 90), roll=(0, 180), **_FROM_ABOVE),
    "high_corner": Condition(8, UNDER_A_CEILING, camera_height=(2.2, 3.8), tilt=(28, 68), **_FROM_ABOVE),
    "low_camera": Condition(
        9, NEAR_THE_FLOOR, reach=(0, 2.5), camera_height=(0.25, 1.3), tilt=(18, 60), real_rooms=False
    ),
    "rolled": Condition(28, EVERYDAY, roll=(10, 50), sensors=_ANY_SENSOR | {sensors.straightened: 30}),
    "fisheye": Condition(3, EVERYDAY, lenses={((320, 320), 120): 1}, fisheye=True, real_rooms=False),
    "coarse": Condition(
        6, EVERYDAY, lenses=COARSE_LENSES, sensors={sensors.time_of_flight: 6, sensors.ideal: 1}, real_rooms=False
    ),
    "dark_clothes": Condition(18, EVERYDAY | {"nobody": 5}, sensors={sensors.on_dark_clothes: 1}),
    "sunlight": Condition(11, EVERYDAY, sensors={sensors.in_sunlight: 1}),
    "learned_depth": Condition(7, AT_TABLES, sensors={sensors.learned: 1}),
}
WEIGHTS = {name: kind.weight for kinds in (SITUATIONS, CONDITIONS) for name, kind in kinds.items()}  # type: ignore[attr-defined]
KINDS = tuple(WEIGHTS)


def draw_kind(rng: Rng, name: str) -> Kind:
    return CONDITIONS[name].draw(rng) if name in CONDITIONS else SITUATIONS[name]
