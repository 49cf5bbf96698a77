"""`Detector` as users call it, with the shipped model on the shipped frames."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from depth_body_detector import BlindFrameError, Camera, Detector, InputError, ModelError
from depth_body_detector.detections import box_overlaps
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.manifest import SHIPPED, ModelFolder, write_model

DEPTH, CAMERA = sample_frames(320)[3]  # three people, two of whom overlap


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


@pytest.fixture(scope="module")
def people(detector):
    found = detector.detect(DEPTH, CAMERA, masks=True)
    assert len(found) == 3
    return found


def test_masks_and_positions_agree(people):
    assert people.masks.sum(axis=0).max() == 1
    for mask, position in zip(people.masks, people.positions, strict=True):
        rows, columns = np.nonzero(mask)
        z = DEPTH[mask] / 1000
        points = np.c_[CAMERA.rays(np.c_[columns, rows]) * z[:, None], z]
        np.testing.assert_allclose(np.median(points, axis=0), position, atol=0.1)


@pytest.mark.parametrize(
    "convert",
    [
        lambda depth: depth / 1000,
        lambda depth: np.where(depth, depth / 1000, np.nan).astype(np.float32),
        lambda depth: np.where(depth, depth / 1000, np.inf).astype(">f4"),
        lambda depth: np.where(depth, depth, 65535).astype(">u2"),
        np.asfortranarray,
    ],
)
def test_every_form_of_a_frame_gives_the_same(detector, people, convert):
    found = detector.detect(convert(DEPTH), CAMERA)
    np.testing.assert_array_equal(found.boxes, people.boxes)
    np.testing.assert_array_equal(found.positions, people.positions)


@pytest.mark.parametrize("size", [(176, 144), (640, 480), (1280, 720), (4096, 3072)])
def test_any_frame_size(detector, people, size):
    scale = np.divide(size, (320, 240))
    found = detector.detect(cv2.resize(DEPTH, size, interpolation=cv2.INTER_NEAREST_EXACT), CAMERA.scaled(*scale))
    assert len(found) == len(people)
    assert box_overlaps(found.boxes[:, None] / np.tile(scale, 2), people.boxes).max(axis=0).min() > 0.7


def test_nobody(detector):
    found = detector.detect(np.full((240, 320), 3000, np.uint16), CAMERA, masks=True)
    assert (found.boxes.shape, found.positions.shape, found.masks.shape) == ((0, 4), (0, 3), (0, 240, 320))


def test_range_and_threshold_change_at_run_time(people):
    detector = Detector.load()
    detector.update(max_range=people.positions[:, 2].min() + 0.3)
    assert detector.detect(DEPTH, CAMERA).positions[:, 2].tolist() == [people.positions[:, 2].min()]
    detector.update(min_score=1)
    assert not len(detector.detect(DEPTH, CAMERA))
    with pytest.raises(InputError, match="threads cannot change"):
        detector.update(threads=2)


@pytest.mark.parametrize(
    ("depth", "error", "cause"),
    [
        (np.zeros((240, 320, 3), np.uint16), InputError, r"shape \(rows, columns\)"),
        (DEPTH.astype(np.uint8), InputError, "not uint8"),
        (DEPTH.astype(np.int32), InputError, "not int32"),
        (DEPTH.tolist(), InputError, "numpy array, not list"),
        (np.zeros((0, 0), np.uint16), InputError, "0x0 pixels"),
        (np.broadcast_to(np.uint16(1), (5000, 5000)), InputError, "from 16 to 4096"),
        (DEPTH.astype(np.float32), InputError, "depth_scale.*millimetres"),
        (DEPTH // 1000, BlindFrameError, "depth_scale"),
        (DEPTH * 0, BlindFrameError, "covered or blind"),
        (DEPTH * np.nan, BlindFrameError, "covered or blind"),
    ],
)
def test_a_bad_frame_is_never_answered_with_nobody(detector, depth, error, cause):
    with pytest.raises(error, match=cause):
        detector.detect(depth, CAMERA)


def test_a_covered_camera_with_a_few_stray_readings_is_blind(detector):
    depth = np.zeros((480, 640), np.uint16)
    depth[200:210, 300:310] = 2000
    with pytest.raises(BlindFrameError):
        detector.detect(depth, CAMERA.scaled(2, 2))


@pytest.mark.parametrize(
    ("intrinsics", "cause"),
    [
        ((0, 0, 0, 0), "uncalibrated"),
        ((np.nan, 260, 160, 120), "fx must be a finite number"),
        ((260, 260, 0.5, 0.5), "not 0-1 units"),
        ((520, 520, 320, 240), "another size"),
        ((3.6, 3.6, 160, 120), "focal length must be in pixels"),
        ((260, 20, 160, 120), "differ"),
    ],
)
def test_impossible_intrinsics(detector, intrinsics, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(DEPTH, Camera(*intrinsics))


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "manifest.json").read_text()) | changes
    (folder / "manifest.json").write_text(json.dumps({k: v for k, v in manifest.items() if v is not None}))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no such folder; the shipped models are default"),
        (lambda folder: (folder / "stack.onnx").unlink(), "stack.onnx: No such file"),
        (lambda folder: (folder / "gate.onnx").write_bytes(b"cut"), "gate.onnx is damaged"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: edit_manifest(folder, version=3), "version 3"),
        (lambda folder: edit_manifest(folder, threshold=None), "lacks 'threshold'"),
        (lambda folder: edit_manifest(folder, threshold=65), "threshold must be from 0 to 1"),
        (lambda folder: edit_manifest(folder, gate={"threshold": 10}), "threshold must be from 0 to 1"),
        (lambda folder: edit_manifest(folder, gate=None), "lacks 'gate'"),
        (lambda folder: edit_manifest(folder, suppression={"overlap": "0.4"}), "overlap.* number"),
        (lambda folder: edit_manifest(folder, suppression={"overlab": 0.4}), "overlab"),
    ],
)
def test_a_damaged_model(tmp_path, damage, cause):
    damage(shutil.copytree(SHIPPED / "default", tmp_path / "mine"))
    with pytest.raises(ModelError, match=f"mine.*{cause}"):
        Detector.load(tmp_path / "mine")


def test_a_model_replaces_only_a_model_and_keeps_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a model folder"):
        write_model(tmp_path, {}, {}, "")
    write_model(tmp_path / "m", {}, {"a": b"1"}, "")
    (tmp_path / "m/notes.txt").write_text("mine")
    write_model(tmp_path / "m", {}, {"a": b"2"}, "")
    assert (ModelFolder.open(tmp_path / "m").read("a"), (tmp_path / "m/notes.txt").read_text()) == (b"2", "mine")


def test_an_unavailable_provider():
    with pytest.raises(ModelError, match="NoSuchProvider is not available"):
        Detector.load(provider="NoSuchProvider")


@pytest.mark.parametrize("folder", ["model", "0.2.0/model"])
def test_the_model_folders_of_every_release_open(people, folder):
    found = Detector.load(Path(__file__).parent / "fixtures" / folder).detect(DEPTH, CAMERA)
    assert len(found) == 3
    assert box_overlaps(found.boxes[:, None], people.boxes).max(axis=0).min() > 0.7


def test_threads_may_share_a_detector():
    detector, frames = Detector.load(), sample_frames(320) * 20
    alone = [detector.detect(*frame).boxes.tolist() for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda frame: detector.detect(*frame).boxes.tolist(), frames)) == alone
