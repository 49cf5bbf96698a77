"""Seeded randomness, in the words that scene descriptions need."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from ..arrays import Array

Option = TypeVar("Option")


class Rng(random.Random):
    """Single numbers come from `random`, which is several times faster at that than numpy."""

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def bernoulli(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        """Uniform in the logarithm: small values are as well covered as large ones."""
        return low * math.exp(self.random() * math.log(high / low))

    def normal(self, spread: float) -> float:
        return self.gauss(0, spread)

    def angle(self) -> float:
        return self(-math.pi, math.pi)

    def sign(self) -> int:
        return 1 if self.bernoulli(0.5) else -1

    def weighted(self, weights: Mapping[Option, float]) -> Option:
        return self.choices(list(weights), list(weights.values()))[0]

    def fork(self) -> Rng:
        return Rng(self.getrandbits(62))

    def normals(self, *shape: int) -> Array:
        """Standard normal `float32` values; read-only. A slice of one pool is far cheaper than new draws."""
        count = math.prod(shape)
        pool = _pool(max(21, count.bit_length() + 1))
        start = self.randrange(len(pool) - count)
        return pool[start : start + count].reshape(shape)

    def field(self, shape: tuple[int, ...], grain: float) -> Array:
        """An image of noise with a deviation near 1 and blobs of about `grain` pixels."""
        if grain <= 1:
            return self.normals(*shape)
        coarse = self.normals(int(shape[0] / grain) + 2, int(shape[1] / grain) + 2)
        return cv2.resize(coarse * np.float32(1.5), shape[::-1], interpolation=cv2.INTER_LINEAR)


@cache
def _pool(bits: int) -> Array:
    pool = np.random.default_rng(0).standard_normal(1 << bits, np.float32)
    pool.flags.writeable = False
    return pool
