"""`target_frame`, wherever tf2_ros is installed."""

import numpy as np
import pytest
from ros_support import LATCHED, assert_same, installed, transform, xyz

from depth_body_detector import Pipeline
from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.messages.types import header, message
from depth_body_detector.ros.diagnostics import ERROR, OK, WARN
from depth_body_detector.ros.placement import X_FORWARD, transformed
from depth_body_detector.ros.publishers import OUTPUTS

pytest.importorskip("tf2_ros", reason="needs tf2_ros, which comes only with an installed ROS")
TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage
KINDS = {output.topic: output.kind for output in OUTPUTS}


def places(array):
    return np.array([xyz(found.results[0].pose.pose.position) for found in array.detections])


def moved(pose, forward):
    return pose + np.outer([0, forward, 0, 0], [0, 0, 0, 1])


@pytest.fixture
def heard(robot, scene):
    robot.start(target_frame="odom")
    robot.connect(scene)
    robot.advertise("/tf", TFMessage)
    return robot.listen("detections_3d", KINDS["detections_3d"])


def test_a_missing_transform_is_reported_and_2d_goes_on(robot, scene, expected, heard):
    assert_same(robot.ask(scene.depth), expected)
    robot.status("no transform", "odom", level=ERROR)
    assert not heard

    robot.advertise("/tf_static", TFMessage, LATCHED).publish(transform(scene.pose, 0))
    robot.pause(0.1)
    robot.ask(scene.depth)
    (array,) = robot.wait(lambda: heard)
    assert array.header.frame_id == "odom"
    np.testing.assert_allclose(places(array), expected.positions @ scene.pose[:3, :3].T + scene.pose[:3, 3], atol=1e-6)


def test_the_transform_is_that_of_the_images_stamp_even_if_it_comes_late(robot, scene, expected, heard, monkeypatch):
    monkeypatch.setattr("depth_body_detector.ros.tf.TIMEOUT", 5)
    for start in (100.0, 50.0):  # the second time, a bag has looped
        robot.seconds = start
        robot.publishers["/tf"].publish(transform(scene.pose, start))
        robot.pause(0.1)
        heard.clear()
        robot.send(scene.depth)
        robot.pause(0.1)
        robot.publishers["/tf"].publish(transform(moved(scene.pose, 1.0), start + 2 / 30))
        halfway = moved(scene.pose, 0.5)
        truth = expected.positions @ halfway[:3, :3].T + halfway[:3, 3]
        np.testing.assert_allclose(places(robot.wait(lambda: heard)[0]), truth, atol=1e-4)


@pytest.mark.parametrize("speed", [0.0, 1.0])
def test_tracks_live_in_the_target_frame(robot, scene, heard, speed):
    """People who keep their place in the image move with the robot."""
    markers = robot.listen("markers", KINDS["markers"])
    for step in range(20):
        robot.publishers["/tf"].publish(transform(moved(scene.pose, speed * step / 30), robot.seconds + 1 / 30))
        robot.pause(0.02)
        robot.ask(scene.depth)
    robot.wait(lambda: len(markers) == 20)
    arrows = [marker.points for marker in markers[-1].markers if marker.ns == "velocity"]
    velocities = [(end.x - start.x, end.y - start.y, end.z - start.z) for start, end in arrows]
    assert len(velocities) == (len(heard[-1].detections) if speed else 0)
    assert all(velocity == pytest.approx((0, speed, 0), abs=0.1) for velocity in velocities)
    assert heard[-1].detections[0].id == heard[0].detections[0].id


def test_the_player_plays_a_bags_transforms(robot, scene, expected, tmp_path):
    shift, turn = message("geometry_msgs/Vector3", 10, 0, 0), message("geometry_msgs/Quaternion", 0, 0, 0, 1)
    with write_bag(tmp_path / "bag") as bag:
        for stamp in range(10**9, 2 * 10**9, 10**8):
            link = message("geometry_msgs/Transform", shift, turn)
            stamped = message(
                "geometry_msgs/TransformStamped", header(stamp, "map"), "camera_depth_optical_frame", link
            )
            bag.add("/tf", message("tf2_msgs/TFMessage", [stamped]), stamp)
            bag.add_frame(stamp, scene.depth, scene.camera)
    robot.start(target_frame="map")
    heard = robot.listen("detections_3d", KINDS["detections_3d"])
    robot.run(
        installed("player_node"), str(tmp_path / "bag"), "--rate=0", "--ros-args", "-r", f"__ns:={robot.namespace}"
    )
    robot.wait(lambda: len(heard) == 10)
    np.testing.assert_allclose(places(heard[-1]), np.add(expected.positions, (10, 0, 0)), atol=1e-6)


def mount(robot, scene, pose, topic, parent="odom", **parameters):
    """Start the node on a camera that stands still, and give the first message of `topic`."""
    robot.advertise("/tf_static", TFMessage, LATCHED, matched=False).publish(transform(pose, 0, parent, robot.frame_id))
    robot.start(**parameters)
    robot.connect(scene)
    heard = robot.listen(topic, KINDS[topic])
    robot.status()
    robot.ask(scene.depth)
    return robot.wait(lambda: heard)[0]


def test_gazebos_x_forward_frame_puts_people_ahead_and_not_overhead(robot, scene, expected):
    robot.frame_id = "robot/base_link/rgbd_camera"
    array = mount(robot, scene, scene.pose @ X_FORWARD.T, "detections_3d", target_frame="odom")
    np.testing.assert_allclose(places(array), transformed(scene.pose, expected.positions), atol=1e-6)
    np.testing.assert_allclose(places(robot.answers[0]), transformed(X_FORWARD, expected.positions), atol=1e-6)
    robot.status("has x forward", "frame_axes:=", level=OK)


def test_an_optical_frame_that_looks_straight_up_is_questioned(robot, scene):
    mount(robot, scene, moved(np.eye(4), 1.0), "detections_3d", target_frame="odom")
    robot.status("straight up", "frame_axes:=", level=WARN)


@pytest.mark.parametrize(
    ("parent", "target", "is_upright"),
    [
        ("odom", "", True),
        ("base_link", "", True),
        ("arm", "", False),
        ("hall", "hall", True),
        ("colour_optical", "colour_optical", False),
    ],
)
def test_gravity_comes_from_a_frame_whose_z_is_up(robot, scene, expected, monkeypatch, parent, target, is_upright):
    poses, process = [], Pipeline.process
    monkeypatch.setattr(Pipeline, "process", lambda *given, **more: poses.append(given[4]) or process(*given, **more))
    array = mount(robot, scene, scene.pose, "detections_3d", parent, target_frame=target)
    assert np.allclose(poses[0], scene.pose) if is_upright else poses[0] is None
    assert array.header.frame_id == (target or robot.frame_id)
    truth = transformed(scene.pose, expected.positions) if target else expected.positions
    np.testing.assert_allclose(places(array), truth, atol=1e-6)


def test_tracks_come_back_from_the_fixed_frame_to_the_cameras(robot, scene, first_frame):
    bodies = [marker for marker in mount(robot, scene, scene.pose, "markers").markers if marker.ns == "body"]
    np.testing.assert_allclose([xyz(body.pose.position) for body in bodies], first_frame[1].positions, atol=0.1)
