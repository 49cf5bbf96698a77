"""The steps of the pipeline, on cases small enough to check by hand."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_body_detector import Camera, Detections, InputError
from depth_body_detector.atomic import replacing
from depth_body_detector.depth import readings, to_metres
from depth_body_detector.detections import box_overlaps
from depth_body_detector.frame import Frame
from depth_body_detector.ignore_mask import IgnoreMask
from depth_body_detector.settings import Settings
from depth_body_detector.stages.bodies import body_points, median
from depth_body_detector.stages.candidates import RidgeCandidates, project
from depth_body_detector.stages.suppression import Suppression
from depth_body_detector.stages.windows import OUTSIDE, Windows, WindowSizes

CAMERA = Camera(260, 260, 159.5, 119.5)


def wall_with_post(column, millimetres, half_width=18):
    depth = np.full((240, 320), 6000, np.uint16)
    depth[60:200, column - half_width : column + half_width] = millimetres
    return depth


@pytest.mark.parametrize(
    ("values", "dtype", "scale", "metres"),
    [
        ([0, 1500, 65535], np.uint16, 0, [0, 1.5, 0]),
        ([0, 6000, 65535], np.uint16, 0.00025, [0, 1.5, 0]),
        ([np.nan, 1.5, np.inf, -np.inf, -2, 3e38], np.float32, 0, [0, 1.5, 0, 0, 0, 0]),
        ([np.nan, 1500, 65535], np.float32, 0.001, [0, 1.5, 0]),
    ],
)
def test_readings(values, dtype, scale, metres):
    np.testing.assert_allclose(readings(np.array(values, dtype), scale), metres, rtol=1e-6)


def test_floats_and_millimetres_read_exactly_alike():
    millimetres = np.arange(65535, dtype=np.uint16)
    np.testing.assert_array_equal(readings(millimetres.astype(np.float32) / 1000, 0), readings(millimetres, 0))


@pytest.mark.parametrize(
    ("dtype", "scale", "unit", "no_readings"),
    [
        (np.uint16, 0, 0.001, [0, 65535]),
        (np.uint16, 0.00025, 0.00025, [0, 65535]),
        (np.float32, 0, 1, [0, np.nan, np.inf, -np.inf, -2, 65.535]),
        (np.float32, 0.001, 0.001, [np.nan, 65535]),
    ],
)
def test_radial_distance_of_a_flat_wall_becomes_flat_and_its_holes_stay(dtype, scale, unit, no_readings):
    y, x = (np.indices((240, 320)) - np.array([119.5, 159.5])[:, None, None]) / 260
    radial, wall = (2 * np.sqrt(1 + x * x + y * y) / unit).astype(dtype), np.full((240, 320), 2.0)
    radial[0, : len(no_readings)], wall[0, : len(no_readings)] = no_readings, 0
    sent = radial.copy()
    np.testing.assert_allclose(to_metres(radial, CAMERA, Settings(radial=True, depth_scale=scale)), wall, atol=1.1e-3)
    np.testing.assert_array_equal(radial, sent)


def test_a_scaled_ignore_mask_hides_the_pixels_whose_centres_it_covers(tmp_path):
    mask = np.zeros((300, 400), np.uint8)
    mask[:, :104] = 255  # 83.2 columns of the frame
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    left = IgnoreMask(str(tmp_path / "mask.png")).applied(np.full((240, 320), 2000, np.uint16))
    assert not left[:, :83].any() and left[:, 83:].all()


@given(st.floats(-0.5, 0.5), st.floats(-0.4, 0.4), st.floats(-0.1, 0.1))
def test_rays_undo_distortion(x, y, k1):
    stretch = 1 + k1 * (x * x + y * y)
    pixel = np.array([[x * stretch * 260 + 159.5, y * stretch * 260 + 119.5]])
    np.testing.assert_allclose(Camera(260, 260, 159.5, 119.5, (k1, 0, 0, 0, 0)).rays(pixel), [[x, y]], atol=1e-4)


WIDE_LENSES = [
    Camera(504, 504, 511.5, 511.5, (5.2, 3.3, 4e-5, -6e-5, 0.17, 5.53, 5.03, 0.89)),  # like Azure Kinect's wide mode
    Camera(496, 497, 319.6, 342.3, (-0.31, 0.101, 0.0013, 0.0002, 0)),
    Camera(285, 285, 423.5, 399.5, (-0.007, 0.045, -0.042, 0.008), fisheye=True),
]


@given(st.sampled_from(WIDE_LENSES), st.floats(0, 2 * np.pi))
def test_the_edge_of_a_wide_lens_is_right_to_a_millimetre(camera, bearing):
    degrees = 48 if len(camera.distortion) == 5 else 60
    ray = np.tan(np.radians(degrees)) * np.array([[np.cos(bearing), np.sin(bearing)]])
    assert 3 * np.linalg.norm(camera.rays(camera.pixels(ray)) - ray) < 0.001


@pytest.mark.parametrize("given_as", [90, 90.0, "90"])
def test_a_rotation_may_be_a_number_or_its_text(given_as):
    assert (Settings(rotation=given_as).rotation, Settings(rotation=given_as).turns) == (90, 1)


def test_projection_counts_each_planes_columns():
    counts = project(np.array([2, 2, 3, 1]), (2, 3))
    assert counts.tolist() == [[0, 1, 2], [1, 0, 0]]


@given(st.integers(30, 290), st.integers(1500, 5000))
def test_a_post_gives_a_candidate_on_it(column, millimetres):
    half_width = round(0.18 * 260_000 / millimetres)
    column = int(np.clip(column, half_width, 320 - half_width))
    centres, distances = RidgeCandidates()(Frame(wall_with_post(column, millimetres, half_width), CAMERA))
    on_it = (np.abs(centres - (column, 130)) <= (half_width, 5)).all(axis=1)
    assert (on_it & (np.abs(distances - millimetres / 1000) < 0.15)).any()


@given(st.floats(-400, 700), st.floats(-400, 700), st.floats(1, 1e5), st.floats(1, 900), st.integers(1, 90))
@pytest.mark.parametrize("as_metres", [False, True])
def test_a_cut_equals_sampling_pixel_by_pixel(as_metres, x, y, width, height, count):
    depth = np.random.default_rng(0).integers(3000, 3400, (240, 320), dtype=np.uint16)  # too smooth to be filtered
    depth[::17, ::13], x, y = 0, round(x, 2) + 0.0037, round(y, 2) + 0.0037  # off the pixels' edges
    windows = Windows.of([[x, y, width, height, 1]] * count)
    rows = np.floor(y + height * ((np.arange(32) + 0.5) / 32 - 0.5)).astype(int)
    columns = np.floor(x + width * ((np.arange(24) + 0.5) / 24 - 0.5)).astype(int)
    expected = [[depth[r, c] / 1000 if 0 <= r < 240 and 0 <= c < 320 else OUTSIDE for c in columns] for r in rows]
    values = np.where(depth, depth / 1000, np.nan) if as_metres else np.where(depth, depth, 65535).astype(np.uint16)
    np.testing.assert_allclose(windows.cut(Frame(values, CAMERA), (32, 24)), [expected] * count, rtol=1e-6)


@given(st.integers(0, 3), st.integers(16, 90), st.integers(16, 90), st.floats(-20, 110), st.floats(-20, 110))
def test_a_frame_on_its_side_is_sampled_as_if_it_had_been_turned(turns, rows, columns, x, y):
    depth = np.random.default_rng(0).integers(3000, 3400, (rows, columns), dtype=np.uint16)
    frame = Frame(depth, Camera.from_field_of_view(60, depth.shape), Settings(rotation=90 * turns))
    upright, windows = Frame(np.rot90(depth, -turns), frame.camera), Windows.of([[x, y, 50, 70, 3]])
    np.testing.assert_array_equal(windows.cut(frame, (32, 24)), windows.cut(upright, (32, 24)))
    expected = cv2.resize(upright.values, (20, 12), interpolation=cv2.INTER_NEAREST_EXACT)
    np.testing.assert_array_equal(frame.sample((12, 20)), expected)


def test_windows_have_a_size_in_metres_and_shrink_nearby():
    frame = Frame(wall_with_post(100, 2000), CAMERA)
    windows = WindowSizes(((1.0, 2.0),), shrink_within=2)(frame, np.zeros((2, 2)), np.array([4.0, 1.0]))
    assert windows.geometry(frame).tolist() == [[1, 2, 4], [0.5, 1, 1]]
    boxes = np.array([[1.0, 2, 30, 40]] * 2)
    np.testing.assert_allclose(windows.pixel_boxes(frame, windows.from_pixels(boxes)), boxes)


def test_a_position_is_the_median_of_the_body_alone():
    frame = Frame(wall_with_post(238, 2000), CAMERA)
    windows = Windows.of([[238, 120, 120, 240, 2]])
    bodies = np.where(windows.cut(frame, (48, 24)) < 3, 1.0, -1.0)
    np.testing.assert_allclose(median(*body_points(frame, windows, bodies)), [0.6, 10 / 130, 2], atol=0.03)


@given(st.sampled_from([0, 90, 180, 270]), st.integers(0, 150), st.integers(0, 100))
def test_turning_upright_and_back_changes_nothing(rotation, left, top):
    depth = np.full((240, 320), 5000, np.uint16)
    depth[top : top + 31, left : left + 21] = 2000
    frame, box = Frame(depth, CAMERA, Settings(rotation=rotation)), np.array([[left, top, left + 21, top + 31]])
    rows, columns = np.nonzero(frame.values == 2000)
    upright = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    np.testing.assert_array_equal(frame.upright_boxes(box), upright)
    position = np.c_[2 * frame.camera.rays(np.array([[columns.mean(), rows.mean()]])), 2]
    people = frame.restore(Detections(upright, np.ones(1), position, (frame.values == 2000)[None]))
    np.testing.assert_array_equal(people.boxes, box)
    np.testing.assert_allclose(frame.upright_pixels(people.positions), (upright[:, :2] + upright[:, 2:]) / 2)
    np.testing.assert_array_equal(people.masks[0], depth == 2000)
    np.testing.assert_allclose(people.positions, [[(left + 10 - 159.5) / 130, (top + 15 - 119.5) / 130, 2]])


@pytest.mark.parametrize(
    ("second", "distance", "kept"),
    [
        ([1, 0, 11, 20], 2.1, [0]),  # the same person
        ([1, 0, 11, 20], 3.0, [0, 1]),  # somebody behind
        ([2, 2, 6, 6], 2.0, [0]),  # a part
        ([8, 0, 18, 20], 2.0, [0, 1]),  # shoulder to shoulder
    ],
)
def test_suppression(second, distance, kept):
    assert Suppression()([[0, 0, 10, 20], second], [0.9, 0.8], [2, distance]) == kept


def test_box_overlaps():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]])
    np.testing.assert_allclose(box_overlaps(np.array([0, 0, 2, 2]), others), [1, 1 / 3, 0])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"min_scor": 0.5}, "did you mean 'min_score'"),
        ({"min_score": 50}, "from -1 to 1"),
        ({"min_score": float("nan")}, "from -1 to 1"),
        ({"min_score": "high"}, "must be a number"),
        ({"rotation": 45}, "one of auto, 0, 90"),
        ({"radial": 1}, "true or false"),
        ({"min_range": 5, "max_range": 2}, "less than max_range"),
    ],
)
def test_bad_settings(values, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_mapping(values)


def test_a_failed_output_leaves_the_earlier_one(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
