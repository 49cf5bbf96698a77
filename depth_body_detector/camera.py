"""A camera's intrinsics, and the way from pixels to rays."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from .arrays import Array
from .errors import InputError

FIELD_OF_VIEW_LIMITS = (5.0, 160.0)  # degrees, along either side of the frame
COEFFICIENT_COUNTS = {False: (4, 5, 8, 12, 14), True: (4,)}  # by `fisheye`
# Iterations, and the error in pixels that ends them. OpenCV's own five leave a wide lens's edge decimetres off.
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 0.005)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, as in CameraInfo: the first pixel's centre is (0, 0).

    `distortion` holds OpenCV's coefficients (`plumb_bob`, `rational_polynomial`), or with `fisheye` those of
    `equidistant`. Leave it empty for rectified frames.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise InputError(f"impossible intrinsics: {name} must be a finite number, not {value!r}")
            object.__setattr__(self, name, float(value))
        if self.fx <= 0 or self.fy <= 0:
            raise InputError(
                f"impossible intrinsics: the focal lengths must be positive, not fx={self.fx:g}, fy={self.fy:g}; "
                "zero means that the camera is uncalibrated"
            )
        if not 0.25 <= self.fx / self.fy <= 4:
            raise InputError(f"impossible intrinsics: fx={self.fx:g} and fy={self.fy:g} differ more than fourfold")
        distortion = tuple(float(value) for value in self.distortion)
        if not self.fisheye and not any(distortion):
            distortion = ()
        counts = COEFFICIENT_COUNTS[self.fisheye]
        if (distortion or self.fisheye) and (len(distortion) not in counts or not np.isfinite(distortion).all()):
            raise InputError(f"impossible distortion {distortion}: the count of finite values must be one of {counts}")
        object.__setattr__(self, "distortion", distortion)

    @classmethod
    def from_field_of_view(cls, degrees: float, shape: tuple[int, ...]) -> Camera:
        """An ideal camera with this horizontal field of view, for frames of `shape` (rows, columns)."""
        if not 0 < degrees < 180:
            raise InputError(f"impossible field of view: {degrees:g} degrees")
        focal = shape[1] / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (shape[1] - 1) / 2, (shape[0] - 1) / 2)

    def scaled(self, across: float, down: float) -> Camera:
        """The camera of the same view, resized by these factors."""
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Camera(self.fx * across, self.fy * down, cx, cy, self.distortion, self.fisheye)

    def check_fits(self, shape: tuple[int, ...]) -> None:
        """Refuse intrinsics that cannot belong to a frame of `shape` (rows, columns)."""
        rows, columns = shape[:2]
        if 0 <= self.cx <= 1 and 0 <= self.cy <= 1:
            raise InputError(f"impossible intrinsics: cx={self.cx:g}, cy={self.cy:g} must be in pixels, not 0-1 units")
        if not (0 < self.cx < columns - 1 and 0 < self.cy < rows - 1):
            raise InputError(
                f"impossible intrinsics: the principal point cx={self.cx:g}, cy={self.cy:g} lies outside "
                f"the {columns}x{rows} frame; is the calibration for another size?"
            )
        for name, focal, side in (("fx", self.fx, columns), ("fy", self.fy, rows)):
            degrees = math.degrees(2 * math.atan(side / 2 / focal))
            if not FIELD_OF_VIEW_LIMITS[0] <= degrees <= FIELD_OF_VIEW_LIMITS[1]:
                raise InputError(
                    f"impossible intrinsics: {name}={focal:g} gives a {columns}x{rows} frame a field of view of "
                    f"{degrees:.1f} degrees; the focal length must be in pixels"
                )

    def rays(self, pixels: Array) -> Array:
        """(N, 2) pixels (column, row) to (N, 2) rays (x/z, y/z), free of lens distortion."""
        if not self.distortion or not len(pixels):
            return (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        points, lens = pixels.astype(np.float64).reshape(-1, 1, 2), (self._matrix(), np.array(self.distortion))
        if self.fisheye:
            return cv2.fisheye.undistortPoints(points, *lens).reshape(-1, 2)
        undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 has merged the two
        return undistort(points, *lens, R=np.eye(3), P=np.eye(3), criteria=CONVERGED).reshape(-1, 2)

    def pixels(self, rays: Array) -> Array:
        """(N, 2) rays (x/z, y/z) to the (N, 2) pixels (column, row) at which the lens shows them."""
        if not self.distortion or not len(rays):
            return rays * (self.fx, self.fy) + (self.cx, self.cy)
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points, still = np.column_stack([rays, np.ones(len(rays))])[:, None], np.zeros(3)
        return project(points, still, still, self._matrix(), np.array(self.distortion))[0].reshape(-1, 2)

    def _matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


@lru_cache(maxsize=2)
def ray_image(camera: Camera, shape: tuple[int, int]) -> Array:
    """(rows, columns, 2) rays of every pixel; read-only, since it is shared."""
    pixels = np.indices(shape, np.float32)[::-1].reshape(2, -1).T
    rays = np.ascontiguousarray(camera.rays(pixels), np.float32).reshape(*shape, 2)
    rays.flags.writeable = False
    return rays
