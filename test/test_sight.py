"""`Pipeline` says "cannot tell" where an empty answer would be false, and only there."""

import cv2
import numpy as np
import pytest

from depth_body_detector import BlindFrameError, Camera, Detector, Pipeline
from depth_body_detector.checks.sight import SightWatch
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.frame import Frame

PEOPLE, CAMERA = sample_frames(320)[3]
RAYS = (np.arange(240)[:, None] - CAMERA.cy) / CAMERA.fy
RANDOM = np.random.default_rng(0)


def ground(height, tilt=0.0, wall=4.0):
    """Metres; a floor that ends at a wall."""
    down = np.maximum(RAYS * np.cos(tilt) + np.sin(tilt), 1e-6)
    return np.minimum(height / down, wall).repeat(320, axis=1).astype(np.float32)


def changed(*changes, room=None):
    metres = ground(1.0) if room is None else room
    for where, value in zip(changes[::2], changes[1::2], strict=True):
        metres[where] = value
    return metres


def specks(share):
    return RANDOM.random((240, 320)) < share


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.load(min_score=1)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (changed(np.s_[:216], 0), "blank or covered"),
        (changed(np.s_[:, 32:], np.nan), "blank or covered"),
        (changed(np.s_[:216], 0.1), "blank or covered"),
        (changed(np.s_[:, :130], 0.4), "within 0.5 m"),
        (changed(np.s_[:, :130], -np.inf), "within 0.5 m"),
        (changed(np.s_[:, :160], 0.45, np.s_[:, :135], 0), "within 0.5 m"),  # most of it is under the sensor's range
        (changed(specks(0.2), 1.5), "speckled"),
        (np.where(specks(0.2), RANDOM.uniform(0.4, 8, (240, 320)), ground(1.0)), "speckled"),
        (changed(specks(0.8), 0), "speckled"),
    ],
)
def test_cannot_tell(pipeline, depth, cause):
    with pytest.raises(BlindFrameError, match=cause):
        pipeline.process(depth, CAMERA, None)


@pytest.mark.parametrize("settings", [{}, {"rotation": 90}, {"radial": True}])
@pytest.mark.parametrize("hole_share", [0, 0.45])  # enough lone holes to be filtered, too few to be blinding
def test_the_mark_for_too_near_outlasts_filtering_and_conversion(settings, hole_share):
    depth = changed(specks(hole_share), np.nan, np.s_[:, :110], -np.inf)
    with pytest.raises(BlindFrameError, match="fills much of the view"):
        Pipeline.load(min_score=1, **settings).process(depth, CAMERA, None)


@pytest.mark.parametrize(
    "depth",
    [
        ground(1.0),
        ground(0.08),  # over a table
        ground(0.25, tilt=0.7),  # on a small robot
        changed(np.s_[:190], 0, room=ground(1.0, wall=99)),  # open ground
        changed(np.s_[:225], np.inf, room=ground(1.0, wall=99)),  # and a driver that says "nothing there"
        changed(np.s_[:, :40], 0.4),
        changed(specks(0.4), 0),
        changed(specks(0.03), 1.5),
    ],
)
def test_nobody(pipeline, depth):
    assert not len(pipeline.process(depth, CAMERA, None))


BLOCKED = np.where(np.arange(240)[:, None] < 160, PEOPLE, np.uint16(400))


def test_people_who_are_found_are_reported_with_a_warning_of_what_else_is_wrong():
    pipeline = Pipeline.load()
    assert len(pipeline.process(BLOCKED, CAMERA, None))
    assert pipeline.findings["sight"].level == "warning"
    assert "others may be missed: something within 0.5 m" in pipeline.findings["sight"].text
    assert len(pipeline.process(PEOPLE, CAMERA, None))
    assert not pipeline.findings


def test_that_warning_follows_a_stream_within_half_a_second():
    pipeline, warned = Pipeline.load(), []
    for index, depth in enumerate([PEOPLE] * 3 + [BLOCKED] * 4 + [PEOPLE] * 3):
        assert len(pipeline.process(depth, CAMERA, index / 4))
        warned.append("sight" in pipeline.findings)
    assert warned == [False] * 4 + [True] * 4 + [False] * 2


@pytest.mark.parametrize("blind", [PEOPLE * 0, np.full_like(PEOPLE, 400)])
def test_that_warning_gives_way_to_cannot_tell(blind):
    pipeline = Pipeline.load()
    pipeline.process(BLOCKED, CAMERA, 0.0)
    with pytest.raises(BlindFrameError):
        pipeline.process(blind, CAMERA, 0.1)
    assert "sight" not in pipeline.findings


@pytest.mark.parametrize(("distances", "warns"), [([3.0], True), ([3.0, 0.45], False), ([], False)])
def test_somebody_who_is_found_close_by_may_fill_the_view(distances, warns):
    watch, frame = SightWatch(), Frame(BLOCKED, CAMERA)
    watch.update(frame, np.array([3.0]), 0.0)
    watch.update(frame, np.array(distances), 1.0)
    assert bool(watch.finding) == warns


def test_what_is_ignored_is_neither_blank_nor_blocked(tmp_path):
    mask = np.full((240, 320), 255, np.uint8)
    mask[:, :30] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    pipeline = Pipeline.load(ignore_mask=tmp_path / "mask.png", min_score=1)
    assert not len(pipeline.process(changed(np.s_[:, 30:], 0.3), CAMERA, None))


@pytest.mark.parametrize(("new_stamps", "new_images"), [(False, False), (True, False), (False, True)])
def test_a_stream_is_frozen_when_image_and_stamp_stay_for_five_seconds(new_stamps, new_images):
    pipeline, levels = Pipeline.load(), []
    for second in range(8):
        depth = PEOPLE + np.uint16(second if new_images else 0)
        assert len(pipeline.process(depth, CAMERA, second if new_stamps else 0, received=second))
        levels.append([finding.level for finding in pipeline.findings.values()])
    assert levels == [[]] * 5 + [[] if new_stamps or new_images else ["error"]] * 3
    pipeline.process(PEOPLE, CAMERA, 9.0, received=9)
    assert not pipeline.findings


def test_a_frozen_stream_does_not_say_nobody():
    pipeline = Pipeline.load()
    pipeline.process(ground(1.0), CAMERA, 100.0, stamp=0, received=0)
    with pytest.raises(BlindFrameError, match="same image"):
        pipeline.process(ground(1.0), CAMERA, 106.0, stamp=0, received=6)


def test_the_search_goes_as_far_as_max_range():
    detector = Detector.load()
    people = detector.detect(PEOPLE, CAMERA, masks=True)
    moved = np.where(people.masks.any(axis=0), PEOPLE / 1000 + 14, 0)
    camera = Camera(CAMERA.fx * 5, CAMERA.fy * 5, 799.5, 599.5)
    depth = np.pad(moved, ((480, 480), (640, 640)))
    detector.update(max_range=20)
    assert (detector.detect(depth, camera).positions[:, 2] > 15).any()
