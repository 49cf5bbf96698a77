"""Joint angles of everyday postures, in degrees."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from .chance import Chance


class Limb(NamedTuple):
    forward: float  # from hanging straight down
    outward: float
    bend: float  # of the elbow or knee
    twist: float = 0.0  # turns the bend toward the body's middle


@dataclass(frozen=True)
class Pose:
    posture: str
    legs: tuple[Limb, Limb]  # left, right
    arms: tuple[Limb, Limb]
    lean: float = 0.0  # of the whole body, forward
    roll: float = 0.0  # of the whole body about its own length
    spine: tuple[float, float, float] = (0, 0, 0)  # forward, sideways, twist
    head: tuple[float, float, float] = (0, 0, 0)


ARMS: dict[str, Callable[[Chance], Limb]] = {
    "down": lambda c: Limb(c(-12, 15), c(3, 16), c(3, 35), c(0, 30)),
    "bent": lambda c: Limb(c(-10, 30), c(4, 25), c(50, 120), c(0, 55)),
    "folded": lambda c: Limb(c(15, 35), c(5, 15), c(90, 115), c(60, 80)),
    "on_hip": lambda c: Limb(c(-30, -10), c(25, 45), c(70, 100), c(55, 85)),
    "behind": lambda c: Limb(c(-35, -15), c(5, 20), c(20, 70), c(70, 110)),
    "to_face": lambda c: Limb(c(25, 70), c(5, 40), c(125, 150), c(10, 40)),
    "reaching": lambda c: Limb(c(40, 110), c(-5, 40), c(0, 50), c(0, 40)),
    "spread": lambda c: Limb(c(-15, 25), c(25, 105), c(0, 45), c(-60, 30)),
    "raised": lambda c: Limb(c(-5, 25), c(80, 170), c(0, 110), c(-100, -60)),
    "any": lambda c: Limb(c(-40, 170), c(-10, 90), c(0, 140), c(-60, 80)),
    "on_desk": lambda c: Limb(c(20, 55), c(8, 30), c(45, 85), c(10, 55)),
    "on_lap": lambda c: Limb(c(0, 25), c(5, 18), c(35, 75), c(15, 50)),
    "holding": lambda c: Limb(c(5, 30), c(8, 22), c(60, 95), c(0, 20)),
}
STANDING_ARMS = {"down": 8, "bent": 3, "folded": 1, "on_hip": 1, "behind": 0.6, "to_face": 1, "reaching": 1.2}
ACTIVE_ARMS = {"spread": 3.0, "raised": 2, "any": 3, "reaching": 1, "down": 1}
SEATED_ARMS = {
    "on_lap": 4,
    "on_desk": 3,
    "folded": 1,
    "to_face": 1.5,
    "bent": 1,
    "spread": 0.6,
    "raised": 0.4,
    "any": 0.6,
}


def arms(c: Chance, weights: dict[str, float]) -> tuple[Limb, Limb]:
    left = c.weighted(weights)
    return ARMS[left](c), ARMS[left if c.odds(0.6) else c.weighted(weights)](c)


def _pose(c: Chance, posture: str, legs: list[Limb], hands: dict[str, float], lean: float, stoop: float) -> Pose:
    c.shuffle(legs)
    head = (c(-12, 30) - 0.3 * max(lean + stoop, 0), c.about(7), c.about(22))
    return Pose(posture, (legs[0], legs[1]), arms(c, hands), lean, 0, (stoop, c.about(5), c.about(10)), head)


def standing(c: Chance) -> Pose:
    legs = [Limb(c(-5, 6), c(-1, 8), c(0, 8)), Limb(c(-10, 18), c(-7, 13), c(0, 28))]
    return _pose(c, "standing", legs, STANDING_ARMS, c.about(2), c(-5, 14))


def stride(phase: float, reach: float) -> Pose:
    """A moment of the walking cycle; `reach` is the swing of the hips."""
    swings = (math.sin(phase), -math.sin(phase))
    lifts = (max(math.cos(phase + 0.5), 0), max(-math.cos(phase + 0.5), 0))
    left, right = (Limb(6 + reach * s, 2, 6 + 2.2 * reach * lift**2) for s, lift in zip(swings, lifts, strict=True))
    left_arm, right_arm = (Limb(-0.8 * reach * s, 9, 22 - 0.4 * reach * s, 10) for s in swings)
    return Pose("walking", (left, right), (left_arm, right_arm), lean=3)


def walking(c: Chance) -> Pose:
    step, still = stride(c.angle(), c(10, 30) if c.odds(0.92) else c(30, 45)), standing(c)
    return replace(step, spine=still.spine, head=still.head, arms=step.arms if c.odds(0.6) else still.arms)


def active(c: Chance) -> Pose:
    """Gesturing, dancing, exercising."""
    squat = c(0, 45) if c.odds(0.35) else 0
    legs = [Limb(squat + c(-12, 15), c(0, 24), 1.6 * squat + c(0, 15), -c(0, 30)) for _ in range(2)]
    if c.odds(0.25):
        legs[0] = Limb(c(-35, 85), c(0, 40), c(0, 100))
    pose = _pose(c, "standing", legs, ACTIVE_ARMS, c(-4, 10), c(-12, 25))
    return replace(pose, spine=(pose.spine[0], c.about(13), c.about(20)))


def bending(c: Chance) -> Pose:
    lean, knees = c(10, 55), c(0, 35)
    legs = [Limb(lean + knees / 2 + c.about(8), c(0, 10), knees) for _ in range(2)]
    return _pose(c, "bending", legs, {"reaching": 3, "on_desk": 2, "down": 1}, lean, c(10, 45))


def sitting(c: Chance, hands: dict[str, float] = SEATED_ARMS, lean: float | None = None) -> Pose:
    lean = c(-18, 10) if lean is None else lean
    legs = [Limb(lean + c(72, 95), c(-2, 20), c(45, 112), -c(0, 15)) for _ in range(2)]
    if c.odds(0.2):
        legs[0] = Limb(lean + c(100, 115), c(-22, -10), c(65, 95))  # crossed
    return _pose(c, "sitting", legs, hands, lean, c(0, 32))


def crouching(c: Chance) -> Pose:
    lean = c(5, 35)
    legs = [Limb(lean + c(75, 115), c(3, 25), c(120, 155)) for _ in range(2)]
    if c.odds(0.4):
        legs[0] = Limb(lean + c(0, 40), c(0, 12), c(105, 140))  # one knee down
    return _pose(c, "crouching", legs, {"on_desk": 2, "reaching": 2, "on_lap": 1}, lean, c(5, 35))


def on_the_floor(c: Chance) -> Pose:
    """Sitting with the legs stretched, drawn up or crossed; or on all fours."""
    if c.odds(0.2):
        legs = [Limb(c(70, 105), c(2, 12), c(85, 110)) for _ in range(2)]
        return _pose(c, "crouching", legs, {"reaching": 1}, c(70, 85), c(0, 15))
    lean, knees = c(-25, 5), c(0, 120)
    legs = [Limb(lean + 88 + knees / 2.2, c(2, 20), knees) for _ in range(2)]
    if c.odds(0.35):
        legs = [Limb(lean + c(90, 105), c(35, 50), c(125, 145), -c(60, 80)) for _ in range(2)]
    return _pose(c, "sitting", legs, {"on_lap": 2, "behind": 1, "on_desk": 1}, lean, c(10, 40))


def lying(c: Chance) -> Pose:
    """On the back, the front or a side."""
    roll = c.choice([0, 0, 180, 90, -90]) + c.about(8)
    on_side = 45 < abs(roll) < 135
    curl = c(5, 70) if on_side else c(0, 8)
    legs = [Limb(curl + c.about(4), c(-2, 4 if on_side else 16), curl * c(0.8, 1.6)) for _ in range(2)]
    if abs(roll) < 45 and c.odds(0.35):
        legs[0] = Limb(45, c(0, 20), 95)
    flat = (Limb(c(-5, 5), c(5, 60) if c.odds(0.7) else c(60, 160), c(0, 90), c.choice([-90, 85])) for _ in range(2))
    hands = arms(c, {"on_desk": 1, "to_face": 1, "down": 1}) if on_side else (next(flat), next(flat))
    return Pose("lying", (legs[0], legs[1]), hands, -90, roll, (curl / 3, c.about(6), 0), (c(0, 12), 0, c.about(30)))


def kneeling_upright(c: Chance) -> Pose:
    legs = [Limb(c(-3, 12), c(1, 10), c(88, 105)) for _ in range(2)]
    return _pose(c, "kneeling", legs, STANDING_ARMS, 0, c(-5, 15))


def lunging(c: Chance) -> Pose:
    legs = [Limb(c(55, 85), c(0, 10), c(55, 90)), Limb(c(-45, -25), c(0, 10), c(5, 40))]
    return _pose(c, "standing", legs, ACTIVE_ARMS, c(0, 15), c(-5, 15))


UPRIGHT = {standing: 5.0, walking: 5.0, active: 2.0, bending: 1.0}
UNSEEN_POSES = {kneeling_upright: 1.0, lunging: 1.0}  # never trained on, to measure generalisation
