"""Follow people from frame to frame: a constant-velocity Kalman filter each, matched by likelihood."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array
from .detections import Detections
from .errors import InputError

NO_TRACK = -1  # the id of a doubtful detection that has not been seen often enough yet
FRAME_TIME = 1 / 30  # seconds assumed between frames with the same stamp
ESTABLISHED = 10  # sightings that earn a track the full `memory`
BODY_HEIGHT = 1.7  # metres; gives a scale to people who have only a box

Vector = list[float]  # plain floats: for the handful of people in a frame, arrays cost more than they save


@dataclass(frozen=True)
class Motion:
    """What a `Tracker` expects of people and of their detections."""

    jitter: float = 0.12  # metres; the deviation of a measured position
    agility: float = 0.3  # m²/s³; the density of random acceleration
    speed: float = 1.2  # m/s; the deviation of a newcomer's unknown velocity
    height_weight: float = 0.2  # a position moves up and down with what is hidden of the body, so that counts less
    gate: float = 5.0  # deviations within which a detection may continue a track
    reach: float = 1.8  # metres; however vague a track has become, somebody farther off is somebody else
    outlier: float = 1.0  # deviations beyond which a detection, likely of a half-hidden body, pulls no harder
    persistence: float = 1.0  # seconds over which the velocity of somebody unseen fades
    memory: float = 4.0  # seconds that a track outlives its last detection
    confident: float = 0.9  # from this score on, a first detection has an id at once
    sightings: int = 5  # others have one from this detection on


@dataclass
class _Track:
    position: Vector
    velocity: Vector
    unit: float  # of the coordinates, per metre: 1, or pixels for a person without a position
    variances: tuple[float, float, float]  # of position, between the two, of velocity; the same on every axis
    id: int = NO_TRACK
    sightings: int = 1
    unseen: float = 0.0  # seconds

    def predict(self, seconds: float, motion: Motion) -> None:
        self.position = [place + speed * seconds for place, speed in zip(self.position, self.velocity, strict=True)]
        if self.unseen:
            fading = math.exp(-seconds / motion.persistence)
            self.velocity = [speed * fading for speed in self.velocity]
            self.variances = (self.variances[0], self.variances[1] * fading, self.variances[2] * fading**2)
        position, between, velocity = self.variances
        noise = motion.agility * seconds
        self.variances = (
            position + seconds * (2 * between + seconds * (velocity + noise / 3)),
            between + seconds * (velocity + noise / 2),
            velocity + noise,
        )
        self.unseen += seconds

    def correct(self, measured: Vector, unit: float, surprise: float, motion: Motion) -> None:
        position, between, velocity = self.variances
        spread = (position + motion.jitter**2) * max(surprise / motion.outlier**2, 1) ** 0.5
        gain, velocity_gain = position / spread, between / spread
        for axis in range(3):
            error = measured[axis] - self.position[axis]
            self.position[axis] += gain * error
            self.velocity[axis] += velocity_gain * error
        self.variances = (position * (1 - gain), between * (1 - gain), velocity - velocity_gain * between)
        self.unit, self.sightings, self.unseen = unit, self.sightings + 1, 0.0


class Tracker:
    """Gives the people of one camera ids and velocities. Ids count from 1 and are never used twice."""

    def __init__(self, motion: Motion | None = None) -> None:
        self.motion = motion or Motion()
        self._last_id = 0
        self.reset()

    def reset(self) -> None:
        """Forget everybody."""
        self._tracks: list[_Track] = []
        self._stamp: float | None = None
        self._pose: Array | None = None

    def update(self, people: Detections, stamp_seconds: float, pose: Array | None = None) -> Detections:
        """Return the same people, in the same order, with `track_ids` and `velocities`.

        `pose` is the 4x4 matrix from the optical frame to a fixed one. With it, the camera's motion does not move
        the tracks, and velocities are in the fixed frame; without it they are in the optical frame. People without
        a position are followed by their boxes, and have NaN velocities. A stamp that goes back resets the tracks.
        """
        pose = None if pose is None else _checked_pose(pose)
        starting = self._advance(stamp_seconds)
        located = bool(np.isfinite(people.positions).all())
        if located:
            self._change_frame(pose)
            places = people.positions if pose is None else people.positions @ pose[:3, :3].T + pose[:3, 3]
            measured, units = places.tolist(), [1.0] * len(people)
        else:
            measured, units = _box_coordinates(people.boxes)
        down = pose[:3, 1].tolist() if located and pose is not None else [0.0, 1.0, 0.0]

        motion, matches, tracks = self.motion, self._match(measured, down), []
        for index, score in enumerate(people.scores.tolist()):
            if index in matches:
                track, surprise = matches[index]
                track.correct(measured[index], units[index], surprise, motion)
            else:
                track = _Track(measured[index], [0.0] * 3, units[index], (motion.jitter**2, 0.0, motion.speed**2))
                self._tracks.append(track)
            if track.id == NO_TRACK and (starting or score >= motion.confident or track.sightings >= motion.sightings):
                track.id = self._last_id = self._last_id + 1
            tracks.append(track)
        velocities = np.array([track.velocity if located else [math.nan] * 3 for track in tracks]).reshape(-1, 3)
        return replace(people, track_ids=np.array([track.id for track in tracks], np.int64), velocities=velocities)

    def _advance(self, stamp: float) -> bool:
        """Move the tracks on to this time; return whether tracking starts afresh."""
        if not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp}")
        elapsed, self._stamp = math.inf if self._stamp is None else stamp - self._stamp, stamp
        if not 0 <= elapsed <= self.motion.memory:
            self._tracks = []
            return True
        # What was seen only briefly is forgotten sooner, so that a false alarm does not wait for a passer-by.
        self._tracks = [
            track
            for track in self._tracks
            if track.unseen <= self.motion.memory * min(track.sightings / ESTABLISHED, 1)
        ]
        for track in self._tracks:
            track.predict(elapsed or FRAME_TIME, self.motion)
        return False

    def _change_frame(self, pose: Array | None) -> None:
        """Carry the tracks over when poses begin or cease to come."""
        change = None
        if self._pose is None:
            change = pose
        elif pose is None:
            change = np.linalg.inv(self._pose)
        self._pose = pose
        if change is not None:
            for track in self._tracks:
                track.position = (change[:3, :3] @ track.position + change[:3, 3]).tolist()
                track.velocity = (change[:3, :3] @ track.velocity).tolist()

    def _match(self, measured: list[Vector], down: Vector) -> dict[int, tuple[_Track, float]]:
        """The track that each detection continues, if any, and its squared deviations. Likeliest pairs go first."""
        motion, pairs = self.motion, []
        discount = 1 - motion.height_weight**2
        for number, track in enumerate(self._tracks):
            spread = track.variances[0] + motion.jitter**2
            limit, vagueness = min(motion.gate**2, motion.reach**2 / spread), 2 * math.log(spread)
            x, y, z = track.position
            for index, place in enumerate(measured):
                dx, dy, dz = place[0] - x, place[1] - y, place[2] - z
                height = dx * down[0] + dy * down[1] + dz * down[2]
                surprise = (dx * dx + dy * dy + dz * dz - discount * height * height) / (spread * track.unit**2)
                if surprise <= limit:
                    pairs.append((surprise + vagueness, index, number, surprise))
        matches: dict[int, tuple[_Track, float]] = {}
        taken = set()
        for _, index, number, surprise in sorted(pairs):
            if index not in matches and number not in taken:
                matches[index] = self._tracks[number], surprise
                taken.add(number)
        return matches


def _checked_pose(pose: Array) -> Array:
    matrix = np.array(pose, float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise InputError(f"pose must be a 4x4 matrix of finite numbers, not {matrix.tolist()}")
    rotation = matrix[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 0.02 or np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise InputError(f"pose must be a rotation and a translation, with 0 0 0 1 last, not {matrix.tolist()}")
    return matrix


def _box_coordinates(boxes: Array) -> tuple[list[Vector], list[float]]:
    """Centre and half height in pixels, and the pixels that a metre spans."""
    corners = boxes.tolist()
    places = [[(left + right) / 2, (top + bottom) / 2, (bottom - top) / 2] for left, top, right, bottom in corners]
    return places, [max(2 * place[2], 1) / BODY_HEIGHT for place in places]
