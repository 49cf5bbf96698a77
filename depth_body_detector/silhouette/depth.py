"""The edge filter on depth: it judges the pipeline's own candidate windows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..manifest import ModelFolder
from ..settings import Settings
from ..stages.windows import OUTSIDE, Windows
from .edges import BODY_ROWS, WINDOW, EdgeMap, texture
from .scorer import Scorer

KIND = "silhouette_depth"
WINDOW_METRES = (1.15, 2.3)  # a person of 1.72 m fills BODY_ROWS
HEAD_ROOM = (1 - BODY_ROWS / WINDOW[0]) / 2  # share of a window above the head
RELIEF = 0.6  # metres before and behind a window's distance that its image spans
SLAB = 0.35  # metres before and behind it that belong to the thing itself
SEARCH = (48, 16)  # rows and columns of the look for the thing's top, which is half as tall again as a window
FLOOR_SLOPE = 1.0  # a surface that recedes by more than it rises is floor, not body


def load_classifier(folder: ModelFolder, settings: Settings) -> DepthSilhouettes:
    return DepthSilhouettes(Scorer.load(folder))


@dataclass(frozen=True)
class DepthSilhouettes:
    """A `model.Classifier`."""

    scorer: Scorer

    def __call__(self, frame: Frame, windows: Windows) -> dict[str, Array]:
        moved = aligned(frame, windows)
        scores, boxes = self.scorer.calibration(depth_distances(self.scorer, frame, moved)), body_boxes(frame, moved)
        return {"scores": scores, "boxes": windows.from_pixels(boxes), "bodies": _bodies(frame, windows, boxes)}


def depth_distances(scorer: Scorer, frame: Frame, windows: Windows) -> Array:
    """The distance of each aligned window from the shape space."""
    return scorer.distances(scorer.foreground(depth_edges(*cut)) for cut in _cuts(frame, windows))


def body_boxes(frame: Frame, windows: Windows) -> Array:
    """(N, 4) pixel edges around the thing in each aligned window."""
    return np.array(windows.pixel_boxes(frame, np.array([_body_box(*cut) for cut in _cuts(frame, windows)])))


def aligned(frame: Frame, windows: Windows) -> Windows:
    """Move each window so that the top of its thing lies where the prior expects a head."""
    tall = Windows.around(windows.centres, windows.sizes * (1, 1.5), windows.distances)
    slab = _slab(tall.cut(frame, SEARCH), windows.distances[:, None, None])
    slab[:, :, : SEARCH[1] // 4] = slab[:, :, -SEARCH[1] // 4 :] = False
    filled = slab.any(axis=2)
    filled[:, 1:-1] |= filled[:, :-2] & filled[:, 2:]  # a neck or a belt may return nothing
    numbers = np.arange(SEARCH[0])
    run_starts = np.maximum.accumulate(np.where(filled, 0, numbers + 1), axis=1)
    tops = run_starts[np.arange(len(windows)), (numbers - run_starts).argmax(axis=1)]
    top_rows = tall.centres[:, 1] + tall.sizes[:, 1] * (tops / SEARCH[0] - 0.5)
    centres = np.column_stack([windows.centres[:, 0], top_rows + windows.sizes[:, 1] * (0.5 - HEAD_ROOM)])
    return Windows.around(centres, windows.sizes, windows.distances)


def depth_edges(metres: Array, distance: float) -> EdgeMap:
    """Steps in depth. In place of colour they bear the depths on their two sides, and the share of holes."""
    relief = np.where(metres > 0, metres - np.float32(distance), np.float32(RELIEF))
    image = cv2.medianBlur((128 - relief.clip(-RELIEF, RELIEF) * (127.5 / RELIEF)).astype(np.uint8), 3)
    around = np.ones((5, 5), np.uint8)
    holes = cv2.blur((metres <= 0).astype(np.float32), around.shape)
    near, far = cv2.dilate(image, around), cv2.erode(image, around)
    edges = EdgeMap.of(image, np.dstack([near, far, holes, *texture(image)]))
    # The outlines of the frame, and of what stands in front, say nothing about the thing's shape.
    edges.strength[(near == 255) | (cv2.erode(metres, around) == OUTSIDE)] = 0
    return edges


def _cuts(frame: Frame, windows: Windows) -> Iterator[tuple[Array, float]]:
    for index, distance in enumerate(windows.distances.tolist()):
        yield windows[index : index + 1].cut(frame, WINDOW)[0], distance


def _slab(metres: Array, distances: Array | float) -> Array:
    return (metres > 0) & (np.abs(metres - distances) < SLAB)


def _body_box(metres: Array, distance: float) -> Array:
    """In window units, around the upright surface that fills most of the window's middle."""
    slab, reach = _slab(metres, distance), 4
    recedes = metres[: -2 * reach] - metres[2 * reach :] > FLOOR_SLOPE * 2 * reach * WINDOW_METRES[1] / WINDOW[0]
    floor = np.pad(recedes & slab[: -2 * reach] & slab[2 * reach :], ((reach, reach), (0, 0)))
    floor = cv2.dilate(floor.view(np.uint8), np.ones((2 * reach + 1, 1), np.uint8))
    upright = cv2.morphologyEx((slab > floor).view(np.uint8), cv2.MORPH_CLOSE, np.ones((11, 1), np.uint8))
    count, parts = cv2.connectedComponents(cv2.medianBlur(upright, 3))
    votes = np.bincount(parts[:, WINDOW[1] // 3 : -WINDOW[1] // 3].ravel(), minlength=count)
    votes[0] = 0
    left, top, width, height = cv2.boundingRect((parts == votes.argmax()).view(np.uint8))
    return np.divide([left, top, left + width, top + height], WINDOW[::-1] * 2) - 0.5


def _bodies(frame: Frame, windows: Windows, boxes: Array) -> Array:
    """Positive on what is in the box and at the window's distance."""
    shape = (WINDOW[0] // 2, WINDOW[1] // 2)
    rows, columns = windows.grid(shape)
    down, across = (rows > boxes[:, 1:2]) & (rows < boxes[:, 3:]), (columns > boxes[:, :1]) & (columns < boxes[:, 2:3])
    nearness = SLAB - np.abs(windows.cut(frame, shape) - windows.distances[:, None, None])
    return np.where(down[:, :, None] & across[:, None], nearness, -100).astype(np.float32)
