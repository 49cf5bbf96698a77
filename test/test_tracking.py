import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from depth_body_detector import Detections, InputError, Tracker
from depth_body_detector.tracking import NO_TRACK


def people(*positions, score=0.95):
    count = len(positions)
    return Detections(np.tile([0.0, 0, 10, 20], (count, 1)), np.full(count, score), np.reshape(positions, (-1, 3)))


def pose(yaw=0.0, shift=(0, 0, 0)):
    """A level camera in a frame whose z is up."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("z", yaw).as_matrix() @ [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    matrix[:3, 3] = shift
    return matrix


def seen_from(matrix, point):
    return (np.linalg.inv(matrix) @ [*point, 1])[:3]


@pytest.mark.parametrize("rate", [5, 15, 30])
def test_ids_and_velocities_survive_a_crossing_in_which_one_is_hidden(rate):
    tracker, random, ids = Tracker(), np.random.default_rng(0), set()
    for time in np.arange(0, 4, 1 / rate):
        places = np.array([[time - 2, 0, 3], [2 - time, 0, 3.5]]) + random.normal(0, 0.03, (2, 3))
        order = random.permutation(1 if abs(time - 2) < 0.4 else 2)
        tracked = tracker.update(people(*places[order]), time)
        ids |= set(zip(order, tracked.track_ids, strict=True))
    assert len(ids) == len({track for _, track in ids}) == 2
    np.testing.assert_allclose(tracked.velocities[order.argsort()], [[1, 0, 0], [-1, 0, 0]], atol=0.25)


def test_a_confident_newcomer_has_an_id_at_once_and_a_doubtful_one_soon():
    tracker = Tracker()
    tracker.update(people(), 0)
    assert tracker.update(people([0, 0, 2]), 0.03).track_ids.tolist() == [1]
    ids = [tracker.update(people([3, 0, 5], score=0.4), 0.06 + step / 30).track_ids[0] for step in range(8)]
    assert ids[0] == NO_TRACK and ids[-1] == 2 and set(ids) == {NO_TRACK, 2}


@pytest.mark.parametrize(("place", "same"), [([0.4, 0, 3.2], True), ([2.5, 0, 4], False)])
def test_after_two_hidden_seconds_only_somebody_nearby_gets_the_id(place, same):
    tracker = Tracker()
    for step in range(90):
        tracker.update(people([0, 0, 3]) if step < 30 else people(), step / 30)
    assert tracker.update(people(place), 3).track_ids.tolist() == [1 if same else 2]


def test_everybody_in_a_first_frame_has_an_id():
    assert Tracker().update(people([0, 0, 2], [1, 0, 3], score=0.1), 5).track_ids.tolist() == [1, 2]


def test_the_cameras_own_motion_does_not_move_a_track():
    tracker = Tracker()
    for step in range(40):
        matrix = pose(0.6 * np.sin(step), (step / 20, 0, 1))
        tracked = tracker.update(people(seen_from(matrix, [5, step / 30, 1])), step / 30, matrix)
        assert tracked.track_ids.tolist() == [1]
    np.testing.assert_allclose(tracked.velocities, [[0, 1, 0]], atol=0.02)


def test_a_track_outlives_missing_poses():
    tracker, matrix = Tracker(), pose(1, (40, -7, 1))
    for step in range(30):
        tracked = tracker.update(people([0, 0, 3]), step / 30, matrix if step // 5 % 2 else None)
        assert tracked.track_ids.tolist() == [1]
        np.testing.assert_allclose(tracked.velocities, 0, atol=1e-9)


@pytest.mark.parametrize("jump", [-100, -0.6, 60])
def test_a_jump_in_time_resets_the_tracks_and_reuses_no_id(jump):
    tracker = Tracker()
    for step in range(20):
        tracker.update(people([step / 30, 0, 3]), 200 + step / 30)
    tracked = tracker.update(people([0.66, 0, 3]), 200.66 + jump)
    assert tracked.track_ids.tolist() == [2] and not tracked.velocities.any()


def test_frames_that_all_bear_one_stamp_are_tracked_and_forgotten():
    tracker = Tracker()
    assert {tracker.update(people([step / 30, 0, 3]), 0).track_ids[0] for step in range(60)} == {1}
    for _ in range(300):
        tracker.update(people(), 0)
    assert tracker.update(people([2, 0, 3]), 0).track_ids.tolist() == [2]


def test_people_without_positions_are_followed_by_their_boxes():
    tracker = Tracker()
    for step in range(20):
        boxes = np.array([[100 + 8 * step, 50, 160 + 8 * step, 250], [500, 80, 540, 200]], float)
        tracked = tracker.update(Detections(boxes, np.ones(2), np.full((2, 3), np.nan)), step / 10, pose())
        assert tracked.track_ids.tolist() == [1, 2] and np.isnan(tracked.velocities).all()


@pytest.mark.parametrize(
    ("stamp", "matrix", "cause"),
    [
        (np.nan, None, "stamp"),
        (0, np.eye(3), "4x4"),
        (0, np.full((4, 4), np.nan), "finite"),
        (0, np.zeros((4, 4)), "rotation"),
        (0, pose(0, (1, 2, 3)).T, "0 0 0 1"),
    ],
)
def test_an_impossible_stamp_or_pose_is_refused(stamp, matrix, cause):
    with pytest.raises(InputError, match=cause):
        Tracker().update(people([0, 0, 2]), stamp, matrix)


places = st.tuples(st.floats(-3, 3), st.floats(-1, 1), st.floats(0.3, 8))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.floats(-0.1, 0.5), st.lists(places, max_size=5)), max_size=12))
def test_nobody_is_hidden_moved_or_given_anothers_id(frames):
    tracker, time = Tracker(), 0
    for elapsed, positions in frames:
        time += elapsed
        tracked = tracker.update(people(*positions), time)
        np.testing.assert_array_equal(tracked.positions, np.reshape(positions, (-1, 3)))
        ids = tracked.track_ids[tracked.track_ids != NO_TRACK]
        assert len(set(ids)) == len(ids) and set(ids) == set(tracker.tracks.ids[~tracker.tracks.predicted])
        assert tracked.velocities.shape == (len(positions), 3) and np.isfinite(tracked.velocities).all()
