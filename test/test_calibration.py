import io
import json
from dataclasses import astuple, replace

import cv2
import numpy as np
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
)
from depth_body_detector.io.calibration_files import read_calibration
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
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [500, 502, 320, 240]
  distortion_model: radtan
  distortion_coeffs: [-0.3, 0.1, 1.0e-05, 0.0]
  resolution: [640, 480]
  rostopic: /camera/color/image_raw
"""
MATRIX = np.reshape(INFO.k, (3, 3)).astype(float)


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
        ({"k": (1, 0, 0, 0, 1, 0, 0, 0, 1)}, (480, 640), False, Camera(420, 430, 310, 250)),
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
        (TEXT.replace("coefficients", "coeficients"), "did you mean 'distortion_coefficients'"),
        (TEXT.replace("image_height: 480\n", ""), "'image_height' is missing"),
        (TEXT.replace("500.0", "500,0"), "camera_matrix must be a list of 9 numbers"),
        (TEXT.replace("500.0", "fx"), "not 'fx'"),
        (TEXT.replace("0, 320, 0, 502, 240, 0, 0, 1", "502, 320, 240, 0, 0, 0, 0, 1"), "no camera matrix"),
        ("500 502 320 240", "list of 9 numbers"),
        ("500,5;0;320\n0;502,5;240\n0;0;1", "list of 9 numbers"),
        ("<opencv_storage><K>", "not valid XML"),
        ('{"width": 640,}', "not valid JSON"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), r"several cameras \(cam0, cam1\)"),
        ("M1: [1]\nM2: [1]", r"several cameras \(m1, m2\)"),
        (KALIBR.replace("pinhole", "omni"), "'omni'"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"c.yaml: .*{cause}"):
        read_calibration(tmp_path / "c.yaml")


def opencv(suffix, **entries):
    store = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in entries.items():
        store.write(name, value)
    return store.releaseAndGetString()


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


OPEN3D = {"width": 640, "height": 480, "intrinsic_matrix": MATRIX.T.ravel().tolist()}
WITH_LENS = {
    **{
        f"opencv {name}{suffix}": opencv(suffix, **{name: MATRIX, lens: np.array([LENS])}, **size)
        for suffix in (".xml", ".yaml", ".json")
        for name, lens, size in (
            ("camera_matrix", "distortion_coefficients", {"image_width": 640, "image_height": 480}),
            ("cameraMatrix", "dist_coeffs", {}),
            ("K", "D", {}),
        )
    },
    "opencv's tutorial": saved(np.savez, mtx=MATRIX, dist=np.array([LENS]), rvecs=np.zeros((2, 3, 1))),
    "kalibr": "%YAML:1.0\n" + KALIBR,
    "kalibr, two": KALIBR.replace("500", "900") + KALIBR.replace("cam0", "cam1").replace("color", "depth"),
    "realsense": json.dumps({"fx": 500, "fy": 502, "ppx": 320, "ppy": 240, "model": "Brown Conrady", "coeffs": LENS}),
    "orb-slam": "%YAML:1.0\n" + ",fx: 500,fy: 502,cx: 320,cy: 240,k1: -0.3,k2: 0.1,p1: 1e-5".replace(",", "\nCamera."),
}
WITHOUT_LENS = {
    "open3d": json.dumps(OPEN3D, indent="\t"),
    "open3d with a pose": json.dumps({"extrinsic": np.eye(4).ravel().tolist(), "intrinsic": OPEN3D}),
    "savetxt": saved(np.savetxt, MATRIX, header="K of the depth camera"),
    "csv": "500,0,320\r\n0,502,240\r\n0,0,1\r\n".encode("utf-8-sig"),
    "4x4": saved(np.savetxt, np.pad(MATRIX, (0, 1)) + np.diag([0, 0, 0, 1])),
    "printed": str(MATRIX).encode("utf-16"),
    "matlab": "[500 0 0; 0 502 0; 320 240 1]",
    "npy": saved(np.save, MATRIX),
}


@pytest.mark.parametrize("name", [*WITH_LENS, *WITHOUT_LENS])
def test_other_programs_files_give_the_same_camera(tmp_path, name):
    data = (WITH_LENS | WITHOUT_LENS)[name]
    (tmp_path / "c").write_bytes(data if isinstance(data, bytes) else data.encode())
    camera = camera_from_info(read_calibration(tmp_path / "c"), (480, 640), False)
    assert (astuple(camera)[:4], camera.distortion[:4]) == ((500, 502, 320, 240), LENS[:4] if name in WITH_LENS else ())


def test_kalibrs_fisheye(tmp_path):
    (tmp_path / "c.yaml").write_text(KALIBR.replace("radtan", "equi"))
    assert camera_from_info(read_calibration(tmp_path / "c.yaml"), (480, 640), False).fisheye


@given(st.sampled_from(sorted(WITH_LENS | WITHOUT_LENS)), st.integers(0, 400), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, at, junk):
    data, path = (WITH_LENS | WITHOUT_LENS)[name], tmp_path_factory.getbasetemp() / "damaged"
    data = data if isinstance(data, bytes) else data.encode()
    path.write_bytes(data[:at] + junk + data[at + 2 :])
    try:
        assert len(read_calibration(path).k) == 9
    except InputError as error:
        assert "damaged" in str(error)


def test_real_calibration_files(shared):
    calibrations = {path.stem: read_calibration(path) for path in (shared / "data/calibrations").iterdir()}
    for calibration in calibrations.values():
        assert camera_from_info(calibration, (calibration.height, calibration.width), False).distortion
    focals = [round(camera_from_info(calibrations["azure_kinect"], (576, 640), flag).fx) for flag in (False, True)]
    assert focals == [496, 424]
