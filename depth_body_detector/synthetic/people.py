"""Posed, dressed bodies, from a kit of Anny's shapes (see `scripts/make_body_kit.py`)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from .meshes import Mesh, blob, hanging_from, loft, merged, rotation
from .poses import Pose
from .rng import Rng

# Joints of the kit. Each limb's are in a row: hip, knee, ankle; collar, shoulder, elbow, wrist.
PELVIS, WAIST, CHEST, NECK, HEAD = range(5)
HIPS, COLLARS = (5, 12), (8, 15)
SKIN, TOP, TROUSERS, SHOES = range(4)
# The kit's joints that are keypoints, in the order of KEYPOINTS after the five of the face.
LIMB_KEYPOINTS = [
    first + step for joints, steps in ((COLLARS, (1, 2, 3)), (HIPS, (0, 1, 2))) for step in steps for first in joints
]
# The nose, eyes and ears, from the middle of the head's bounding box and in shares of its size.
FACE = np.array([(0, -0.5, -0.16), (0.18, -0.38, 0.01), (-0.18, -0.38, 0.01), (0.47, 0.1, -0.07), (-0.47, 0.1, -0.07)])
HEADWEAR = {"bald": 1, "short": 6, "long": 3.5, "tied": 1.5, "hat": 1, "hood": 0.6, "mane": 0.6, "shawl": 0.4}
NECKLESS = {"hood": 1.0, "mane": 1.0, "shawl": 1.0, "long": 0.5, "short": 0.7}


@dataclass(frozen=True, eq=False)
class Figure:
    """A person who stands, sits or lies at the origin."""

    mesh: Mesh
    stature: float
    posture: str
    head: Array  # (3,)
    hands: Array | None = None  # (2, 3); not known for a scanned figure
    seat: float = 0.0  # height of the underside of the hips
    joints: Array | None = None  # (K, 3) in the order of KEYPOINTS; not known for a scanned figure
    facing: Array | None = None  # (3,) the unit vector out of the chest


@cache
def _kit() -> dict[str, Array]:
    with np.load(Path(__file__).with_name("body_kit.npz")) as archive:
        kit = {name: array.astype(float) if array.dtype.kind == "f" else array for name, array in archive.items()}
    kit["weights"] /= kit["weights"].sum(axis=1, keepdims=True)
    faces, vertices = kit["faces"].astype(np.int32), kit["vertices"][0]
    corners = vertices[faces]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None])
    kit["normals"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    leg, arm = [TROUSERS, TROUSERS, SHOES], [TOP, TOP, TOP, SKIN]
    garments = np.array([TROUSERS, TOP, TOP, SKIN, SKIN, *leg, *arm, *leg, *arm])
    kit["garment_weights"] = kit["weights"] @ np.eye(4)[garments]
    kit["faces"] = np.column_stack([faces, kit["garment_weights"].argmax(axis=1)[faces[:, 0]]]).astype(np.int32)
    return kit


class Person:
    """One body in one outfit, which can take any pose."""

    def __init__(
        self, rng: Rng, *, child: bool = False, coat: bool | None = None, headwear: dict[str, float] = HEADWEAR
    ) -> None:
        kit = _kit()
        first, second = rng.choices(np.flatnonzero(kit["is_child"] == child), k=2)
        mix, build = rng(0, 0.5), np.array([rng(0.93, 1.15), rng(0.93, 1.2), 1]) * rng(0.96, 1.04)
        vertices = ((1 - mix) * kit["vertices"][first] + mix * kit["vertices"][second]) * build
        self.joints = ((1 - mix) * kit["joints"][first] + mix * kit["joints"][second]) * build
        self.stature = float(np.ptp(vertices[:, 2]))
        coat = rng.bernoulli(0.15) if coat is None else coat
        padding = [0.002, rng(0.02, 0.05) if coat else rng(0.005, 0.032), rng(0.006, 0.036), rng(0.005, 0.02)]
        thickness = kit["garment_weights"] @ padding
        folds = 1 + 0.22 * rng.normals(len(vertices))
        vertices += kit["normals"] * (thickness * folds)[:, None]
        self.vertices = Mesh(vertices, kit["faces"]).crumpled(rng, rng(0.001, 0.006), 14).vertices
        # A hem is the share of the way from the hips to the ankles that a garment hangs.
        self.hem = rng(0.25, 0.75) if coat else rng.weighted({0: 5, rng(0.08, 0.22): 4, rng(0.3, 1.0): 1})
        self.flare, self.drape_seed = rng(0, 0.07), rng.getrandbits(32)
        head = vertices[kit["weights"][:, HEAD] > 0.6]
        centre, size = (head.min(axis=0) + head.max(axis=0)) / 2, np.ptp(head, axis=0)
        self.face = centre + FACE * size
        style = "hood" if coat and rng.bernoulli(0.12) else rng.weighted(headwear)
        self.worn = [(HEAD, mesh) for mesh in self._headwear(rng, style, centre, size)]
        if style in ("hood", "mane", "shawl"):
            self.worn.append((NECK, self._cowl(rng, style, centre, size)))
        if rng.bernoulli(0.12):
            size = np.array([rng(0.26, 0.38), rng(0.14, 0.3), rng(0.35, 0.55)]) * self.stature / 1.7
            self.worn.append((CHEST, blob(size, self.joints[CHEST] + (0, 0.09 + size[1] / 2, rng(-0.02, 0.1)), 0.6)))
        if rng.bernoulli(0.5 if coat else 0.15):  # a collar, scarf or lowered hood
            size = np.array([rng(0.16, 0.27), rng(0.18, 0.28), rng(0.09, 0.17)])
            self.worn.append((CHEST, blob(size, self.joints[NECK] + (0, rng(0, 0.04), rng(-0.02, 0.03)))))

    @staticmethod
    def _headwear(rng: Rng, style: str, centre: Array, size: Array) -> list[Mesh]:
        crown = centre + (0, 0.012, 0.2 * size[2])
        puff = rng.log_uniform(0.008, 0.07)
        worn = [] if style == "bald" else [blob(size * (0.98, 0.98, 0.7) + puff, crown, 0.9)]
        if style == "long":
            length = rng(0.24, 0.5)
            middle = crown + (0, rng(0.02, 0.05), 0.06 - length / 2)
            worn.append(blob((size[0] + rng(0.02, 0.1), size[1] * rng(0.7, 1), length), middle, 0.7))
        elif style == "tied":
            worn.append(blob((0.08, 0.09, rng(0.08, 0.25)), crown + (0, size[1] * 0.55, rng(-0.1, 0.06))))
        elif style == "hat":
            brim = rng(0.2, 0.36)
            worn.append(blob((brim if rng.bernoulli(0.5) else 0.17, brim, 0.025), crown + (0, rng(-0.05, 0), 0)))
        elif style == "hood":
            worn.append(
                blob(size + (rng(0.05, 0.1), rng(0.03, 0.08), rng(0.07, 0.13)), centre + (0, 0.025, -0.01), 0.8)
            )
        return [mesh.crumpled(rng, 0.005, 25) for mesh in worn]

    def _cowl(self, rng: Rng, style: str, centre: Array, size: Array) -> Mesh:
        """Hair or cloth that falls from the head onto the shoulders, and hides the neck."""
        shoulder = self.joints[COLLARS[0] + 1]
        spread = {"hood": rng(0.6, 1.0), "mane": rng(0.6, 1.1), "shawl": rng(1.0, 1.45)}[style] * shoulder[0]
        fall = {"hood": rng(0, 0.08), "mane": rng(0.05, 0.3), "shawl": rng(0.1, 0.45)}[style] * self.stature / 1.7
        head_width, back = size[0] / 2 + rng(0.01, 0.035), centre[1] + 0.045
        heights = [centre[2] + 0.3 * size[2], centre[2], shoulder[2] + 0.07, shoulder[2], shoulder[2] - fall - 0.01]
        widths = [0.8 * head_width, head_width, (head_width + spread) / 2, spread, spread * rng(0.7, 1.1)]
        depths = [0.08, 0.095, 0.1, rng(0.11, 0.14), rng(0.12, 0.16)]
        centres = np.column_stack([np.zeros(5), np.linspace(back, shoulder[1] + 0.03, 5), heights])
        return loft(centres, np.column_stack([widths, depths]), 14, 0.9).crumpled(rng, 0.007, 20)

    def posed(self, pose: Pose) -> Figure:
        kit, turns, joints = _kit(), self._turns(pose), self.joints.copy()
        for joint, parent in enumerate(kit["parents"][1:], 1):
            joints[joint] = joints[parent] + turns[parent] @ (self.joints[joint] - self.joints[parent])
        shifts = joints - np.einsum("jab,jb->ja", turns, self.joints)
        blended = (kit["weights"] @ turns.reshape(-1, 9)).reshape(-1, 3, 3)
        vertices = np.einsum("vab,vb->va", blended, self.vertices) + kit["weights"] @ shifts
        meshes = [Mesh(vertices, kit["faces"], 4), *(mesh.moved(shifts[j], turns[j]) for j, mesh in self.worn)]
        if self.hem and pose.posture in ("standing", "walking"):
            meshes.append(self._drape(vertices, joints))
        # Soft parts give way under a lying body.
        floor = np.percentile(vertices[:, 2], 6) if pose.posture == "lying" else vertices[:, 2].min()
        origin = np.array([*joints[PELVIS, :2], floor])
        joints -= origin
        hands, seat = joints[[collar + 3 for collar in COLLARS]], joints[PELVIS, 2] - 0.06 * self.stature
        keypoints = np.vstack([self.face @ turns[HEAD].T + shifts[HEAD] - origin, joints[LIMB_KEYPOINTS]])
        mesh = merged(meshes).moved(-origin)
        return Figure(mesh, self.stature, pose.posture, joints[HEAD], hands, seat, keypoints, -turns[CHEST][:, 1])

    def _turns(self, pose: Pose) -> Array:
        """Each joint's rotation from the rest pose, in the world's axes."""
        turns, rest = np.empty((len(self.joints), 3, 3)), self.joints
        turns[PELVIS] = rotation(x=np.radians(pose.lean)) @ rotation(z=np.radians(pose.roll))
        spine, head = rotation(*np.radians(pose.spine) / 2), rotation(*np.radians(pose.head) / 2)
        for joint, turn in ((WAIST, spine), (CHEST, spine), (NECK, head), (HEAD, head)):
            turns[joint] = turns[joint - 1] @ turn
        for side, hip, collar, leg, arm in zip((1, -1), HIPS, COLLARS, pose.legs, pose.arms, strict=True):
            shrug = np.radians(max(arm.forward, arm.outward, 50) - 55) / 5
            turns[collar] = turns[CHEST] @ rotation(y=-side * shrug)
            for limb, joint, trunk, hinge in ((leg, hip, PELVIS, 1), (arm, collar + 1, CHEST, -1)):
                forward, outward, bend, twist = np.radians(limb)
                upper = turns[trunk] @ rotation(-forward, -side * outward) @ rotation(z=-side * twist)
                lower = upper @ rotation(x=hinge * bend)
                turns[joint] = upper @ hanging_from(rest[joint + 1] - rest[joint])
                turns[joint + 1] = turns[joint + 2] = lower @ hanging_from(rest[joint + 2] - rest[joint + 1])
        return turns

    def _drape(self, vertices: Array, joints: Array) -> Mesh:
        """A shirt, coat or skirt that hangs from the chest, around the hips and both legs."""
        hip, ankle = joints[PELVIS, 2], min(joints[HIPS[0] + 2, 2], joints[HIPS[1] + 2, 2])
        limbs = [collar + offset for collar in COLLARS for offset in (1, 2, 3)]
        trunk = vertices[_kit()["weights"][:, limbs].sum(axis=1) < 0.1]
        heights = np.linspace(joints[CHEST, 2] + 0.04, hip - self.hem * (hip - ankle), 7)
        near = np.abs(trunk[:, 2] - heights[:, None])[:, :, None] < 0.08
        low, high = np.where(near, trunk[:, :2], 9).min(axis=1), np.where(near, trunk[:, :2], -9).max(axis=1)
        radii = ((high - low) / 2).clip(0.05, 0.4)
        radii = (
            np.maximum(radii, 0.93 * np.maximum.accumulate(radii))
            + np.linspace(-0.01, self.flare * self.hem, 7)[:, None]
        )
        skirt = loft(np.column_stack([(low + high) / 2, heights]), radii, 18, 0.8)
        return skirt.crumpled(Rng(self.drape_seed), 0.007, 18)
