"""`depth-body-detector benchmark`."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import process_time
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..errors import BlindFrameError, InputError
from ..io.faults import error_context
from ..io.flags import add_settings, settings_from
from ..io.options import ReadingSettings
from ..outputs import FileKind, check_outputs
from ..settings import SettingGroup, setting
from . import common

if TYPE_CHECKING:
    from ..evaluation.timing import Frames
    from ..pipeline import Pipeline

FORMAT_VERSION = 1
TIMINGS = FileKind("a file of timings", rb'\A\{\s*"version": \d+,\s*"model": "[^"]*",\s*"threads"')
SAMPLE_WIDTHS = (320, 640, 1280)
ROWS = {"median_ms": "median", "mean_ms": "mean", "p95_ms": "95th percentile"}


@dataclass(frozen=True)
class BenchmarkSettings(SettingGroup):
    seconds: float = setting(1.0, "Time spent on each input or size; at least one pass is made.", limits=(0, 3600))
    frames: int = setting(100, "Frames taken from the start of each input.", limits=(1, 10**4))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", type=Path, metavar="INPUT", help=f"{common.INPUT_HELP}. Default: built-in frames"
    )
    parser.add_argument("--model", default="default", help=common.MODEL_HELP)
    parser.add_argument("--json", type=Path, metavar="FILE", help="Write the figures as JSON too.")
    add_settings(parser, BenchmarkSettings)
    common.add_frame_settings(parser)


def run(args: argparse.Namespace) -> int:
    import cv2

    from ..evaluation.timing import sample_frames
    from ..pipeline import Pipeline

    (settings, reading), benchmark = common.frame_settings(args), settings_from(args, BenchmarkSettings)
    check_outputs([(args.json, TIMINGS)] if common.file_output(args.json) else [])
    cv2.setNumThreads(settings.threads)
    pipeline, timings = Pipeline.load(args.model, **vars(settings)), {}
    for path in args.inputs:
        frames, reading_ms = _read(path, pipeline, reading, benchmark.frames, own_units=not settings.depth_scale)
        timings[str(path)] = _time(pipeline, frames, benchmark.seconds) | {"reading_ms": reading_ms}
    if not args.inputs:
        if pipeline.takes_colour:
            raise InputError(f"{args.model} takes colour, and the built-in frames are depth; name some images")
        for frames in map(sample_frames, SAMPLE_WIDTHS):
            timings["{1}x{0}".format(*frames[0][0].shape)] = _time(pipeline, frames, benchmark.seconds)

    machine = _machine()
    if str(args.json) != "-":
        print(f"{args.model} on {machine['processor']}, {common.counted(settings.threads, 'thread')}\n")
        _print_table(timings)
    if args.json:
        results = {"version": FORMAT_VERSION, "model": args.model, "threads": settings.threads, "machine": machine}
        common.write_text(args.json, TIMINGS, [json.dumps(results | {"timings": timings}, indent=1) + "\n"])
    return 0


def _read(
    path: Path, pipeline: Pipeline, reading: ReadingSettings, count: int, own_units: bool
) -> tuple[Frames, float]:
    """The first frames that are not blind, and the milliseconds that it took to read each."""
    from ..io.recordings import open_recording

    with open_recording(path, reading.for_model(pipeline.takes_colour), own_units=own_units) as recording:
        start = process_time()
        loaded = [(frame.place, frame.load()) for frame in islice(recording, count)]
        reading_ms = 1000 * (process_time() - start) / len(loaded)
    frames = []
    for place, frame in loaded:
        with suppress(BlindFrameError), error_context(place):
            pipeline.process(*frame, None)
            frames.append((frame[0], pipeline.camera))
    if not frames:
        raise InputError(f"{path}: its first {common.counted(len(loaded), 'frame')} hold no depth")
    return frames, reading_ms


def _time(pipeline: Pipeline, frames: Frames, seconds: float) -> dict[str, Any]:
    from ..detector import Detector
    from ..evaluation.timing import time_calls, time_stages, time_stream
    from ..pipeline import Pipeline

    if pipeline.takes_colour:
        return {**time_calls(pipeline.detector.detect, [frame[:1] for frame in frames], seconds), "stages_ms": {}}
    detector = Detector(pipeline.detector.model, pipeline.settings)  # with the rotation and the unit that were found
    stages, stream = time_stages(detector, frames, seconds / 3), time_stream(Pipeline(detector), frames, seconds / 3)
    return {**time_calls(detector.detect, frames, seconds / 3), "stages_ms": stages, "pipeline_ms": stream}


def _print_table(timings: dict[str, dict[str, Any]]) -> None:
    from ..evaluation.tables import aligned

    columns = list(timings.values())
    rows = [["Processor time a frame, ms", *timings]]
    rows += [[f"detect, {name}", *(f"{column[key]:.2f}" for column in columns)] for key, name in ROWS.items()]
    for stage in columns[0]["stages_ms"]:
        indent = "" if stage == "tracking" else "  "
        rows.append([f"{indent}{stage}, mean", *(f"{column['stages_ms'][stage]:.2f}" for column in columns)])
    for key, name in (("pipeline_ms", "whole pipeline, mean"), ("reading_ms", "reading, mean")):
        if key in columns[0]:
            rows.append([name, *(f"{column[key]:.2f}" for column in columns)])
    rows.append(["detect, frames a second", *(f"{column['frames_a_second']:.1f}" for column in columns)])
    print(aligned(rows))


def _machine() -> dict[str, Any]:
    import cv2
    import numpy
    import onnxruntime

    processor = platform.machine()
    with suppress(OSError):
        found = re.search(r"^(?:model name|Model)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        processor = found[1] if found else processor
    libraries = {module.__name__: module.__version__ for module in (numpy, cv2, onnxruntime)}
    versions = {"depth_body_detector": __version__, "python": platform.python_version(), **libraries}
    return {"processor": processor, "cores": os.cpu_count(), "versions": versions}
