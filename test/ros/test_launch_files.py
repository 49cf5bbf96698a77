"""The launch files under the real `ros2 launch`, wherever that is installed."""

import os
import shutil

import pytest
import yaml
from ros_support import FRAME_ID, PATIENCE, assert_same, info

from depth_body_detector.io.bags.writer import write_bag

pytest.importorskip("launch_ros", reason="needs launch_ros, which comes only with an installed ROS")
interfaces = pytest.importorskip("rcl_interfaces.srv")
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")


def launch(robot, name, *arguments, **options):
    command = ("ros2", "launch", "depth_body_detector", f"{name}.launch.py", f"namespace:={robot.namespace}")
    return robot.run(*command, *arguments, **options)


def test_a_preset_finds_people_and_ctrl_c_ends_it(robot, scene, expected):
    process = launch(robot, "detect", "camera:=realsense")
    robot.status()
    robot.calibrate(info(scene.camera, scene.depth.shape), "camera/camera/depth/camera_info")
    assert_same(robot.ask(scene.depth, "camera/camera/depth/image_rect_raw"), expected)
    log = robot.interrupt(process)
    assert process.returncode == 0 and "finished cleanly" in log and "Traceback" not in log, log


def test_arguments_beat_the_file_which_beats_the_preset(robot, tmp_path):
    values = {"depth_topic": "from_file", "max_range": 5, "min_score": 0.3}
    path = tmp_path / "my settings.yaml"
    path.write_text(yaml.safe_dump({f"{robot.namespace}/depth_body_detector": {"ros__parameters": values}}))
    process = launch(robot, "detect", "camera:=ifm3d", f"params_file:={path}", "max_range:=7", "min_scor:=0.9")
    robot.status()
    read = robot.call("get_parameters", interfaces.GetParameters, names=[*values, "radial"]).values
    assert [read[0].string_value, read[1].double_value, read[2].double_value] == ["from_file", 7.0, 0.3]
    assert read[3].bool_value and "did you mean 'min_score'" in robot.interrupt(process)


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("detect", "camera:=kodak", "camera must be one of azure_kinect"),
        ("detect", "params_file:=missing.yaml", "missing.yaml: no such file"),
        ("detect", "min_score:=high", "min_score must be a finite number"),
        ("replay", "bag:=missing.mcap", "missing.mcap: no such file"),
    ],
)
def test_a_bad_argument_names_its_cause(robot, name, argument, cause):
    process = launch(robot, name, argument)
    log = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode != 0 and cause in log, log


def test_replay_answers_every_frame_and_ends_or_loops(robot, scene, expected, tmp_path):
    with write_bag(tmp_path / "my bag") as bag:
        for index in range(10):
            bag.add_frame(index * 10**8, scene.depth, scene.camera, "/tof/depth")
    process = launch(robot, "replay", f"bag:={tmp_path / 'my bag'}", "rate:=0")
    log = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0 and "10 processed" in log and "Traceback" not in log, log

    robot.pause(0.1)
    robot.answers.clear()
    process = launch(robot, "replay", f"bag:={tmp_path / 'my bag'}", "rate:=3", "loop:=true")
    robot.wait(lambda: len(robot.answers) > 20)
    assert_same(robot.answers[-1], expected)
    assert "Traceback" not in robot.interrupt(process) and process.returncode == 0


def test_rviz_is_started_in_the_cameras_frame(robot, scene, tmp_path):
    """There is no screen in a test, so a script notes what RViz would be given."""
    for name in ("share/ament_index/resource_index/packages/rviz2", "lib/rviz2/rviz2"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(
            f'#!/bin/sh\ncp "$2" "{tmp_path}/draft" && mv "{tmp_path}/draft" "{tmp_path}/given"\n'
        )
        (tmp_path / name).chmod(0o755)
    prefixes = f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}"
    launch(robot, "detect", "rviz:=true", env=os.environ | {"AMENT_PREFIX_PATH": prefixes})
    robot.status()
    robot.connect(scene)
    robot.ask(scene.depth)
    robot.wait((tmp_path / "given").exists)
    layout = yaml.safe_load((tmp_path / "given").read_text())
    assert layout["Visualization Manager"]["Global Options"]["Fixed Frame"] == FRAME_ID
