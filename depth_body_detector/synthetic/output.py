"""Rendered scenes as a labelled set or a bag, with a contact sheet."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .. import drawing
from ..arrays import Array
from ..io import coco
from ..io.bags.writer import CONTACT_SHEET, write_bag
from ..io.coco_writer import write_labelled_set
from .poses import POSTURE_CLASSES
from .scenes import Annotation, Scene

SHEET = CONTACT_SHEET
TILE, TILES_ACROSS, MOST_TILES = (320, 240), 6, 36
FIRST_STAMP_NS = 10**18
COUNTED, IGNORED = drawing.PALETTE[0], (140, 140, 140)


def labels_of(scene: Scene, tracked: bool) -> list[coco.Label]:
    return [
        coco.Label(
            tuple(person.box.tolist()),
            person.ignored,
            position=tuple(round(value, 3) for value in person.position.tolist()),
            distance_m=round(float(person.position[2]), 3),
            track_id=person.number if tracked else None,
            kind=person.kind,
            posture=POSTURE_CLASSES.get(person.posture, person.posture),
            visible_share=round(person.visible_share, 2),
            mask_value=person.number,
            **_skeleton(person),
        )
        for person in scene.people
    ]


def _skeleton(person: Annotation) -> dict[str, Any]:
    if person.keypoints is None or person.joints is None or person.facing is None:
        return {}
    return {
        "keypoints": tuple((round(x, 1), round(y, 1), 2 if seen else 1) for x, y, seen in person.keypoints.tolist()),
        "joints": tuple(map(tuple, person.joints.round(3).tolist())),
        "facing": tuple(person.facing.round(3).tolist()),
    }


def write_set(folder: Path, scenes: Iterable[Scene], count: int, description: str) -> None:
    tiles = []
    with write_labelled_set(folder, description) as writer:
        for number, scene in enumerate(scenes):
            name, labels = f"{scene.kind}/{number:06}.png", labels_of(scene, tracked=False)
            writer.add(name, scene.depth, scene.camera, labels, scene=scene.kind, mask=scene.owners)
            tiles += _tile(scene, number, count)
        writer.add_file(SHEET, _sheet(tiles))


def write_recording(folder: Path, scenes: Iterable[Scene], count: int, rate: float) -> None:
    tiles = []
    with write_bag(folder) as bag:
        for number, scene in enumerate(scenes):
            stamp_ns = FIRST_STAMP_NS + round(number * 1e9 / rate)
            bag.add_frame(stamp_ns, scene.depth, scene.camera)
            bag.add_labels(stamp_ns, labels_of(scene, tracked=True))
            tiles += _tile(scene, number, count)
        bag.add_file(SHEET, _sheet(tiles))


def _tile(scene: Scene, number: int, count: int) -> list[Array]:
    """The scene's image, if it is one of those spread evenly over the sheet."""
    if number * MOST_TILES % count >= MOST_TILES:
        return []
    image = drawing.depth_image(scene.depth)
    for person in scene.people:
        drawing.draw_box(image, person.box, IGNORED if person.ignored else COUNTED)
    image = cv2.resize(image, TILE, interpolation=cv2.INTER_AREA)
    drawing.draw_caption(image, (0, 0), (255, 255, 255), f"{number} {scene.kind}")
    return [image]


def _sheet(tiles: Sequence[Array]) -> bytes:
    across = min(len(tiles), TILES_ACROSS)
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % across)]
    rows = [np.hstack(padded[start : start + across]) for start in range(0, len(padded), across)]
    return cv2.imencode(".jpg", np.vstack(rows), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
