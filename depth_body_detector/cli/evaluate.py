"""`depth-body-detector evaluate`."""

from __future__ import annotations

import argparse
import json
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..errors import InputError
from ..evaluation.options import METRICS, EvaluationSettings
from ..io.flags import add_settings, settings_from
from ..io.options import BatchSettings
from ..outputs import FileKind, check_outputs
from . import common

if TYPE_CHECKING:
    from ..evaluation.job import EvaluateJob

REQUIREMENT_UNMET = 3
EVALUATION_FILE = FileKind("an evaluation file", rb'\A\{\s*"version": \d+,\s*"release": "[^"]*",\s*"inputs"')
REPORT = FileKind("a report", rb'\A<!doctype html>.*<title>Evaluation of .*<p class="quiet">depth-body-detector ')


@dataclass(frozen=True)
class Requirement:
    metric: str
    relation: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Requirement:
        found = re.fullmatch(r"\s*([\w.]+)\s*([<>]=)\s*(\d+\.?\d*|\.\d+)\s*", text.lower())
        if not found or found[1] not in METRICS:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not like 'ap50>=0.9' or 'fppi<=0.1', in quotes; the metrics are {', '.join(METRICS)}"
            )
        return cls(found[1], found[2], float(found[3]))

    def complaint(self, summary: dict[str, Any]) -> str:
        value = summary[self.metric]
        if value is not None and (value >= self.bound if self.relation == ">=" else value <= self.bound):
            return ""
        state = "cannot be measured on these labels" if value is None else f"is {value:.4f}"
        return f"{self.metric} {state}, but {self.relation} {self.bound:g} is required"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=common.INPUT_HELP)
    parser.add_argument(
        "--labels",
        default="",
        metavar="WHERE",
        help="The truth, unless the input is a labelled set: a COCO file, a Detection2DArray topic, or BAG:TOPIC.",
    )
    parser.add_argument("--model", action="append", default=[], help=f"{common.MODEL_HELP} Repeat it to compare.")
    parser.add_argument(
        "--detections",
        action="append",
        default=[],
        metavar="WHERE",
        help="Score any detector's output: a Detection2DArray topic, BAG:TOPIC, a file from `detect` or COCO results.",
    )
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--json", "--out", type=Path, metavar="FILE", help="All metrics, intervals and curves.")
    outputs.add_argument("--report", type=Path, metavar="FILE", help="An HTML page with plots and the worst mistakes.")
    outputs.add_argument(
        "--require",
        action="append",
        default=[],
        type=Requirement.parse,
        metavar="RULE",
        help=f"Such as 'ap50>=0.9' or 'fppi<=0.1'; exit with status {REQUIREMENT_UNMET} if it fails. Repeatable.",
    )
    add_settings(parser.add_argument_group("scoring"), EvaluationSettings)
    common.add_frame_settings(parser)
    add_settings(parser.add_argument_group("many recordings"), BatchSettings)


def run(args: argparse.Namespace) -> int:
    from ..batch.runner import run_all
    from ..evaluation.job import LabelledFrame
    from ..evaluation.summary import FORMAT_VERSION, Scoring

    named = ((args.json, EVALUATION_FILE), (args.report, REPORT))
    outputs = [(path, kind) for path, kind in named if common.file_output(path)]
    check_outputs(outputs, [*args.inputs, *map(Path, filter(None, [args.labels, *args.detections]))])
    resamples = settings_from(args, EvaluationSettings).bootstrap
    jobs, thresholds = _plan(args)
    with run_all(jobs, settings_from(args, BatchSettings), outputs[0][0] if outputs else None) as parts:
        failed = common.report_problems(part.status for part in parts)
        frames = [LabelledFrame.from_line(line, number) for number, part in enumerate(parts) for line in part.lines()]
    if not frames:
        return 1

    scorings = {name: Scoring(frames, index, threshold) for index, (name, threshold) in enumerate(thresholds.items())}
    detectors = {name: scoring.summary(resamples) for name, scoring in scorings.items()}
    results = {
        "version": FORMAT_VERSION,
        "release": __version__,
        "inputs": [str(job.source) for job in jobs],
        "partial": failed,
        "problems": [common.as_flags(text) for part in parts for text in part.status.errors + part.status.warnings],
        "frames": len(frames),
        "people": sum(not label.ignored for frame in frames for label in frame.labels),
        "bootstrap": resamples,
        "detectors": detectors,
    }
    if "-" not in (str(args.json), str(args.report)):
        _print_tables(results)
    if args.json:
        common.write_text(args.json, EVALUATION_FILE, [json.dumps(results, indent=1) + "\n"], failed)
    if args.report:
        from ..evaluation.report import report

        common.write_text(args.report, REPORT, [report(results, scorings, jobs)], failed)

    unmet = [
        f"{name}: {text}" for name, it in detectors.items() for rule in args.require if (text := rule.complaint(it))
    ]
    for text in unmet:
        print(f"not met: {text}", file=sys.stderr)
    return 1 if failed else REQUIREMENT_UNMET if unmet else 0


def _plan(args: argparse.Namespace) -> tuple[list[EvaluateJob], dict[str, float]]:
    """A trial for each recording, and each detector's threshold by its name."""
    from ..evaluation.job import EvaluateJob
    from ..evaluation.recorded import BoxSource
    from ..io.recordings import sources, with_its_stream
    from ..pipeline import Pipeline

    settings, reading = common.frame_settings(args)
    names = args.model or ([] if args.detections else ["default"])
    if len({*names, *args.detections}) < len(names) + len(args.detections):
        raise InputError("a model or a source of detections is named twice")
    paths = tuple(map(common.model_path, names))
    models = [Pipeline.load(path, **vars(settings)) for path in paths]
    if len({model.takes_colour for model in models}) > 1:
        raise InputError("colour and depth models take different frames; evaluate them in separate runs")
    thresholds = {name: model.min_score for name, model in zip(names, models, strict=True)}
    thresholds |= dict.fromkeys(args.detections, max(settings.min_score, 0.0))

    recordings, labels, recorded = (
        sources(args.inputs, "colour" if models and models[0].takes_colour else reading.stream),
        BoxSource.parse(args.labels),
        tuple(map(BoxSource.parse, args.detections)),
    )
    if len(recordings) > 1 and any(where.path and where.path.suffix == ".json" for where in (labels, *recorded)):
        raise InputError(f"a COCO file describes one recording, but there are {len(recordings)}; evaluate each alone")
    evaluation = replace(settings_from(args, EvaluationSettings), bootstrap=0)  # kept work holds for any count
    jobs = []
    for source in recordings:
        own = reading.for_model(models[0].takes_colour) if models else with_its_stream(source, reading)
        jobs.append(EvaluateJob(source, labels, paths, recorded, settings, own, evaluation))
    return jobs, thresholds


def _print_tables(results: dict[str, Any]) -> None:
    from ..evaluation.tables import as_text, tables

    overall, *groups = tables(results["detectors"])
    for table in groups:
        print(as_text(table), end="\n\n")
    heading = f"{results['people']} people in {common.counted(results['frames'], 'frame')}"
    heading += " (PARTIAL)" if results["partial"] else ""
    print(f"{heading}, with 95% intervals" if results["bootstrap"] else heading)
    print(as_text(overall, intervals=True))
