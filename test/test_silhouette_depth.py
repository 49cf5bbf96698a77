import numpy as np
import pytest

from depth_body_detector import Camera, Detector, InputError, ModelError
from depth_body_detector.evaluation.metrics import match, score
from depth_body_detector.silhouette import SilhouetteDetector
from depth_body_detector.silhouette.depth import depth_edges
from depth_body_detector.stages.windows import OUTSIDE


@pytest.fixture(scope="module")
def scenes():
    pytest.importorskip("numba")
    from depth_body_detector.synthetic.sequences import render_sequence

    return [scene for seed in range(8) for scene in render_sequence(seed, 2, people=2, rate=1)]


@pytest.fixture
def train():
    pytest.importorskip("numba")
    pytest.importorskip("sklearn")
    from depth_body_detector.training import silhouette

    return silhouette.train


def ap50(model, scenes):
    detector, frames = Detector.load(model, min_score=0.01), []
    for scene in scenes:
        found, truth = detector.detect(scene.depth, scene.camera), scene.people
        frames.append(match(found.boxes, found.scores, [one.box for one in truth], [one.ignored for one in truth]))
    return score(frames).ap50


def test_the_shipped_model_finds_people_who_walk(scenes):
    assert ap50("silhouette_depth", scenes) > 0.5


def test_positions_and_masks_are_those_of_the_body(scenes):
    detector, errors, shares = Detector.load("silhouette_depth"), [], []
    for scene in scenes:
        found = detector.detect(scene.depth, scene.camera, masks=True)
        if len(found):
            errors.append(min(np.linalg.norm(found.positions[0] - person.position) for person in scene.people))
            shares.append(np.mean(scene.owners[found.masks[0]] > 0))
    assert len(errors) > 8 and np.median(errors) < 0.15 and np.median(shares) > 0.8


def test_a_bare_wall_is_nobody():
    wall = np.full((240, 320), 2500, np.uint16)
    assert len(Detector.load("silhouette_depth").detect(wall, Camera(285, 285, 160, 120))) == 0


@pytest.mark.parametrize(("beside", "edges"), [(4.0, 128), (0.0, 128), (3.05, 0), (1.5, 0), (OUTSIDE, 0)])
def test_only_the_things_own_outline_is_an_edge(beside, edges):
    metres = np.full((128, 64), 3, np.float32)
    metres[:, 40:] = beside
    assert len(depth_edges(metres, 3).strongest(600).rows) == edges


def test_a_depth_model_is_refused_for_colour():
    with pytest.raises(ModelError, match="does not take colour"):
        SilhouetteDetector.load("silhouette_depth")


def test_a_model_trained_on_few_scenes_runs_in_the_pipeline(tmp_path, train, scenes):
    train(out=tmp_path / "model", data=[], seed=0, scenes=80, command="train", depth=True)
    assert ap50(tmp_path / "model", scenes) > 0.3


@pytest.mark.parametrize(
    ("options", "cause"), [({"scenes": 3, "depth": True}, "at least"), ({"scenes": None}, "masks")]
)
def test_too_little_to_learn_from_is_refused(tmp_path, train, options, cause):
    with pytest.raises(InputError, match=cause):
        train(out=tmp_path / "model", data=[], seed=0, command="train", **options)
