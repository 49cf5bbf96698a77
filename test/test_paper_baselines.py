"""The hand-made descriptors that the FV-SCNN paper compares with."""

import numpy as np
import pytest

from depth_body_detector.training.paper.baselines import DESCRIPTORS, hdd, hod, rdsf, sltp


@pytest.fixture
def step():
    """One window whose right half is 1."""
    window = np.zeros((1, 120, 64), np.float32)
    window[..., 32:] = 1
    return window


def test_only_hdd_tells_a_rise_from_a_fall(step):
    assert hod(step) == pytest.approx(hod(1 - step), abs=1e-5)
    assert hod(step).reshape(-1, 9).sum(axis=0).nonzero()[0].tolist() == [0]
    assert np.flatnonzero(hdd(step).reshape(-1, 9).sum(axis=0)).tolist() == [0]
    assert np.flatnonzero(hdd(1 - step).reshape(-1, 9).sum(axis=0)).tolist() == [4, 5]


def test_sltp_counts_the_pixels_beside_an_edge(step):
    cells = sltp(step).reshape(15, 8, 9)
    assert cells[0, :, 5].tolist() == [0, 0, 0, 1 / 8, 1 / 8, 0, 0, 0]
    assert sltp(1 - step).reshape(15, 8, 9)[0, 3, 3] == 1 / 8
    assert (cells.sum(axis=2) == 1).all()


def test_rdsf_is_one_between_cells_of_equal_depth(step):
    assert rdsf(step)[0, :8].tolist() == [1, 1, 1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("describe", DESCRIPTORS.values())
def test_a_window_is_described_alike_in_any_batch(describe):
    windows = np.random.default_rng(0).random((3, 120, 64), np.float32)
    assert describe(windows)[1] == pytest.approx(describe(windows[1:2])[0], abs=1e-6)
