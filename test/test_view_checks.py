"""`Pipeline` finds the camera's turn, unit and true intrinsics by itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from depth_body_detector import BlindFrameError, Camera, InputError, Pipeline
from depth_body_detector.checks.alternatives import resized
from depth_body_detector.checks.gravity import gravity_turns
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.frame import Frame
from depth_body_detector.settings import Settings

DEPTH, CAMERA = sample_frames(320)[3]
LEVEL = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from the optical frame of an upright camera that looks along y


@pytest.fixture
def pipeline():
    return Pipeline.load()


@pytest.fixture(scope="module")
def distances():
    found = np.sort(Pipeline.load().process(DEPTH, CAMERA, None).positions[:, 2])
    assert len(found) == 3
    return pytest.approx(found, abs=0.06)


def needing(rotation):
    """The frame and camera that this rotation brings upright."""
    frame = Frame(DEPTH, CAMERA, Settings(rotation=-rotation % 360))
    return frame.values, frame.camera


def pose(roll=0.0, tilt=0.0):
    """Of a camera whose image needs `roll` degrees clockwise, and that looks `tilt` degrees down."""
    matrix = np.eye(4)
    matrix[:3, :3] = LEVEL @ Rotation.from_euler("XZ", [-tilt, roll], degrees=True).as_matrix()
    return matrix


def found(pipeline, depth, camera, seconds=None, pose=None):
    return np.sort(pipeline.process(depth, camera, seconds, pose).positions[:, 2])


@pytest.mark.parametrize("seconds", [None, 0.0])
@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_is_right_from_its_first_frame(pipeline, distances, rotation, seconds):
    assert found(pipeline, *needing(rotation), seconds) == distances
    assert pipeline.settings.rotation == rotation
    assert pipeline.findings["rotation"].level == "info"
    assert f"`rotation` to {rotation}" in pipeline.findings["rotation"].text


def test_stills_are_judged_each_on_its_own(pipeline, distances):
    for rotation in (90, 0, 180, 0):
        assert found(pipeline, *needing(rotation)) == distances
        assert bool(pipeline.findings) == bool(rotation)


def test_a_camera_that_is_turned_while_running_is_followed_within_half_a_second(pipeline):
    rotations = []
    for index, rotation in enumerate(np.repeat([0, 180, 0], 20)):
        pipeline.process(*needing(rotation), index / 30)
        rotations.append(pipeline.settings.rotation)
    assert (rotations[19], rotations[35], rotations[55]) == (0, 180, 0)


def test_one_odd_frame_does_not_turn_the_camera(pipeline):
    for index in range(3):
        pipeline.process(*needing(180 if index == 1 else 0), float(index))
        assert pipeline.settings.rotation == 0


@given(st.floats(-720, 720), st.floats(-50, 60))
def test_gravity_gives_the_nearest_quarter_turn(roll, tilt):
    assert abs((90 * gravity_turns(pose(roll, tilt), None) - roll + 180) % 360 - 180) <= 45.001


@pytest.mark.parametrize(
    ("matrix", "before", "turns"),
    [(pose(47), 0, 0), (pose(43), 1, 1), (pose(52), 0, 1), (pose(90, tilt=80), 1, 0), (np.eye(4), None, None)],
)
def test_gravity_at_its_limits(matrix, before, turns):
    assert gravity_turns(matrix, before) == turns


def test_gravity_turns_a_view_that_shows_nothing_else(pipeline):
    pipeline.process(np.full((240, 320), 3000, np.uint16), CAMERA, 0.0, pose(270))
    assert pipeline.settings.rotation == 270


def test_a_pose_whose_z_is_not_up_is_overruled(pipeline, distances):
    assert found(pipeline, DEPTH, CAMERA, 0.0, pose(90)) == distances
    assert list(pipeline.findings) == ["gravity"]


@pytest.mark.parametrize(
    ("depth", "scale"),
    [
        *((np.where(65535 // n > DEPTH, DEPTH, 0) * np.uint16(n), 0.001 / n) for n in (4, 5, 8, 10)),
        (np.rint(DEPTH / 10).astype(np.uint16), 0.01),
        (DEPTH.astype(np.float32), 0.001),
    ],
)
def test_the_unit_is_found(pipeline, distances, depth, scale):
    assert found(pipeline, depth, CAMERA) == distances
    assert pipeline.settings.depth_scale == pytest.approx(scale)
    assert f"`depth_scale` to {scale:g}" in pipeline.findings["depth_scale"].text


def test_an_ambiguous_unit_is_an_error_until_it_is_set(pipeline, distances):
    depth = DEPTH * np.uint16(4) + np.random.default_rng(0).integers(0, 4, DEPTH.shape, np.uint16) * (DEPTH > 0)
    for seconds in (0.0, 0.03, 1.0):
        with pytest.raises(InputError, match=r"`depth_scale` to 0.0002 .* or 0.00025"):
            pipeline.process(depth, CAMERA, seconds)
    told = Pipeline.load(depth_scale=0.00025)
    assert found(told, depth, CAMERA) == distances
    assert not told.findings


@pytest.mark.parametrize("kind", [np.uint16, np.float32])
def test_a_covered_lens_is_not_taken_for_a_wall_in_another_unit(pipeline, kind):
    pipeline.process(DEPTH.astype(kind), CAMERA, 0.0)
    for seconds in (1.0, 2.0):
        with pytest.raises(BlindFrameError):
            pipeline.process((100 + DEPTH % 7).astype(kind), CAMERA, seconds)


@pytest.mark.parametrize("setting", [{"rotation": 180}, {"depth_scale": 0.00025}])
def test_an_explicit_setting_wins_and_is_warned_of(setting):
    pipeline, [(name, value)] = Pipeline.load(**setting), setting.items()
    pipeline.process(DEPTH, CAMERA, 0.0)
    assert getattr(pipeline.settings, name) == value
    assert {name: finding.level for name, finding in pipeline.findings.items()} == {name: "warning"}


def test_intrinsics_of_a_smaller_frame_are_scaled(pipeline, distances):
    assert found(pipeline, DEPTH, CAMERA.scaled(0.5, 0.5), 0.0) == distances
    assert (pipeline.camera.fx, pipeline.camera.cx) == pytest.approx((CAMERA.fx, CAMERA.cx))
    assert "160x120" in pipeline.findings["intrinsics"].text


def test_a_true_crop_keeps_its_intrinsics(pipeline):
    camera = Camera(CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy)
    assert len(pipeline.process(np.pad(DEPTH, ((0, 240), (0, 320))), camera, 0.0)) >= 3
    assert pipeline.camera is camera


@pytest.mark.parametrize(
    ("camera", "focal"),
    [
        (Camera(900, 900, 652, 349), None),
        (Camera(450, 450, 326, 175), 900),
        (Camera(600, 600, 320, 240), 900),  # of 640x480
        (Camera(900, 900, 640, 100), None),  # a crop of the top
    ],
)
def test_which_intrinsics_could_be_of_another_size(camera, focal):
    other = resized(camera, (720, 1280))
    assert (other and other.fx) == (focal and pytest.approx(focal, rel=0.01))


def test_benchmark_times_frames_as_they_were_found_to_be_read(command):
    np.save("millimetres.npy", DEPTH.astype(np.float32))
    assert command("benchmark", "millimetres.npy", "--field-of-view", 62, "--seconds", 0) == 0, command.err
    assert "whole pipeline" in command.out
