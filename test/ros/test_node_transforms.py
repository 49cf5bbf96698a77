"""`target_frame`, wherever tf2_ros is installed."""

import numpy as np
import pytest
from ros_support import FRAME_ID, LATCHED, assert_same, installed
from scipy.spatial.transform import Rotation

from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.messages.types import header, message
from depth_body_detector.ros.diagnostics import ERROR
from depth_body_detector.ros.publishers import OUTPUTS

pytest.importorskip("tf2_ros", reason="needs tf2_ros, which comes only with an installed ROS")
TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage
KINDS = {output.topic: output.kind for output in OUTPUTS}


def transform(pose, seconds, parent="odom", child=FRAME_ID):
    from geometry_msgs.msg import TransformStamped
    from rclpy.time import Time

    stamped = TransformStamped(child_frame_id=child)
    stamped.header.frame_id, stamped.header.stamp = parent, Time(seconds=seconds).to_msg()
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return TFMessage(transforms=[stamped])


def places(array):
    points = [found.bbox.center.position for found in array.detections]
    return np.array([[point.x, point.y, point.z] for point in points])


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
