"""`depth-body-detector detect`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import ModelError
from ..io.flags import add_settings, settings_from
from ..io.options import BatchSettings
from ..outputs import check_outputs
from . import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=common.INPUT_HELP)
    parser.add_argument("--model", default="default", help=common.MODEL_HELP)
    parser.add_argument(
        "--keypoints", action="store_true", help="Also write and draw skeletons, 3D joints, facing and posture."
    )
    outputs = parser.add_argument_group("outputs", "With several recordings, each gets its own of the last four.")
    outputs.add_argument(
        "--out", type=Path, default=Path("-"), metavar="FILE", help="JSON Lines, one a frame. Default: standard output."
    )
    outputs.add_argument("--pictures", type=Path, metavar="FOLDER", help="An annotated PNG of every frame.")
    outputs.add_argument("--video", type=Path, metavar="FILE", help="An annotated video: .webm, .mp4 or .avi.")
    outputs.add_argument("--bag", type=Path, metavar="FOLDER", help="A rosbag2 of detections, to play with the input.")
    outputs.add_argument("--export", type=Path, metavar="FOLDER", help="Frames and boxes as a COCO set to correct.")
    common.add_frame_settings(parser)
    add_settings(parser.add_argument_group("many recordings"), BatchSettings)


def run(args: argparse.Namespace) -> int:
    from ..batch.detect import DetectJob, Extras
    from ..batch.runner import run_all
    from ..detector import NO_KEYPOINTS
    from ..io.frames import given_camera
    from ..io.recordings import sources
    from ..io.results import RESULT_FILE, marked_partial
    from ..io.video import check_video_name
    from ..pipeline import Pipeline

    (settings, reading), model = common.frame_settings(args), common.model_path(args.model)
    out = common.file_output(args.out)
    if args.video:
        check_video_name(args.video)
    # A bad model or calibration is one error, not one for each recording.
    pipeline = Pipeline.load(model, **vars(settings))
    if args.keypoints and not pipeline.has_keypoints:
        raise ModelError(f"model {args.model}: {NO_KEYPOINTS}")
    reading = reading.for_model(pipeline.takes_colour)
    given_camera(reading)
    recordings = sources(args.inputs, reading.stream)
    jobs = []
    for source, name in zip(recordings, _distinct_names([source.paths[0] for source in recordings]), strict=True):
        pictures, bag, export = (path and path.absolute() / name for path in (args.pictures, args.bag, args.export))
        video = args.video and args.video.absolute().with_stem(f"{args.video.stem}-{name}" if name else args.video.stem)
        jobs.append(DetectJob(source, model, settings, reading, Extras(pictures, video, bag, export), args.keypoints))
    extras = [output for job in jobs for output in job.extras.outputs()]
    check_outputs([(out, RESULT_FILE), *extras] if out else extras, [*args.inputs, *jobs[0].reads()])

    with run_all(jobs, settings_from(args, BatchSettings), out) as parts:
        failed = common.report_problems(part.status for part in parts)
        statuses = [part.status for part in parts if part.status.frames]
        if not statuses:
            return 1
        lines = (marked_partial(line) if part.status.failure else line for part in parts for line in part.lines())
        common.write_text(args.out, RESULT_FILE, lines, failed)
    frames = common.counted(sum(status.frames for status in statuses), "frame")
    summary = f"{common.counted(sum(status.people for status in statuses), 'detection')} in {frames}"
    if len(jobs) > 1:
        summary += f" of {common.counted(len(statuses), 'recording')}"
    if skipped := sum(status.reused for status in statuses):
        summary += f"; skipped {skipped} finished earlier"
    print(summary, file=sys.stderr)
    return int(failed)


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each recording's own outputs; a sole recording needs none."""
    names: list[str] = []
    for path in paths:
        name = stem = path.resolve().name if path.is_dir() else path.stem
        count = 1
        while name in names:
            name = f"{stem}-{(count := count + 1)}"
        names.append(name)
    return names if len(names) > 1 else [""]
