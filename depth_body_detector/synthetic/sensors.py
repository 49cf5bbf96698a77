"""What real depth cameras do to an ideal depth image.

`style` draws the properties of a camera and of the materials, and `noise` what changes from frame to frame,
so that a recording can keep the first and renew the second.
"""

from __future__ import annotations

from collections.abc import Callable
from statistics import NormalDist

import cv2
import numpy as np

from ..arrays import Array
from .people import TROUSERS
from .raster import Surfaces
from .rng import Rng

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
FAR = np.float32(40)  # stands in for "nothing there" while filters run


class Exposure:
    """One frame on its way through a camera: depth, and where it is lost."""

    def __init__(self, surfaces: Surfaces, focal: float, style: Rng, noise: Rng) -> None:
        self.surfaces, self.focal, self.style, self.noise = surfaces, focal, style, noise
        self.lost = surfaces.depth == 0
        self.depth = np.where(self.lost, FAR, np.minimum(surfaces.depth, FAR))
        self.ragged = 0.7 * self.field(style(2, 5)) + 0.7 * style.field(self.depth.shape, style(6, 25))

    def field(self, grain: float) -> Array:
        return self.noise.field(self.depth.shape, grain)

    def edges(self) -> Array:
        return cv2.morphologyEx(self.depth, cv2.MORPH_GRADIENT, CROSS) > 0.05 + 0.04 * self.depth

    def wobble(self, pixels: float, grain: float) -> None:
        rows, columns = np.indices(self.depth.shape, np.float32, sparse=True)
        maps = columns + pixels * self.field(grain), rows + pixels * self.field(grain)
        self.depth = cv2.remap(self.depth, *maps, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def blur(self, sigma: float) -> None:
        self.depth = 1 / cv2.GaussianBlur(1 / self.depth, (0, 0), sigma)

    def lose_dark_materials(self, share: float) -> None:
        """Hair, black cloth, screens and glass return little light, each part on its own."""
        style = self.style
        darkness = style.normals(self.surfaces.parts)
        limits = np.where(darkness > 2.4 - 2 * share, style.normals(self.surfaces.parts) - 0.2, 3.6 - share)
        self.lost |= self.ragged > limits.astype(np.float32).take(self.surfaces.part)

    def lose_dark_clothes(self) -> None:
        """Black cloth drops out in patches, or a whole garment does. So does some upholstery."""
        style, surfaces = self.style, self.surfaces
        limits = np.full(surfaces.parts, 9, np.float32)
        for mesh in range(1, surfaces.mesh_of_part[-1] + 1):
            if not style.bernoulli(0.8 if mesh <= surfaces.people else 0.2):
                continue
            parts = np.flatnonzero(surfaces.mesh_of_part == mesh)
            if style.bernoulli(0.6):
                limits[parts] = _limit_for(style(0.2, 0.72))
            else:
                for index, part in enumerate(parts):
                    if style.bernoulli(0.7 if index == TROUSERS else 0.2):
                        limits[part] = style(-3.5, -0.3)
        self.lost |= self.field(style.log_uniform(3, 36) * self.focal / 280) > limits.take(surfaces.part)

    def dazzle(self) -> None:
        """Sunlight or another camera drowns the signal in specks, and gives some false readings."""
        style, grain = self.style, self.style.log_uniform(1, 6)
        uneven = style(0, 0.5) * style.field(self.depth.shape, 60)
        false = self.field(grain) > _limit_for(style.log_uniform(0.003, 0.1))
        guesses = style.log_uniform(0.4, 8) * np.exp(style.choice([0, 0.3, 0.8]) * self.field(style(1, 12)))
        self.depth = np.where(false, guesses, self.depth)
        self.lost = (self.lost & ~false) | (self.field(grain) + uneven > _limit_for(style(0.1, 0.65)))

    def lose_grazing(self, cosine: float) -> None:
        self.lost |= self.surfaces.facing < cosine * (1 + 0.4 * self.ragged) * np.minimum(0.4 + 0.2 * self.depth, 1.5)

    def lose_shadows(self, baseline: float) -> None:
        """What the projector, or the second camera, cannot see."""
        side = self.style.sign()
        seen_at = np.arange(self.depth.shape[1], dtype=np.float32) + self.focal * baseline / self.depth[:, ::side]
        self.lost |= (seen_at < np.maximum.accumulate(seen_at, axis=1) - 0.3)[:, ::side]

    def lose_out_of_range(self, near: float, far: float) -> None:
        self.lost |= (self.depth < near) | (self.depth > far * (1 + 0.04 * self.ragged))

    def lose_borders(self, most: float) -> None:
        rows, columns = self.depth.shape
        top, bottom, left, right = (
            int(self.style(0, most) * size * self.style.bernoulli(0.7)) for size in (rows, rows / 2, columns, columns)
        )
        self.lost[:top] = self.lost[rows - bottom :] = self.lost[:, :left] = self.lost[:, columns - right :] = True

    def fill_holes(self) -> None:
        """As drivers' filters do: from the left."""
        sources = np.maximum.accumulate(np.where(self.lost, 0, np.arange(self.lost.shape[1])), axis=1)
        self.depth, self.lost = np.take_along_axis(self.depth, sources, 1), np.take_along_axis(self.lost, sources, 1)


def _limit_for(share: float) -> float:
    """The value that this share of a noise field exceeds."""
    return NormalDist().inv_cdf(1 - share)


def structured_light(e: Exposure, reach: float) -> None:
    style = e.style
    if style.bernoulli(0.7):
        e.depth = cv2.medianBlur(e.depth, style.choice([3, 3, 5]))  # block matching loses thin objects
    e.wobble(style(0.2, 0.9), style(1.5, 4))
    e.lose_shadows(style(0.02, 0.09))
    e.lost |= e.edges() & (e.ragged > style(-1, 2))
    e.lose_dark_materials(style(0, 0.65))
    e.lose_grazing(style(0.03, 0.28))
    e.lose_out_of_range(style(0.3, 0.5), max(style(4, 11), reach))
    step = style(0.0015, 0.0035)  # of inverse depth
    e.depth = 1 / (np.rint(1 / (step * e.depth) + style(0.2, 0.7) * e.field(style(1, 3.5))).clip(1) * np.float32(step))
    if style.bernoulli(0.7):
        e.lose_borders(0.09)


def stereo(e: Exposure, reach: float) -> None:
    style = e.style
    rough = style.random()
    if style.bernoulli(0.6):
        e.depth = cv2.erode(e.depth, CROSS)  # near objects grow
    e.depth = cv2.medianBlur(e.depth, style.choice([3, 5]) if e.focal > 60 * reach else 3)
    e.wobble((0.4 + 1.3 * rough) * min(e.focal / 280, 4.5 / reach), style(3, 8))
    if style.bernoulli(0.75):
        e.lose_shadows(style(0.03, 0.1))
        e.lost |= e.edges() & (e.ragged > style(-0.7, 2))
        e.lose_dark_materials(style(0, 0.6))
        e.lose_grazing(style(0, 0.15))
    if style.bernoulli(0.6):
        e.blur(style.log_uniform(0.5, 1.2 + 2.3 * rough) * min(e.focal / 280, 3.5 / reach))
    if style.bernoulli(0.1):  # passive stereo matches little but outlines and texture
        e.lost |= e.ragged > style(0, 1.2) + 2 * cv2.blur(e.edges().astype(np.float32), (9, 9))
    error = style.log_uniform(0.001, 0.007) * (e.field(style(3, 9)) + 0.6 * e.field(style(10, 30)))
    error *= min(1.0, 5 / reach)
    if style.bernoulli(0.3):
        error += (e.field(style(2, 5)) > style(2.4, 3.2)) * e.field(20) * 0.2  # false matches
    e.depth = 1 / np.maximum(1 / e.depth + error, 1 / FAR)
    e.lose_out_of_range(style(0.15, 0.4), max(style(5, 20), reach))
    if style.bernoulli(0.2):
        e.fill_holes()
    elif style.bernoulli(0.6):
        e.lost[:, : int(style(0.01, 0.08) * e.lost.shape[1])] = True


def time_of_flight(e: Exposure, reach: float) -> None:
    style = e.style
    rows, columns = e.depth.shape
    y, x = np.indices((rows, columns), np.float32, sparse=True)
    off_axis = (2 * x / columns - 1) ** 2 + (2 * y / rows - 1) ** 2
    albedo = np.exp(0.6 * style.normals(e.surfaces.parts)).take(e.surfaces.part)
    far = max(style.log_uniform(3, 12), reach * 1.35)
    signal = albedo * (e.surfaces.facing + 0.05) * (far / e.depth) ** 2 / (1 + style(0, 3) * off_axis**2)
    edges = e.edges()
    e.wobble(style(0, 0.45), 1)
    if style.bernoulli(0.5):  # flying pixels
        mixed = cv2.blur(np.minimum(e.depth, cv2.erode(e.depth, CROSS) + 2), (2, 2))
        e.depth = np.where(edges & (e.field(1) > style(-1, 1)), mixed, e.depth)
    else:
        e.lost |= edges & (e.field(1) > style(-2, 0.8))
    e.lost |= signal < style(0.1, 0.45) * (1 + 0.45 * e.field(1))
    e.lose_dark_materials(style(0, 0.5))
    deviation = style.log_uniform(0.002, 0.012) + style.log_uniform(0.003, 0.04) / np.sqrt(signal + 0.05)
    e.depth = (e.depth + deviation * e.field(1)) * (1 + style(0, 0.012) * style.field((rows, columns), 40))
    e.lose_out_of_range(style(0.1, 0.45), far * 1.2)
    if style.bernoulli(0.2):
        e.lost |= off_axis > style(0.9, 1.6)
    if style.bernoulli(0.25):  # registered to a colour camera
        e.lose_shadows(style(0.02, 0.06))
        e.lose_borders(0.12)
    if style.bernoulli(0.05):  # resampled without interpolation
        spacing = style(5, 14)
        e.lost |= ((x * (1 + 0.1 * off_axis)) % spacing < 1) | ((y * (1 + 0.1 * off_axis)) % spacing < 1)


def inpainted(e: Exposure, reach: float) -> None:
    """Dense and smooth, as from hole filling or a stereo network."""
    style = e.style
    e.depth = cv2.medianBlur(np.minimum(e.depth, max(12, reach)), style.choice([3, 5]))
    e.wobble(style(0.3, 1.2), style(2, 6))
    e.blur(style.log_uniform(0.4, 1.6))
    e.depth = e.depth * (1 + style(0.001, 0.008) * e.field(style(2, 12)))
    if style.bernoulli(0.5):
        step = style(0.008, 0.04)
        e.depth = np.rint(e.depth / step) * step


def learned(e: Exposure, reach: float) -> None:
    """A network's guess, as phones and neural stereo give: bodies are flat, and melt into what they touch."""
    style = e.style
    e.depth = cv2.medianBlur(np.minimum(e.depth, max(12, reach)), 5)
    e.wobble(style(0.4, 1.6), style(5, 14))
    sigma = style(1.5, 6) * e.focal / 280
    logs = cv2.bilateralFilter(np.log(e.depth), 2 * min(int(sigma), 3) + 1, style.log_uniform(0.04, 0.2), sigma)
    e.depth = np.exp(logs + style(0.003, 0.025) * e.field(style(15, 60)))
    e.blur(style.log_uniform(0.6, 3) * min(e.focal / 280, 4 / reach))


def ideal(e: Exposure, reach: float) -> None:
    """A simulator's camera."""
    e.lose_out_of_range(0.1, max(10, reach))


def in_sunlight(e: Exposure, reach: float) -> None:
    e.style.weighted(SENSORS)(e, reach)
    e.dazzle()


def on_dark_clothes(e: Exposure, reach: float) -> None:
    e.style.weighted(SENSORS)(e, reach)
    e.lose_dark_clothes()


def straightened(e: Exposure, reach: float) -> None:
    """An image that was turned in software has blank corners."""
    e.style.weighted(SENSORS)(e, reach)
    rows, columns = e.lost.shape
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), e.style(-50, 50), 1)
    e.lost |= cv2.warpAffine(np.ones((rows, columns), np.uint8), turn, (columns, rows)) == 0


Sensor = Callable[[Exposure, float], None]
SENSORS: dict[Sensor, float] = {structured_light: 36, stereo: 28, time_of_flight: 26, inpainted: 7, ideal: 3}


def measure(surfaces: Surfaces, focal: float, sensor: Sensor, reach: float, style: Rng, noise: Rng) -> Array:
    """`uint16` millimetres. The camera is one that sees at least `reach` metres far."""
    exposure = Exposure(surfaces, focal, style, noise)
    sensor(exposure, reach)
    kept = ~exposure.lost & (exposure.depth > 0) & (exposure.depth < FAR / 2)
    return (exposure.depth * kept * 1000 + 0.5).astype(np.uint16)
