"""Frames and clocks, without tf2."""

import itertools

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
from depth_body_detector.ros.publishers import OUTPUTS
from depth_body_detector.ros.stream_clock import StreamClock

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
    ("stamps", "images", "seconds", "outputs"),
    [
        ([5, 6, 8], [1, 1, 1], [5, 6, 8], [5, 6, 8]),
        ([0, 0, 0], [1, 2, 3], [0, 0.1, 0.2], [90, 91, 92]),
        ([5, 5, 5], [1, 2, 3], [5, 5.1, 5.2], [5, 5.1, 5.2]),
        ([5, 0, 6], [1, 2, 3], [5, 5.1, 6], [5, 90, 6]),
        ([5, 5, 5], [1, 1, 1], [5, 5.1, 5.2], [5, 5, 5]),
        ([0, 0, 0], [np.nan] * 3, [0, 0.1, 0.2], [90, 90, 90]),
    ],
    ids=["usable", "zero", "standing", "one zero", "frozen", "frozen without stamps"],
)
def test_the_clock_stands_in_for_unusable_stamps(stamps, images, seconds, outputs):
    clock, times = StreamClock(itertools.count(90 * 10**9, 10**9).__next__), []
    for index, (stamp, value) in enumerate(zip(stamps, images, strict=True)):
        clock.advance(stamp * 10**9, 70 + index / 10, np.full((8, 8), value))
        times.append((clock.seconds, clock.output_ns / 1e9))
    np.testing.assert_allclose(np.transpose(times), [seconds, outputs])
