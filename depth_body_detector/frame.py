"""A depth frame as the pipeline sees it: checked, upright, and converted only where it is sampled."""

from __future__ import annotations

import numpy as np

from .arrays import Array, ragged
from .camera import Camera
from .depth import axial, check_readings, checked_depth, reading_table, readings, to_millimetres, usual_unit
from .detections import Detections
from .errors import InputError
from .ignore_mask import IgnoreMask
from .sampling import resampled, resized
from .settings import Settings
from .speckle import filter_stride, median_of_readings, needs_filtering

AS_IS = Settings()
OVERVIEW_FOCAL = 64.0  # pixels; the default candidates and the checks share an overview of this focal length
# Each takes a vector of the optical frame to the upright one, after that many clockwise quarter turns of the image.
QUARTER_TURNS = [np.linalg.matrix_power(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), turns) for turns in range(4)]


class Frame:
    """`values`, `camera` and `shape` are those of the upright frame; `restore` leads back to the original.

    `values` is only a turned view of `unturned`, so that a large frame on its side is never turned whole.
    """

    def __init__(
        self, depth: Array, camera: Camera, settings: Settings = AS_IS, ignored: IgnoreMask | None = None
    ) -> None:
        values = checked_depth(depth)
        if not isinstance(camera, Camera):
            raise InputError(f"camera must be a Camera(fx, fy, cx, cy), not {type(camera).__name__}")
        camera.check_fits(values.shape)
        self.raw = values if ignored is None else ignored.applied(values)
        self.settings, self.turns, self._lens, self._ignored = settings, settings.turns, camera, ignored
        self.depth_scale = settings.depth_scale
        self.unturned = axial(self.raw, camera, self.depth_scale) if settings.radial else self.raw
        self.shape = values.shape
        for _ in range(self.turns):
            camera = Camera(camera.fy, camera.fx, self.shape[0] - 1 - camera.cy, camera.cx)
            self.shape = self.shape[::-1]
        self.camera, self.focal = camera, np.array([camera.fx, camera.fy])
        self.unfiltered = self._resampled(OVERVIEW_FOCAL)  # the overview, with any speckle
        self._is_filtered = needs_filtering(self.unfiltered)
        if self._is_filtered:
            self._despeckle()
        self._overviews: dict[float, Array] = {}

    @property
    def values(self) -> Array:
        return np.rot90(self.unturned, -self.turns) if self.turns else self.unturned

    def _despeckle(self) -> None:
        stride = filter_stride(self.camera.fx)
        millimetres = to_millimetres(self.metres(self.sample((self.shape[0] // stride, self.shape[1] // stride))))
        filtered = np.rot90(median_of_readings(millimetres, self.camera.fx), self.turns)
        self.unturned, self.depth_scale = resized(filtered, self.raw.shape), 0.0

    def _resampled(self, focal: float) -> Array:
        rows, columns = self.shape[0] * focal / self.camera.fy, self.shape[1] * focal / self.camera.fx
        return self.metres(self.sample((max(round(rows), 8), max(round(columns), 8))))

    def overview(self, focal: float) -> Array:
        """The whole frame in metres, at a focal length of about `focal` pixels. It is shared, so leave it as it is."""
        if focal not in self._overviews:
            metres = self.unfiltered if focal == OVERVIEW_FOCAL and not self._is_filtered else self._resampled(focal)
            check_readings(metres, self.raw, self.settings)
            self._overviews[focal] = metres
        return self._overviews[focal]

    def sample(self, shape: tuple[int, ...]) -> Array:
        """`values`, resampled to this shape."""
        return resampled(self.unturned, self.turns, shape)

    def marked(self, shape: tuple[int, ...], mark: float) -> Array:
        """Where a sample says "too near" (-inf) or "nothing within range" (inf), as REP 117 has it."""
        return resampled(self.raw, self.turns, shape) == mark  # filtering and converting lose the marks

    def watched(self, shape: tuple[int, ...]) -> Array:
        """Which pixels of a sample the ignore mask leaves."""
        return (
            np.ones(shape, bool) if self._ignored is None else resampled(self._ignored.pixels, self.turns, shape) == 0
        )

    @property
    def watched_share(self) -> float:
        return 1.0 if self._ignored is None else 1 - self._ignored.share

    @property
    def unit(self) -> float:
        """Metres for 1 in `self.values`."""
        return self.depth_scale or usual_unit(self.unturned)

    def metres(self, values: Array) -> Array:
        """Any part of `self.values` in metres."""
        if values.dtype.kind == "f":
            return readings(values, self.depth_scale)
        return reading_table(self.depth_scale).take(values, mode="wrap")

    def upright_boxes(self, boxes: Array) -> Array:
        """Take (N, 4) boxes from the original image's pixels to the upright frame's."""
        return _turned_back(boxes, self.raw.shape, -self.turns % 4)

    def original_boxes(self, boxes: Array) -> Array:
        return _turned_back(boxes, self.shape, self.turns)

    def restore(self, people: Detections) -> Detections:
        """Take people from the upright pinhole view to the original image's pixels and true optical frame."""
        if not self.turns and not self._lens.distortion:
            return people
        return people.with_columns(
            boxes=self.original_boxes(people.boxes),
            positions=self.restore_points(people.positions),
            masks=None if people.masks is None else np.rot90(people.masks, self.turns, axes=(1, 2)),
            points=None if people.points is None else ragged([self.restore_points(part) for part in people.points]),
        )

    def restore_points(self, points: Array) -> Array:
        """Take (M, 3) points from the upright pinhole view to the true optical frame."""
        points = points @ QUARTER_TURNS[self.turns]
        if (lens := self._lens).distortion:
            pixels = points[:, :2] / points[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)
            points[:, :2] = lens.rays(pixels) * points[:, 2:]
        return points

    def upright_pixels(self, points: Array) -> Array:
        """(M, 2) pixel edges at which the upright frame shows (M, 3) points of the true optical frame."""
        pixels = self._lens.pixels(points[:, :2] / points[:, 2:]) + 0.5
        return self.upright_boxes(np.hstack([pixels, pixels]))[:, :2] if self.turns else pixels


def _turned_back(boxes: Array, shape: tuple[int, ...], turns: int) -> Array:
    """Boxes in an image of `shape`, after anticlockwise quarter turns of that image."""
    rows, columns = shape
    for _ in range(turns):
        boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, columns, 0, columns)
        rows, columns = columns, rows
    return boxes
