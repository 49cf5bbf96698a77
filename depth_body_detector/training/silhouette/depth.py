"""Train a depth model on rendered scenes: shapes from some, the threshold from others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import cycle
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_curve
from tqdm import tqdm

from ...arrays import Array
from ...detections import box_overlaps
from ...errors import BlindFrameError, InputError
from ...frame import Frame
from ...manifest import write_model
from ...silhouette.depth import KIND, SLAB, WINDOW_METRES, aligned, body_boxes, depth_distances
from ...silhouette.edges import WINDOW
from ...silhouette.scorer import Calibration, Method
from ...stages.candidates import RidgeCandidates
from ...stages.suppression import Suppression
from ...stages.windows import Windows, WindowSizes
from ...synthetic.scenes import Scene, render_scene
from .examples import read_masks
from .fitting import COMPONENTS, calibrate, fit_scorer

SCENES, FEWEST_SCENES = 2000, 40
METHOD = Method(prior_power=0.4, directions=12, signed=True)
CANDIDATES, SIZES = RidgeCandidates(), WindowSizes((WINDOW_METRES,))
SUPPRESSION = Suppression(overlap=0.3, containment=0.6, separation=0.6)
UPRIGHT = ("standing", "walking", "sitting")

CARD = """\
# Silhouette model for depth

A prior and a space of {components} eigen shapes that judge the pipeline's candidate windows by their outline.

- Shapes: {masks} masks, from {source}.
- Threshold: the best F1 on {windows} candidate windows of other rendered scenes.
- Rendered bodies derive from Anny (NAVER, Apache-2.0; its assets are CC0).
- Made by: `{command}`
"""


def train_depth(out: Path, data: list[Path], seed: int, scenes: int, command: str) -> None:
    if scenes < FEWEST_SCENES:
        raise InputError(f"the recipe needs at least {FEWEST_SCENES} scenes, not {scenes}")
    masks = [mask for folder in data for mask in read_masks(folder)]
    if not data:
        samples = _rendered("shapes", seed, scenes // 2)
        masks = [mask for scene, _, windows, overlaps in samples for mask in _upright_masks(scene, windows, overlaps)]
    scorer = fit_scorer(masks, METHOD, Calibration(), seed)

    measured, labels = [], []
    for _, frame, windows, overlaps in _rendered("threshold", seed, scenes - scenes // 2):
        best = overlaps.max(axis=1, initial=0)
        clear = (best > 0.5) | (best < 0.2)
        measured.append(depth_distances(scorer, frame, windows[clear]))
        labels.append(best[clear] > 0.5)
    distances, human = np.concatenate(measured), np.concatenate(labels)
    scorer = replace(scorer, calibration=calibrate(distances, human))
    precision, recall, thresholds = precision_recall_curve(human, scorer.calibration(distances))
    threshold = thresholds[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])]

    entries, files = scorer.stored()
    names = [folder.resolve().name for folder in data]
    manifest = {
        "kind": KIND,
        "threshold": round(float(threshold), 3),
        "candidates": {"method": "ridges", **asdict(CANDIDATES)},
        "windows": asdict(SIZES),
        "suppression": asdict(SUPPRESSION),
        **entries,
        "training": {"data": names, "scenes": scenes, "masks": len(masks), "command": command, "seed": seed},
    }
    source = ", ".join(names) or "rendered scenes"
    card = CARD.format(components=COMPONENTS, masks=len(masks), source=source, windows=len(human), command=command)
    write_model(out, manifest, files, card)


def _rendered(purpose: str, seed: int, count: int) -> Iterator[tuple[Scene, Frame, Windows, Array]]:
    """Scenes, their aligned candidate windows, and the (windows, people) overlaps of the boxes found there."""
    kinds = cycle(["standing", None, "coat", None, "crowd", None])
    for number in tqdm(range(count), purpose, disable=None):
        scene = render_scene(f"silhouette {purpose} {seed} {number}", next(kinds))
        frame = Frame(scene.depth, scene.camera)
        try:
            windows = SIZES(frame, *CANDIDATES(frame))
        except BlindFrameError:
            continue
        if len(windows):
            windows = aligned(frame, windows)
            boxes = np.array([person.box for person in scene.people]).reshape(-1, 4)
            gaps = windows.distances[:, None] - [person.position[2] for person in scene.people]
            overlaps = box_overlaps(body_boxes(frame, windows)[:, None], boxes) * (np.abs(gaps) < 1.5 * SLAB)
            yield scene, frame, windows, overlaps


def _upright_masks(scene: Scene, windows: Windows, overlaps: Array) -> Iterator[Array]:
    """Bodies as the detector's own windows frame them, where the head and most of the rest are in view."""
    for person, overlap in zip(scene.people, overlaps.T, strict=True):
        if person.posture in UPRIGHT and person.visible_share > 0.5 and person.box[1] > 0 and overlap.max() > 0.5:
            yield (windows[[overlap.argmax()]].cut_from(scene.owners, WINDOW)[0] == person.number).astype(
                np.uint8
            ) * 255
