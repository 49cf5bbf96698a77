"""The lifecycle, parameters, parameter files and presets."""

from pathlib import Path

import pytest
import yaml
from ros_support import ROOT, assert_same, info

from depth_body_detector import InputError
from depth_body_detector.ros.options import declarations
from depth_body_detector.ros.parameters import check_files_apply, current_values
from depth_body_detector.ros.publishers import OUTPUTS

lifecycle = pytest.importorskip("lifecycle_msgs.srv")
interfaces = pytest.importorskip("rcl_interfaces.srv")

PRESETS = {
    "realsense": ("camera/camera/depth/image_rect_raw", "camera/camera/depth/camera_info"),
    "orbbec": ("camera/depth/image_raw", "camera/depth/camera_info"),
    "azure_kinect": ("depth/image_raw", "depth/camera_info"),
    "zed": ("zed/zed_node/depth/depth_registered", "zed/zed_node/depth/camera_info"),
    "oak": ("oak/stereo/image_raw", "oak/stereo/camera_info"),
    "ifm3d": ("ifm3d/camera/distance", "ifm3d/camera/camera_info"),
    "pmd": ("pmd_royale_ros_camera_node/depth_image_0", "pmd_royale_ros_camera_node/camera_info"),
    "gazebo": ("rgbd_camera/depth_image", "rgbd_camera/camera_info"),
}
FILE = "/**:\n  ros__parameters:\n    max_range: 5.0\n    rotation: 180\n    rectified: true\n"


def change(robot, label):
    from lifecycle_msgs.msg import Transition

    return robot.call("change_state", lifecycle.ChangeState, transition=Transition(label=label)).success


def state(robot):
    return robot.call("get_state", lifecycle.GetState).current_state.label


def start_with(robot, tmp_path, text):
    (tmp_path / "my.yaml").write_bytes(text.encode())
    return robot.start("--params-file", str(tmp_path / "my.yaml"), autostart=False)


def test_the_node_activates_itself(robot):
    robot.start()
    assert state(robot) == "active"


def test_a_lifecycle_manager_can_drive_it_round_and_round(robot, scene, expected):
    robot.start(autostart=False)
    assert state(robot) == "unconfigured"
    robot.status("not active")
    assert robot.set("model", "missing").successful
    assert not change(robot, "configure")
    assert robot.set("model", "default").successful
    for _ in range(2):
        assert change(robot, "configure") and change(robot, "activate")
        robot.connect(scene)
        assert_same(robot.ask(scene.depth), expected)
        assert change(robot, "deactivate")
        robot.wait(lambda: not robot.publishers["depth/image"].get_subscription_count())
        assert change(robot, "cleanup")
        robot.withdraw()
    assert change(robot, "shutdown")


def test_an_invalid_transition_is_refused_and_detection_goes_on(robot, scene, expected):
    """A lifecycle manager asks by number, and starts with configure."""
    from lifecycle_msgs.msg import Transition

    robot.start()
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE, Transition.TRANSITION_CLEANUP, 200):
        assert not robot.call("change_state", lifecycle.ChangeState, transition=Transition(id=number)).success
    assert not change(robot, "configure") and state(robot) == "active"
    robot.connect(scene)
    assert_same(robot.ask(scene.depth), expected)


def test_threshold_and_range_change_at_run_time(robot, scene, expected):
    robot.start()
    robot.connect(scene)
    assert robot.set("max_range", 1).successful
    assert robot.ask(scene.depth).detections == []
    assert robot.set("max_range", 10.0).successful
    assert_same(robot.ask(scene.depth), expected)
    assert robot.set("min_score", 1).successful
    assert_same(robot.ask(scene.depth), expected[expected.scores >= 1])


def test_bad_changes_are_refused_with_their_cause(robot, scene, expected):
    robot.start()
    robot.connect(scene)
    for name, value, cause in (
        ("min_score", 1.5, "range"),
        ("min_score", 2, "from -1 to 1"),
        ("min_score", "high", "a number"),
        ("min_range", 15.0, "less than max_range"),
        ("rotation", 90, "unconfigured"),
    ):
        result = robot.set(name, value)
        assert not result.successful and cause in result.reason
    assert_same(robot.ask(scene.depth), expected)


def test_every_parameter_is_described(robot):
    robot.start(autostart=False)
    descriptors = robot.call(
        "describe_parameters", interfaces.DescribeParameters, names=list(declarations())
    ).descriptors
    for descriptor, declaration in zip(descriptors, declarations().values(), strict=True):
        assert descriptor.description == declaration.description
        ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
        assert [(limits.from_value, limits.to_value) for limits in ranges] == (
            [declaration.limits] if declaration.limits else []
        )


@pytest.mark.parametrize(
    "text",
    [FILE, FILE.replace("\n", "\r\n"), "\ufeff" + FILE, FILE.replace("5.0", "5").replace("180", "180.0")],
    ids=["clean", "Windows line ends", "byte-order mark", "1 for 1.0"],
)
def test_parameter_files_as_people_save_them(robot, tmp_path, text):
    read = current_values(start_with(robot, tmp_path, text))
    assert (read["max_range"], read["rotation"], read["rectified"]) == (5.0, 180, "true")
    check_files_apply(["--params-file", str(tmp_path / "my.yaml")], "/any/name")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_range", "max_rnage", "'max_rnage'; did you mean 'max_range'"),
        ("max_range", "MaxRange", "did you mean 'max_range'"),
        ("5.0", "5,0", "max_range must be a number, not '5,0'"),
        ("180", "45", "rotation must be one of"),
    ],
)
def test_mistakes_in_a_parameter_file_are_named(robot, tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        start_with(robot, tmp_path, FILE.replace(old, new))


def test_another_nodes_parameters_under_the_wildcard_are_passed_over(robot, tmp_path, capfd):
    assert current_values(start_with(robot, tmp_path, FILE + "    wheel_radius: 0.1\n"))["rotation"] == 180
    assert "wheel_radius" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("section", "applies"),
    [("/front/people", True), ("/*/people", True), ("/**/people", True), ("people", False), ("/front/peeple", False)],
)
def test_a_file_for_another_node_name_is_refused(tmp_path, section, applies):
    (tmp_path / "my.yaml").write_text(FILE.replace("/**", section))
    arguments = ["--params-file", str(tmp_path / "my.yaml")]
    if applies:
        assert check_files_apply(arguments, "/front/people") is None
    else:
        with pytest.raises(InputError, match="this one is /front/people"):
            check_files_apply(arguments, "/front/people")


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "my.yaml").touch()
    with pytest.raises(InputError, match="holds no parameters"):
        check_files_apply(["--params-file", str(tmp_path / "my.yaml")], "/people")


@pytest.mark.parametrize("camera", PRESETS)
def test_a_preset_finds_its_drivers_topics(robot, scene, camera):
    depth_topic, info_topic = PRESETS[camera]
    robot.start("--params-file", str(ROOT / "config" / "cameras" / f"{camera}.yaml"))
    robot.calibrate(info(scene.camera, scene.depth.shape), info_topic)
    assert robot.ask(scene.depth, depth_topic).detections


@pytest.mark.parametrize(
    ("remappings", "info_topic"),
    [(["depth/image:=tof/z"], "tof/camera_info"), (["depth/image:=tof/z", "depth/camera_info:=lens"], "lens")],
)
def test_topics_can_be_remapped(robot, scene, expected, remappings, info_topic):
    robot.start(*(word for rule in remappings for word in ("-r", rule)))
    robot.calibrate(info(scene.camera, scene.depth.shape), info_topic)
    assert_same(robot.ask(scene.depth, "tof/z"), expected)


def test_the_example_files_fit_the_node(robot):
    detector = robot.start("--params-file", str(ROOT / "config" / "example.yaml"))
    published = {publisher.topic_name.removeprefix(f"{robot.namespace}/") for publisher in detector.publishers}
    displays = yaml.safe_load((ROOT / "config" / "people.rviz").read_text())["Visualization Manager"]["Displays"]
    costmap = yaml.safe_load((ROOT / "config" / "nav2_costmap.yaml").read_text())["local_costmap"]["local_costmap"]
    assert {display["Topic"]["Value"] for display in displays if "Topic" in display} <= published
    assert costmap["ros__parameters"]["people_layer"]["people"]["topic"].strip("/") in published


def test_the_costmap_notices_a_silent_detector_and_caps_no_height():
    costmap = yaml.safe_load((ROOT / "config" / "nav2_costmap.yaml").read_text())["local_costmap"]["local_costmap"]
    layer = costmap["ros__parameters"]["people_layer"]
    assert 0 < layer["people"]["expected_update_rate"] <= 1
    assert layer["max_obstacle_height"] >= layer["people"]["max_obstacle_height"] > 2


def test_no_preset_or_advice_rescales_a_drivers_millimetres():
    rows = [
        line for line in (ROOT / "docs" / "cameras.md").read_text().splitlines() if line.startswith("| `realsense`")
    ]
    assert rows and not any("depth_scale" in text for text in [*rows, *map(Path.read_text, ROOT.glob("config/*/*"))])


def test_the_manual_lists_every_parameter_topic_and_preset():
    manual = (ROOT / "docs" / "node.md").read_text()
    for name, declaration in declarations().items():
        (row,) = [line for line in manual.splitlines() if line.startswith(f"| `{name}`")]
        assert declaration.description in row and str(declaration.default).lower() in row.lower()
    assert all(f"| `{output.topic}` |" in manual for output in OUTPUTS)
    cameras = (ROOT / "docs" / "cameras.md").read_text()
    assert all(f"| `{camera}` | `{topics[0]}` |" in cameras for camera, topics in PRESETS.items())
