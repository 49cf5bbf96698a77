"""The shipped `paper` model."""

import numpy as np
import pytest

from depth_body_detector import Camera, Detector
from depth_body_detector.detections import box_overlaps
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.manifest import SHIPPED


@pytest.fixture(scope="module")
def detector():
    return Detector.load("paper")


def test_it_finds_the_one_person_and_nothing_else_in_the_corridor(detector, shared):
    images = [image for image in read_labelled_set(shared / "data/validation") if image.scene == "tof_corridor"]
    assert images
    for image in images:
        people, [label] = detector.detect(read_depth(image.path), image.camera, masks=True), image.labels
        assert len(people) == 1
        assert box_overlaps(people.boxes[0], np.array(label.box)) > 0.5
        assert people.positions[0, 2] == pytest.approx(label.distance_m, abs=0.15)
        assert 0.3 < people.masks.sum() / np.prod(np.subtract(label.box[2:], label.box[:2])) < 1


def test_a_wall_is_nobody(detector):
    assert len(detector.detect(np.full((144, 176), 3000, np.uint16), Camera(125, 125, 87.5, 71.5))) == 0


def test_it_is_under_five_megabytes():
    assert sum(file.stat().st_size for file in (SHIPPED / "paper").iterdir()) < 5e6
