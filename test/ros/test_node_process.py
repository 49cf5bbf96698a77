"""The colcon-installed executables, in processes of their own."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ros_support import PATIENCE, ROOT, installed

from depth_body_detector.cli.main import main as command
from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.messages.detections import people_in
from depth_body_detector.io.messages.image import stamp_ns
from depth_body_detector.manifest import SHIPPED
from depth_body_detector.ros.tools.demo import ANIMATION

CROWD = ROOT.parent / "shared" / "data" / "recordings" / "crowd"


def replay(robot, recording, *arguments):
    """Returns the detector, still running."""
    detector = robot.run_detector("-p", "use_sim_time:=true")
    robot.status()  # so the robot and the detector have found each other
    remap = ("--ros-args", "-r", f"__ns:={robot.namespace}")
    player = robot.run(installed("player_node"), str(recording), "--rate=0", *arguments, *remap)
    log = player.communicate(timeout=4 * PATIENCE)[0]  # the answers wait in the robot's queue
    assert player.returncode == 0, log
    robot.wait(lambda: len(robot.answers) == int(re.search(r"played (\d+)", log)[1]), "every answer")
    return detector


def test_live_and_offline_agree_on_a_recording(robot, walk, tmp_path):
    """On the real crowd where that is present."""
    recording = CROWD if CROWD.exists() else tmp_path / "walk"
    if recording != CROWD:
        with write_bag(recording) as bag:
            for index, scene in enumerate(walk):
                bag.add_frame(index * 10**9 // 30, scene.depth, scene.camera)
    detector = replay(robot, recording)
    peak_kilobytes = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{detector.pid}/status").read_text())[1])
    libraries = Path(f"/proc/{detector.pid}/maps").read_text()
    log = robot.interrupt(detector)
    assert detector.returncode == 0 and "Traceback" not in log, log
    assert peak_kilobytes < 250_000
    assert not re.search("/(torch|sklearn|cv_bridge)/", libraries)

    assert command(["detect", recording, "--out", tmp_path / "offline.jsonl"]) == 0
    lines = [json.loads(line) for line in (tmp_path / "offline.jsonl").read_text().splitlines()]
    assert [stamp_ns(answer) for answer in robot.answers] == [line["stamp_ns"] for line in lines]
    for answer, line in zip(robot.answers, lines, strict=True):
        live, offline = people_in(answer), line["people"]
        assert [found.id for found in answer.detections] == [str(person["track_id"] or "") for person in offline]
        np.testing.assert_allclose(live.boxes, np.reshape([person["box"] for person in offline], (-1, 4)), atol=0.06)
        np.testing.assert_allclose(live.positions, np.reshape([one["position"] for one in offline], (-1, 3)), atol=1e-3)
    assert np.mean([len(answer.detections) for answer in robot.answers]) > 1


def test_a_ros_1_bag_plays(robot, shared):
    replay(robot, shared / "data" / "recordings" / "realsense_sdk.bag")
    assert robot.answers


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "model:=missing"], "model missing: no such folder"),
        (["-p", "model:=./damaged"], "is damaged"),
        (["-p", "provider:=WarpExecutionProvider"], "WarpExecutionProvider is not available"),
        (["-p", "threads:=0"], "threads must be from 1"),
        (["-p", "depth_topic:=my camera"], "depth_topic 'my camera'"),
        (["--params-file", "missing.yaml"], "missing.yaml: No such file"),
        (["--params-file", "tab.yaml"], r"found character '\t'"),
        (["--params-file", "flat.yaml"], "ros__parameters"),
        (["--params-file", "misnamed.yaml"], "settings for the node /detector"),
    ],
)
def test_a_bad_start_names_its_cause(robot, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHIPPED / "default", "damaged")
    Path("damaged/stack.onnx").write_bytes(b"cut off")
    Path("flat.yaml").write_text("min_score: 0.5\n")
    Path("tab.yaml").write_text("/**:\n\tros__parameters:\n")
    Path("misnamed.yaml").write_text("detector:\n  ros__parameters:\n    min_score: 0.5\n")
    process = robot.run_detector(*arguments)
    log = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 1 and cause in log and "Traceback" not in log, log


def test_an_idle_node_does_not_spin(robot, scene):
    """A spinning thread is running or waiting to run all the time, however busy the machine."""

    def share_running():
        samples = []
        for _ in range(100):
            texts = [path.read_text() for path in Path(f"/proc/{detector.pid}/task").glob("*/status")]
            samples.append(any("R (running)" in text for text in texts))
            robot.pause(0.005)
        return np.mean(samples)

    detector = robot.run_detector("-p", "threads:=2")
    robot.status()
    robot.connect(scene)
    robot.ask(scene.depth)
    assert share_running() < 0.3


def test_the_demo(robot, tmp_path):
    pytest.importorskip("numba")
    demo = robot.run(
        sys.executable, "-m", "depth_body_detector.ros.tools.demo", "--frames=6", f"--out={tmp_path}/demo.gif"
    )
    log = demo.communicate(timeout=4 * PATIENCE)[0]
    assert demo.returncode == 0 and "#1 at" in log, log
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames == 6
    assert ANIMATION.made(tmp_path / "demo.gif")


def test_the_demo_replaces_no_other_file(robot, tmp_path):
    Image.new("P", (8, 8)).save(tmp_path / "mine.gif")
    demo = robot.run(sys.executable, "-m", "depth_body_detector.ros.tools.demo", f"--out={tmp_path}/mine.gif")
    assert "cannot write" in demo.communicate(timeout=PATIENCE)[0] and demo.returncode == 1


def test_the_node_has_shared_memory_for_its_image_outputs(robot):
    detector = robot.run_detector()
    robot.status()
    segments = re.findall(r"/dev/shm/fast\w+", Path(f"/proc/{detector.pid}/maps").read_text())
    if not segments:
        pytest.skip("the middleware is not Fast DDS with shared memory")
    assert max(Path(segment).stat().st_size for segment in segments if Path(segment).exists()) >= 16 * 2**20
    assert not re.search("deprecat|XML", robot.interrupt(detector), re.IGNORECASE)


@pytest.mark.parametrize(("flags", "advice"), [([], "--camera"), (["--launched"], "calibration:=")])
def test_the_players_advice_names_the_interface_in_use(robot, scene, tmp_path, flags, advice):
    Image.fromarray(scene.depth).save(tmp_path / "depth.png")
    robot.start()
    player = robot.run(installed("player_node"), str(tmp_path), *flags, "--ros-args", "-r", f"__ns:={robot.namespace}")
    log = player.communicate(timeout=PATIENCE)[0]
    assert player.returncode == 1 and advice in log and "`" not in log, log
