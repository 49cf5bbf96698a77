"""Keypoints, joints, facing and posture, against rendered truth."""

import cv2
import numpy as np
import pytest

pytest.importorskip("numba")

from depth_body_detector import KEYPOINTS, Camera, Detector
from depth_body_detector.drawing import draw
from depth_body_detector.synthetic import poses, rooms, sensors
from depth_body_detector.synthetic.people import Person
from depth_body_detector.synthetic.raster import View, camera_pose
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scenes import photograph
from depth_body_detector.synthetic.stage import Spot, Stage

SHAPE = (240, 424)


def one_person(pose, x=0.0, yaw=0.0):
    rng = Rng(1)
    stage = Stage(rng, View(Camera.from_field_of_view(87, SHAPE), SHAPE, camera_pose((0, 0, 1.4), -0.25)))
    stage.add_person(Person(rng, coat=False).posed(pose(rng)), Spot(x, 2.6, yaw), "")
    rooms.floor(stage)
    return photograph(stage, "", sensors.ideal, 8, rng.fork(), rng.fork())


def test_the_names_are_cocos():
    assert (len(KEYPOINTS), KEYPOINTS[0], KEYPOINTS[5], KEYPOINTS[16]) == (17, "nose", "left_shoulder", "right_ankle")


@pytest.mark.parametrize("x", [0, 1.7])
def test_joints_and_facing_match_the_body_also_off_the_axis(x):
    errors, agreements, detector = [], [], Detector.load()
    for yaw in np.arange(0, 6.2, 0.7):
        scene = one_person(poses.walking, x, yaw)
        found, [truth] = detector.detect(scene.depth, scene.camera, keypoints=True), scene.people
        errors.append(np.linalg.norm(found.joints[0] - truth.joints, axis=1)[truth.keypoints[:, 2] > 0].mean())
        agreements.append(found.facing[0] @ truth.facing)
    assert max(errors) < 0.1
    assert np.median(agreements) > np.cos(np.radians(10))
    assert min(agreements) > np.cos(np.radians(25))


def test_a_face_that_is_turned_away_has_a_low_confidence():
    front, back = (one_person(poses.standing, yaw=yaw) for yaw in (0, 3.1))
    noses = [Detector.load().detect(s.depth, s.camera, keypoints=True).keypoints[0, 0, 2] for s in (front, back)]
    assert noses[0] > 0.5 > noses[1]


@pytest.mark.parametrize("posture", ["standing", "crouching", "lying"])
def test_postures(posture):
    scene = one_person(getattr(poses, posture), yaw=1.2)
    assert Detector.load().detect(scene.depth, scene.camera, keypoints=True).postures.tolist() == [posture]


def test_keypoints_leave_boxes_and_scores_as_they_are_and_are_drawn():
    scene, detector = one_person(poses.gesturing), Detector.load()
    plain, posed = (detector.detect(scene.depth, scene.camera, keypoints=asked) for asked in (False, True))
    assert plain.keypoints is None
    assert (plain.boxes.tolist(), plain.scores.tolist()) == (posed.boxes.tolist(), posed.scores.tolist())
    column, row = posed.keypoints[0, KEYPOINTS.index("right_hip"), :2].astype(int)
    assert draw(scene.depth, plain)[row, column].any()
    assert not draw(scene.depth, posed)[row, column].any()


def test_a_camera_on_its_side_gives_them_in_its_own_image_and_frame():
    scene = one_person(poses.gesturing, 0.8, 0.7)
    camera = scene.camera
    upright = Detector.load().detect(scene.depth, camera, keypoints=True)
    turned = cv2.rotate(scene.depth, cv2.ROTATE_90_CLOCKWISE)
    lens = Camera(camera.fy, camera.fx, SHAPE[0] - 1 - camera.cy, camera.cx)
    found = Detector.load(rotation=270).detect(turned, lens, keypoints=True)
    np.testing.assert_allclose(found.keypoints, upright.keypoints[..., [1, 0, 2]] * (-1, 1, 1) + (SHAPE[0], 0, 0))
    np.testing.assert_allclose(found.joints, upright.joints[..., [1, 0, 2]] * (-1, 1, 1), atol=1e-6)
    np.testing.assert_allclose(found.facing, upright.facing[:, [1, 0, 2]] * (-1, 1, 1), atol=1e-6)
