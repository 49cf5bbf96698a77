"""Other ways to read a frame, each with the evidence for it that needs no people.

Evidence is in log odds against the way that is in use, less what a change must overcome.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..camera import Camera
from .orientation import Orientation

TURN_COST, UPRIGHT_COST, GRAVITY_COST = 4.5, 2.0, 6.0  # of any turn, of going back upright, and of defying a pose
LEAST_TURN_ODDS = -0.5
UNIT_COST = 6.0
LEAST_SPREAD, MOST_UNIT_ODDS = 0.2, 8.0  # real scenes surprise the network more than it expects
# Metres per unit. Values that were whole millimetres once are all multiples of the number of units in a millimetre.
MULTIPLIED_UNITS = {4: 0.00025, 5: 0.0002, 8: 0.000125, 10: 0.0001}
FIFTH_OR_QUARTER = 0.000224  # of a millimetre: people differ more in height than these two units do
FLOAT_UNITS = (1.0, 0.01, 0.001)
RESIZE_COST, MOST_RESIZE_ODDS = 3.0, 2.0
CENTRED = 1.25  # a principal point within this factor of the frame's centre raises no doubt


@dataclass(frozen=True)
class Alternative:
    value: float
    odds: float = 0.0
    needs_people: bool = False  # whatever the odds, only somebody who is found in this way can prove it


def other_turns(orientation: Orientation, current: int, gravity: int | None) -> list[Alternative]:
    def cost(turns: int) -> float:
        if gravity == current:
            return TURN_COST + GRAVITY_COST
        return UPRIGHT_COST if turns == (gravity or 0) else TURN_COST

    odds = {turns: orientation.odds(turns, current) for turns in range(4) if turns != current}
    if current and gravity is None:  # a view from above needs no turn
        odds[0] = float(np.logaddexp(odds[0], orientation.turns[-1] - orientation.turns[current]))
    least = LEAST_TURN_ODDS + (GRAVITY_COST if gravity == current else 0)
    return [Alternative(turns, odds[turns] - cost(turns)) for turns in odds if odds[turns] > least]


def other_units(orientation: Orientation, current: float, small: Array, usual: float) -> list[Alternative]:
    """`small` is the thumbnail. A hand over the lens looks like a wall in a larger unit, so that needs people."""

    if abs(orientation.log_scale - math.log(current)) < 0.25:
        return []
    if usual == 1:
        units = dict.fromkeys(FLOAT_UNITS, 0.0)
    else:
        readings = np.unique(small).astype(np.intp)
        factors = [n for n in MULTIPLIED_UNITS if len(readings) > 12 and np.mean(readings % n == 0) > 0.95]
        fine = {MULTIPLIED_UNITS[n]: math.log(n) for n in factors} or {FIFTH_OR_QUARTER: 0.0, 0.0001: 0.0}
        units = {0.001: 0.0, 0.01: 0.0, **fine}
    alternatives = []
    for unit, bonus in units.items():
        odds = _misfit(orientation, current) - _misfit(orientation, unit)
        if odds > 0 and abs(math.log(unit / current)) > 0.4:
            is_plain = current == usual and (unit == 0.001 if usual == 1 else bonus > 0)
            # Beyond the cap, the network still ranks the units.
            odds = min(odds, MOST_UNIT_ODDS + 0.5 * (odds - MOST_UNIT_ODDS))
            alternatives.append(Alternative(unit, odds + 2 * bonus - UNIT_COST, needs_people=not is_plain))
    return alternatives


def other_size(present: Orientation, otherwise: Orientation, unit: float, resize: bool) -> Alternative:
    """With the focal length of another frame size, a room looks too large or too small for its distance."""
    odds = min(max(_misfit(present, unit) - _misfit(otherwise, unit), -MOST_RESIZE_ODDS), MOST_RESIZE_ODDS)
    return Alternative(resize, odds - RESIZE_COST, needs_people=True)


def _misfit(orientation: Orientation, unit: float) -> float:
    return abs(orientation.log_scale - math.log(unit)) / max(orientation.spread, LEAST_SPREAD)


def resized(camera: Camera, shape: tuple[int, ...]) -> Camera | None:
    """The camera for this frame, if the given one could be that of a smaller or larger frame and not of a crop."""
    across, down = shape[1] / 2 / (camera.cx + 0.5), shape[0] / 2 / (camera.cy + 0.5)
    if min(across, down) < CENTRED and max(across, down) > 1 / CENTRED:
        return None
    if abs(across / down - 1) < 0.12:  # no lens is centred exactly, so the factor is likely a round one
        factor = min(
            (0.5, 0.625, 2 / 3, 0.75, 4 / 3, 1.5, 1.6, 2, 3, 4), key=lambda it: abs(it * it / (across * down) - 1)
        )
        across = down = factor if abs(factor**2 / (across * down) - 1) < 0.1 else math.sqrt(across * down)
    elif abs(max(across / down, down / across) * 3 / 4 - 1) > 0.06:
        return None
    # Between 4:3 and 16:9 modes, cameras keep their vertical field of view.
    centre = camera.scaled(across, down)
    return Camera(camera.fx * down, centre.fy, centre.cx, centre.cy, camera.distortion, camera.fisheye)
