"""The ground truth of a rendered person, and the rule for who counts."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..skeleton import KEYPOINTS
from .raster import View, draw
from .stage import Actor

SIDE_AREA = 0.17  # the outline of a whole body, averaged over its sides, in squares of its height
# Metres of flesh and cloth that may lie before a keypoint that is in plain view.
COVER = {"nose": 0.07, "eye": 0.07, "ear": 0.1, "shoulder": 0.22, "elbow": 0.14, "wrist": 0.13, "hip": 0.27}
KEYPOINT_COVER = np.array([COVER.get(name.split("_")[-1], 0.2) for name in KEYPOINTS])
ANKLES = [KEYPOINTS.index(f"{side}_ankle") for side in ("left", "right")]


@dataclass(frozen=True, eq=False)
class Annotation:
    """One person of whom anything is in view."""

    number: int  # in `Scene.owners`; in a recording it stays with the person
    box: Array  # x1, y1, x2, y2 in pixel edges, around the visible body
    position: Array  # median of the visible points, optical frame
    visible_share: float
    ignored: bool  # too little is visible, or has depth, to count as a miss
    posture: str
    kind: str
    # Not known for a scanned figure:
    keypoints: Array | None = None  # (K, 3) x and y in pixel edges, and 1 where it is in plain view
    joints: Array | None = None  # (K, 3) optical frame
    facing: Array | None = None  # (3,) the unit vector out of the chest, optical frame


def annotate(number: int, actor: Actor, view: View, owners: Array, true_depth: Array, measured: Array) -> Annotation:
    """`owners` holds `number` at the pixels that show this person."""
    camera, pixels = view.camera, np.flatnonzero(owners == number)
    rows, columns = np.divmod(pixels, view.shape[1])
    z = true_depth.ravel()[pixels]
    sample = slice(None, None, len(z) // 1000 + 1)
    rays = camera.rays(np.column_stack([columns[sample], rows[sample]]))
    position = np.median(np.column_stack([rays * z[sample, None], z[sample]]), axis=0)
    area = float(np.square(z).sum()) / (camera.fx * camera.fy)
    if camera.fisheye:  # its pixels span equal angles, so distance counts, not depth
        area *= float(position @ position) / position[2] ** 2
    sightline = view.pose[:3, :3] @ position
    from_above = view.pose[2, 3] > actor.head[2] + 0.3 and -sightline[2] > 0.5 * np.linalg.norm(sightline)
    whole = _whole_area(actor, view) if from_above else SIDE_AREA * actor.stature**2
    share = min(area / whole, 1.0)

    keypoints = joints = facing = None
    if actor.joints is not None and actor.facing is not None:
        joints, facing = view.optical(actor.joints), actor.facing @ view.pose[:3, :3]
        places = view.pixels(joints) + 0.5
        keypoints = np.column_stack([places, _in_plain_view(places, joints[:, 2], owners == number, true_depth)])

    head_column, head_row = view.pixels(view.optical(actor.head))
    shows_head = (np.abs(rows - head_row) + np.abs(columns - head_column) < 2).any()
    shows_feet = keypoints is not None and keypoints[ANKLES, 2].all() and not from_above and head_row < 0
    looms = len(pixels) > 0.15 * owners.size and position[2] < 1.2
    least = 0.12 if shows_feet or looms else 0.17 if shows_head else 0.33
    least *= 1.8 if from_above else 1  # the whole outline is small to begin with
    with_depth = np.count_nonzero(measured.ravel()[pixels]) / len(pixels)
    fewest_pixels = min(100, 0.01 * owners.size)
    ignored = bool(share * min(with_depth / 0.6, 1) < least or with_depth < 0.3 or len(pixels) < fewest_pixels)
    box = _box(rows, columns)
    return Annotation(number, box, position, share, ignored, actor.posture, actor.kind, keypoints, joints, facing)


def _whole_area(actor: Actor, view: View) -> float:
    """Square metres of the outline from this viewpoint, if nothing hid or cropped it."""
    points, side = view.optical(actor.mesh.vertices), 40
    rays = points[:, :2] / points[:, 2:].clip(0.2)
    focal = side / np.ptp(rays, axis=0).max()
    alone = draw(View(Camera(focal, focal, *(-focal * rays.min(axis=0))), (side, side), view.pose), [actor.mesh])
    return max(float(np.square(alone.depth).sum()) / focal**2, 0.01)


def _in_plain_view(places: Array, depths: Array, body: Array, true_depth: Array) -> Array:
    """Whether the body's surface lies just before each keypoint, at its pixel or one beside it."""
    around = np.floor(places).astype(int)[:, None] + np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    inside = ((around >= 0) & (around < body.shape[::-1])).all(axis=2)
    columns, rows = np.moveaxis(around * inside[..., None], 2, 0)
    shown = inside & body[rows, columns] & (depths[:, None] - true_depth[rows, columns] < KEYPOINT_COVER[:, None])
    return shown.any(axis=1) & (depths > 0)


def _box(rows: Array, columns: Array) -> Array:
    """Around the pixels, but for specks that show through a gap, which nobody would take for part of a person."""
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 1
    pieces = cv2.connectedComponentsWithStats(mask)[2][1:]
    pieces = pieces[pieces[:, 4] >= 0.06 * pieces[:, 4].max()]
    corners = [*pieces[:, :2].min(axis=0), *(pieces[:, :2] + pieces[:, 2:4]).max(axis=0)]
    return np.add(corners, [left, top, left, top], dtype=float)
