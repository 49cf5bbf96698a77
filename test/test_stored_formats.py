"""Files written by release 0.1.0, and by later ones in folders of their own. They are never made again."""

from pathlib import Path

import pytest
from io_support import Command

from depth_body_detector import InputError
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.io.images import read_mask
from depth_body_detector.io.labels import Label
from depth_body_detector.io.results import read_results

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_labelled_set():
    first, _, blind = read_labelled_set(FIXTURES / "labelled_set")
    assert first.labels[0] == Label(
        (15, 10, 54, 138), False, (-0.788, -0.039, 2.049), 2.049, 1, "walking", "walking", 1.0, False, 1
    )
    assert first.labels[1].ignored
    assert (first.scene, first.stamp_ns, first.camera.cx, blind.labels) == ("walk", 10**18, 87.5, [])
    assert read_depth(first.path).sum() == 81949250
    assert read_mask(first.mask_path).max() == 2


def test_a_result_file():
    first, second, blind = read_results(FIXTURES / "results.jsonl")
    assert (second.source, second.frame, second.stamp_ns) == ("labelled_set/walk/1.png", 1, 10**18 + 10**8)
    assert first.people.boxes.tolist() == [[16.2117, 9.5572, 49.7797, 141.3659]]
    assert (first.people.scores[0], first.people.positions[0, 2], first.people.track_ids[0]) == (0.9850564, 2.043, 1)
    assert blind.people is None
    assert "blind" in blind.error


def test_they_are_evaluated_together(capsys):
    results = Command(capsys).evaluate(FIXTURES / "labelled_set", "--detections", FIXTURES / "results.jsonl")
    [summary] = results["detectors"].values()
    assert (summary["recall"], summary["precision"], summary["unanswered_frames"]) == (1, 1, 1)


def test_a_result_file_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "new.jsonl").write_text('{"version": 2, "source": "a", "frame": 0}\n')
    with pytest.raises(InputError, match=r"new\.jsonl: line 1: .*version 2"):
        list(read_results(tmp_path / "new.jsonl"))


def test_a_set_and_results_with_skeletons_of_release_0_2_0(capsys):
    folder = FIXTURES / "0.2.0"
    [image], [result] = read_labelled_set(folder / "labelled_set"), read_results(folder / "results.jsonl")
    label, people = image.labels[0], result.people
    assert (label.keypoints[6], label.joints[6]) == ((85.0, 57.2, 1.0), (-0.113, -0.561, 4.867))
    assert label.facing == (-0.677, 0.153, -0.72)
    assert (people.keypoints[0, 6].tolist(), people.nearest[0].tolist()) == (
        [62.496, 25.268, 0.964],
        [-0.28, 0.003, 1.4],
    )
    assert (people.heights[0], people.postures[0]) == (1.607, "standing")
    results = Command(capsys).evaluate(folder / "labelled_set", "--detections", folder / "results.jsonl")
    [summary] = results["detectors"].values()
    assert (summary["recall"], summary["posture_accuracy"]) == (1, 1)
