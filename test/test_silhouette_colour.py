import json
import shutil
import subprocess
import sys
import tracemalloc
from importlib import import_module

import cv2
import numpy as np
import pytest

from depth_body_detector import Detector, InputError, ModelError
from depth_body_detector.detections import box_overlaps
from depth_body_detector.manifest import SHIPPED
from depth_body_detector.silhouette import SilhouetteDetector


@pytest.fixture(scope="module")
def detector():
    return SilhouetteDetector.load()


def figure(seed=0):
    """A 256x512 mask of somebody standing, from row 64 to row 448."""
    random, mask = np.random.default_rng(seed), np.zeros((512, 256), np.uint8)
    cv2.ellipse(mask, (128, 92), (21, 28), 0, 0, 360, 255, -1)
    cv2.ellipse(mask, (128, 200), (42, 85), 0, 0, 360, 255, -1)
    for side in (-1, 1):
        hand, foot = random.integers((48, 14), (62, 32)).tolist()
        cv2.line(mask, (128 + 36 * side, 142), (128 + hand * side, 262), 255, 22)
        cv2.line(mask, (128 + 20 * side, 255), (128 + foot * side, 434), 255, 27)
    return mask


def clutter(seed, shape=(128, 64)):
    random, picture = np.random.default_rng(seed), np.full((*shape, 3), 170, np.uint8)
    for _ in range(12):
        corners = random.integers(0, shape[::-1], (3, 2), np.int32)
        cv2.fillPoly(picture, [corners], random.integers(110, 230, 3).tolist())
    return picture


def with_person(picture, seed=0, top=0, left=0, height=128):
    body = cv2.resize(figure(seed), (height // 2, height), interpolation=cv2.INTER_AREA) > 127
    picture[top : top + height, left : left + height // 2][body] = (70, 30, 20)
    return picture


def save(folder, pictures):
    folder.mkdir(parents=True)
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{index:02}.png"), picture)
    return folder


def recipe():
    pytest.importorskip("sklearn")
    return import_module("depth_body_detector.training.silhouette")


def trained(out, *data):
    recipe().train(out=out, data=list(data), seed=0, scenes=None, command="train")
    return SilhouetteDetector.load(out)


def tells_people_from_clutter(detector):
    people = [detector.score(with_person(clutter(seed), seed)) for seed in range(100, 110)]
    return min(people) > 0.5 > np.median([detector.score(clutter(seed)) for seed in range(100, 110)])


def test_the_shipped_model_tells_drawn_people_from_clutter(detector):
    assert tells_people_from_clutter(detector)


def test_the_shipped_model_keeps_its_roc_area_on_real_windows(detector, shared):
    people, others = (
        np.array([detector.score(cv2.imread(str(path))) for path in (shared / "data/colour/windows" / name).iterdir()])
        for name in ("person", "other")
    )
    assert np.mean(people[:, None] > others) > 0.93


@pytest.mark.parametrize("level", [0, 128, 255])
def test_no_edges_is_not_human(detector, level):
    assert detector.score(np.full((128, 64, 3), level, np.uint8)) == 0
    assert detector.detect(np.full((240, 320, 3), level, np.uint8)).boxes.shape == (0, 4)


def test_memory_is_bounded_on_a_window_that_is_all_edges(detector):
    rows, columns = np.indices((128, 64))
    window = ((rows // 3 + columns // 3) % 2 * 255).astype(np.uint8)
    tracemalloc.start()
    score = detector.score(window)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score < 0.5 and peak < 16e6


def test_a_window_may_have_alpha_a_margin_or_another_size(detector):
    window = with_person(clutter(1))
    score = detector.score(window)
    assert detector.score(cv2.cvtColor(window, cv2.COLOR_BGR2BGRA)) == score
    assert detector.score(cv2.copyMakeBorder(window, 3, 3, 3, 3, cv2.BORDER_CONSTANT)) == score
    assert detector.score(window.repeat(2, axis=0).repeat(2, axis=1)) == score


@pytest.mark.parametrize("dimming", [1, 8])
def test_people_of_two_sizes_are_found_where_they_stand(detector, dimming):
    picture = with_person(with_person(clutter(3, (300, 400)), 1, 10, 20, 280), 2, 100, 270, 160)
    people = detector.detect(picture // dimming)
    truth = np.array([[52, 45, 128, 255], [288, 120, 332, 240]])
    assert (box_overlaps(truth[:, None], people.boxes[:2]).max(axis=1) > 0.6).all()
    assert np.isnan(people.positions).all() and (np.diff(people.scores) <= 0).all()
    assert len(SilhouetteDetector.load(min_score=1).detect(picture)) == 0


@pytest.mark.parametrize("shape", [(96, 32), (97, 700), (700, 33), (131, 67)])
def test_any_picture_that_could_hold_a_person_is_scanned(shape):
    people = SilhouetteDetector.load(min_score=0).detect(clutter(0, shape))
    assert len(people) and (people.boxes >= 0).all() and (people.boxes[:, 2:] <= shape[::-1]).all()


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (None, "numpy array"),
        (np.zeros((200, 200), np.uint16), "does not take depth"),
        (np.zeros((200, 200, 2), np.uint8), "shape"),
        (np.zeros((60, 80, 3), np.uint8), "too small"),
        (np.zeros((200, 5000), np.uint8), "4096"),
    ],
)
def test_what_is_no_picture_is_refused(detector, picture, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(picture)


def test_a_colour_model_is_refused_for_depth():
    with pytest.raises(ModelError, match="does not take depth"):
        Detector.load("silhouette")


@pytest.mark.parametrize(
    "change", [{"method": {"cell": 4}}, {"method": {"bandwith": 1}}, {"calibration": {"delta": "x"}}, {"threshold": 7}]
)
def test_a_damaged_manifest_is_named(tmp_path, change):
    path = shutil.copytree(SHIPPED / "silhouette", tmp_path / "model") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=r"manifest\.json is damaged"):
        SilhouetteDetector.load(path.parent)


def test_detection_imports_no_training_library():
    code = "import sys, depth_body_detector.silhouette as s; s.SilhouetteDetector.load(); print(*sys.modules)"
    assert not {"sklearn", "torch"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_training_from_masks_alone_works_and_repeats(tmp_path):
    masks = save(tmp_path / "masks", map(figure, range(20)))
    assert tells_people_from_clutter(trained(tmp_path / "first", masks))
    trained(tmp_path / "second", masks)
    assert (tmp_path / "first/manifest.json").read_text() == (tmp_path / "second/manifest.json").read_text()


def test_windows_set_the_threshold_and_swapped_ones_are_refused(tmp_path, detector):
    masks = save(tmp_path / "masks", map(figure, range(12)))
    people, others = [with_person(clutter(seed), seed) for seed in range(5)], [clutter(seed) for seed in range(5)]
    for name, person, other in (("right", people, others), ("swapped", others, people)):
        save(tmp_path / name / "person", person)
        save(tmp_path / name / "other", other)
    own = trained(tmp_path / "model", masks, tmp_path / "right")
    assert own.scorer.calibration != detector.scorer.calibration and tells_people_from_clutter(own)
    with pytest.raises(InputError, match="swapped"):
        trained(tmp_path / "model", masks, tmp_path / "swapped")


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: 255 - mask,
        lambda mask: mask // 255,
        lambda mask: mask.astype(np.uint16) * 257,
        lambda mask: np.dstack([mask * 0, mask * 0, mask // 2]),
        lambda mask: np.dstack([clutter(0, mask.shape), mask]),
    ],
    ids=["inverted", "ones", "16-bit", "red", "alpha"],
)
def test_masks_are_read_however_they_were_saved(tmp_path, saved):
    clean, other = save(tmp_path / "clean", [figure()]), save(tmp_path / "other", [saved(figure())])
    read_masks = recipe().examples.read_masks
    np.testing.assert_array_equal(read_masks(clean), read_masks(other))


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        ([], "holds no pictures"),
        ([figure()], "at least 10 masks"),
        ([figure(), figure() * 0], r"01\.png: the mask is blank"),
        ([clutter(0)], r"00\.png: not a mask"),
    ],
)
def test_unfit_masks_are_refused_and_nothing_is_written(tmp_path, pictures, cause):
    with pytest.raises(InputError, match=cause):
        trained(tmp_path / "model", save(tmp_path / "masks", pictures))
    assert not (tmp_path / "model").exists()
