"""The `train` command."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from ..errors import InputError
from ..io.flags import add_settings, settings_from
from ..io.options import ReadingSettings
from ..manifest import ModelFolder, check_replaceable
from ..settings import Settings
from ..training.options import TrainingSettings
from .common import add_frame_settings, frame_settings, needing_extra

# The options that only some recipes take.
RECIPES = {
    "default": ("start", "negatives", "cutouts", "silhouettes", "views", "learning_rate", "jobs"),
    "orientation": ("negatives", "cutouts", "silhouettes", "views", "learning_rate", "jobs"),
    "keypoints": ("start", "views", "learning_rate", "jobs"),
    "paper": ("stages",),
    "silhouette": ("depth",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    several = {"type": Path, "nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="The model folder to write.")
    parser.add_argument("--recipe", choices=RECIPES, default="default", help="The method. Default: default.")
    parser.add_argument("--from", dest="start", metavar="MODEL", help="Fine-tune this model, by name or folder.")
    parser.add_argument("--negatives", metavar="INPUT", help="Recordings with nobody in them.", **several)  # type: ignore[arg-type]
    parser.add_argument("--data", metavar="SET", help="Labelled sets; for silhouettes, folders of masks.", **several)  # type: ignore[arg-type]
    parser.add_argument("--cutouts", type=Path, metavar="FOLDER", help="Depth PNGs of one body each, on zeros.")
    parser.add_argument("--silhouettes", type=Path, metavar="FOLDER", help="PNG masks of one upright body each.")
    parser.add_argument("--stages", type=int, metavar="N", help="CNN stages of the paper recipe. Default: 2.")
    parser.add_argument("--depth", action="store_true", help="Train the silhouette recipe for depth, not colour.")
    add_settings(parser, TrainingSettings)
    add_frame_settings(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args, TrainingSettings)
    for name in {name for names in RECIPES.values() for name in names} - set(RECIPES[args.recipe]):
        if getattr(args, name):
            raise InputError(f"{_flag(name)} does not apply to the {args.recipe} recipe")
    if args.recipe != "default" and frame_settings(args) != (Settings(), ReadingSettings()):
        raise InputError(f"the {args.recipe} recipe takes no reading or detector flags; its data must be ready to use")
    if args.recipe == "keypoints" and (args.data or not args.start):
        raise InputError(
            "the keypoints recipe learns from rendered people alone, and needs --from: the model to extend"
        )
    if args.recipe == "default" and args.start and not (args.negatives or args.data):
        raise InputError("--from needs something to learn: give --negatives or --data")
    inputs = [*args.data, *args.negatives, *filter(None, [args.cutouts, args.silhouettes])]
    check_replaceable(args.out, [*inputs, ModelFolder.open(args.start).path] if args.start else inputs)
    with needing_extra("training"):
        _train(args, settings, _command(args))
    print(f"wrote {args.out}")
    return 0


def _command(args: argparse.Namespace) -> str:
    """The command that repeats this run, for the model's card."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    words = ["depth-body-detector", "train"]
    for name, default in vars(parser.parse_args(["--out", ""])).items():
        value = getattr(args, name)
        if value != default or name == "seed":
            words += [_flag(name), *map(str, value if isinstance(value, list) else [] if value is True else [value])]
    return shlex.join(words)


def _flag(name: str) -> str:
    return "--from" if name == "start" else f"--{name.replace('_', '-')}"


def _train(args: argparse.Namespace, settings: TrainingSettings, command: str) -> None:
    if args.recipe in ("default", "orientation"):
        from ..training.default import real_data
        from ..training.default import recipe as default
        from ..training.orientation import recipe as orientation

        paths = (tuple(args.data), tuple(args.negatives), args.cutouts, args.silhouettes)
        sources = real_data.Sources(*paths, *frame_settings(args))
        if args.recipe == "default":
            default.train(args.out, sources, settings, args.start, command)
        else:
            orientation.train(args.out, sources, settings, command)
        return
    if args.recipe == "keypoints":
        from ..training.keypoints import recipe as keypoints

        keypoints.train(args.out, settings, args.start, command)
        return
    common = {
        "out": args.out,
        "data": args.data,
        "seed": settings.seed,
        "scenes": settings.scenes or None,
        "command": command,
    }
    if args.recipe == "paper":
        from ..training.paper import recipe

        recipe.train(stages=2 if args.stages is None else args.stages, **common)
    else:
        from ..training import silhouette

        silhouette.train(depth=args.depth, **common)
