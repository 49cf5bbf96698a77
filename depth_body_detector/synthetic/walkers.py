"""How people move through a rendered recording."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Array
from . import poses
from .people import Figure, Person
from .stage import Spot

STEP = 0.02  # seconds between the samples of a route
EASING = 0.3  # seconds; people take about this long to start, stop and turn
STRIDE = 0.8  # metres of one walking cycle, for each metre of stature
FALL_TIME = 0.9  # seconds


class Walker(Protocol):
    person: Person

    def spot(self, seconds: float) -> Spot: ...

    def figure(self, seconds: float) -> Figure: ...


@dataclass
class OvalWalker:
    """Walks round a flat oval: across the view, a turn, and back."""

    person: Person
    lane: float
    half_length: float
    pace: float  # radians of the oval a second
    start: float

    def spot(self, seconds: float) -> Spot:
        angle, (vx, vy) = self.start + self.pace * seconds, self._velocity(seconds)
        return Spot(self.half_length * math.sin(angle), self.lane + 0.15 * math.cos(angle), math.atan2(vx, -vy))

    def figure(self, seconds: float) -> Figure:
        speed = math.hypot(*self._velocity(seconds))
        return self.person.posed(poses.stride(5.5 * seconds + 3 * self.start, 6 + 15 * speed))

    def _velocity(self, seconds: float) -> tuple[float, float]:
        angle = self.start + self.pace * seconds
        return self.half_length * self.pace * math.cos(angle), -0.15 * self.pace * math.sin(angle)


class RouteWalker:
    """Waits at the first of some (x, y) stops until `start`, walks through them and stays at the last.

    A third value in a stop is the seconds of a pause there. With `falls`, the person falls backwards at the last.
    """

    def __init__(
        self, person: Person, stops: Sequence[Sequence[float]], speed: float, start: float = 0.0, falls: bool = False
    ) -> None:
        self.person = person
        times, places = [start], [stops[0][:2]]
        for x, y, *pause in stops[1:]:
            times.append(times[-1] + math.dist(places[-1], (x, y)) / speed)
            times.append(times[-1] + sum(pause))
            places += [(x, y), (x, y)]
        self.end = times[-1]
        self.fall = self.end + 2 * EASING if falls else math.inf
        self._times = np.arange(start - 5 * EASING, self.end + 5 * EASING, STEP)
        corners = [np.interp(self._times, times, axis) for axis in np.transpose(places)]
        self._path = gaussian_filter1d(corners, EASING / STEP, mode="nearest")
        vx, vy = np.gradient(self._path, STEP, axis=1)
        self._speeds = np.hypot(vx, vy)
        walking = self._speeds > 0.3 * self._speeds.max()
        headings = np.interp(self._times, self._times[walking], np.unwrap(np.arctan2(vx, -vy)[walking]))
        self._headings = gaussian_filter1d(headings, EASING / STEP / 2, mode="nearest")
        self._phases = np.cumsum(self._speeds) * STEP * math.tau / (STRIDE * person.stature)

    def places(self, times: Array) -> Array:
        """(N, 2) at (N,) times."""
        return np.column_stack([np.interp(times, self._times, axis) for axis in self._path])

    def spot(self, seconds: float) -> Spot:
        return Spot(*(self._at(seconds, values) for values in (*self._path, self._headings)))

    def figure(self, seconds: float) -> Figure:
        speed = self._at(seconds, self._speeds)
        pose = poses.stride(self._at(seconds, self._phases), min(40 * speed, 6 + 15 * speed))
        if seconds > self.fall:
            fallen = min((seconds - self.fall) / FALL_TIME, 1) ** 2
            pose = replace(pose, lean=-90 * fallen, posture="lying" if fallen > 0.6 else "standing")
        return self.person.posed(pose)

    def _at(self, seconds: float, values: Array) -> float:
        return float(np.interp(seconds, self._times, values))
