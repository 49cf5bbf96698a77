"""Time the commands as a user runs them: start-up, decoding, the rate on a bag, two jobs, and every output.

    python benchmarks/commands.py [RECORDING] [--only startup decoding rate jobs outputs memory]

The frames are those of RECORDING: by default the built-in sample.
`startup` and `jobs` use the wall clock, and need an idle machine.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from depth_body_detector import Detector, Pipeline
from depth_body_detector.evaluation.timing import SAMPLE, time_calls
from depth_body_detector.io.messages.image import decode_depth
from depth_body_detector.io.recordings import open_recording

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "test"))
import io_support as forms  # noqa: E402

SHORT, LONG = 450, 4500  # frames
# Linux counts a child's memory from its parent's, so a small process starts the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def run(*arguments) -> tuple[float, ...]:
    """Wall seconds, processor seconds and peak megabytes of one command."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "depth_body_detector", *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def resized(frames, columns):
    scale = columns / frames[0][0].shape[1]
    return [
        (cv2.resize(depth, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST), camera.scaled(scale, scale))
        for depth, camera in frames
    ]


def bag_of(path, frames, count, labels=None):
    """An uncompressed bag, with CameraInfo for every frame as drivers send it."""

    def messages():
        for index, (depth, camera) in enumerate(islice(cycle(frames), count)):
            yield forms.INFO, forms.info(camera, depth.shape)
            yield forms.TOPIC, forms.image(depth, at=forms.stamp(index))
            if labels:
                yield "/labels", forms.boxes_message(forms.stamp(index), labels[index % len(labels)])

    return forms.write_ros2(path, messages())


def startup(frames, folder):
    (folder / "frame.png").write_bytes(forms.png(frames[0][0]))
    commands = {
        "--help": ["--help"],
        "detect --help": ["detect", "--help"],
        "detect on one image": ["detect", folder / "frame.png", "--field-of-view=60"],
        "detect on a bag of one frame": ["detect", bag_of(folder / "one", frames, 1)],
    }
    for name, arguments in commands.items():
        print(f"{name}: {statistics.median(run(*arguments)[0] for _ in range(5)):.2f} s")


def decoding(frames, _):
    depth, camera = resized(frames[:1], 640)[0]
    depth = depth + (depth > 0) * np.random.default_rng(0).integers(0, 8, depth.shape, np.uint16)  # undo the doubling
    messages = {
        "raw": forms.image(depth),
        "PNG": forms.compressed_depth(cv2.imencode(".png", depth, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()),
        "RVL": forms.compressed_depth(forms.rvl(depth)),
        "zstd": forms.zstd_message(forms.image(depth)),
        "point cloud": forms.cloud(depth, camera),
    }
    for name, message in messages.items():
        print(f"decoding 640x480, {name}: {time_calls(decode_depth, [(message,)], 1)['median_ms']:.3f} ms")


def rate(frames, folder):
    count, pipeline, ticks = 3 * SHORT, Pipeline.load(), itertools.count()

    def process(depth, camera):
        pipeline.process(depth, camera, next(ticks) / 30)

    for columns in (320, 640):
        sized, rounds = resized(frames, columns), []
        one, bag = (bag_of(folder / f"{columns}-{length}", sized, length) for length in (1, count))
        for _ in range(3):  # in turns, so that both meet the same machine
            start_up, whole = (run("detect", path, "--out", folder / "out.jsonl")[1] for path in (one, bag))
            command, alone = 1000 * (whole - start_up) / count, time_calls(process, sized, 1.5)["mean_ms"]
            rounds.append((alone, command, alone / command))
        print(
            "{} columns: Pipeline.process {:.2f} ms a frame, the command {:.2f} ms after start-up: "
            "{:.0%} of its rate".format(columns, *np.median(rounds, axis=0))
        )


def jobs(frames, folder):
    first = bag_of(folder / "bag", frames, LONG)
    paths = [shutil.copytree(first, folder / f"link{number}", copy_function=os.link) for number in range(4)]
    os.sync()
    run("detect", first)  # brings the bag into the page cache
    one, two = (run("detect", *paths, "--jobs", count) for count in (1, 2))
    print(f"4 bags of {LONG} frames: one job {one[0]:.1f} s, two {two[0]:.1f} s, {one[0] / two[0]:.2f} times as fast")
    with ThreadPoolExecutor() as pool:  # the most that this machine's two cores give
        halves = list(pool.map(lambda half: run("detect", *half)[0], (paths[:2], paths[2:])))
    print(f"two separate commands at once: {max(halves):.1f} s, {one[0] / max(halves):.2f} times as fast")


def labelled_bag(path, frames, count):
    detector = Detector.load()
    return bag_of(path, frames, count, [detector.detect(*frame) for frame in frames[:count]])


def outputs(frames, folder):
    for columns, count in ((320, SHORT), (1280, SHORT // 5)):
        bag, out = (
            labelled_bag(folder / f"bag{columns}", resized(frames[:count], columns), count),
            folder / str(columns),
        )
        commands = [
            ["detect"],
            ["detect", "--keypoints"],
            *(["detect", f"--{name}", out / name] for name in ("bag", "pictures", "export")),
            *(["detect", "--video", out / f"video.{suffix}"] for suffix in ("mp4", "webm")),
            ["evaluate"],
            ["evaluate", "--report", out / "report.html"],
        ]
        for command, *flags in commands:
            _, seconds, megabytes = run(command, bag, *flags)
            name = " ".join([command, *(getattr(flag, "name", flag) for flag in flags)])
            print(f"{count} frames of {columns} columns, {name}: {seconds:.1f} s, {megabytes:.0f} MB")


def memory(frames, folder):
    bag = labelled_bag(folder / "long", frames, LONG)
    for command in ("detect", "evaluate"):
        print("{} frames, {}: {:.1f} s, {:.0f} MB".format(LONG, command, *run(command, bag)[1:]))


def main():
    parts = {part.__name__: part for part in (startup, decoding, rate, jobs, outputs, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recording", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with open_recording(args.recording) as recording:
        frames = [frame.load() for frame in islice(recording, SHORT)]
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](frames, Path(folder))


if __name__ == "__main__":
    main()
