"""Recordings: people who walk across each other's paths in one room."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..camera import Camera
from . import poses, rooms, sensors
from .catalogue import FREE_STANDING, pick
from .people import Person
from .raster import View, camera_pose
from .rng import Rng
from .scenes import Scene, photograph
from .stage import Spot, Stage

FIELD_OF_VIEW = 62.0
NEAREST_LANE, LANE_WIDTH = 2.3, 0.75  # metres


@dataclass(frozen=True)
class Walker:
    """Walks round a flat oval: across the view, a turn, and back."""

    person: Person
    lane: float
    half_length: float
    pace: float  # radians of the oval a second
    start: float

    def enter(self, stage: Stage, seconds: float) -> None:
        angle = self.start + self.pace * seconds
        vx, vy = self.half_length * self.pace * math.cos(angle), -0.15 * self.pace * math.sin(angle)
        spot = Spot(self.half_length * math.sin(angle), self.lane + 0.15 * math.cos(angle), math.atan2(vx, -vy))
        pose = poses.stride(5.5 * seconds + 3 * self.start, 6 + 15 * math.hypot(vx, vy))
        stage.add_person(self.person.posed(pose), spot, "walking")


def render_sequence(
    seed: int,
    frames: int,
    people: int = 3,
    shape: tuple[int, int] = (240, 320),
    rate: float = 30.0,
    moving: bool = False,
) -> Iterator[Scene]:
    """Frames at `rate` Hz. With `moving`, the camera sways and pans; `Scene.pose` follows it."""
    rng = Rng(f"sequence {seed}")
    height, pitch = rng(1.0, 1.4), rng(-0.12, -0.04)
    view = View(Camera.from_field_of_view(FIELD_OF_VIEW, shape), shape, camera_pose((0, 0, height), pitch))
    lanes = [NEAREST_LANE + LANE_WIDTH * number for number in range(people)]
    walkers = [
        Walker(Person(rng), lane, lane * rng(0.35, 0.5), rng.sign() * rng(1.6, 2.8) / lane, rng.angle())
        for lane in lanes
    ]
    room = Stage(rng, view)
    room.footprints += [(x * lane / 8, lane, 0.45) for lane in [0.8, 1.5, *lanes] for x in range(-4, 5)]
    rooms.floor(room)
    rooms.box_room(room, least_depth=NEAREST_LANE + LANE_WIDTH * people + 0.5)
    rooms.scatter(room, 6, lambda rng: pick(rng, FREE_STANDING), 2, 7)
    sensor, style_seed = (
        rng.choice([sensors.structured_light, sensors.time_of_flight, sensors.stereo]),
        rng.getrandbits(62),
    )
    for number in range(frames):
        seconds = number / rate
        if moving:
            position = (0.3 * math.sin(0.7 * seconds), 0.3 * math.sin(0.45 * seconds), height)
            view = replace(view, pose=camera_pose(position, pitch, yaw=0.25 * math.sin(0.9 * seconds)))
        stage = Stage(rng, view, props=room.props)
        for walker in walkers:
            walker.enter(stage, seconds)
        yield photograph(stage, "walking", sensor, NEAREST_LANE + LANE_WIDTH * people + 3, Rng(style_seed), rng.fork())
