"""Recordings: people who move through one room, before one or more cameras, with their true motion."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..camera import Camera
from . import rooms, sensors
from .catalogue import FREE_STANDING, pick
from .people import Person
from .raster import View, camera_pose
from .rng import Rng
from .scenes import Scene, photograph
from .stage import Actor, Stage
from .walkers import OvalWalker, Walker

FIELD_OF_VIEW = 62.0
NEAREST_LANE, LANE_WIDTH = 2.3, 0.75  # metres
INSTANT = 0.01  # seconds over which a true velocity is taken


@dataclass(frozen=True)
class Mounting:
    """A camera in the world. Angles are radians; a `moving` one sways and pans."""

    position: tuple[float, float, float]
    pitch: float
    yaw: float = 0.0
    roll: float = 0.0
    degrees: float = FIELD_OF_VIEW
    shape: tuple[int, int] = (240, 320)
    moving: bool = False

    def view(self, seconds: float = 0.0) -> View:
        (x, y, z), yaw = self.position, self.yaw
        if self.moving:
            x, y = x + 0.3 * math.sin(0.7 * seconds), y + 0.3 * math.sin(0.45 * seconds)
            yaw += 0.25 * math.sin(0.9 * seconds)
        camera = Camera.from_field_of_view(self.degrees, self.shape)
        return View(camera, self.shape, camera_pose((x, y, z), self.pitch, self.roll, yaw))


@dataclass(frozen=True, eq=False)
class Body:
    """The truth about one person, in view or not, in the world's frame."""

    floor_position: Array  # (3,) under the pelvis
    velocity: Array  # (3,)
    height: float  # of the top of the head, or of the hat, in this pose
    nearest: Array  # (3,) the point nearest to the camera of those in its field of view; NaN if there is none


@dataclass(frozen=True, eq=False)
class Moment:
    seconds: float
    scene: Scene
    bodies: dict[int, Body]  # by `Annotation.number`


class Scenario:
    """A furnished room, its people and its cameras, each of which gets a sensor of some kind."""

    def __init__(
        self, room: Stage, walkers: Sequence[Walker], mountings: Sequence[Mounting], reach: float, duration: float
    ) -> None:
        self.room, self.walkers, self.mountings, self.reach, self.duration = room, walkers, mountings, reach, duration
        kinds = [sensors.structured_light, sensors.time_of_flight, sensors.stereo]
        self._sensors = [(room.rng.choice(kinds), room.rng.getrandbits(62)) for _ in mountings]

    def render(self, rate: float = 30.0, camera: int = 0, start: float = 0.0) -> Iterator[Moment]:
        for number in range(round((self.duration - start) * rate)):
            yield self.moment(start + number / rate, camera)

    def moment(self, seconds: float, camera: int = 0) -> Moment:
        rng, (sensor, style_seed) = self.room.rng, self._sensors[camera]
        stage = Stage(rng, self.mountings[camera].view(seconds), props=self.room.props)
        bodies = {}
        for number, walker in enumerate(self.walkers, 1):
            stage.add_person(walker.figure(seconds), walker.spot(seconds), "walking")
            bodies[number] = _body(walker, stage.actors[-1], stage.view, seconds)
        return Moment(seconds, photograph(stage, "walking", sensor, self.reach, Rng(style_seed), rng.fork()), bodies)


def _body(walker: Walker, actor: Actor, view: View, seconds: float) -> Body:
    before, now, after = (walker.spot(seconds + step * INSTANT) for step in (-0.5, 0, 0.5))
    velocity = np.array([after.x - before.x, after.y - before.y, 0]) / INSTANT
    vertices, camera, (rows, columns) = actor.mesh.vertices, view.camera, view.shape
    x, y, z = ((vertices - view.pose[:3, 3]) @ view.pose[:3, :3]).T
    in_view = (np.abs(x) * camera.fx < z * columns / 2) & (np.abs(y) * camera.fy < z * rows / 2)
    nearest = vertices[np.where(in_view, x * x + y * y + z * z, np.inf).argmin()]
    return Body(np.array([now.x, now.y, 0]), velocity, actor.mesh.top, np.where(in_view.any(), nearest, np.nan))


def crossings(
    seed: int, duration: float = 10.0, people: int = 3, shape: tuple[int, int] = (240, 320), moving: bool = False
) -> Scenario:
    """People who walk back and forth behind one another."""
    rng = Rng(f"sequence {seed}")
    still = Mounting((0, 0, rng(1.0, 1.4)), rng(-0.12, -0.04), shape=shape)
    lanes = [NEAREST_LANE + LANE_WIDTH * number for number in range(people)]
    walkers = [
        OvalWalker(Person(rng), lane, lane * rng(0.35, 0.5), rng.sign() * rng(1.6, 2.8) / lane, rng.angle())
        for lane in lanes
    ]
    depth = NEAREST_LANE + LANE_WIDTH * people
    kept_free = [(x * lane / 8, lane, 0.45) for lane in [0.8, 1.5, *lanes] for x in range(-4, 5)]
    room = furnished(rng, still, kept_free, depth + 0.5)
    return Scenario(room, walkers, [replace(still, moving=moving)], depth + 3, duration)


def furnished(rng: Rng, mounting: Mounting, kept_free: list[tuple[float, float, float]], depth: float) -> Stage:
    """A room at least `depth` deep, with nothing in the (x, y, radius) circles of `kept_free`."""
    room = Stage(rng, mounting.view(), footprints=list(kept_free))
    rooms.floor(room)
    rooms.box_room(room, least_depth=depth)
    rooms.scatter(room, 6, lambda rng: pick(rng, FREE_STANDING), 2, 7)
    return room


def render_sequence(
    seed: int,
    frames: int,
    people: int = 3,
    shape: tuple[int, int] = (240, 320),
    rate: float = 30.0,
    moving: bool = False,
) -> Iterator[Scene]:
    """Frames of `crossings` at `rate` Hz. With `moving`, the camera sways and pans; `Scene.pose` follows it."""
    return (moment.scene for moment in crossings(seed, frames / rate, people, shape, moving).render(rate))


def render_two_cameras(
    seed: int, frames: int, people: int = 2, rates: tuple[float, float] = (30.0, 15.0)
) -> Iterator[tuple[int, float, Scene]]:
    """(camera, seconds, scene) in order of time, while the first of two overlapping cameras takes `frames`."""
    scenario = two_cameras(seed, frames / rates[0], people)
    shots = [
        (seconds, camera)
        for camera, rate in enumerate(rates)
        for seconds in (np.arange(round(scenario.duration * rate)) / rate + 0.013 * camera).tolist()
    ]
    return ((camera, seconds, scenario.moment(seconds, camera).scene) for seconds, camera in sorted(shots))


def two_cameras(seed: int, duration: float = 10.0, people: int = 2) -> Scenario:
    """`crossings`, also seen from one side by a second, higher camera."""
    first = crossings(seed, duration, people)
    rng = first.room.rng
    x, y, middle = rng.sign() * rng(1.2, 2.2), rng(0, 0.6), NEAREST_LANE + LANE_WIDTH * (people - 1) / 2
    height = rng(1.3, 2.1)
    second = Mounting((x, y, height), math.atan2(0.95 - height, math.hypot(x, middle - y)), math.atan2(x, middle - y))
    kept_free = [(x * share, y + (middle - y) * (1 - share), 0.9) for share in (0.3, 0.6, 1)]
    kept_free += [(side * lane / 2, lane, 0.6) for lane in np.arange(0.8, first.reach - 3, 0.5) for side in (-1, 0, 1)]
    room = furnished(rng, first.mountings[0], kept_free, first.reach - 2.5)
    return Scenario(room, first.walkers, [first.mountings[0], second], first.reach, duration)
