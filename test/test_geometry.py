"""The floor and body geometry, on rendered scenes with their true masks, so that no model's weights matter."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from depth_body_detector import Camera, Detections
from depth_body_detector.arrays import ragged
from depth_body_detector.floor import Floor, FloorEstimator
from depth_body_detector.frame import Frame
from depth_body_detector.geometry import measure_bodies
from depth_body_detector.settings import Settings
from depth_body_detector.synthetic import poses, rooms, sensors
from depth_body_detector.synthetic.meshes import block
from depth_body_detector.synthetic.people import Person
from depth_body_detector.synthetic.rng import Rng
from depth_body_detector.synthetic.scenes import photograph
from depth_body_detector.synthetic.sequences import Mounting
from depth_body_detector.synthetic.stage import Spot, Stage

LEVEL = Mounting((0, 0, 1.1), 0.0)
AHEAD = Spot(0.3, 3.5, 0.5)
MOUNTINGS = {
    "level": (LEVEL, AHEAD),
    "low": (Mounting((0, 0, 0.25), 0.15), AHEAD),
    "high corner": (Mounting((0, 0, 2.6), -0.5), AHEAD),
    "rolled": (Mounting((0, 0, 1.3), -0.15, roll=0.7), AHEAD),
    "ceiling": (Mounting((0, 0, 3.2), -math.pi / 2, degrees=85), Spot(0.5, 0.4, 2.0)),
}


def staged(mounting=LEVEL, spot=AHEAD, pose=None, props=(), floor=True):
    """A person before a wall: the scene, and their true vertices in the world."""
    rng = Rng(3)
    stage = Stage(rng, mounting.view(), props=[block((20, 0.1, 4), y=5.5), *props])
    stage.add_person(Person(rng).posed(pose or poses.stride(1, 20)), spot, "standing")
    if floor:
        rooms.floor(stage)
    return photograph(stage, "standing", sensors.ideal, 8, rng.fork(), rng.fork()), stage.actors[0].mesh.vertices


def found(scene):
    """What a faultless detector would give."""
    [person], camera = scene.people, scene.camera
    rows, columns = (2 * index for index in (scene.owners[::2, ::2] == 1).nonzero())
    z = scene.depth[rows, columns] / 1000
    points = np.column_stack([(columns - camera.cx) / camera.fx * z, (rows - camera.cy) / camera.fy * z, z])
    return Detections(person.box[None], np.ones(1), person.position[None], points=ragged([points]))


def floor_of(scene, pose=None, estimator=None, seconds=0.0):
    return (estimator or FloorEstimator()).update(Frame(scene.depth, scene.camera), found(scene), seconds, pose)


def measured(scene):
    return measure_bodies(found(scene), Frame(scene.depth, scene.camera), floor_of(scene))


def in_world(scene, points):
    return points @ scene.pose[:3, :3].T + scene.pose[:3, 3]


def raised(pose, metres):
    return pose + np.outer([0, 0, metres, 0], [0, 0, 0, 1])


def share_in_box(scene, people, vertices):
    box = scene.pose @ people.box_poses[0]
    return (np.abs((vertices - box[:3, 3]) @ box[:3, :3]) <= people.box_sizes[0] / 2 + 0.02).all(axis=1).mean()


@pytest.mark.parametrize("name", MOUNTINGS)
def test_a_body_is_measured_on_any_mounting_from_depth_alone(name):
    mounting, spot = MOUNTINGS[name]
    scene, vertices = staged(mounting, spot)
    people = measured(scene)
    np.testing.assert_allclose(in_world(scene, people.floor_positions[0]), [spot.x, spot.y, 0], atol=0.08)
    assert people.heights[0] == pytest.approx(vertices[:, 2].max(), abs=0.07)
    true_range = np.linalg.norm(vertices - mounting.position, axis=1).min()
    assert np.linalg.norm(people.nearest[0]) == pytest.approx(true_range, abs=0.05)
    np.testing.assert_allclose((scene.pose @ people.box_poses[0])[:3, 2], [0, 0, 1], atol=0.02)
    assert share_in_box(scene, people, vertices) > 0.85 and people.box_sizes[0, :2].prod() < 0.8


def test_the_box_of_somebody_who_lies_is_low_and_lies_along_them():
    scene, vertices = staged(Mounting((0, 0, 1.6), -0.4), Spot(0, 3, 0.8), replace(poses.stride(0, 0), lean=-90))
    people = measured(scene)
    length, width, height = people.box_sizes[0]
    assert length > 1.5 and width < 0.9 and height < 0.5 and share_in_box(scene, people, vertices) > 0.85


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_turned_camera_measures_the_same(quarter_turns):
    scene, _ = staged()
    upright, depth = found(scene), np.rot90(scene.depth, quarter_turns)
    camera = Camera(scene.camera.fx, scene.camera.fy, (depth.shape[1] - 1) / 2, (depth.shape[0] - 1) / 2)
    frame = Frame(depth, camera, Settings(rotation=90 * quarter_turns))
    people = frame.restore(upright)
    people, wanted = measure_bodies(people, frame, FloorEstimator().update(frame, people, 0)), measured(scene)
    np.testing.assert_allclose(people.heights, wanted.heights, atol=1e-3)
    np.testing.assert_allclose(people.floor_positions, frame.restore_points(wanted.floor_positions), atol=1e-3)


@pytest.mark.parametrize(
    "scene",
    [{"spot": Spot(0, 1.2), "mounting": Mounting((0, 0, 1.1), -0.2)}, {"props": [block((3, 0.1, 1), y=2, bottom=1.3)]}],
    ids=["out of view", "behind a beam"],
)
def test_the_height_is_unknown_while_the_head_is(scene):
    people = measured(staged(**scene)[0])
    assert np.isnan(people.heights[0]) and np.isfinite(people.floor_positions).all()


def test_without_a_floor_a_wall_is_not_taken_for_one_and_the_rest_is_still_measured():
    people = measured(staged(floor=False)[0])
    assert np.isnan(people.heights).all() and np.isnan(people.floor_positions).all()
    assert 1.4 < people.box_sizes[0, 2] < 2.1 and 3 < people.nearest[0, 2] < 3.5


@pytest.mark.parametrize("with_pose", [False, True])
@pytest.mark.parametrize("floor", [False, True])
def test_a_table_is_no_floor(floor, with_pose):
    scene, _ = staged(Mounting((0, 0, 1.3), -0.3), props=[block((1.4, 1.2, 0.75), y=1.2)], floor=floor)
    result = floor_of(scene, scene.pose if with_pose else None)
    assert result.camera_height == pytest.approx(1.3, abs=0.02) if floor or with_pose else result is None


@pytest.mark.parametrize("origin_height", [0.3, -0.3, -40, 1.1])
def test_the_floor_in_view_wins_over_the_fixed_frames_origin(origin_height):
    scene, _ = staged()
    assert floor_of(scene, raised(scene.pose, -origin_height)).camera_height == pytest.approx(1.1, abs=0.02)


@pytest.mark.parametrize(("origin_height", "known"), [(0, True), (1.1, False), (0.6, False), (-40, False)])
def test_a_floor_out_of_view_is_the_fixed_frames_origin_where_that_can_be(origin_height, known):
    scene, _ = staged(floor=False)
    assert (floor_of(scene, raised(scene.pose, -origin_height)) is not None) == known


@pytest.mark.parametrize("with_pose", [False, True])
def test_a_floor_that_leaves_the_view_holds_for_a_while_or_follows_the_pose(with_pose):
    estimator, (before, _) = FloorEstimator(), staged()
    after, _ = staged(Mounting((0, 0, 1.4), 0.3) if with_pose else LEVEL, Spot(0, 2.5), floor=with_pose)
    after = replace(after, depth=np.where(np.arange(240)[:, None] < 190, after.depth, 0).astype(np.uint16))
    after = replace(after, owners=after.owners * (after.depth > 0))
    floors = [
        floor_of(scene, raised(scene.pose, 7) if with_pose else None, estimator, seconds)
        for scene, seconds in ((before, 0), (after, 1), (after, 60))
    ]
    assert floors[1].camera_height == pytest.approx(after.pose[2, 3], abs=0.02)
    np.testing.assert_allclose(floors[1].up, after.pose[2, :3], atol=0.01)
    assert (floors[2] is not None) == with_pose


def test_a_camera_that_is_knocked_finds_its_floor_again():
    estimator, (knocked, _) = FloorEstimator(), staged(Mounting((0, 0, 1.1), -0.3))
    floor_of(staged()[0], estimator=estimator)
    np.testing.assert_allclose(floor_of(knocked, estimator=estimator, seconds=0.3).up, knocked.pose[2, :3], atol=0.01)


@given(
    arrays(float, st.tuples(st.integers(1, 60), st.just(3)), elements=st.floats(-2, 2)),
    st.sampled_from([(0, -1, 0), (0, 0, -1), (0.6, -0.8, 0), (1, 0, 0)]),
)
def test_any_points_give_a_proper_box_on_the_floor_and_a_covariance(points, up):
    points = points + (0, 0, 2.2)
    people = Detections(
        np.array([[5.0, 5, 20, 40]]), np.ones(1), np.median(points, axis=0)[None], points=ragged([points])
    )
    frame = Frame(np.full((48, 64), 3000, np.uint16), Camera.from_field_of_view(60, (48, 64)))
    floor = Floor(np.array(up, float), 4.5)
    people = measure_bodies(people, frame, floor)
    axes = people.box_poses[0, :3, :3]
    np.testing.assert_allclose([*(axes.T @ axes), axes[:, 2]], [*np.eye(3), up], atol=1e-6)
    assert np.linalg.det(axes) > 0 and (people.box_sizes > 0).all() and np.isfinite(people.nearest).all()
    assert abs(floor.heights(people.floor_positions[0])) < 1e-6 and np.linalg.eigvalsh(people.covariances[0]).min() > 0


@given(arrays(np.uint16, st.tuples(st.integers(16, 40), st.integers(16, 90))))
def test_no_frame_breaks_the_search_for_a_floor(depth):
    point = np.array([[0.0, 0, 2]])
    people = Detections(np.zeros((1, 4)), np.ones(1), point, points=ragged([point]))
    floor = FloorEstimator().update(Frame(depth, Camera.from_field_of_view(60, depth.shape)), people, 0)
    assert floor is None or np.linalg.norm(floor.up) == pytest.approx(1)
