"""The recipe `silhouette`: the second paper's prior, shape space and threshold."""

from __future__ import annotations

from pathlib import Path

from ...errors import InputError
from ...manifest import check_replaceable
from .colour import train_colour


def train(*, out: Path, data: list[Path], seed: int, scenes: int | None, command: str, depth: bool = False) -> None:
    """Write a model for colour, from folders of masks and windows, or one for depth, from rendered scenes."""
    check_replaceable(out)
    if depth:
        from .depth import SCENES, train_depth  # only this needs the renderer

        train_depth(out, data, seed, SCENES if scenes is None else scenes, command)
    elif scenes is not None or not data:
        raise InputError("a colour model learns from --data, a folder of masks; only one for --depth renders --scenes")
    else:
        train_colour(out, data, seed, command)
