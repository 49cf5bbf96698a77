"""From a labelled scene to training windows, cut by the detector's own code."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...detections import box_overlaps
from ...frame import Frame
from ...stages.gate import Gate, fitted_windows
from ...stages.windows import Windows, inside
from ...synthetic.rng import Rng
from ...synthetic.scenes import Scene
from .packing import packed
from .shapes import BODY_SHAPE, GATE_SHAPE, STACK_SHAPE, Proposals

# Parallel arrays: packed depth, geometry, role, box; for the gate `offset` and a second target; for the stack `body`.
Samples = dict[str, Array]
BACKGROUND, PERSON, IGNORED = 0, 1, 2  # roles; an ignored window teaches its box and body, but no score
GLIMPSE = 0.06  # less of a body than this share is not a person to report
MAX_NEGATIVES = 7  # stack windows a scene, the gate's likeliest
EASY_SHARE = 0.3  # of the windows that the gate already rejects, this many are kept
NOBODY = -1
SECOND = "second_"  # before the names of the gate's second target
OWNING_CLAIM, DOUBTFUL_CLAIM = 1.5, 0.4  # pixels of a person in the middle columns and plane of a gate's window


def joined(parts: Sequence[Samples]) -> Samples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def harvest(scene: Scene, proposals: Proposals, gate: Gate | None, rng: Rng | None) -> tuple[Samples, Samples]:
    """Windows for the gate and for the stack. `rng` jitters them; without it, they are what the detector sees."""
    frame = Frame(scene.depth, scene.camera)
    first = proposals(frame)
    depth = first.cut(frame, GATE_SHAPE)
    for_gate, claims = _inputs(frame, first, depth), _claims(scene, first, depth)
    ranked = np.argsort(-claims, axis=1)
    for prefix, rank in ((SECOND, 1), ("", 0)):
        strength = claims[np.arange(len(first)), ranked[:, rank]]
        owners = np.where(strength >= OWNING_CLAIM, ranked[:, rank], NOBODY)
        targets = _targets(scene, first, owners) | {
            "offset": (_truth(scene)[1][owners] - first.distances).astype(np.float32)
        }
        targets["role"][(strength >= DOUBTFUL_CLAIM) & (owners == NOBODY)] = IGNORED
        for_gate |= {prefix + name: values for name, values in targets.items()}

    boxes, distances = np.zeros((0, 4)), np.zeros(0)
    if gate and len(first):
        scores, boxes, distances = gate.network.run(depth, for_gate["geometry"])
        if rng:
            passed = scores.reshape(len(first), -1).max(axis=1) >= gate.threshold
            kept = passed | (owners != NOBODY) | (np.array([rng.random() for _ in passed]) < EASY_SHARE)
            for_gate = {name: values[kept] for name, values in for_gate.items()}
        passed_boxes, passed_distances = gate.survivors(frame, first, scores, boxes, distances)
        boxes, distances = np.reshape(passed_boxes, (-1, 4)), np.array(passed_distances)
    return for_gate, _for_stack(scene, frame, boxes, distances, rng)


def _for_stack(scene: Scene, frame: Frame, boxes: Array, distances: Array, rng: Rng | None) -> Samples:
    if rng:
        # The gate that ships will find people whom this one misses.
        extra = [person for person in scene.people if not person.ignored and rng.bernoulli(0.25)]
        spreads = np.repeat([0.04, 0.1], [len(boxes), len(extra)])
        boxes = np.vstack([boxes, *(person.box for person in extra)])
        distances = np.r_[distances, [person.position[2] for person in extra]]
        boxes = jittered(frame, boxes, spreads[:, None] * rng.normals(len(boxes), 4).clip(-2.5, 2.5))
        distances = (distances + 0.04 * rng.normals(len(boxes))).clip(0.2)
    windows = fitted_windows(frame, boxes, distances)
    shown = windows.cut_from(scene.owners, BODY_SHAPE)
    owners = _owners_of_boxes(scene, boxes, distances, shown)
    kept = (owners != NOBODY) | (np.cumsum(owners == NOBODY) <= MAX_NEGATIVES)
    windows, owners = windows[kept], owners[kept]
    numbers = np.array([*(person.number for person in scene.people), NOBODY])
    bodies = {"body": shown[kept] == numbers[owners, None, None]}
    return _inputs(frame, windows, windows.cut(frame, STACK_SHAPE)) | _targets(scene, windows, owners) | bodies


def jittered(frame: Frame, boxes: Array, shares: Array) -> Array:
    """(N, 4) boxes with each edge moved by a share of the box's size."""
    moved = boxes + shares * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return np.reshape([inside(frame, box) for box in moved.tolist()], (-1, 4))


def _truth(scene: Scene) -> tuple[Array, Array]:
    """Boxes and distances, with a last row for `NOBODY`."""
    boxes = np.array([*(person.box for person in scene.people), np.zeros(4)])
    return boxes, np.array([*(person.position[2] for person in scene.people), 0])


def _claims(scene: Scene, windows: Windows, depth: Array) -> Array:
    """(windows, people + 2): how much of each person is in each window's middle columns and plane."""
    across = np.linspace(-4.4, 4.4, GATE_SHAPE[1])
    nearness = np.exp(-(((depth - windows.distances[:, None, None]) / 0.3) ** 2) - across**2) * (depth > 0)
    shown = windows.cut_from(scene.owners, GATE_SHAPE)
    claims = np.zeros((len(windows), len(scene.people) + 2))
    for index, person in enumerate(scene.people):
        claims[:, index] = (nearness * (shown == person.number)).sum(axis=(1, 2))
    return claims


def _owners_of_boxes(scene: Scene, boxes: Array, distances: Array, shown: Array) -> Array:
    true_boxes, true_distances = _truth(scene)
    fit = box_overlaps(boxes[:, None], true_boxes) * np.exp(-(((distances[:, None] - true_distances) / 0.6) ** 2))
    middle = shown[:, BODY_SHAPE[0] // 5 : -BODY_SHAPE[0] // 5, BODY_SHAPE[1] // 4 : -BODY_SHAPE[1] // 4]
    for index, person in enumerate(scene.people):
        fit[:, index] *= (middle == person.number).mean(axis=(1, 2)) > 0.03
    return np.where(fit.max(axis=1) > 0.1, fit.argmax(axis=1), NOBODY)


def _inputs(frame: Frame, windows: Windows, depth: Array) -> Samples:
    return {"depth": packed(depth, windows.distances), "geometry": windows.geometry(frame)}


def _targets(scene: Scene, windows: Windows, owners: Array) -> Samples:
    roles = [PERSON if not p.ignored else IGNORED if p.visible_share > GLIMPSE else BACKGROUND for p in scene.people]
    boxes = windows.from_pixels(_truth(scene)[0][owners]) * (owners != NOBODY)[:, None]
    return {"role": np.array([*roles, BACKGROUND], np.int8)[owners], "box": boxes.astype(np.float32)}
