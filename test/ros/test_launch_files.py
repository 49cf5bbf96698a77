"""The launch files under the real `ros2 launch`, wherever that is installed."""

import posixpath
import shlex
import shutil

import numpy as np
import pytest
import yaml
from ros_support import LATCHED, PATIENCE, Robot, assert_same, info, transform
from test_launch_plans import LINES, plan_of
from vision_msgs.msg import Detection2DArray

from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.options import info_topic_beside
from depth_body_detector.ros.parameters import file_values
from depth_body_detector.ros.tools.launch_plan import detect_plan

pytest.importorskip("launch_ros", reason="needs launch_ros, which comes only with an installed ROS")
interfaces = pytest.importorskip("rcl_interfaces.srv")
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")


def launch(robot, name, *arguments, **options):
    command = ("ros2", "launch", "depth_body_detector", f"{name}.launch.py", f"namespace:={robot.namespace}")
    return robot.run(*command, *arguments, **options)


@pytest.fixture
def plain_robot(contexts):
    """Without a namespace, as in the manual."""
    robot = Robot(*contexts, namespace="")
    yield robot
    robot.close()


@pytest.mark.parametrize("line", LINES)
def test_every_line_of_the_manual_as_printed(plain_robot, scene, expected, users_folder, line):
    robot, plan = plain_robot, plan_of(line)
    detectors = [process for process in plan.processes if process.executable == "detector_node"]
    if "replay" in line:
        with write_bag(users_folder / "my_bag") as bag:
            for index in range(10):
                bag.add_frame(index * 10**8, scene.depth, scene.camera)
    process = robot.run(*shlex.split(line, comments=True))
    if target := detectors[0].parameters.get("target_frame"):
        messages = pytest.importorskip("tf2_msgs.msg")
        robot.advertise("/tf_static", messages.TFMessage, LATCHED).publish(transform(scene.pose, 0, target))
    for detector in detectors:
        chosen = {name: text for path in detector.files for name, text in file_values(path, "/any").items()}
        chosen |= detector.parameters
        topic = posixpath.join("/", detector.namespace, chosen.get("depth_topic", "depth/image"))
        heard = robot.listen(posixpath.join("/", detector.namespace, "detections"), Detection2DArray)
        frame = scene.depth
        if takes_colour := chosen.get("model") == "silhouette":
            frame = np.zeros((120, 160, 3), np.uint8)
        elif "replay" not in line:
            robot.calibrate(info(scene.camera, frame.shape), info_topic_beside(topic))
        while not heard or ("rviz:=true" in line and not (users_folder / "given.rviz").exists()):
            assert process.poll() is None and robot.seconds < 110, robot.interrupt(process)
            if "replay" in line:
                robot.seconds += 1 / 30
            else:
                robot.send(frame, topic)
            robot.pause(0.1)
        assert takes_colour or heard[-1].detections
    log = robot.interrupt(process)
    assert process.returncode == 0 and "finished cleanly" in log and "Traceback" not in log, log


def test_two_cameras_give_one_list(robot, scene, expected):
    objects, messages = pytest.importorskip("derived_object_msgs.msg"), pytest.importorskip("tf2_msgs.msg")
    launch(robot, "fusion", "names:=front,rear", "target_frame:=odom")
    robot.advertise("/tf_static", messages.TFMessage, LATCHED).publish(transform(scene.pose, 0))
    heard = robot.listen("tracks", objects.ObjectWithCovarianceArray)
    for name in ("front", "rear"):
        robot.calibrate(info(scene.camera, scene.depth.shape), f"{name}/depth/camera_info")

    def is_fusing():
        for name in ("front", "rear"):
            robot.send(scene.depth, f"{name}/depth/image")
        robot.pause(0.1)
        return heard and any("fusing 2 cameras" in status.message for status in robot.statuses())

    robot.wait(is_fusing)
    assert len(heard[-1].objects) == len(expected) and heard[-1].header.frame_id == "odom"


def test_a_missing_rviz_never_stops_the_detector(robot, scene, expected):
    if detect_plan({"rviz": "true"}).processes[1:]:
        pytest.skip("rviz2 is installed")
    process = launch(robot, "detect", "rviz:=true")
    robot.status()
    robot.connect(scene)
    assert_same(robot.ask(scene.depth), expected)
    assert "rviz2 is not installed" in robot.interrupt(process) and process.returncode == 0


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
        ("detect", "model:=papr", "model papr: no such folder"),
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
