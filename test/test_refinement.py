"""Uncertain detections are classified again in a mirror."""

import numpy as np
import pytest

from depth_body_detector import Camera
from depth_body_detector.frame import Frame
from depth_body_detector.stages.refinement import Refinement, RefiningClassifier
from depth_body_detector.stages.suppression import Suppression
from depth_body_detector.stages.windows import Windows

FRAME = Frame(np.full((240, 320), 3000, np.uint16), Camera(300, 300, 159.5, 119.5))
BOX = [-0.25, -0.25, 0.25, 0.25]


def refined(columns, first, second):
    """Scores and boxes in pixels. The second pass sees a body in the left half of its mirrored window."""
    answers = {False: (first, BOX), True: (second, [-0.5, -0.25, 0, 0.25])}

    def network(frame, windows, mirrored=False):
        scores, box = answers[mirrored]
        assert len(windows) == len(scores)
        return {"scores": np.array(scores), "boxes": np.tile(box, (len(scores), 1))}

    windows = Windows.of([column, 120, 80, 80, 3] for column in columns)
    outputs = RefiningClassifier(network, Refinement(), Suppression())(FRAME, windows)
    return outputs["scores"], np.array(windows.pixel_boxes(FRAME, outputs["boxes"]))


def test_only_the_uncertain_get_the_mean_of_both_passes():
    scores, boxes = refined([50, 160, 270], [0.95, 0.5, 0.1], [0.9])
    assert scores == pytest.approx([0.95, 0.75, 0.1])
    # The second window is 91 pixels wide, and its box lies from column 160 to 205.5.
    np.testing.assert_allclose(boxes[:, [0, 2]], [[30, 70], [150, 192.75], [250, 290]])


def test_a_duplicate_neither_costs_a_pass_nor_takes_the_place_of_a_rejected_detection():
    assert refined([100, 102], [0.95, 0.7], [])[0][0] == 0.95
    assert refined([100, 102], [0.8, 0.7], [0.01])[0].max() < 0.2
