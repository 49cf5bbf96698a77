from dataclasses import astuple, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_body_detector import Camera, InputError
from depth_body_detector.io.calibration import (
    CameraCalibration,
    Region,
    calibration_of,
    calibration_text,
    camera_from_info,
    read_calibration,
)
from depth_body_detector.io.options import InputSettings

LENS = (-0.3, 0.1, 1e-05, 0, 0)
INFO = CameraCalibration(
    640, 480, (500, 0, 320, 0, 502, 240, 0, 0, 1), (420, 0, 310, 0, 0, 430, 250, 0, 0, 0, 1, 0), LENS, "plumb_bob"
)
TEXT = """image_width: 640
image_height: 480
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [500.0, 0, 320, 0, 502, 240, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  data: [-0.3, 0.1, 1e-05, 0., 0]
projection_matrix:
  data: [420, 0, 310, 0, 0, 430, 250, 0, 0, 0, 1, 0]
"""
ECHOED = """header: {frame_id: optical}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.3, 0.1, 1.0e-05, 0.0, 0.0]
K: [500, 0, 320, 0, 502, 240, 0, 0, 1]
P: [420, 0, 310, 0, 0, 430, 250, 0, 0, 0, 1, 0]
binning_x: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""


@pytest.mark.parametrize(
    ("changes", "shape", "rectified", "expected"),
    [
        ({}, (480, 640), False, Camera(500, 502, 320, 240, LENS)),
        ({}, (480, 640), True, Camera(420, 430, 310, 250)),
        ({"p": (0,) * 12}, (480, 640), True, Camera(500, 502, 320, 240)),
        ({}, (240, 320), True, Camera(210, 215, 154.75, 124.75)),
        ({"binning_x": 2, "binning_y": 2}, (240, 320), True, Camera(210, 215, 155, 125)),
        ({"roi": Region(100, 50, 400, 400)}, (400, 400), True, Camera(420, 430, 210, 200)),
        (
            {"roi": Region(100, 50, 400, 400), "binning_x": 2, "binning_y": 2},
            (200, 200),
            True,
            Camera(210, 215, 105, 100),
        ),
        ({"width": 0, "height": 0}, (480, 640), True, Camera(420, 430, 310, 250)),
        ({"distortion_model": "equidistant"}, (480, 640), False, Camera(500, 502, 320, 240, LENS[:4], fisheye=True)),
    ],
)
def test_camera_follows_rep_104(changes, shape, rectified, expected):
    assert camera_from_info(replace(INFO, **changes), shape, rectified) == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": (0,) * 9, "p": (0,) * 12}, "uncalibrated"),
        ({"k": (0.8, 0, 0.5, 0, 1.1, 0.5, 0, 0, 1)}, "0-1 units"),
        ({"k": (500, 0, 0.5, 0, 500, 0.5, 0, 0, 1)}, "0-1 units"),
        ({"k": (float("nan"), 0, 320, 0, 500, 240, 0, 0, 1)}, "finite"),
        ({"width": 848}, "848x480"),
        ({"distortion_model": "ftheta"}, "'ftheta'"),
    ],
)
def test_a_wrong_calibration_gives_no_camera(changes, cause):
    with pytest.raises(InputError, match=cause):
        camera_from_info(replace(INFO, **changes), (480, 640), False)


@given(st.integers(1, 8), st.floats(200, 900), st.floats(250, 400))
def test_decimation_keeps_the_field_of_view(factor, focal, centre):
    shape = (480 // factor, 640 // factor)
    camera = camera_from_info(calibration_of(Camera(focal, focal, centre, 240), (480, 640)), shape, False)
    assert (-0.5 - camera.cx) / camera.fx == pytest.approx((-0.5 - centre) / focal)
    assert (shape[1] - 0.5 - camera.cx) / camera.fx == pytest.approx((639.5 - centre) / focal)


@pytest.mark.parametrize(
    ("setting", "topic", "expected"),
    [
        ("auto", "/camera/depth/image_rect_raw/compressedDepth", True),
        ("auto", "/direct/depth/corrected", False),
        (True, "/depth/image_raw", True),
        ("false", "/depth/image_rect", False),
    ],
)
def test_rectified_follows_the_topic(setting, topic, expected):
    assert InputSettings(rectified=setting).is_rectified(topic) is expected


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("640", "640.0").replace("480", "'480'").encode(),
        TEXT.replace("[500.0, 0, 320, 0, 502, 240, 0, 0, 1]", "[[500, 0, 320], [0, 502, 240], [0, 0, 1]]").encode(),
        ("%YAML:1.0\n---\n" + TEXT.replace("_matrix:", "_matrix: !!opencv-matrix")).encode(),
        (ECHOED * 2).encode(),
        calibration_text(INFO).encode(),
    ],
    ids=["clean", "windows", "utf-16", "numbers", "rows", "opencv", "topic echo", "our own"],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "c.yaml").write_bytes(data)
    assert astuple(read_calibration(tmp_path / "c.yaml")) == astuple(INFO)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("just words", "expected entries"),
        (TEXT.replace("  rows", "\trows"), "not valid YAML.*line 5"),
        (TEXT.replace("camera_matrix", "camera_matirx"), "did you mean 'camera_matrix'"),
        (TEXT.replace("coefficients", "coeffs"), "did you mean 'distortion_coefficients'"),
        (TEXT.replace("image_height: 480\n", ""), "'image_height' is missing"),
        (TEXT.replace("500.0", "500,0"), "camera_matrix must be a list of 9 numbers"),
        (TEXT.replace("500.0", "fx"), "not 'fx'"),
        (TEXT.replace("0, 320, 0, 502, 240, 0, 0, 1", "0, 0, 0, 502, 0, 320, 240, 1"), "row by row"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"c.yaml: .*{cause}"):
        read_calibration(tmp_path / "c.yaml")


def test_real_calibration_files(shared):
    calibrations = {path.stem: read_calibration(path) for path in (shared / "data/calibrations").iterdir()}
    for calibration in calibrations.values():
        assert camera_from_info(calibration, (calibration.height, calibration.width), False).distortion
    focals = [round(camera_from_info(calibrations["azure_kinect"], (576, 640), flag).fx) for flag in (False, True)]
    assert focals == [496, 424]
