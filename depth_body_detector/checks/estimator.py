"""How a camera's frames must be read: their turn, their unit, and whether the intrinsics are theirs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property, partial
from itertools import product

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..depth import usual_unit
from ..detector import Detector
from ..errors import InputError
from ..frame import AS_IS, Frame
from ..model import Model
from ..settings import AUTO, Settings
from ..tracking import FRAME_TIME
from .alternatives import FIFTH_OR_QUARTER, Alternative, other_size, other_turns, other_units, resized
from .findings import Finding
from .gravity import gravity_turns
from .orientation import OrientationNetwork, thumbnail
from .sight import LEAST_IN_SIGHT, is_speckled

PERIOD, DOUBTFUL_PERIOD, HURRIED_PERIOD = 0.4, 0.3, 0.06  # seconds between reviews
SUPPORT_LOGITS = (1.0, 6.0)  # of a best score that counts for nothing, and of one that counts fully
PROOF, PROOF_ODDS = 1.5, 2.0  # the support that proves a person, and what that adds to the odds of a change
CONFIRMING_ODDS = 4.0
SPARING = 6  # while the view looks the same, only one in this many reviews runs the network
MOUNTINGS = ("upright", "on its side", "upside down", "on its side")
AMBIGUOUS_UNIT = (
    "the depth is not in millimetres but in 0.2 mm or 0.25 mm, which people's sizes cannot tell apart; "
    "set `depth_scale` to 0.0002 (TUM RGB-D) or 0.00025 (RealSense L515)"
)


@dataclass(frozen=True)
class Setup:
    turns: int
    unit: float  # metres
    resize: bool = False  # the intrinsics are those of another frame size


class SetupEstimator:
    """Holds the setup that the evidence so far speaks for, and reviews it a few times a second.

    The orientation network proposes other setups, and the people that each would show decide. Explicit settings are
    reviewed too, but only to warn of them.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.reset()

    def reset(self) -> None:
        self.settings: Settings = getattr(self._detector, "settings", AS_IS)  # a colour detector has none
        self.camera: Camera | None = None
        self.findings: dict[str, Finding] = {}
        self.in_force = self._setup = Setup(self.settings.turns, 0.0)
        self._gravity: int | None = None  # the turn that the pose implies
        self._source: tuple[object, ...] = ()
        self._resized: Camera | None = None
        self._given: Settings | None = None  # from which `settings` were made
        self._pending: Setup | None = None
        self._settled_on: Array | None = None  # the thumbnail of the last review, if that left no doubt
        self._confirmed = self._size_in_doubt = False
        self._seconds: float | None = None
        self._wait, self._reviews = 0.0, 0

    @property
    def pose_is_upright(self) -> bool:
        """Whether the z axis of the last pose can be taken for up."""
        return self._gravity in (self._setup.turns, self.in_force.turns)

    def frame(self, depth: Array, camera: Camera, seconds: float | None, pose: Array | None) -> Frame:
        """The frame as it must be read. A still, without `seconds`, is judged on its own."""
        if seconds is None or self._seconds is None:
            self.reset()
        else:
            self._wait -= abs(seconds - self._seconds) or FRAME_TIME
        frame, before, self._seconds = self._detector.frame(depth, camera, self.settings), self._setup, seconds
        if self._source != (source := (frame.raw.dtype, frame.raw.shape, camera)):
            self._take_source(frame, camera)
            self._source = source
        if self._gravity != (gravity := gravity_turns(pose, self._gravity)):
            self._gravity, self._given = gravity, None
            if gravity not in (None, self._setup.turns):
                self._setup, self._confirmed, self._wait = replace(self._setup, turns=gravity or 0), False, 0.0
                self._settled_on = None
        if not self._wait > 1e-3:
            self._wait = self._review(frame, camera)
        self.camera = self._camera_of(self._setup, camera)
        if self._setup is not before or self._given is not self._detector.settings:
            self._publish(frame, camera)
        if self.settings.depth_scale == FIFTH_OR_QUARTER:
            raise InputError(AMBIGUOUS_UNIT)
        if frame.settings is self.settings and self.camera is camera:
            return frame
        return self._detector.frame(depth, self.camera, self.settings)

    def _camera_of(self, setup: Setup, given: Camera) -> Camera:
        return self._resized if setup.resize and self._resized else given

    def _take_source(self, frame: Frame, camera: Camera) -> None:
        """Another type of values has a unit of its own, and other intrinsics must prove themselves anew."""
        if self._source[:1] != (frame.raw.dtype,):
            self._setup = replace(self._setup, unit=self._detector.settings.depth_scale or usual_unit(frame.raw))
            self._wait = 0.0
        self._resized = resized(camera, frame.raw.shape)
        self._size_in_doubt, self._settled_on = self._resized is not None, None
        if self._resized or self._setup.resize:
            self._setup, self._wait = replace(self._setup, resize=False), 0.0

    def _review(self, frame: Frame, camera: Camera) -> float:
        """Weigh this frame's evidence; return the seconds until the next review."""
        small, extent = thumbnail(frame.raw, self._camera_of(self._setup, camera))
        if np.count_nonzero(small) < LEAST_IN_SIGHT * frame.watched_share * small.size:
            return PERIOD
        self._reviews += 1
        if self._settled_on is not None and self._reviews % SPARING and _is_alike(small, self._settled_on):
            return PERIOD
        current, pending, self._pending, self._settled_on = self._setup, self._pending, None, None
        for views in ((current.turns,), (0, 1, 2, 3)):  # one look is enough where it raises no doubt
            orientation = self._network(small, extent, views)
            turns = other_turns(orientation, current.turns, self._gravity)
            units = other_units(orientation, current.unit, small, usual_unit(frame.raw))
            if not turns and not units:
                break
        if not turns and not units:
            others = (other for other in range(4) if other != current.turns)
            self._confirmed |= all(orientation.odds(current.turns, other) > CONFIRMING_ODDS for other in others)
            self._settled_on = small if self._confirmed and not self._size_in_doubt else None
        sizes = []
        if self._size_in_doubt:
            other = replace(current, resize=not current.resize)
            otherwise = self._network(*thumbnail(frame.raw, self._camera_of(other, camera)), views)
            sizes = [other_size(orientation, otherwise, current.unit, other.resize)]
        if not (turns or units or sizes) or is_speckled(small):
            return PERIOD

        support = cache(partial(self._support, frame, camera))
        best = _best(current, turns, units, sizes, support)
        if sizes and support(best) >= support(replace(best, resize=not best.resize)) + 2 * PROOF:
            self._size_in_doubt = False
        # One odd frame, as of somebody who brushes past the lens, must not turn a camera that has proved upright.
        if self._confirmed and best.turns != current.turns and best != pending:
            self._pending = best
            return HURRIED_PERIOD
        self._setup, self._confirmed = best, self._confirmed and best.turns == current.turns
        return DOUBTFUL_PERIOD

    def _support(self, frame: Frame, camera: Camera, setup: Setup) -> float:
        """How plainly the frame shows somebody when it is read in this way; 0 for not at all."""
        settings = Settings(radial=self.settings.radial, rotation=90 * setup.turns, depth_scale=setup.unit)
        try:
            trial = Frame(frame.raw, self._camera_of(setup, camera), settings)
            windows = self._judge.propose(trial)
        except InputError:
            return 0.0
        score = float(self._judge.classify(trial, windows)["scores"].max()) if len(windows) else 0.0
        logit = math.log(max(score, 1e-6) / max(1 - score, 1e-6))
        return min(max(logit, SUPPORT_LOGITS[0]), SUPPORT_LOGITS[1]) - SUPPORT_LOGITS[0]

    @cached_property
    def _network(self) -> OrientationNetwork:
        return OrientationNetwork()

    @cached_property
    def _judge(self) -> Model:
        """The papers' models, which have no gate, are too slow and too unsure for this."""
        return self._detector.model if self._detector.model.gate else Detector.load().model

    def _publish(self, frame: Frame, camera: Camera) -> None:
        """Make `settings` and `findings` from the setup and the explicit settings, which always win."""
        self._given, setup = self._detector.settings, self._setup
        given, usual = self._given, usual_unit(frame.raw)
        self.settings = replace(
            given,
            rotation=90 * setup.turns if given.rotation == AUTO else given.rotation,
            depth_scale=given.depth_scale or (0.0 if setup.unit == usual else setup.unit),
        )
        self.in_force = Setup(self.settings.turns, self.settings.depth_scale or usual, setup.resize)
        found = {
            "rotation": _rotation_finding(given, setup.turns),
            "depth_scale": _unit_finding(given, setup.unit, usual),
            "intrinsics": _intrinsics_finding(camera, self._camera_of(self._setup, camera), frame.raw.shape),
        }
        if self._gravity is not None and not self.pose_is_upright:
            found["gravity"] = Finding(
                "warning",
                f"by its pose the camera is {MOUNTINGS[self._gravity]}, which the frames contradict; "
                "check the camera's transform, and that the z axis of `target_frame` points up",
            )
        self.findings = {name: finding for name, finding in found.items() if finding}


def _is_alike(small: Array, before: Array) -> bool:
    """A turn or another unit changes most readings."""
    same = np.count_nonzero(np.abs(small - before) < 0.08 * before)
    return bool(same > 0.6 * np.count_nonzero(before) and same > 0.6 * np.count_nonzero(small))


def _best(
    current: Setup,
    turns: list[Alternative],
    units: list[Alternative],
    sizes: list[Alternative],
    support: Callable[[Setup], float],
) -> Setup:
    """The setup with the highest sum of odds and support. Support costs a search, so it is asked only if it matters."""
    staying = [Alternative(value) for value in astuple(current)]
    _, *choices = product([staying[0], *turns], [staying[1], *units], [staying[2], *sizes])
    best, to_beat = current, 0.0
    for odds, parts in sorted(((sum(part.odds for part in parts), parts) for parts in choices), key=lambda it: -it[0]):
        if odds + PROOF_ODDS + SUPPORT_LOGITS[1] - SUPPORT_LOGITS[0] <= to_beat:
            break
        setup = Setup(int(parts[0].value), parts[1].value, bool(parts[2].value))
        proved = support(setup) >= PROOF
        evidence = odds + support(setup) + (PROOF_ODDS if proved else 0)
        is_shown = proved or (odds > 0 and support(setup) > 0)
        if evidence > to_beat and (is_shown or not any(part.needs_people for part in parts)):
            to_beat = max(to_beat, support(current))
            if evidence > to_beat:
                best, to_beat = setup, evidence
    return best


def _rotation_finding(given: Settings, turns: int) -> Finding | None:
    mounting, degrees = f"the camera is {MOUNTINGS[turns]}", 90 * turns
    if given.rotation == AUTO:
        text = f"{mounting}, so its frames are turned upright; to make that explicit, set `rotation` to {degrees}"
        return Finding("info", text) if turns else None
    text = f"`rotation` is {given.rotation}, but {mounting}, so people may be missed; set it to {degrees} or auto"
    return Finding("warning", text) if turns != given.turns else None


def _unit_finding(given: Settings, unit: float, usual: float) -> Finding | None:
    name, value = f"{unit * 1000:g} mm", np.format_float_positional(unit, trim="-")
    if unit == FIFTH_OR_QUARTER:
        name, value = "0.2 mm or 0.25 mm", "0.0002 or 0.00025"
    if not given.depth_scale:
        text = f"the depth is read in units of {name}; to make that explicit, set `depth_scale` to {value}"
        return Finding("info", text) if unit not in (usual, FIFTH_OR_QUARTER) else None
    text = f"`depth_scale` is {given.depth_scale:g}, but the depth is in units of {name}, so people may be missed"
    return Finding("warning", f"{text}; set it to {value}") if abs(math.log(unit / given.depth_scale)) > 0.4 else None


def _intrinsics_finding(given: Camera, used: Camera, shape: tuple[int, ...]) -> Finding | None:
    if used is given:
        return None
    columns, rows = shape[1] * (given.cx + 0.5) / (used.cx + 0.5), shape[0] * (given.cy + 0.5) / (used.cy + 0.5)
    return Finding(
        "warning",
        f"the intrinsics are those of {columns:.0f}x{rows:.0f} frames, not of these of {shape[1]}x{shape[0]}, and are "
        f"scaled to fx={used.fx:.1f}; correct the CameraInfo, or give `calibration` or `field_of_view`",
    )
