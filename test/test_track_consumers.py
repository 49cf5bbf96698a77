"""Fusion, counting and following."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depth_body_detector import InputError
from depth_body_detector.counting import LineCounter
from depth_body_detector.following import TargetLock
from depth_body_detector.fusion import Fusion
from depth_body_detector.tracks import Tracks


def person(track_id, x, y, vx=0.0, deviation=0.05, **more):
    return {
        "ids": track_id,
        "positions": (x, y, 0.85),
        "velocities": (vx, 0, 0),
        "position_covariances": np.eye(3) * deviation**2,
        "velocity_covariances": np.eye(3) * 0.04,
        **more,
    }


def tracks(*people):
    return Tracks.from_rows(list(people))


def test_cameras_of_different_rates_and_delays_give_one_id_a_person():
    fusion = Fusion()
    arrivals = [(n / 30 + 0.02, n / 30, "fast", 0) for n in range(120)]
    arrivals += [(n / 5 + 0.45, n / 5, "late", 6) for n in range(18)]
    for _, stamp, source, first in sorted(arrivals):
        walkers = person(first + 1, 1.5 * stamp - 3, 2, 1.5), person(first + 2, 3 - 1.5 * stamp, 2.6, -1.5)
        fusion.update(source, tracks(*walkers), stamp)
        fused = fusion.tracks(stamp)
        assert fused.ids.tolist() == [1, 2]
        np.testing.assert_allclose(fused.positions, tracks(*walkers).positions, atol=1e-6)


def test_the_better_camera_counts_more_and_a_prediction_not_at_all():
    fusion = Fusion()
    fusion.update("near", tracks(person(1, 0, 2, deviation=0.02)), 0)
    fusion.update("far", tracks(person(1, 0.3, 2, deviation=0.2, heights=1.7)), 0)
    assert fusion.tracks().positions[0, 0] == pytest.approx(0.003, abs=1e-3) and fusion.tracks().heights[0] == 1.7
    fusion.update("near", tracks(person(1, -1.5, 2, deviation=0.02, unseen=0.5)), 0.1)
    assert fusion.tracks().positions[:, 0].tolist() == [0.3] and not fusion.tracks().predicted.any()


@pytest.mark.parametrize(("height", "ids"), [(1.75, [1]), (1.2, [1, 2])])
def test_an_id_is_handed_over_a_blind_strip_but_not_to_a_child(height, ids):
    fusion = Fusion()
    fusion.update("hall", tracks(person(4, 0, 2, 1, heights=1.8)), 0)
    fusion.update("hall", tracks(person(4, 0.6, 2, 1, heights=1.8, unseen=0.6)), 0.6)
    fusion.update("room", tracks(person(9, 0.8, 2, 1, heights=height)), 0.6)
    assert fusion.tracks().ids.tolist() == ids


def test_one_cameras_swapped_or_renewed_ids_do_not_reach_the_list():
    fusion = Fusion()
    for step, (left, right) in enumerate([(1, 2), (1, 2), (2, 1), (2, 1), (3, 1), (3, 1)]):
        fusion.update("steady", tracks(person(1, -0.7, 2), person(2, 0.7, 2)), step / 10)
        fusion.update("shaky", tracks(person(left, -0.7, 2), person(right, 0.7, 2)), step / 10)
        assert fusion.tracks().ids.tolist() == [1, 2]
        np.testing.assert_allclose(fusion.tracks().positions[:, 0], [-0.7, 0.7])


def test_two_people_who_were_taken_for_one_get_their_ids_back():
    fusion = Fusion()
    for step, x in enumerate([1.5, 0.9, 0.3, -0.3, -0.9, -1.5]):
        fusion.update("a", tracks(person(1, 0, 2)), step / 2)
        fusion.update("b", tracks(person(1, x, 2)), step / 2)
    assert fusion.tracks().ids.tolist() == [1, 2] and fusion.tracks().positions[:, 0].tolist() == [0, -1.5]


def test_two_neighbours_stay_two_while_each_camera_sees_only_one():
    fusion = Fusion()
    for step, unseen in enumerate([0, 0.1, 0.2]):
        fusion.update("a", tracks(person(1, 0, 2), person(2, 0.4, 2, unseen=unseen)), step / 10)
        fusion.update("b", tracks(person(1, 0, 2, unseen=unseen), person(2, 0.4, 2)), step / 10)
    assert fusion.tracks().positions[:, 0].tolist() == [0, 0.4] and not fusion.tracks().predicted.any()


def test_a_silent_camera_is_named_and_its_people_go():
    fusion = Fusion()
    fusion.update("dead", tracks(person(1, 0, 2)), 100)
    fusion.update("alive", tracks(person(1, 3, 2)), 102)
    fusion.update("alive", tracks(), 101.9)
    assert fusion.tracks().ids.tolist() == [2] and fusion.stale_sources() == ["dead"]
    fusion.update("alive", tracks(person(1, 3, 2)), 0)
    assert fusion.tracks().ids.tolist() == [3] and not fusion.stale_sources()


def test_fusion_names_the_camera_that_sends_nonsense():
    with pytest.raises(InputError, match=r"left: .* finite"):
        Fusion().update("left", tracks(person(1, np.nan, 2)), 0)


reports = st.dictionaries(st.integers(1, 4), st.tuples(st.floats(0, 2), st.sampled_from([0, 0, 0.3])))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), reports), max_size=10))
def test_fusion_never_has_fewer_people_than_one_camera_sees(messages):
    fusion, seen = Fusion(), {}
    for step, (source, people) in enumerate(messages):
        message = tracks(*(person(number, x, 2, unseen=unseen) for number, (x, unseen) in people.items()))
        fusion.update(source, message, step / 20)
        seen[source], fused = np.count_nonzero(~message.predicted), fusion.tracks()
        assert np.count_nonzero(~fused.predicted) >= max(seen.values())
        assert len(set(fused.ids) - {0}) == len(fused)


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ([(0, -1), (0, 0), (0, 1)], (1, 0)),
        ([(0.9, 0.2), (0.9, -0.2)], (0, 1)),
        ([(0, -1), (0, 0.5), (0, -1)], (1, 1)),
        ([(0, -1), (0, 0.05), (0, -0.05), (0, 0.05), (0, -1)], (0, 0)),  # lingers on the line
        ([(1.5, -1), (1.5, 1)], (0, 0)),  # passes beside it
    ],
)
def test_crossings_are_counted_by_direction(path, counts):
    counter = LineCounter((-1, 0), (1, 0))
    crossings = [crossing for x, y in path for crossing in counter.update(tracks(person(7, x, y)))]
    assert (counter.entered, counter.left) == counts
    assert [crossing.track_id for crossing in crossings] == [7] * sum(counts)


def test_a_hidden_person_is_counted_only_when_seen_beyond_the_line():
    counter = LineCounter((-1, 0), (1, 0))
    for message in (tracks(person(1, 0, -0.5)), tracks(person(1, 0, 0.5, unseen=0.8)), tracks()):
        assert not counter.update(message)
    assert counter.update(tracks(person(1, 0, 1))) == [(1, 1)]


@pytest.mark.parametrize("end", [(0, 0), (1, np.nan), (1, 2, 3)])
def test_a_line_needs_two_points(end):
    with pytest.raises(InputError, match="two different points"):
        LineCounter((0, 0), end)


def test_a_target_is_lost_rather_than_exchanged():
    lock, bystander = TargetLock(), person(1, 2.5, 0)
    assert lock.update(tracks(person(1, 5, 0)), 0).state == "searching"
    assert lock.update(tracks(bystander, person(2, 1.5, 0)), 1)[:2] == ("following", 2)
    assert lock.update(tracks(bystander, person(2, 1.9, 0, unseen=0.5)), 1.5)[:2] == ("predicted", 2)
    lost = lock.update(tracks(bystander), 4)
    assert (lost.state, lost.track_id, lost.position[0], lost.velocity, lost.unseen) == ("lost", 2, 1.5, None, 3)
    assert lock.update(tracks(bystander, person(2, 4, 0)), 5)[:2] == ("following", 2)
    lock.release()
    assert lock.update(tracks(bystander, person(2, 4, 0)), 6)[:2] == ("following", 1)
