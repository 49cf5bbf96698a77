"""The renderer's geometry, its labels and the `synthesize` command."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import Command

pytest.importorskip("numba")

from depth_body_detector import Camera
from depth_body_detector.camera import ray_image
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.synthetic import catalogue, meshes, poses
from depth_body_detector.synthetic.people import Person
from depth_body_detector.synthetic.raster import View, camera_pose, draw
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scans import Room, Scans
from depth_body_detector.synthetic.scenes import KINDS, render_scene
from depth_body_detector.synthetic.sequences import render_sequence

SHAPE = (60, 80)
CAMERA = Camera.from_field_of_view(60, SHAPE)


@given(st.floats(0.3, 2.5), st.floats(-0.8, 0.1), st.floats(-0.3, 0.3))
def test_a_floor_that_passes_behind_the_camera_lies_at_height_zero(height, pitch, roll):
    view = View(CAMERA, SHAPE, camera_pose((0, 0, height), pitch, roll))
    depth = draw(view, [meshes.block((200, 200, 1), bottom=-1)]).depth
    slopes = np.dstack([ray_image(CAMERA, SHAPE), np.ones(SHAPE)]) @ view.pose[2, :3]
    assert depth[slopes < -0.05].all()
    assert not depth[slopes > 0].any()
    np.testing.assert_allclose((depth * slopes)[depth > 0], -height, rtol=1e-3)


def test_the_nearer_thing_hides_the_farther_in_either_order():
    view = View(CAMERA, SHAPE, camera_pose((0, 0, 0), 0))
    near, far = meshes.box((0.5, 1, 0.5), (0, 2.5, 0)), meshes.box((9, 1, 9), (0, 4.5, 0))
    for order in ([near, far], [far, near]):
        np.testing.assert_allclose(draw(view, order).depth[30, [0, 40]], [4, 2], rtol=1e-5)


@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda v: np.linalg.norm(v) > 0.01))
def test_hanging_turns_any_direction_down(direction):
    turn = meshes.hanging_from(np.array(direction))
    np.testing.assert_allclose(turn @ turn.T, np.eye(3), atol=1e-6)
    np.testing.assert_allclose(turn @ direction / np.linalg.norm(direction), [0, 0, -1], atol=0.02)


def test_every_family_builds_and_the_unseen_ones_stay_out_of_training():
    trained = catalogue.FREE_STANDING | catalogue.ALONG_WALLS
    assert not set(trained) & set(catalogue.UNSEEN_PROPS)
    for family in trained | catalogue.UNSEEN_PROPS:
        for seed in range(5):
            mesh = meshes.merged(family(Rng(seed)))
            assert np.isfinite(mesh.vertices).all()
            assert 0 < mesh.top < 6, family.__name__


@pytest.mark.parametrize("kind", KINDS)
def test_scenes_repeat_and_their_labels_lie_on_the_bodies(kind):
    scene = render_scene(3, kind)
    np.testing.assert_array_equal(scene.depth, render_scene(3, kind).depth)
    for person in (person for person in scene.people if not person.ignored):
        left, top, right, bottom = person.box.astype(int)
        body = scene.owners == person.number
        assert body[top:bottom, left:right].sum() > 0.85 * body.sum()
        assert np.median(scene.depth[body & (scene.depth > 0)]) / 1000 == pytest.approx(person.position[2], rel=0.1)


@pytest.mark.parametrize("kind", ["gesturing", "lying", "ceiling", "rolled", "fisheye"])
def test_joints_project_onto_their_keypoints_and_face_the_right_way(kind):
    scenes = [render_scene(seed, kind) for seed in range(4)]
    people = [(scene, person) for scene in scenes for person in scene.people if not person.ignored]
    assert people
    for scene, person in people:
        seen = person.keypoints[:, 2] > 0
        rays = scene.camera.rays(person.keypoints[seen, :2] - 0.5)
        np.testing.assert_allclose(rays * person.joints[seen, 2:], person.joints[seen, :2], atol=0.005)
        shoulders, hips = person.joints[[5, 6]], person.joints[[11, 12]]
        forward = np.cross(shoulders[0] - shoulders[1], shoulders.mean(axis=0) - hips.mean(axis=0))
        assert forward @ person.facing > 0.8 * np.linalg.norm(forward)


@given(st.integers(0, 200))
def test_a_rolled_backdrop_turns_as_its_pose_says(seed):
    depth = np.full(SHAPE, 5000, np.uint16)
    depth[5:9, 38:42] = 2000  # straight above the axis
    view, rolled = Scans([Room(depth, CAMERA)]).backdrop(Rng(seed), rescale=False, roll=Rng(seed)(-0.8, 0.8))
    offsets = np.argwhere(np.abs(rolled - 2) < 0.01)[:, ::-1] - (CAMERA.cx, CAMERA.cy)
    mark, up = offsets[np.linalg.norm(offsets, axis=1) < 27].mean(axis=0), view.pose[2, :2]
    assert mark @ up > 0.99 * np.linalg.norm(mark) * np.linalg.norm(up)


@pytest.mark.parametrize("pose", [poses.lying, poses.fallen, poses.recovery_position])
def test_lying_bodies_rest_on_the_floor(pose):
    hips = [Person(Rng(seed)).posed(pose(Rng(seed))).joints[[11, 12], 2].mean() for seed in range(20)]
    assert np.median(hips) < 0.22


def test_a_moving_cameras_pose_puts_walkers_on_their_lanes():
    for scene in render_sequence(0, 6, people=1, rate=2, moving=True):
        _, y, z, _ = scene.pose @ [*scene.people[0].position, 1]
        assert abs(y - 2.3) < 0.4
        assert 0.6 < z < 1.4


def test_the_command_writes_a_set_and_never_replaces_one(tmp_path, capsys):
    command = Command(capsys)
    assert command("synthesize", "--out", tmp_path / "set", "--frames", 7, "--size", "176x144") == 0
    assert [image.shape for image in read_labelled_set(tmp_path / "set")] == [(144, 176)] * 7
    assert cv2.imread(str(tmp_path / "set/contact_sheet.jpg")).shape == (480, 1920, 3)
    assert command("synthesize", "--out", tmp_path / "set") == 1
    assert "is not empty" in command.err


def test_a_recording_carries_its_truth(tmp_path, capsys):
    command = Command(capsys)
    assert command("synthesize", "--out", tmp_path / "walk", "--recording", "--frames", 8, "--people", 1) == 0
    [figures] = command.evaluate(tmp_path / "walk")["detectors"].values()
    assert figures["recall"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--size", "big"], "like 640x480"), (["--kind", "crwd"], "crowd"), (["--moving"], "--recording")],
)
def test_bad_flags(tmp_path, capsys, flags, cause):
    command = Command(capsys)
    assert command("synthesize", "--out", tmp_path / "set", *flags) == 1
    assert cause in command.err
