"""Joint angles of everyday postures, in degrees."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from .rng import Rng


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


ARMS: dict[str, Callable[[Rng], Limb]] = {
    "down": lambda rng: Limb(rng(-12, 15), rng(3, 16), rng(3, 35), rng(0, 30)),
    "bent": lambda rng: Limb(rng(-10, 30), rng(4, 25), rng(50, 120), rng(0, 55)),
    "folded": lambda rng: Limb(rng(15, 35), rng(5, 15), rng(90, 115), rng(60, 80)),
    "on_hip": lambda rng: Limb(rng(-30, -10), rng(25, 45), rng(70, 100), rng(55, 85)),
    "behind": lambda rng: Limb(rng(-35, -15), rng(5, 20), rng(20, 70), rng(70, 110)),
    "to_face": lambda rng: Limb(rng(25, 70), rng(5, 40), rng(125, 150), rng(10, 40)),
    "reaching": lambda rng: Limb(rng(40, 110), rng(-5, 40), rng(0, 50), rng(0, 40)),
    "spread": lambda rng: Limb(rng(-15, 25), rng(25, 105), rng(0, 45), rng(-60, 30)),
    "raised": lambda rng: Limb(rng(-5, 25), rng(80, 170), rng(0, 110), rng(-100, -60)),
    "any": lambda rng: Limb(rng(-40, 170), rng(-10, 90), rng(0, 140), rng(-60, 80)),
    "on_desk": lambda rng: Limb(rng(20, 55), rng(8, 30), rng(45, 85), rng(10, 55)),
    "on_lap": lambda rng: Limb(rng(0, 25), rng(5, 18), rng(35, 75), rng(15, 50)),
    "waving": lambda rng: Limb(rng(5, 50), rng(35, 100), rng(60, 125), rng(-100, -40)),
    "pointing": lambda rng: Limb(rng(55, 115), rng(-15, 85), rng(0, 20), rng(0, 30)),
    "overhead": lambda rng: Limb(rng(130, 178), rng(0, 30), rng(0, 50), rng(0, 40)),
    "embracing": lambda rng: Limb(rng(-30, 0), rng(45, 85), rng(20, 70), rng(0, 60)),
    "holding": lambda rng: Limb(rng(5, 30), rng(8, 22), rng(60, 95), rng(0, 20)),
}
STANDING_ARMS = {"down": 8, "bent": 3, "folded": 1, "on_hip": 1, "behind": 0.6, "to_face": 1, "reaching": 1.2}
ACTIVE_ARMS = {"spread": 3.0, "raised": 2, "any": 3, "reaching": 1, "down": 1}
GESTURES = {"waving": 3.0, "pointing": 3, "overhead": 1.5, "reaching": 1.5, "raised": 1}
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


def arms(rng: Rng, weights: dict[str, float]) -> tuple[Limb, Limb]:
    left = rng.weighted(weights)
    return ARMS[left](rng), ARMS[left if rng.bernoulli(0.6) else rng.weighted(weights)](rng)


def _pose(rng: Rng, posture: str, legs: list[Limb], hands: dict[str, float], lean: float, stoop: float) -> Pose:
    rng.shuffle(legs)
    head = (rng(-12, 30) - 0.3 * max(lean + stoop, 0), rng.normal(7), rng.normal(22))
    return Pose(posture, (legs[0], legs[1]), arms(rng, hands), lean, 0, (stoop, rng.normal(5), rng.normal(10)), head)


def standing(rng: Rng) -> Pose:
    legs = [Limb(rng(-5, 6), rng(-1, 8), rng(0, 8)), Limb(rng(-10, 18), rng(-7, 13), rng(0, 28))]
    return _pose(rng, "standing", legs, STANDING_ARMS, rng.normal(2), rng(-5, 14))


def stride(phase: float, reach: float) -> Pose:
    """A moment of the walking cycle; `reach` is the swing of the hips."""
    swings = (math.sin(phase), -math.sin(phase))
    lifts = (max(math.cos(phase + 0.5), 0), max(-math.cos(phase + 0.5), 0))
    left, right = (Limb(6 + reach * s, 2, 6 + 2.2 * reach * lift**2) for s, lift in zip(swings, lifts, strict=True))
    left_arm, right_arm = (Limb(-0.8 * reach * s, 9, 22 - 0.4 * reach * s, 10) for s in swings)
    return Pose("walking", (left, right), (left_arm, right_arm), lean=3)


def walking(rng: Rng) -> Pose:
    step, still = stride(rng.angle(), rng(10, 30) if rng.bernoulli(0.92) else rng(30, 45)), standing(rng)
    return replace(step, spine=still.spine, head=still.head, arms=step.arms if rng.bernoulli(0.6) else still.arms)


def active(rng: Rng) -> Pose:
    """Gesturing, dancing, exercising."""
    squat = rng(0, 45) if rng.bernoulli(0.35) else 0
    legs = [Limb(squat + rng(-12, 15), rng(0, 24), 1.6 * squat + rng(0, 15), -rng(0, 30)) for _ in range(2)]
    if rng.bernoulli(0.25):
        legs[0] = Limb(rng(-35, 85), rng(0, 40), rng(0, 100))
    pose = _pose(rng, "standing", legs, ACTIVE_ARMS, rng(-4, 10), rng(-12, 25))
    return replace(pose, spine=(pose.spine[0], rng.normal(13), rng.normal(20)))


def gesturing(rng: Rng) -> Pose:
    """Waving, pointing or reaching, mostly with one arm."""
    hands = [
        ARMS[rng.weighted(weights)](rng) for weights in (GESTURES, GESTURES if rng.bernoulli(0.25) else STANDING_ARMS)
    ]
    rng.shuffle(hands)
    return replace(rng.choice([standing, standing, walking])(rng), arms=(hands[0], hands[1]))


def bowed(rng: Rng) -> Pose:
    """Over a phone, a book or a sink; from behind, the head hardly shows."""
    pose = _pose(rng, "standing", [*standing(rng).legs], {"holding": 2, "bent": 1, "down": 1}, rng(0, 8), rng(8, 35))
    return replace(pose, head=(rng(30, 65), rng.normal(5), rng.normal(10)))


def bending(rng: Rng) -> Pose:
    lean, knees = rng(10, 55), rng(0, 35)
    legs = [Limb(lean + knees / 2 + rng.normal(8), rng(0, 10), knees) for _ in range(2)]
    return _pose(rng, "bending", legs, {"reaching": 3, "on_desk": 2, "down": 1}, lean, rng(10, 45))


def sitting(rng: Rng, hands: dict[str, float] = SEATED_ARMS, lean: float | None = None) -> Pose:
    lean = rng(-18, 10) if lean is None else lean
    legs = [Limb(lean + rng(72, 95), rng(-2, 20), rng(45, 112), -rng(0, 15)) for _ in range(2)]
    if rng.bernoulli(0.2):
        legs[0] = Limb(lean + rng(100, 115), rng(-22, -10), rng(65, 95))  # crossed
    return _pose(rng, "sitting", legs, hands, lean, rng(0, 32))


def crouching(rng: Rng) -> Pose:
    lean = rng(5, 35)
    legs = [Limb(lean + rng(75, 115), rng(3, 25), rng(120, 155)) for _ in range(2)]
    if rng.bernoulli(0.4):
        legs[0] = Limb(lean + rng(0, 40), rng(0, 12), rng(105, 140))  # one knee down
    return _pose(rng, "crouching", legs, {"on_desk": 2, "reaching": 2, "on_lap": 1}, lean, rng(5, 35))


def on_the_floor(rng: Rng) -> Pose:
    """Sitting with the legs stretched, drawn up or crossed; or on all fours."""
    if rng.bernoulli(0.2):
        legs = [Limb(rng(70, 105), rng(2, 12), rng(85, 110)) for _ in range(2)]
        return _pose(rng, "crouching", legs, {"reaching": 1}, rng(70, 85), rng(0, 15))
    lean, knees = rng(-25, 5), rng(0, 120)
    legs = [Limb(lean + 88 + knees / 2.2, rng(2, 20), knees) for _ in range(2)]
    if rng.bernoulli(0.35):
        legs = [Limb(lean + rng(90, 105), rng(35, 50), rng(125, 145), -rng(60, 80)) for _ in range(2)]
    return _pose(rng, "sitting", legs, {"on_lap": 2, "behind": 1, "on_desk": 1}, lean, rng(10, 40))


def lying(rng: Rng) -> Pose:
    """On the back, the front or a side."""
    roll = rng.choice([0, 0, 180, 90, -90]) + rng.normal(8)
    on_side = 45 < abs(roll) < 135
    curl = rng(5, 70) if on_side else rng(0, 8)
    legs = [Limb(curl + rng.normal(4), rng(-2, 4 if on_side else 16), curl * rng(0.8, 1.6)) for _ in range(2)]
    if abs(roll) < 45 and rng.bernoulli(0.35):
        legs[0] = Limb(45, rng(0, 20), 95)
    flat = (
        Limb(rng(-5, 5), rng(5, 60) if rng.bernoulli(0.7) else rng(60, 160), rng(0, 90), rng.choice([-90, 85]))
        for _ in range(2)
    )
    hands = arms(rng, {"on_desk": 1, "to_face": 1, "down": 1}) if on_side else (next(flat), next(flat))
    return Pose(
        "lying", (legs[0], legs[1]), hands, -90, roll, (curl / 3, rng.normal(6), 0), (rng(0, 12), 0, rng.normal(30))
    )


def fallen(rng: Rng) -> Pose:
    """Sprawled, twisted or half propped up."""
    pose = lying(rng)
    pose = replace(pose, roll=pose.roll + rng.normal(18))
    left, right = (leg._replace(outward=rng(0, 30), bend=leg.bend + rng(0, 25)) for leg in pose.legs)
    raised = rng(0, 30) * math.cos(math.radians(pose.roll))  # on the back, the torso bends forward to rise
    return replace(pose, legs=(left, right), spine=(pose.spine[0] + raised, rng.normal(14), rng.normal(18)))


def kneeling_upright(rng: Rng) -> Pose:
    legs = [Limb(rng(-3, 12), rng(1, 10), rng(88, 105)) for _ in range(2)]
    return _pose(rng, "kneeling", legs, STANDING_ARMS, 0, rng(-5, 15))


def lunging(rng: Rng) -> Pose:
    legs = [Limb(rng(55, 85), rng(0, 10), rng(55, 90)), Limb(rng(-45, -25), rng(0, 10), rng(5, 40))]
    return _pose(rng, "standing", legs, ACTIVE_ARMS, rng(0, 15), rng(-5, 15))


def recovery_position(rng: Rng) -> Pose:
    """On a side and a little to the front, with the upper knee drawn up and the lower arm stretched past the head."""
    side = rng.sign()
    legs = (Limb(rng(60, 90), 0, rng(70, 100)), Limb(rng(0, 10), 0, rng(0, 15)))[::side]
    hands = (ARMS["to_face"](rng)._replace(outward=0), Limb(rng(165, 180), 0, rng(0, 20)))[::side]
    return Pose("lying", (legs[0], legs[1]), (hands[0], hands[1]), -90, -side * rng(95, 110))


# Each pose's posture, as one of POSTURES.
POSTURE_CLASSES = {"walking": "standing", "bending": "standing", "kneeling": "crouching"}
UPRIGHT = {standing: 5.0, walking: 5.0, active: 2.0, bending: 1.0, gesturing: 1.0, bowed: 0.6}
UNSEEN_POSES = {kneeling_upright: 1.0, lunging: 1.0, recovery_position: 1.0}  # never trained on
