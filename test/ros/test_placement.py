"""Frames and clocks, without tf2."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ros_support import axes, xyz
from scipy.spatial.transform import Rotation

from depth_body_detector import InputError
from depth_body_detector.ros.placement import (
    X_FORWARD,
    Quaternion,
    is_x_forward,
    rotation_of,
    set_rotation,
    transformed,
)
from depth_body_detector.ros.processor import StreamClock
from depth_body_detector.ros.publishers import OUTPUTS

ANGLES = st.floats(-180, 180) | st.sampled_from([0, 90, 180, -90])


def link(down=0, roll=0, yaw=30):
    """The pose of a camera's x-forward frame."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZYX", [yaw, down, roll], degrees=True).as_matrix()
    return pose


@given(ANGLES, ANGLES, ANGLES)
def test_rotations_survive_as_quaternions(down, roll, yaw):
    rotation, quaternion = link(down, roll, yaw)[:3, :3], Quaternion()
    set_rotation(quaternion, rotation.tolist())
    np.testing.assert_allclose([axes(quaternion), rotation_of(quaternion)], [rotation, rotation], atol=1e-9)


@given(st.floats(-25, 90), ANGLES, st.booleans())
def test_an_optical_frame_is_never_taken_for_x_forward(down, roll, is_named):
    name = "depth_optical_frame" if is_named else "depth_camera_link"
    assert not is_x_forward(name, link(down, roll) @ X_FORWARD, holds_floats=is_named)


@given(st.floats(-40, 90), st.floats(-20, 20))
def test_gazebos_frame_is_noticed_or_refused(down, roll):
    try:
        assert is_x_forward("robot/base_link/rgbd_camera", link(down, roll), holds_floats=True)
    except InputError as error:
        assert down > 55 and "`frame_axes`" in str(error)


def test_outputs_in_the_cameras_frame_follow_its_axes(robot, scene, expected):
    robot.start(frame_axes="x_forward")
    robot.connect(scene)
    heard = {output.topic: robot.listen(output.topic, output.kind) for output in OUTPUTS[1:3]}
    flat, truth = robot.ask(scene.depth), transformed(X_FORWARD, expected.positions)
    robot.wait(lambda: all(heard.values()))
    for array in (flat, heard["detections_3d"][0]):
        np.testing.assert_allclose([xyz(found.results[0].pose.pose.position) for found in array.detections], truth)
    points = np.frombuffer(heard["people_points"][0].data, np.float32).reshape(-1, 3)
    assert np.linalg.norm(points[:, None] - truth, axis=2).min(axis=1).max() < 1.5


@pytest.mark.parametrize(
    ("stamps", "seconds"),
    [([5, 6, 8], [5, 6, 8]), ([0, 0, 0], [0, 0.1, 0.2]), ([5, 5, 5], [5, 5.1, 5.2]), ([5, 0, 6], [5, 5.1, 6])],
)
def test_the_clock_stands_in_for_unusable_stamps(stamps, seconds):
    clock = StreamClock()
    assert [clock.seconds(stamp * 10**9, 70 + index / 10) for index, stamp in enumerate(stamps)] == pytest.approx(
        seconds
    )
