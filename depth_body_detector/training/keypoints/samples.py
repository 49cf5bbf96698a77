"""Rendered people as windows with their joints. Free of torch, so that workers start quickly."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from ...arrays import Array
from ...atomic import replacing
from ...frame import Frame
from ...skeleton import KEYPOINTS, POSTURES
from ...stages.keypoints import bearings, pose_windows
from ...synthetic.kinds import WEIGHTS
from ...synthetic.poses import POSTURE_CLASSES
from ...synthetic.rng import Rng
from ...synthetic.scenes import Scene, render_scene
from ..default.packing import packed
from ..default.samples import PERSON, Samples, jittered, joined

SHAPE = (64, 48)
# The detector's mix, with more of the scenes in which limbs can be made out.
KIND_WEIGHTS = {name: 0.4 * weight for name, weight in WEIGHTS.items()} | {
    "standing": 24,
    "gesturing": 24,
    "crowd": 12,
    "seated": 9,
    "behind_desk": 10,
    "in_rows": 6,
    "on_sofa": 5,
    "lying": 16,
    "crouching": 10,
    "close_up": 5,
    "behind_counter": 4,
    "carrying": 4,
    "nobody": 0,
    "tabletop": 0,
}


def cut_windows(name: str, folder: Path, numbers: range) -> Path:
    """Write a shard's windows, unless an interrupted run has done so."""
    path = folder / f"{name} {numbers.start}.safetensors"
    if not path.exists():
        rng = Rng(f"{name} {numbers.start} windows")
        scenes = (render_scene(f"{name} {number}", rng.weighted(KIND_WEIGHTS)) for number in numbers)
        with replacing(path) as draft:
            save_file(joined([harvest(scene, rng) for scene in scenes]), draft)
    return path


def harvest(scene: Scene, rng: Rng) -> Samples:
    """A window for each person who counts, around a box that is as wrong as the detector's."""
    frame, people = Frame(scene.depth, scene.camera), [person for person in scene.people if not person.ignored]

    def column(name: str, *shape: int) -> Array:
        return np.array([getattr(person, name) for person in people], float).reshape(len(people), *shape)

    boxes, keypoints, facing = column("box", 4), column("keypoints", len(KEYPOINTS), 3), column("facing", 3)
    boxes = jittered(frame, boxes, 0.035 * rng.normals(len(people), 4))
    windows = pose_windows(frame, boxes, (column("position", 3)[:, 2] + 0.03 * rng.normals(len(people))).clip(0.2))
    places = (keypoints[..., :2] - windows.centres[:, None]) / windows.sizes[:, None]
    offsets = column("joints", len(KEYPOINTS), 3)[..., 2] - windows.distances[:, None]
    facing[:, 2] += (facing[:, :2] * bearings(frame, windows.centres)).sum(axis=1)
    postures = [POSTURES.index(POSTURE_CLASSES.get(person.posture, person.posture)) for person in people]
    return {
        "depth": packed(windows.cut(frame, SHAPE), windows.distances),
        "geometry": windows.geometry(frame),
        "role": np.full(len(people), PERSON, np.int8),
        "keypoints": np.dstack([places.clip(-3, 3), offsets, keypoints[..., 2]]).astype(np.float32),
        "facing": (facing / np.linalg.norm(facing, axis=1, keepdims=True)).astype(np.float32),
        "posture": np.array(postures, np.int64),
    }
