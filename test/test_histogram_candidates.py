"""Section 2.4 of the FV-SCNN paper, on masks small enough to check by eye."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from depth_body_detector import Camera, InputError
from depth_body_detector.frame import Frame
from depth_body_detector.stages.histogram_candidates import HistogramCandidates, Planes, centre_rows, highest_columns


def bits(text):
    return np.array([[mark == "#" for mark in line] for line in text.split()])


@pytest.mark.parametrize(
    ("column", "row"),
    [
        ("..########......", 6),  # one maximum: the middle of the eight
        ("..############..", 8),  # five tied maxima
        ("########....########", 10),  # the first and the last are averaged, even across a gap
        ("###.......########", 14),  # a shorter piece does not pull
        ("....####........", 6),  # shorter than the filter
    ],
)
def test_the_row_is_midway_between_the_filters_first_and_last_maxima(column, row):
    assert centre_rows(bits(column)).tolist() == [row]


@pytest.mark.parametrize(
    ("projection", "reach", "columns"),
    [
        ([0, 3, 9, 4, 0, 0, 7, 0], 8, [2]),
        ([0, 3, 9, 4, 0, 0, 7, 0], 2, [2, 6]),
        ([0, 9, 9, 9, 0, 0, 0, 0], 2, [2]),  # neighbours that tie are one centre
        ([9, 0, 0, 0, 0, 0, 0, 9], 2, [0, 7]),
        ([0, 1, 2, 1, 0, 0, 0, 0], 2, []),  # too low
    ],
)
def test_the_column_is_the_projections_maximum(projection, reach, columns):
    assert highest_columns(np.array([projection]), np.array([3]), np.array([reach]))[1].tolist() == columns


def test_an_outstretched_arm_and_specks_do_not_move_the_centre():
    mask = bits("""
        .......#
        ..#.....
        ..#.....
        .#######
        .###....
        .###....
        .###...#
        .###....
        .###....
        .###....
        ..#.....
        ......#.
    """)
    planes = Planes(mask * 20, np.array([20]), 2, 21)
    assert planes.projections().tolist() == [[0, 7, 10, 7, 1, 1, 2, 3]]
    centres, distances = HistogramCandidates(focal=20).centres(planes)
    assert centres.tolist() == [[2.5, 6]]
    assert distances == pytest.approx([2.05])


@given(arrays(np.intp, (9, 7), elements=st.integers(0, 8)), st.integers(0, 2))
def test_projections_and_columns_are_those_of_the_masks(bins, spread):
    peaks = np.unique(bins[bins > spread])
    masks = np.abs(bins - peaks[:, None, None]) <= spread
    planes = Planes(bins, peaks, spread, 9)
    assert np.array_equal(planes.projections(), masks.sum(axis=1))
    assert np.array_equal(planes.columns(np.arange(len(peaks)), np.full(len(peaks), 3)), masks[:, :, 3])


@pytest.mark.parametrize("zoom", [1, 4])
def test_each_peak_of_the_histogram_gives_its_centre_at_any_resolution(zoom):
    depth = np.zeros((144, 176), np.uint16)
    depth[20:120, 30:51], depth[50:100, 120:131] = 2030, 4460
    frame = Frame(depth.repeat(zoom, 0).repeat(zoom, 1), Camera(125, 125, 87.5, 71.5).scaled(zoom, zoom))
    centres, distances = HistogramCandidates()(frame)
    assert centres / zoom == pytest.approx(np.array([[40.5, 70], [125.5, 75]]))
    assert distances == pytest.approx([2.05, 4.45])


def test_a_frame_with_nothing_in_range_has_no_candidates():
    frame = Frame(np.full((144, 176), 11000, np.uint16), Camera(125, 125, 87.5, 71.5))
    centres, distances = HistogramCandidates()(frame)
    assert (centres.shape, distances.shape) == ((0, 2), (0,))


@pytest.mark.parametrize("values", [{"reach": 0}, {"bin_width": -0.1}, {"spread": 1.5}])
def test_impossible_values_are_refused(values):
    with pytest.raises(ValueError, match="must be"):
        HistogramCandidates(**values)


def test_noise_that_would_take_minutes_is_refused():
    depth = np.random.default_rng(0).integers(500, 9000, (480, 640), np.uint16)
    with pytest.raises(InputError, match="over the limit"):
        HistogramCandidates()(Frame(depth, Camera.from_field_of_view(150, depth.shape)))
