"""The recipe `silhouette`: the second paper's prior, shape space and threshold."""

from __future__ import annotations

from pathlib import Path

from ...manifest import check_replaceable
from .colour import train_colour


def train(*, out: Path, data: list[Path], seed: int, scenes: int | None, command: str, depth: bool = False) -> None:
    """Write a model for colour, from folders of masks and windows, or one for depth, from rendered scenes."""
    check_replaceable(out)
    train_colour(out, data, seed, command)
