"""The `synthesize` command."""

from __future__ import annotations

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..io.flags import add_settings, settings_from
from ..settings import SettingGroup, setting
from .common import needing_extra

RATE = 30.0  # frames a second
SIDES = (96, 2048)  # pixels


@dataclass(frozen=True)
class SynthesisSettings(SettingGroup):
    frames: int = setting(100, "Frames to render.", limits=(1, 10**6))
    seed: int = setting(0, "The same seed gives the same frames.", limits=(0, 2**31))
    kind: str = setting("", "The one kind of scene to render, or 'each' for all in turn; by default the training mix.")
    size: str = setting("", "WIDTHxHEIGHT; by default that of various cameras, or 320x240 for a recording.")
    recording: bool = setting(False, "Write a 30 Hz rosbag2 of people crossing one room, not a labelled set.")
    people: int = setting(3, "People in a recording.", limits=(0, 8))
    moving: bool = setting(False, "The camera of a recording sways and pans.")

    def shape(self) -> tuple[int, int] | None:
        if not self.size:
            return None
        sides = [int(side) for side in re.findall(r"\d+", self.size)] if re.fullmatch(r"\d+[xX]\d+", self.size) else [0]
        if not SIDES[0] <= min(sides) <= max(sides) <= min(SIDES[1], 2 * min(sides)):
            raise InputError(
                f"size must be like 640x480, each side {SIDES[0]} to {SIDES[1]}, at most 2:1, not {self.size!r}"
            )
        return sides[1], sides[0]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="The set or bag to write.")
    add_settings(parser, SynthesisSettings)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args, SynthesisSettings)
    shape, count = settings.shape(), settings.frames
    if settings.kind if settings.recording else settings.moving or settings.people != SynthesisSettings.people:
        raise InputError("--kind is for labelled sets; --people and --moving are for --recording")
    with needing_extra("synthesis"):
        from tqdm import tqdm

        from ..synthetic import output
        from ..synthetic.scenes import KINDS, render_scene
        from ..synthetic.sequences import render_sequence

    if settings.recording:
        scenes = render_sequence(settings.seed, count, settings.people, shape or (240, 320), RATE, settings.moving)
        output.write_recording(args.out, tqdm(scenes, total=count, unit="frame", disable=None), count, RATE)
    else:
        if settings.kind not in ("", "each", *KINDS):
            raise InputError(f"kind must be 'each' or one of {', '.join(KINDS)}, not {settings.kind!r}")
        kinds = KINDS if settings.kind == "each" else [settings.kind]
        numbers = tqdm(range(count), unit="frame", disable=None)
        scenes = (render_scene(f"set {settings.seed} {n}", kinds[n % len(kinds)], shape) for n in numbers)
        output.write_set(args.out, scenes, count, f"Rendered scenes, seed {settings.seed}")
    print(f"wrote {args.out}; look at {args.out / output.SHEET}")
    return 0
