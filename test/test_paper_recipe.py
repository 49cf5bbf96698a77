"""`train --recipe paper`, at the smallest size."""

from functools import partial

import numpy as np
import pytest

for module in ("torch", "onnx", "sklearn", "numba"):
    pytest.importorskip(module)

from depth_body_detector import Camera, Detector, InputError  # noqa: E402
from depth_body_detector.cli.main import main  # noqa: E402
from depth_body_detector.io.coco_writer import write_labelled_set  # noqa: E402
from depth_body_detector.manifest import ModelFolder  # noqa: E402
from depth_body_detector.training.paper import autoencoder, recipe, samples, stack  # noqa: E402
from depth_body_detector.training.paper.export import compiled  # noqa: E402


def train(out, data=(), scenes=3, stages=2):
    recipe.train(out=out, data=data, seed=0, scenes=scenes, command="", stages=stages)


def test_three_stages_train_and_run_in_the_detector(tmp_path, monkeypatch):
    monkeypatch.setattr(stack, "PATCHES", 2000)
    monkeypatch.setattr(stack, "RATES", (0.5,))
    monkeypatch.setattr(stack, "Inversion", partial(stack.Inversion, steps=2))
    monkeypatch.setattr(stack, "train_autoencoder", partial(autoencoder.train_autoencoder, iterations=30))
    monkeypatch.setattr(recipe, "MOST_BODIES", recipe.FEWEST_BODIES)
    assert main(["train", "--recipe", "paper", "--stages", "3", "--scenes", "50", "--out", str(tmp_path)]) == 0

    layers, inversions = recipe.read_stack(ModelFolder.open(tmp_path))
    assert (len(layers), len(inversions)) == (3, 2)
    assert "20 body and 120 non-body" in (tmp_path / "README.md").read_text()
    detector = Detector.load(tmp_path)
    bodies = samples.body_windows(samples.rendered_examples("unseen by the test's model", 24))
    others = samples.non_body_windows({example: None for example, _ in bodies}, np.random.default_rng(0))
    body_score, other_score = (
        np.mean(
            [detector.model.classify(example.frame, example.windows[[index]])["scores"] for example, index in part[:20]]
        )
        for part in (bodies, others)
    )
    assert body_score > other_score


def test_the_shipped_graph_computes_the_features_of_its_float_weights():
    """Its margin must be a linear function of them, with the weights that stand in the graph."""
    import onnx

    folder, [example] = ModelFolder.open("paper"), samples.rendered_examples("test", 1)
    body = onnx.load_from_string(folder.read("stack.onnx")).graph.node[0].attribute[0].g
    [weights] = [onnx.numpy_helper.to_array(tensor) for tensor in body.initializer if tensor.name == "weights"]
    windows = example.windows[:6]
    margins = compiled(stack.feature_stack(*recipe.read_stack(folder)))(example.images(windows)) @ weights
    scores = Detector.load("paper").model.classify(example.frame, windows)["scores"].astype(float)
    assert np.ptp(np.log(scores / (1 - scores)) - margins) < 0.05 < np.ptp(margins)


@pytest.mark.parametrize(("settings", "message"), [({"stages": 0}, "stages must be"), ({}, "too little to learn")])
def test_impossible_training_is_refused_and_writes_nothing(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path / "model", **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("value", "camera", "cause"), [(2000, None, "intrinsics"), (0, Camera(60, 60, 32, 24), "no depth readings")]
)
def test_an_unusable_frame_is_named(tmp_path, value, camera, cause):
    with write_labelled_set(tmp_path / "set", "") as writer:
        writer.add("odd.png", np.full((48, 64), value, np.uint16), camera, [])
    with pytest.raises(InputError, match=f"odd.png.*{cause}"):
        train(tmp_path / "model", [tmp_path / "set"])
