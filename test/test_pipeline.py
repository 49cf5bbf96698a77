"""`Pipeline` as users call it."""

from dataclasses import replace

import numpy as np
import pytest

from depth_body_detector import Detector, InputError, Pipeline
from depth_body_detector.changes import ChangeDetector
from depth_body_detector.evaluation.timing import sample_frames
from depth_body_detector.frame import Frame
from depth_body_detector.manifest import ModelFolder, write_model
from depth_body_detector.settings import Settings
from depth_body_detector.stages.gate import fitted_windows

DEPTH, CAMERA = sample_frames(320)[3]
PEOPLE = Detector.load().detect(DEPTH, CAMERA)


def test_a_stream_gets_ids_and_a_still_does_not():
    pipeline = Pipeline.load()
    first, second = (pipeline.process(DEPTH, CAMERA, seconds) for seconds in (0.0, 0.1))
    assert first.track_ids.tolist() == second.track_ids.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(second.boxes, PEOPLE.boxes)
    assert pipeline.process(DEPTH, CAMERA, None).track_ids is None
    pipeline.reset()
    assert pipeline.process(DEPTH, CAMERA, 0.2).track_ids.tolist() == [4, 5, 6]


@pytest.mark.parametrize("rotation", [0, 180])
def test_proposals_lie_on_the_people_in_the_original_image(rotation):
    pipeline = Pipeline.load(rotation=rotation)
    people = pipeline.process(np.rot90(DEPTH, rotation // 90), CAMERA, None)
    centres, boxes = pipeline.proposals[:, None, :2], people.boxes
    assert len(people) == 3
    assert ((centres > boxes[:, :2]) & (centres < boxes[:, 2:])).all(axis=2).any(axis=0).all()


def test_rejected_detections_are_kept_apart():
    pipeline = Pipeline.load(min_score=PEOPLE.scores[1:].mean())
    pipeline.keep_rejected(0.5)
    assert pipeline.process(DEPTH, CAMERA, 0.0).track_ids.tolist() == [1, 2]
    np.testing.assert_array_equal(pipeline.rejected.boxes, PEOPLE.boxes[2:])


def test_a_colour_model_refuses_the_settings_of_depth():
    assert Pipeline.load("silhouette", min_score=0.3).takes_colour
    with pytest.raises(InputError, match="max_range does not apply"):
        Pipeline.load("silhouette", max_range=3)


@pytest.mark.parametrize("change", ["renamed", "reordered"])
def test_a_network_of_your_own_gives_its_outputs_by_name_or_in_order(tmp_path, change):
    onnx, folder = pytest.importorskip("onnx"), ModelFolder.open("default")
    graph = onnx.load_from_string(folder.read("stack.onnx"))
    if change == "renamed":
        graph = onnx.compose.add_prefix(graph, "my_", rename_inputs=False, rename_edges=False)
    else:
        graph.graph.output.reverse()
    files = {"stack.onnx": graph.SerializeToString(), "gate.onnx": folder.read("gate.onnx")}
    write_model(tmp_path / "mine", folder.manifest, files, "")
    np.testing.assert_array_equal(Detector.load(tmp_path / "mine").detect(DEPTH, CAMERA).boxes, PEOPLE.boxes)


def empty_room(seed):
    """A floor, a wall and a post, with fresh noise."""
    rays = np.maximum((np.arange(240)[:, None] - CAMERA.cy) / CAMERA.fy, 1e-6)
    room = np.minimum(1200 / rays, 6000) * np.random.default_rng(seed).normal(1, 0.004, DEPTH.shape)
    room[100:220, 10:50] = 2500
    return room.astype(np.uint16)


@pytest.mark.parametrize("arrival", [20, 31, 32, 40])
def test_a_still_room_is_not_searched_again_until_somebody_enters(arrival):
    pipeline, calls = Pipeline.load(), []
    model, body = pipeline.detector.model, Detector.load().detect(DEPTH, CAMERA, masks=True).masks[0]
    pipeline.detector.model = replace(model, candidates=lambda frame: calls.append(1) or model.candidates(frame))
    for index in range(arrival):
        assert not len(pipeline.process(empty_room(index), CAMERA, index / 30))
    assert len(calls) <= 22
    entered = np.where(body, DEPTH, empty_room(arrival))
    people = pipeline.process(entered, CAMERA, arrival / 30)
    assert len(people) == 1
    np.testing.assert_allclose(people.boxes, Detector.load().detect(entered, CAMERA).boxes)


def test_a_low_score_continues_the_track_of_somebody_close_for_a_while():
    detector = Detector.load()
    model, scores = detector.model, []
    body = detector.detect(DEPTH, CAMERA, masks=True).masks[0]
    depth = np.where(body, DEPTH - np.median(DEPTH[body]) + 900, 5000).astype(np.uint16)
    windows = fitted_windows(Frame(depth, CAMERA), PEOPLE.boxes[:1], np.array([0.9]))

    def classify(frame, windows):
        bodies = np.where(windows.cut(frame, (32, 24)) < 2, 1, -1).astype(np.float32)
        boxes = windows.from_pixels(np.tile(PEOPLE.boxes[:1], (len(windows), 1)))
        return {"scores": np.full(len(windows), scores[-1]), "boxes": boxes, "bodies": bodies}

    def counts(*given, **settings):
        pipeline = Pipeline(Detector(replace(model, gate=lambda *_: windows, classify=classify), Settings(**settings)))
        found = []
        for index, score in enumerate(given):
            scores.append(score)
            found.append(len(pipeline.process(depth, CAMERA, index / 10)))
        return found

    assert counts(0.3, 0.99, 0.99, 0.3, 0.05) == [0, 1, 1, 1, 0]
    assert counts(0.99, *[0.3] * 25)[15::10] == [1, 0]
    assert counts(0.99, 0.3, min_score=0.7) == [1, 0]


def test_a_small_change_that_stays_keeps_the_view_searched():
    changes, room = ChangeDetector(), np.full((240, 320), 5000, np.uint16)
    edged = room.copy()
    edged[100:109, 300:309] = 4000
    frames = [Frame(room if index < 33 else edged, CAMERA) for index in range(45)]
    searched = [changes.needs_search(frame, index / 30) for index, frame in enumerate(frames)]
    assert searched[32:] == [False] + [True] * 12
