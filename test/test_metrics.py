import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_body_detector.evaluation.identity import IdentityCounts, count_identities
from depth_body_detector.evaluation.metrics import FALSE_POSITIVE, IGNORED, Ranking, coco_ious, match, score

A, B, FAR = [0, 0, 10, 20], [20, 0, 30, 20], [50, 50, 60, 70]


def random_frames(seed, count=30):
    """(boxes, scores, truth, ignored) of crowded frames, with tied scores."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        corners = random.integers(0, 60, (random.integers(5), 2))
        truth = np.hstack([corners, corners + random.integers(20, 60, corners.shape)])
        pool = np.vstack([truth, truth, [FAR]])
        boxes = (pool + random.integers(-4, 5, pool.shape))[random.random(len(pool)) < 0.6]
        yield boxes, random.random(len(boxes)).round(1), truth, random.random(len(truth)) < 0.2


def test_each_person_is_found_once_and_ignored_regions_absorb():
    found = match([A, A, [21, 1, 24, 5], FAR], [0.5, 0.9, 0.4, 0.3], [A, B], [False, True])
    assert found.order.tolist() == [1, 0, 2, 3]
    assert found.labels[0].tolist() == [0, FALSE_POSITIVE, IGNORED, FALSE_POSITIVE]


def test_metrics_worked_out_by_hand():
    metrics = score([match([A, FAR, B], [0.9, 0.8, 0.7], [A, B]), match([], [], [A, B])])
    assert metrics.ap50 == pytest.approx((26 + 25 * 2 / 3) / 101)
    assert (metrics.miss_at(0.1), metrics.miss_at(0.5)) == (0.75, 0.5)
    assert metrics.log_average_miss == pytest.approx(0.75 ** (7 / 9) * 0.5 ** (2 / 9))
    assert metrics.at(0.8) == {"precision": 0.5, "recall": 0.25, "fppi": 0.5}


def test_without_people_only_false_positives_are_measured():
    metrics = score([match([A], [0.9], []), match([], [], [])])
    assert metrics.at(0.5)["fppi"] == 0.5
    assert all(map(math.isnan, [metrics.ap50, metrics.miss_at(0.1), metrics.log_average_miss]))


@given(st.integers(0, 999))
def test_repeating_a_frame_equals_listing_it_again(seed):
    random = np.random.default_rng(seed)
    frames = [match(boxes, random.random(len(boxes)), *rest) for boxes, _, *rest in random_frames(seed, 8)]
    repeats = random.integers(0, 3, 8) + np.eye(8, dtype=int)[0]
    weighted, listed = Ranking(frames).metrics(repeats), score(np.repeat(frames, repeats))
    for name in ("ap50", "ap", "log_average_miss", "frames"):
        assert getattr(weighted, name) == pytest.approx(getattr(listed, name), nan_ok=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "prefix"), [("bbox", ""), ("keypoints", "keypoint_")])
def test_evaluate_equals_pycocotools(command, seed, kind, prefix):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    random = np.random.default_rng(seed)

    def entry(number, box, shown=1.0):
        points = box[:2] + (box[2:] - box[:2]) * np.linspace(0, 1, 17)[:, None]
        keypoints = np.column_stack([points, 2 * (random.random(17) < shown)]).ravel().tolist()
        extent = {"bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()], "area": 0.6 * np.prod(box[2:] - box[:2])}
        counts = {"image_id": number, "category_id": 1, "num_keypoints": sum(flag > 0 for flag in keypoints[2::3])}
        return {**counts, **extent, "keypoints": keypoints}

    images, labels, detections = [], [], []
    for number, (boxes, scores, truth, ignored) in enumerate(random_frames(seed), 1):
        images.append({"id": number, "file_name": f"{number}.png", "scene": "ab"[number % 2]})
        for box, flag in zip(truth, ignored.tolist(), strict=True):
            labels.append(entry(number, box, 0 if flag else 0.7) | {"iscrowd": int(flag), "id": len(labels) + 1})
        detections += [entry(number, box) | {"score": value} for box, value in zip(boxes, scores, strict=True)]
    document = {"info": {}, "images": images, "annotations": labels, "categories": [{"id": 1, "name": "person"}]}
    Path("labels.json").write_text(json.dumps(document))
    Path("found.json").write_text(json.dumps(detections))
    [ours] = command.evaluate("labels.json", "--detections=found.json", "--bootstrap=0")["detectors"].values()

    truth = coco.COCO("labels.json")
    for scene, metrics in [(None, ours), *ours["by"]["scene"].items()]:
        theirs = cocoeval.COCOeval(truth, truth.loadRes("found.json"), kind)
        theirs.params.imgIds = [image["id"] for image in images if scene in (None, image["scene"])]
        for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
            step()
        assert 0.1 < metrics[f"{prefix}ap50"] == pytest.approx(theirs.stats[1], abs=1e-9)
        assert scene or metrics[f"{prefix}ap"] == pytest.approx(theirs.stats[0], abs=1e-9)


def test_identities_worked_out_by_hand():
    def frame(*tracks):
        return [1, 2, 3], [A, B, FAR], [False, False, True], tracks, [A, B, FAR]

    counts = count_identities([frame(7, 8, 9)] * 3 + [frame(8, 7, 9), frame(8, -1, 9)])
    assert counts == IdentityCounts(true_positives=6, labels=10, detections=9, switches=2)
    assert (counts + counts).idf1 == 12 / 19
    assert count_identities([([], [], [], [], [])]) == IdentityCounts()


@pytest.mark.parametrize("seed", range(3))
def test_identities_equal_motmetrics(seed):
    motmetrics, random = pytest.importorskip("motmetrics"), np.random.default_rng(seed)
    frames, accumulator, tracks = [], motmetrics.MOTAccumulator(auto_id=True), np.arange(4)
    for _ in range(60):
        people, found = (np.flatnonzero(random.random(4) < 0.8) for _ in range(2))
        tracks = random.permutation(9)[:4] if random.random() < 0.1 else tracks
        truth = np.array(A) + people[:, None] * [6, 0, 6, 0]
        boxes = np.array(A) + (6 * found + random.normal(0, 2, len(found)))[:, None] * [1, 0, 1, 0]
        frames.append((people, truth, np.zeros(len(people)), tracks[found], boxes))
        ious = coco_ious(boxes, truth, np.zeros(len(truth), bool)).T
        accumulator.update(people, tracks[found], np.where(ious >= 0.5, 1 - ious, np.nan))
    expected = motmetrics.metrics.create().compute(accumulator, metrics=["idf1", "num_switches"]).iloc[0]
    counts = count_identities(frames)
    assert (counts.idf1, counts.switches) == pytest.approx(tuple(expected))
