"""One tracked person: a constant-velocity Kalman filter, and what has been learned of their body."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

from .arrays import Array
from .detections import Detections
from .tracks import NO_DETECTION
from .vectors import Vector, combine, covariance, dot

NO_TRACK = -1  # the id of a tentative track
WALKING = 0.4  # m/s
HEIGHT_SAMPLES = 45
SIZE_TIME, FACING_TIME, POSTURE_TIME = 0.25, 0.25, 0.4  # seconds over which each is smoothed
SKELETON_LIFE = 2.0  # seconds for which facing and posture outlast the last keypoints
# Errors that last for many frames, which the filter cannot see; fitted on rendered sequences.
POSITION_BIAS, VERTICAL_BIAS = 0.015, 0.05  # metres
RANGE_BIAS = 0.001  # metres along the line of sight at 1 m; it grows with the square of the distance


@dataclass(frozen=True)
class Motion:
    """What a `Tracker` expects of people and of their detections."""

    jitter: float = 0.12  # metres; the deviation of a measured position
    centre_jitter: float = 0.05  # that of the body's centre, which takes its place where there is a floor
    partial_jitter: float = 0.16  # more of either, when a side of the view or somebody in front cuts the body
    agility: float = 0.22  # m²/s³; the density of random acceleration
    speed: float = 1.2  # m/s; the deviation of a newcomer's unknown velocity
    height_weight: float = 0.2  # a position moves up and down with what is hidden of the body, so that counts less
    slack: float = 0.1  # metres of deviation more in data association, for the jumps of a half-hidden body
    score_weight: float = 12.0  # cost of a low score in data association, so that a duplicate does not take the track
    gate: float = 5.0  # the Mahalanobis distance within which a detection may continue a track
    range_jump: float = 0.25  # metres along the line of sight that a detection may be off a certain track
    reach: float = 1.8  # metres; however uncertain a track has become, somebody farther off is somebody else
    outlier: float = 1.0  # the Mahalanobis distance beyond which a detection pulls no harder (Huber's weight)
    persistence: float = 1.0  # seconds over which the velocity of somebody unseen fades
    lost_after: float = 0.2  # seconds unseen after which a person must be re-identified
    height_tolerance: float = 0.16  # metres by which they may then differ in height
    patience: float = 0.3  # seconds that a newcomer waits for an id while they might be a lost person
    edge_patience: float = 0.8  # the same, while a side of the view cuts them
    coasting: float = 1.5  # seconds for which a hidden person stays in `tracks`
    memory: float = 4.0  # seconds that an id outlives its last detection
    exit_memory: float = 3.0  # the same, for somebody who walked out of the view
    confident: float = 0.9  # from this score on, a first detection confirms a track
    sightings: int = 5  # other tracks are tentative until this many detections


class Measurement(NamedTuple):
    """One detection, in the frame of the tracks."""

    place: Vector  # the centre of the 3D box, or the position
    variance: float
    unit: float  # of the coordinates, per metre: 1, or pixels for a person without a position
    up: Vector
    score: float
    size: Vector | None = None
    on_floor: bool = False
    height: float = math.nan  # above the floor
    top: float = math.nan  # along `up` from the origin, which stands in for the height where there is no floor
    least_height: float = 0.0  # of what is in view of a truncated body
    side: int = 0  # of the view that cuts the body: -1 left, 1 right
    hidden: bool = False  # in part, behind somebody
    sight: Vector | None = None  # the horizontal part of the unit vector from the camera


class TrackState:
    def __init__(self, first: Measurement, motion: Motion) -> None:
        self.motion, self.last = motion, first
        self.id, self.sightings, self.age, self.unseen = NO_TRACK, 0, 0.0, 0.0
        self.lost, self.exited, self.first_side = False, False, first.side
        self.position, self.velocity = list(first.place), [0.0] * 3
        self.variances = (first.variance, 0.0, motion.speed**2)  # of position, between the two, of velocity; isotropic
        self.size = first.size
        self.heights: deque[float] = deque(maxlen=HEIGHT_SAMPLES)
        self.tops: deque[float] = deque(maxlen=HEIGHT_SAMPLES // 3)
        self.detection: tuple[Detections, int, Array | None]  # the last one: its frame's people, its row and the pose
        self._facing, self._postures, self._skeleton_age = [0.0] * 3, {"": 0.0}, math.inf
        self._remember(first)

    def predict(self, seconds: float) -> None:
        self.shift(seconds)
        self.lost = self.id != NO_TRACK and self.unseen > (0 if self.exited else self.motion.lost_after)
        position, between, velocity = self.variances
        if self.unseen:
            fading = math.exp(-seconds / self.motion.persistence)
            self.velocity = [speed * fading for speed in self.velocity]
            between, velocity = between * fading, velocity * fading**2
        noise = self.motion.agility * seconds
        self.variances = (
            position + seconds * (2 * between + seconds * (velocity + noise / 3)),
            between + seconds * (velocity + noise / 2),
            velocity + noise,
        )
        self.unseen += seconds
        self.age += seconds
        self._skeleton_age += seconds

    def shift(self, seconds: float) -> None:
        self.position = combine(1, self.position, seconds, self.velocity)

    def offset(self, measured: Measurement) -> tuple[float, float]:
        """The squared distance to a measurement in metres, and the variance that is expected of it."""
        squared = self.squared_length(combine(1, measured.place, -1, self.position), measured.up)
        return squared, self.variances[0] + measured.variance

    def in_range(self, measured: Measurement) -> bool:
        """What hides a body moves it across the view, not along it: a jump in range is somebody who steps in front."""
        along = dot(combine(1, measured.place, -1, self.position), measured.sight) if measured.sight else 0
        return along**2 <= self.motion.range_jump**2 + 9 * self.variances[0]

    def squared_length(self, offset: Vector, up: Vector) -> float:
        """In metres, with little weight on height."""
        squared = dot(offset, offset) - (1 - self.motion.height_weight**2) * dot(offset, up) ** 2
        return max(squared, 0) / self.last.unit**2

    def correct(self, measured: Measurement) -> None:
        squared, spread = self.offset(measured)
        spread *= max(squared / spread / self.motion.outlier**2, 1) ** 0.5
        position, between, velocity = self.variances
        gain, velocity_gain = position / spread, between / spread
        innovation = combine(1, measured.place, -1, self.position)
        self.position = combine(1, self.position, gain, innovation)
        self.velocity = combine(1, self.velocity, velocity_gain, innovation)
        self.variances = (position * (1 - gain), between * (1 - gain), velocity - velocity_gain * between)
        if self.size and measured.size:
            share = 1 - math.exp(-self.unseen / SIZE_TIME)
            self.size = combine(1 - share, self.size, share, measured.size)
        else:
            self.size = measured.size
        if measured.on_floor:  # people move along the floor, whatever is seen of them
            up = measured.up
            self.position = combine(1, self.position, (1 - gain) * dot(innovation, up), up)
            self.velocity = combine(1, self.velocity, -dot(self.velocity, up), up)
        self._remember(measured)

    def _remember(self, measured: Measurement) -> None:
        self.last, self.sightings, self.unseen, self.lost = measured, self.sightings + 1, 0.0, False
        self.last_position = self.position
        self.exited = bool(measured.side) and math.hypot(*self.velocity) > WALKING
        if measured.hidden:  # what passes for the head is too often a shoulder
            return
        if not math.isnan(measured.height):
            self.heights.append(measured.height)
        elif self.heights and measured.least_height > self.heights[0] + self.motion.height_tolerance:
            self.heights.popleft()  # more than that is in view, so it was of an arm, or of the person stooping
            self.tops.clear()
        if not math.isnan(measured.top):
            self.tops.append(measured.top)

    def take_over(self, newcomer: TrackState) -> None:
        """This lost person is back, as that tentative track."""
        if newcomer.sightings > 2:
            self.position, self.velocity, self.variances = newcomer.position, newcomer.velocity, newcomer.variances
        self.correct(newcomer.last)

    def note_skeleton(self, facing: Vector | None, posture: str) -> None:
        if self._skeleton_age > SKELETON_LIFE:
            self._facing, self._postures = [0.0] * 3, {"": 0.0}
        if facing is not None and math.isfinite(sum(facing)):
            # The sum is not normalised, so that a few frames that take front for back shorten it but do not turn it.
            remaining = math.exp(-self._skeleton_age / FACING_TIME)
            self._facing = combine(remaining, self._facing, 1 - remaining, facing)
        kept = math.exp(-self._skeleton_age / POSTURE_TIME)
        self._postures = {name: votes * kept for name, votes in self._postures.items()}
        self._postures[posture] = self._postures.get(posture, 0.0) + 1 - kept
        self._skeleton_age = 0.0

    def move(self, change: Array) -> None:
        """Into another frame, by a 4x4 matrix."""
        turn, shift = change[:3, :3], change[:3, 3]
        self.position, self.velocity = (turn @ self.position + shift).tolist(), (turn @ self.velocity).tolist()
        self.last = self.last._replace(
            place=(turn @ self.last.place + shift).tolist(), up=(turn @ self.last.up).tolist()
        )
        self.last_position, self._facing = (turn @ self.last_position + shift).tolist(), (turn @ self._facing).tolist()
        self.tops.clear()
        people, index, pose = self.detection
        self.detection = people, index, change if pose is None else change @ pose

    def row(self) -> dict[str, Any]:
        """This track as a row of `Tracks`."""
        (people, index, pose), last, position = self.detection, self.last, self.position
        seen_at = people.positions[index]
        sight = (seen_at if pose is None else pose[:3, :3].dot(seen_at)).tolist()
        biases = (VERTICAL_BIAS**2, last.up), ((RANGE_BIAS * seen_at.item(2)) ** 2, sight)
        row: dict[str, Any] = {
            "ids": self.id,
            "scores": last.score,
            "positions": position,
            "velocities": self.velocity,
            "position_covariances": covariance(self.variances[0] + POSITION_BIAS**2, *biases),
            "velocity_covariances": covariance(self.variances[2]),
            "ages": self.age,
            "unseen": self.unseen,
            "detection_indices": NO_DETECTION if self.unseen else index,
        }
        if self._skeleton_age <= SKELETON_LIFE:
            row["postures"] = max(self._postures, key=self._postures.__getitem__)
            if length := math.hypot(*self._facing):
                row["facing"] = [value / length for value in self._facing]
        if self.size and people.box_poses is not None and people.nearest is not None:
            box, nearest = people.box_poses[index], people.nearest[index]
            if pose is not None:
                box, nearest = pose.dot(box), pose[:3, :3].dot(nearest) + pose[:3, 3]
            *axes, centre = box[:3].T.tolist()
            row["nearest"] = combine(1, position, 1, combine(1, nearest.tolist(), -1, centre))
            axes, row["sizes"] = _turned_box(axes, self.size, row.get("facing"))
            row["rotations"] = list(zip(*axes, strict=True))
        if self.heights:
            recent = sorted(list(self.heights)[-9:])
            row["heights"] = recent[len(recent) // 2]
        if last.on_floor and last.size and "sizes" in row:
            row["floor_positions"] = combine(1, position, -last.size[2] / 2, last.up)
            row["sizes"][2] = max(row["sizes"][2], row.get("heights", 0) if math.isnan(last.height) else 0)
            row["positions"] = combine(1, row["floor_positions"], row["sizes"][2] / 2, last.up)
        return row


def _turned_box(axes: list[Vector], size: Vector, facing: Vector | None) -> tuple[list[Vector], Vector]:
    """The box with its x axis turned to where the person faces, unless they lie."""
    (forward, sideways, up), (length, width, height) = axes, size
    if facing is None or height < max(length, width):
        return axes, [length, width, height]
    angle = math.atan2(dot(facing, sideways), dot(facing, forward))
    cos, sin = math.cos(angle), math.sin(angle)
    # A footprint is nearer to an ellipse than to a rectangle.
    sides = [math.hypot(length * cos, width * sin), math.hypot(length * sin, width * cos), height]
    return [combine(cos, forward, sin, sideways), combine(-sin, forward, cos, sideways), up], sides
