"""No output replaces what the command did not write for that purpose, and a failed or killed run loses nothing."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from io_support import PROGRAM, boxes_message, contents, png, scene, stamp, still, write_ros2

from depth_body_detector import InputError
from depth_body_detector.atomic import workspace
from depth_body_detector.drawing import draw
from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.png import encode_drawing
from depth_body_detector.manifest import SHIPPED, ModelFolder, write_model

DEPTH, CAMERA, PEOPLE = scene()


@pytest.fixture
def site(command):
    """A labelled bag among other things that a user keeps."""
    write_ros2(Path("run"), [*still(4), ("/gt", boxes_message(stamp(0), PEOPLE))])
    with write_bag(Path("rendered")) as bag:
        bag.add_frame(stamp(0), DEPTH, CAMERA)
    Path("labels.txt").write_text(json.dumps({"images": [], "annotations": []}))
    Path("found.jsonl").write_text('{"version": 1, "source": "run", "frame": 0, "stamp_ns": null, "people": []}\n')
    Path("link.jsonl").symlink_to("labels.txt")
    Path("holiday.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    Path("app").mkdir()
    for name in ("manifest.json", "index.html", "000000_people.png"):
        Path("app", name).write_text('{"version": 1}')


@pytest.mark.parametrize(
    "line",
    [
        "detect run --out run/run.mcap",
        "detect run --out run/metadata.yaml",
        "detect run --out run",
        "detect run --out labels.txt",
        "detect run --out link.jsonl",
        "detect run --video holiday.mp4",
        "detect run --pictures app",
        "detect run --pictures labels.txt",
        "detect run --export run",
        "detect run --bag run",
        "detect run --bag rendered",
        "detect rendered --bag rendered",
        "detect run --bag new --export new",
        "detect run --video new.mp4 --out new.mp4",
        "detect run --bag new --out new/metadata.yaml",
        "detect run --export new --out new/annotations.json",
        "detect run --out new --pictures new/inner",
        "detect run rendered --video new.avi --out new-run.avi",
        "evaluate run --json found.jsonl",
        "evaluate run --report app/index.html",
        "evaluate run --json new --report ./new",
        "benchmark --json app/manifest.json",
        "synthesize --frames 1 --recording --out run",
        "synthesize --frames 1 --out rendered",
        "train --out app",
    ],
)
def test_nothing_else_is_replaced(command, site, line):
    before = contents(".")
    command.fails(*line.split(), saying=["cannot write"])
    assert contents(".") == before


def test_the_model_in_use_is_not_replaced(command, site):
    shutil.copytree(SHIPPED / "default", "mine")
    before = contents("mine")
    for name in ("manifest.json", "README.md", "stack.onnx"):
        command.fails("detect", "run", "--model=mine", f"--out=mine/{name}", saying=["cannot write", name])
    command.fails("train", "--from=mine", "--negatives=run", "--out=mine", saying=["mine", "input of this run"])
    assert contents("mine") == before


@pytest.mark.parametrize("video", ["out/people.mp4", "out/100%d.avi", "out/people.webm"])
def test_outputs_share_a_folder_and_a_rerun_replaces_only_its_own(command, site, video):
    flags = ["--bag=out", "--out=out/people.jsonl", f"--video={video}", "--pictures=out/images"]
    command.detect("run", *flags)
    for name in ("out/notes.txt", "out/images/notes.png", "out/mine.mcap"):
        Path(name).write_text("mine")
    before = contents("out")
    command.detect("run", *flags, "--every=2")
    after = contents("out")
    assert set(after) == set(before)
    assert {path.name for path in after if after[path] != before[path]} >= {
        "people.jsonl",
        "out.mcap",
        Path(video).name,
    }
    assert list(after.values()).count(b"mine") == 3


def test_reports_and_timings_replace_their_own_kind(command, site):
    for _ in range(2):
        assert command("evaluate", "run", "--json=a.json", "--report=a.html", "--bootstrap=0") == 0, command.err
        assert command("benchmark", "run", "--seconds=0", "--json=b.json") == 0, command.err
    command.fails("evaluate", "run", "--json=b.json", saying=["b.json", "not an evaluation file"])


def test_a_new_model_takes_the_place_of_the_old_ones_files_alone(tmp_path):
    write_model(tmp_path / "m", {}, {"old": b"1"}, "")
    (tmp_path / "m/mine").write_text("mine")
    with pytest.raises(InputError, match="mine is not from an earlier run"):
        write_model(tmp_path / "m", {}, {"mine": b"2"}, "")
    assert ModelFolder.open(tmp_path / "m").read("old") == b"1"
    write_model(tmp_path / "m", {}, {"new": b"2"}, "")
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == ["README.md", "manifest.json", "mine", "new"]


def test_partial_results_spare_a_file_of_their_name(command, site):
    command.detect("run", "--out=out.jsonl")
    Path("out.partial.jsonl").write_text("mine")
    command.detect("run", "missing.bag", "--out=out.jsonl", status=1)
    assert Path("out.partial.jsonl").read_text() == "mine"
    assert Path("out.partial1.jsonl").read_text() == Path("out.jsonl").read_text()


@contextmanager
def room_for(size):
    """Writing fails as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "output", ["--video=v.mp4", "--video=v.avi", "--video=v.webm", "--bag=people", "--pictures=images", "--out=o.jsonl"]
)
def test_a_full_disk_names_the_output_and_keeps_the_earlier_one(command, site, output):
    command.detect("run", output)
    before, name = contents("."), output.split("=")[1]
    size = max(len(data) for path, data in before.items() if path.parts[0] == name)
    with room_for(size * 3 // 4):
        command.fails("detect", "run", output, saying=[name])
    assert "cannot write" in command.err
    assert contents(".") == before


def test_a_full_disk_leaves_no_half_export(command, site):
    with room_for(8000):
        command.fails("detect", "run", "--export=set", "--video=v.avi", saying=["cannot write", "set:", "v.avi"])
    assert not any(map(Path.exists, [Path("set"), Path("v.avi")]))


def test_a_webm_is_vp8_which_browsers_play(command, site):
    command.detect("run", "--video=people.webm")
    video = cv2.VideoCapture("people.webm")
    assert b"V_VP8" in Path("people.webm").read_bytes()
    assert [video.read()[0] for _ in range(5)] == [True, True, True, True, False]


@pytest.mark.parametrize(("indexed", "error"), [(False, 0), (True, 3)])
def test_drawings_read_back(indexed, error):
    image = draw(DEPTH, PEOPLE)
    read = cv2.imdecode(np.frombuffer(encode_drawing(image, "test", indexed=indexed), np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(read.astype(int) - image).mean() <= error


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rsplit(")", 1)[1].split()[0] != "Z"


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_end_with_a_killed_parent_and_the_next_run_clears_its_drafts(command):
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "0.png").write_bytes(png(DEPTH))
        for number in range(1, 2000):
            os.link(f"{folder}/0.png", f"{folder}/{number}.png")
    arguments = ["detect", "a", "b", "--field-of-view=60", "--out=out.jsonl", "--video=v.avi"]
    with subprocess.Popen([*PROGRAM, *arguments, "--jobs=2"], stderr=subprocess.DEVNULL) as parent:
        while parent.poll() is None and not any(Path().glob(".draft-*/*.avi")):
            time.sleep(0.05)
        tasks = Path(f"/proc/{parent.pid}/task").glob("*/children")
        workers = [pid for task in tasks for pid in task.read_text().split()]
        parent.kill()
    assert len(workers) >= 2
    deadline = time.monotonic() + 20
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_running, workers))
    assert not any(Path().glob("*.avi"))

    Path(".draft-mine").mkdir()
    with workspace(Path(), "a run in progress") as live:
        command.detect(*arguments[1:], "--every=2000")
        assert {path.name for path in Path().rglob(".draft-*")} == {".draft-mine", live.name}
