"""Follow people from frame to frame: data association, re-identification, and the birth and death of tracks."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .detections import Detections
from .errors import InputError
from .reidentification import Verdict, as_predicted, judge, return_cost
from .track_state import NO_TRACK, Measurement, Motion, TrackState
from .tracks import Tracks
from .vectors import combine, dot

__all__ = ["NO_TRACK", "Expectation", "Motion", "Tracker", "checked_pose"]

FRAME_TIME = 1 / 30  # seconds assumed between frames with the same stamp
DISORDER = 0.5  # seconds by which a stamp may lie before the newest
ESTABLISHED = 10  # sightings that earn a track the full `memory` and `coasting`
BODY_HEIGHT = 1.7  # metres; gives a scale to people who have only a box
EXPECTED_FOR = 0.3  # seconds after their last detection in which the detector looks for somebody
PERSONAL_SPACE = 0.6  # metres; a newcomer nearer than this to somebody may be a duplicate detection
BODY_COLUMNS = ("box_sizes", "heights", "floor_positions", "truncated", "occluded")
IMAGE_UP = [0.0, -1.0, 0.0]


class Expectation(NamedTuple):
    box: Array  # of the last detection
    seen_at: Array  # its position
    position: Array  # the one expected now, in the optical frame


class Tracker:
    """Gives the people of one camera ids and velocities. Ids count from 1 and are never used twice."""

    def __init__(self, motion: Motion | None = None) -> None:
        self.motion = motion or Motion()
        self._last_id = 0
        self.reset()

    def reset(self) -> None:
        """Forget everybody."""
        self._tracks: list[TrackState] = []
        self._stamp: float | None = None
        self._pose: Array | None = None
        self._located = True

    def update(self, people: Detections, stamp_seconds: float, pose: Array | None = None) -> Detections:
        """Return the same people, in the same order, with `track_ids` and `velocities`.

        `pose` is the 4x4 matrix from the optical frame to a fixed one. With it, the camera's motion does not move
        the tracks, and velocities are in the fixed frame; without it they are in the optical frame. People without
        a position are followed by their boxes, and have NaN velocities. A stamp that jumps resets the tracks.
        """
        pose = None if pose is None else checked_pose(pose)
        starting = self._advance(stamp_seconds)
        if len(people):
            self._located = math.isfinite(sum(people.positions.ravel().tolist()))
        if self._located:
            self._change_frame(pose)
            has_bodies = all(getattr(people, name) is not None for name in ("box_poses", *BODY_COLUMNS))
            measurements = (_at_body_centres if has_bodies else _at_positions)(people, pose, self.motion)
        else:
            measurements = _in_image(people, self.motion)

        matches, tracks = self._associate(measurements), []
        for index, measured in enumerate(measurements):
            if track := matches.get(index):
                track.correct(measured)
            else:
                self._tracks.append(track := TrackState(measured, self.motion))
            tracks.append(track)
        if any(track.id == NO_TRACK for track in tracks):
            self._identify(tracks, starting)
        for index, track in enumerate(tracks):
            track.detection = people, index, pose
        if people.facing is not None or people.postures is not None:
            _note_skeletons(tracks, people, pose)
        velocities = np.array([track.velocity if self._located else [math.nan] * 3 for track in tracks]).reshape(-1, 3)
        return people.with_columns(track_ids=np.array([track.id for track in tracks], np.int64), velocities=velocities)

    @property
    def tracks(self) -> Tracks:
        """The confirmed tracks at the time of the last frame. People found in colour have none."""
        shown = [
            track
            for track in self._tracks
            if self._located and track.id != NO_TRACK and track.unseen <= self._life(track, self.motion.coasting)
        ]
        return Tracks.from_rows([track.row() for track in sorted(shown, key=lambda track: track.id)])

    def expected(self, stamp_seconds: float, pose: Array | None = None) -> list[Expectation]:
        """Where those who were just seen should be in the frame of this time and pose."""
        elapsed = math.inf if self._stamp is None else stamp_seconds - self._stamp
        if not self._located or (pose is None) != (self._pose is None) or not -DISORDER <= elapsed < self.motion.memory:
            return []
        expectations = []
        for track in self._tracks:
            if track.unseen < EXPECTED_FOR:
                people, index, pose_then = track.detection
                seen_at = people.positions[index]
                moved = combine(1, combine(1, track.position, elapsed, track.velocity), -1, track.last.place)
                if pose is None or pose_then is None:
                    position = seen_at + moved
                else:
                    position = (pose_then[:3, :3] @ seen_at + pose_then[:3, 3] + moved - pose[:3, 3]) @ pose[:3, :3]
                expectations.append(Expectation(people.boxes[index], seen_at, position))
        return expectations

    def _advance(self, stamp: float) -> bool:
        """Move the tracks on to this time; return whether tracking starts afresh."""
        if not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp}")
        elapsed, self._stamp = math.inf if self._stamp is None else stamp - self._stamp, stamp
        if not -DISORDER <= elapsed <= self.motion.memory:
            self._tracks = []
            return True
        self._tracks = [track for track in self._tracks if track.unseen <= self._life(track, self.motion.memory)]
        for track in self._tracks:
            track.predict(elapsed if elapsed > 0 else FRAME_TIME)
            if elapsed < 0:  # people go back to where they were then, but grow no more certain
                track.shift(elapsed - FRAME_TIME)
        return False

    def _life(self, track: TrackState, seconds: float) -> float:
        """What was seen only briefly goes sooner, so that a false positive does not wait for a passer-by."""
        if track.exited:
            seconds *= self.motion.exit_memory / self.motion.memory
        return seconds * min(track.sightings / ESTABLISHED, 1)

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
                track.move(change)

    def _associate(self, measurements: list[Measurement]) -> dict[int, TrackState]:
        """The track that each detection continues. A lost one only keeps its detection from the others."""
        pairs = []
        for track in self._tracks:
            for index, measured in enumerate(measurements):
                squared, spread = track.offset(measured)
                spread += self.motion.slack**2
                in_gate = squared <= min(self.motion.gate**2 * spread, self.motion.reach**2)
                if in_gate and track.in_range(measured) and (not track.lost or as_predicted(track, measured)):
                    doubt = self.motion.score_weight * (1 - measured.score)
                    pairs.append((squared / spread + 2 * math.log(spread) + doubt, index, track))
        return {index: track for index, track in _assign(pairs).items() if not track.lost}

    def _identify(self, tracks: list[TrackState], starting: bool) -> None:
        """Each tentative one of this frame's tracks becomes a lost person, gets a new id, or waits."""
        newcomers = {index: track for index, track in enumerate(tracks) if track.id == NO_TRACK}
        candidates = _assign(
            (cost, index, track)
            for track in self._tracks
            if track.unseen and track.id != NO_TRACK
            for index, newcomer in newcomers.items()
            if (cost := return_cost(track, newcomer)) is not None
        )
        for index, newcomer in newcomers.items():
            verdict = judge(candidates[index], newcomer) if index in candidates else Verdict.STRANGER
            if verdict is Verdict.SAME:
                tracks[index] = candidates[index]
                tracks[index].take_over(newcomer)
                self._tracks.remove(newcomer)
            elif verdict is Verdict.STRANGER and (starting or self._confirmed(newcomer, tracks)):
                newcomer.id = self._last_id = self._last_id + 1

    def _confirmed(self, newcomer: TrackState, others: list[TrackState]) -> bool:
        return newcomer.sightings >= self.motion.sightings or (
            newcomer.last.score >= self.motion.confident
            and all(other.id == NO_TRACK or other.offset(newcomer.last)[0] > PERSONAL_SPACE**2 for other in others)
        )


def _assign(pairs: Iterable[tuple[float, int, TrackState]]) -> dict[int, TrackState]:
    """Greedy assignment of (cost, detection, track): the likeliest pairs go first."""
    matches: dict[int, TrackState] = {}
    for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
        if index not in matches and track not in matches.values():
            matches[index] = track
    return matches


def _at_positions(people: Detections, pose: Array | None, motion: Motion) -> list[Measurement]:
    places = people.positions if pose is None else people.positions @ pose[:3, :3].T + pose[:3, 3]
    up = IMAGE_UP if pose is None else (-pose[:3, 1]).tolist()
    rows = zip(places.tolist(), people.scores.tolist(), strict=True)
    return [Measurement(place, motion.jitter**2, 1.0, up, score) for place, score in rows]


def _at_body_centres(people: Detections, pose: Array | None, motion: Motion) -> list[Measurement]:
    boxes: Any = people.box_poses if pose is None else pose @ people.box_poses
    camera = [0.0] * 3 if pose is None else pose[:3, 3].tolist()
    columns = [getattr(people, name).tolist() for name in BODY_COLUMNS]
    measurements = []
    for (up, place), score, size, height, foot, (left, top, right, _), hidden in zip(
        boxes[:, :3, 2:].transpose(0, 2, 1).tolist(), people.scores.tolist(), *columns, strict=True
    ):
        on_floor, side, ray = not math.isnan(foot[0]), right - left, combine(1, place, -1, camera)
        jitter, distance = motion.centre_jitter if on_floor else motion.jitter, math.hypot(*ray) or 1
        measurements.append(
            Measurement(
                place,
                variance=jitter**2 + (motion.partial_jitter**2 if side or hidden else 0),
                unit=1.0,
                up=up,
                score=score,
                size=size,
                on_floor=on_floor,
                height=height,
                top=math.nan if top or (on_floor and math.isnan(height)) else dot(place, up) + size[2] / 2,
                least_height=size[2] if on_floor else 0.0,
                side=side,
                hidden=hidden,
                sight=combine(1 / distance, ray, -dot(ray, up) / distance, up),
            )
        )
    return measurements


def _in_image(people: Detections, motion: Motion) -> list[Measurement]:
    """Centre and half height in pixels, with the pixels that a metre spans."""
    return [
        Measurement(
            [(left + right) / 2, (top + bottom) / 2, (bottom - top) / 2],
            motion.jitter**2,
            max(bottom - top, 1) / BODY_HEIGHT,
            IMAGE_UP,
            score,
        )
        for (left, top, right, bottom), score in zip(people.boxes.tolist(), people.scores.tolist(), strict=True)
    ]


def _note_skeletons(tracks: list[TrackState], people: Detections, pose: Array | None) -> None:
    facing = people.facing if people.facing is None or pose is None else people.facing @ pose[:3, :3].T
    for index, track in enumerate(tracks):
        posture = "" if people.postures is None else str(people.postures[index])
        track.note_skeleton(None if facing is None else facing[index].tolist(), posture)


def checked_pose(pose: Array) -> Array:
    matrix = np.array(pose, float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise InputError(f"pose must be a 4x4 matrix of finite numbers, not {matrix.tolist()}")
    rotation = matrix[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 0.02 or np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise InputError(f"pose must be a rotation and a translation, with 0 0 0 1 last, not {matrix.tolist()}")
    return matrix
