"""Whether a newcomer is a lost person: by reachability, the sides of the view, and height."""

from __future__ import annotations

import math
from collections.abc import Iterable
from enum import Enum, auto

from .track_state import Measurement, TrackState
from .vectors import combine, dot

AS_PREDICTED = 0.45  # metres from the prediction within which a person is back without a look at their height
FIRST_REACH, WALKING_SPEED = 0.7, 0.5  # metres off their course that somebody may be, and more each second
DETOUR_DEVIATION = 0.4  # metres


class Verdict(Enum):
    SAME = auto()
    STRANGER = auto()
    UNDECIDED = auto()


def as_predicted(lost: TrackState, measured: Measurement) -> bool:
    """Whether somebody comes out just where they should; or has no 3D box, and so no height to wait for."""
    return measured.size is None or (not lost.exited and lost.offset(measured)[0] < AS_PREDICTED**2)


def return_cost(lost: TrackState, newcomer: TrackState) -> float | None:
    """How badly the two fit, in squared deviations; None if they cannot be one person."""
    detour, mismatch = _detour(lost, newcomer.last), _height_mismatch(lost, newcomer)
    opposite_sides = lost.last.side * newcomer.first_side < 0
    if (
        opposite_sides
        or not lost.in_range(newcomer.last)
        or mismatch > 1
        or detour > min(lost.motion.reach, FIRST_REACH + WALKING_SPEED * lost.unseen)
    ):
        return None
    return (detour / DETOUR_DEVIATION) ** 2 + (1 if math.isnan(mismatch) else min(4 * mismatch**2, 9)) + lost.unseen / 2


def judge(lost: TrackState, newcomer: TrackState) -> Verdict:
    """A newcomer who seems too short, or whose head is out of sight, may still be coming into view."""
    mismatch, motion = _height_mismatch(lost, newcomer), lost.motion
    waited = newcomer.age >= (motion.edge_patience if newcomer.last.side else motion.patience)
    if not math.isnan(mismatch):
        return Verdict.SAME if abs(mismatch) <= 1 else Verdict.STRANGER if waited else Verdict.UNDECIDED
    if as_predicted(lost, newcomer.last) or not (lost.heights or lost.tops):
        return Verdict.SAME
    if newcomer.last.side and lost.heights:  # an arm at the edge could be anybody's, and a new id beats a wrong one
        return Verdict.STRANGER if waited else Verdict.UNDECIDED
    as_tall = lost.heights and abs(newcomer.last.least_height - _upper(lost.heights)) < 0.6 * motion.height_tolerance
    return Verdict.SAME if waited or as_tall else Verdict.UNDECIDED


def _detour(lost: TrackState, measured: Measurement) -> float:
    """Metres from the way between the last sighting and the prediction, on which they may have stopped or turned."""
    way, offset = (combine(1, place, -1, lost.last_position) for place in (lost.position, measured.place))
    share = min(max(dot(offset, way) / (dot(way, way) + 1e-9), 0), 1)
    return math.sqrt(lost.squared_length(combine(1, offset, -share, way), measured.up))


def _height_mismatch(lost: TrackState, newcomer: TrackState) -> float:
    """How much taller the newcomer is, in units of the tolerance; NaN while that is unknown."""
    tolerance = lost.motion.height_tolerance
    if lost.heights and newcomer.heights:
        return (_upper(newcomer.heights) - _upper(lost.heights)) / tolerance
    if lost.heights and (excess := newcomer.last.least_height - _upper(lost.heights)) > tolerance:
        return excess / tolerance
    if lost.tops and newcomer.tops:  # without a floor, the camera's tilt adds an error that grows with the distance
        return (_upper(newcomer.tops) - _upper(lost.tops)) / (
            tolerance + 0.3 * math.dist(lost.last.place, newcomer.last.place)
        )
    return math.nan


def _upper(values: Iterable[float]) -> float:
    """A high quantile, since stooping and missing readings only lower a height."""
    ordered = sorted(values)
    return ordered[len(ordered) * 7 // 10]
