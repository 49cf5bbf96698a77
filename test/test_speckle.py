"""Speckled depth is filtered, and clean depth is left as it is."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_body_detector import Detector
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.frame import Frame
from depth_body_detector.speckle import median_of_readings


@given(st.integers(1, 60000), st.integers(0, 99))
def test_the_median_passes_over_holes(millimetres, seed):
    holes = np.random.default_rng(seed).random((40, 40)) < 0.4
    filtered = median_of_readings(np.where(holes, 0, millimetres).astype(np.uint16), 280)
    assert set(np.unique(filtered)) <= {0, millimetres}
    assert (filtered == millimetres).mean() > 0.98


def test_clean_frames_are_untouched():
    for depth, camera in sample_frames(320):
        assert Frame(depth, camera).values is depth


@pytest.mark.parametrize("columns", [320, 1280])
@pytest.mark.parametrize("as_metres", [False, True])
def test_people_are_found_through_speckle(columns, as_metres):
    depth, camera = sample_frames(columns)[3]
    rng, detector = np.random.default_rng(0), Detector.load()
    draws = cv2.resize(rng.random((240, 320)), depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
    speckled = np.select([draws < 0.35, draws < 0.5], [0, rng.integers(400, 8000, depth.shape)], depth)
    found = detector.detect(speckled / 1000 if as_metres else speckled.astype(np.uint16), camera)
    clean = detector.detect(depth, camera)
    assert len(clean) == 3
    np.testing.assert_allclose(np.sort(found.positions[:, 2]), np.sort(clean.positions[:, 2]), atol=0.1)
