from dataclasses import replace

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


def body(x, z, height=1.8, side=0):
    """One person as a Pipeline measures them, before a level camera 1 m above the floor. NaN hides their head."""
    tall = 1.0 if np.isnan(height) else height
    box = np.array([[0, -1, 0, x], [0, 0, -1, 1 - tall / 2], [1, 0, 0, z], [0, 0, 0, 1]])
    return replace(
        people(box[:3, 3]),
        nearest=box[None, :3, 3] - (0, 0, 0.2),
        floor_positions=np.array([[x, 1, z]]),
        heights=np.array([height]),
        box_poses=box[None],
        box_sizes=np.array([[0.4, 0.6, tall]]),
        truncated=np.array([[side < 0, False, side > 0, False]]),
        occluded=np.array([False]),
    )


def play(tracker, frames):
    """The ids in each of some frames at 30 Hz."""
    return [tracker.update(frame, step / 30).track_ids.tolist() for step, frame in enumerate(frames)]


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


@pytest.mark.parametrize("late", [0.034, 0.1, 0.4])
def test_a_frame_that_comes_late_keeps_ids_and_velocities(late):
    tracker = Tracker()
    for step in range(60):
        time = step / 30 - (late if step % 10 == 9 else 0)
        tracked = tracker.update(people([1.4 * time, 0, 3]), time)
        assert tracked.track_ids.tolist() == [1]
    np.testing.assert_allclose(tracked.velocities, [[1.4, 0, 0]], atol=0.05)


@pytest.mark.parametrize(
    ("first", "second", "side", "same"),
    [(1.8, 1.77, -1, True), (1.8, 1.2, -1, False), (1.2, 1.8, -1, False), (1.8, 1.8, 1, False)],
    ids=["the same person", "a child", "an adult", "by the other side"],
)
def test_who_gets_the_id_of_somebody_who_walked_out(first, second, side, same):
    def walk(height, side):
        return [body(side * x, 1.5, np.nan if x > 0.6 else height, side * (x > 0.5)) for x in np.arange(0, 0.7, 0.03)]

    leaving = walk(first, -1)
    ids = play(Tracker(), [*leaving, *[people()] * 45, *walk(second, side)[::-1]])[len(leaving) + 45 :]
    assert {track for [track] in ids} - {NO_TRACK} == {1 if same else 2}


def test_somebody_who_steps_in_front_does_not_take_the_id():
    frames = [body(0, 1.4, np.nan)] * 20 + [body(-step / 30, 0.85, np.nan) for step in range(8)] + [body(0, 1.4)]
    ids = play(Tracker(), frames)
    assert ids[19] == ids[-1] == [1] and [1] not in ids[20:-1] and ids[-2] == [2]


def test_somebody_who_crouches_in_plain_view_keeps_their_id():
    tracker = Tracker()
    assert play(tracker, [body(0, 3, height) for height in [1.8] * 20 + [1.4, 1.1] + [0.9] * 30]) == [[1]] * 52
    assert tracker.tracks.heights[0] == 0.9 and tracker.tracks.sizes[0, 2] == pytest.approx(0.9, abs=0.03)


def test_a_hidden_person_is_predicted_for_a_while():
    tracker, matrix = Tracker(), pose(0, (10, 0, 1))
    for step in range(45):
        tracker.update(body(step / 30, 3, 1.8 if step < 20 else np.nan) if step < 30 else people(), step / 30, matrix)
        assert tracker.tracks.predicted.tolist() == [step >= 30]
        assert tracker.tracks.detection_indices.tolist() == [-1 if step >= 30 else 0]
        if step == 29:
            seen = tracker.tracks
    hidden = tracker.tracks
    np.testing.assert_allclose([*seen.positions, *seen.velocities], [[13, -29 / 30, 0.9], [0, -1, 0]], atol=0.02)
    np.testing.assert_allclose([*hidden.floor_positions, *hidden.sizes], [[13, -1.39, 0], [0.4, 0.6, 1.8]], atol=0.03)
    np.testing.assert_allclose(hidden.nearest[0, :2], hidden.positions[0, :2] - (0.2, 0), atol=1e-6)
    assert hidden.unseen[0] == pytest.approx(0.5)
    assert hidden.position_covariances[0, 0, 0] > 4 * seen.position_covariances[0, 0, 0]
    tracker.update(people(), 2.6, matrix)
    assert not len(tracker.tracks)


def test_the_expected_position_follows_the_person_and_the_camera():
    tracker = Tracker()
    for step in range(30):
        tracker.update(people(seen_from(pose(), [4, step / 30, 0])), step / 30, pose())
    turned = pose(0.3, (0.2, 0, 0))
    [expected] = tracker.expected(1.2, turned)
    np.testing.assert_allclose(expected.position, seen_from(turned, [4, 1.2, 0]), atol=0.02)


def test_facing_and_posture_are_smoothed_held_and_at_last_forgotten():
    tracker, matrix = Tracker(), pose(0, (0, 0, 1))
    for step in range(20):
        facing, posture = ([-1.0, 0, 0], "sitting") if step in (15, 19) else ([1.0, 0, 0], "standing")
        tracker.update(replace(body(0, 3), facing=np.array([facing]), postures=np.array([posture])), step / 30, matrix)
    tracker.update(body(0, 3), 1, matrix)
    tracks = tracker.tracks
    np.testing.assert_allclose([*tracks.facing, tracks.rotations[0, :, 0]], [[0, -1, 0]] * 2, atol=1e-6)
    np.testing.assert_allclose(tracks.sizes, [[0.6, 0.4, 1.8]])
    assert tracks.postures.tolist() == ["standing"]
    tracker.update(body(0, 3), 3, matrix)
    assert np.isnan(tracker.tracks.facing).all() and tracker.tracks.postures.tolist() == [""]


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


def test_a_doubtful_duplicate_does_not_take_the_track():
    both = replace(people((0.06, 0, 2), (0.0, 0, 2)), scores=np.array([0.99, 0.7]))
    assert play(Tracker(), [*[people((0, 0, 2))] * 10, both])[-1] == [1, NO_TRACK]


def test_a_height_is_forgotten_when_more_than_it_is_in_view():
    tracker = Tracker()
    play(tracker, [body(0, 2, height=0.6), body(0, 2, height=np.nan)])  # a metre of body shows in the second
    assert np.isnan(tracker.tracks.heights).tolist() == [True]
