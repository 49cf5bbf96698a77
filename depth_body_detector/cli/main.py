"""Picks the subcommand, and turns what goes wrong into a line of text and an exit status."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..errors import InputError
from .common import as_flags

COMMANDS = {
    "detect": "Find people in depth images, folders and bags.",
    "evaluate": "Score a model, or recorded detections, against labels.",
    "train": "Train a model, or adapt one to your site.",
    "synthesize": "Render labelled depth scenes and recordings.",
    "benchmark": "Time the detector on this machine.",
}
SINGLE_THREADED = ("detect", "evaluate", "benchmark")
INTERRUPTED = 128 + signal.SIGINT


def build_parser(command: str | None) -> argparse.ArgumentParser:
    """Only the module of the chosen command is imported."""
    parser = argparse.ArgumentParser(prog="depth-body-detector", description="Find people in depth frames.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == command:
            module = import_module(f".{name}", __package__)
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else [str(argument) for argument in argv]
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        args = build_parser(arguments[0] if arguments else None).parse_args(arguments)
        if args.command in SINGLE_THREADED:  # before numpy loads; idle BLAS threads spin, and would slow other jobs
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        return int(args.run(args))
    except InputError as error:
        print(f"error: {as_flags(str(error))}", file=sys.stderr)
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, before)
    return 1
