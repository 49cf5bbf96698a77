"""The default recipe: its export, its data, resuming, and whole runs of the command."""

# ruff: noqa: E402

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import Command

for module in ("torch", "onnx", "sklearn", "numba", "safetensors"):
    pytest.importorskip(module)

import onnx
import safetensors.torch
import torch

from depth_body_detector import Detector, InputError
from depth_body_detector.detections import box_overlaps
from depth_body_detector.evaluation.timing import SAMPLE, sample_frames
from depth_body_detector.manifest import ModelFolder
from depth_body_detector.settings import Settings
from depth_body_detector.stages.network import Network
from depth_body_detector.synthetic import output
from depth_body_detector.synthetic.scenes import render_scene
from depth_body_detector.synthetic.sequences import render_sequence
from depth_body_detector.training.default import fitting, real_data
from depth_body_detector.training.default.augmentation import augmented
from depth_body_detector.training.default.checkpoints import Checkpoints
from depth_body_detector.training.default.export import export_gate
from depth_body_detector.training.default.losses import gate_loss
from depth_body_detector.training.default.networks import GateNetwork, StackNetwork
from depth_body_detector.training.default.packing import packed, unpacked
from depth_body_detector.training.default.recipe import load_start
from depth_body_detector.training.default.samples import PERSON, harvest, joined
from depth_body_detector.training.default.shapes import Proposals
from depth_body_detector.training.default.store import Store

VERSION_1 = Path(__file__).parent / "fixtures/model"


@pytest.fixture(scope="module")
def windows():
    gate = Detector.load().model.gate
    return [
        joined(part)
        for part in zip(*(harvest(render_scene(n), Proposals(), gate, None) for n in range(30)), strict=True)
    ]


def both_ways(network, graph, samples):
    depth, geometry = unpacked(samples["depth"], samples["geometry"][:, 2]), samples["geometry"]
    with torch.no_grad():
        trained = network.eval()(torch.from_numpy(depth)[:, None], torch.from_numpy(geometry))
    return [tensor.numpy() for tensor in trained], graph.run(depth, geometry)


@pytest.mark.parametrize("model", ["default", VERSION_1])
def test_the_exported_gate_agrees_with_its_network(windows, model):
    load_start(model, network := GateNetwork(), StackNetwork())
    (logits, boxes, offsets), exported = both_ways(network, Network(export_gate(network), Settings()), windows[0])
    people = windows[0]["role"] == PERSON
    assert np.abs(1 / (1 + np.exp(-logits)) - exported[0]).mean() < 0.02
    assert box_overlaps(boxes, exported[1])[people].mean() > 0.9
    assert np.abs(windows[0]["geometry"][:, 2:] + offsets - exported[2])[people].mean() < 0.05
    stored = both_ways(network, Detector.load(model).model.gate.network, windows[0])[1][0]
    np.testing.assert_allclose(stored.reshape(len(people), -1)[:, 0], exported[0][:, 0], atol=0.03)


def test_the_shipped_stack_agrees_with_its_network(windows):
    load_start("default", GateNetwork(), network := StackNetwork())
    (logits, boxes, bodies), exported = both_ways(
        network, Network(ModelFolder.open("default").read("stack.onnx"), Settings()), windows[1]
    )
    assert np.corrcoef(1 / (1 + np.exp(-logits)), exported[0])[0, 1] > 0.95  # the SVM has replaced the head
    assert box_overlaps(boxes, exported[1])[windows[1]["role"] == PERSON].mean() > 0.94  # negatives have no box
    assert ((bodies > 0) == (exported[2] > 0)).mean() > 0.99


def test_the_gate_may_propose_two_people_in_either_order():
    left, right = torch.tensor([[-0.3, -0.3, 0, 0.3]]), torch.tensor([[0, -0.3, 0.3, 0.3]])
    person, zero = torch.tensor([PERSON]), torch.zeros(1)
    batch = {"depth": None, "geometry": None, "role": person, "box": left, "offset": zero}
    batch |= {"second_role": person, "second_box": right, "second_offset": zero}

    def loss(*boxes):
        return gate_loss(lambda *_: (torch.full((1, 2), 9.0), torch.stack(boxes, 1), torch.zeros(1, 2)), batch)[0]

    assert loss(left, right) == loss(right, left) < 0.01
    assert loss(left, left) > 1


@pytest.mark.parametrize("name", ["gate.onnx", "stack.onnx", "keypoints.onnx"])
def test_no_pair_of_products_can_overflow_without_vnni(name):
    graph = onnx.load_from_string(ModelFolder.open("default").read(name)).graph
    weights = [onnx.numpy_helper.to_array(c) for c in graph.initializer if c.data_type == onnx.TensorProto.INT8]
    assert 0 < 2 * 255 * max(int(np.abs(weight).max()) for weight in weights) < 2**15


@given(st.floats(-1.3, 1.3), st.floats(1.4, 9))
def test_packing_keeps_depth_holes_and_the_outside(offset, distance):
    depth, distances = np.array([[[distance + offset, 0, -1]]], np.float32), np.array([distance], np.float32)
    np.testing.assert_allclose(unpacked(packed(depth, distances), distances), depth, atol=0.013)


def test_augmentation_moves_boxes_with_their_bodies():
    torch.manual_seed(0)
    body = torch.zeros(64, 32, 24, dtype=torch.bool)
    body[:, 8:24, 3:12] = True
    box = torch.tensor([[3 / 24, 8 / 32, 12 / 24, 24 / 32]]).repeat(64, 1) - 0.5
    codes = torch.full((64, 64, 48), 129, dtype=torch.uint8)
    batch = augmented({"depth": codes, "geometry": torch.ones(64, 3), "role": torch.ones(64), "box": box, "body": body})
    for mask, box in zip(batch["body"], batch["box"], strict=True):
        middle = (mask.nonzero().float().mean(dim=0).flip(0) + 0.5) / torch.tensor([24, 32]) - 0.5
        np.testing.assert_allclose(middle, (box[:2] + box[2:]) / 2, atol=0.04)


def test_an_interrupted_phase_goes_on_where_it_stopped(tmp_path, windows, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    store, losses = Store(1000, fitting.device()), []
    store.add(windows[0])
    monkeypatch.setattr(fitting, "_prepared", lambda step: step() or step)  # so that every step calls the loss

    def run(stop_at):
        def loss(network, batch):
            if len(losses) == stop_at:
                raise KeyboardInterrupt
            value, logits = gate_loss(network, batch)
            losses.append(value.item())
            return value, logits

        phase = fitting.Phase("gate", 40 * 64, 64, 5e-3)
        fitting.fit(GateNetwork(), loss, store, phase, Checkpoints(tmp_path / "model", "same"))

    with pytest.raises(KeyboardInterrupt):
        run(stop_at=31)
    run(stop_at=None)
    assert len(losses) == 40 + 2  # each start makes one step at rate zero
    assert np.mean(losses[32:35]) < 0.8 * np.mean(losses[:3])
    with pytest.raises(InputError, match="other settings"):
        Checkpoints(tmp_path / "model", "another")


def test_labelled_frames_give_bodies_and_empty_ones_rooms(tmp_path):
    scenes = [*render_sequence(1, 10, people=1), *render_sequence(1, 10, people=0)]
    output.write_set(tmp_path / "set", scenes, 20, "test")
    training, held_back = real_data.load(real_data.Sources(data=(tmp_path / "set",)))
    assert (len(training.labelled), len(training.scans.rooms), len(held_back.scans.rooms)) == (10, 8, 2)
    owners = training.labelled[0].owners
    assert np.count_nonzero(owners) == pytest.approx(np.count_nonzero(scenes[0].owners), rel=0.35)
    with pytest.raises(InputError, match="belongs under --data"):
        real_data.load(real_data.Sources(negatives=(tmp_path / "set",)))


def test_training_from_rendered_scenes_alone(tmp_path, capsys):
    assert Command(capsys)("train", "--out", tmp_path / "new", "--scenes", 60, "--views", 100, "--jobs", 2) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
    assert "--scenes 60 --views 100 --seed 0" in (tmp_path / "new/README.md").read_text()
    assert len(Detector.load(tmp_path / "new", min_score=0).detect(*sample_frames(320)[0]))


def test_fine_tuning_trains_both_networks_and_keeps_the_people_and_the_parents_settings(tmp_path, capsys):
    parent = shutil.copytree(ModelFolder.open("default").path, tmp_path / "parent")
    before = json.loads((parent / "manifest.json").read_text())
    before["candidates"]["farthest"], before["windows"]["shrink_within"], before["suppression"]["overlap"] = 8, 2.1, 0.5
    (parent / "manifest.json").write_text(json.dumps(before))
    output.write_recording(tmp_path / "site", render_sequence(5, 12, people=0, moving=True), 12, 30)
    flags = ["--negatives", tmp_path / "site", "--scenes", 100, "--views", 10, "--jobs", 2]
    assert Command(capsys)("train", "--from", parent, "--out", tmp_path / "mine", *flags) == 0
    assert len(Detector.load(tmp_path / "mine").detect(*sample_frames(320)[3], keypoints=True).joints) == 3
    after = json.loads((tmp_path / "mine/manifest.json").read_text())
    for name in ("candidates", "windows", "suppression", "threshold", "gate"):
        assert after[name] == before[name]
    assert after["training"]["data"] == [*before["training"]["data"], "`site`"]
    weights = [safetensors.torch.load_file(path / "weights.safetensors") for path in (parent, tmp_path / "mine")]
    for name in ("gate.head.weight", "stack.head.weight"):
        assert not torch.equal(weights[0][name], weights[1][name])


def test_keypoints_are_added_to_a_model_of_version_1(tmp_path, capsys):
    flags = ["--recipe", "keypoints", "--from", VERSION_1, "--scenes", 16, "--views", 20, "--jobs", 1]
    assert Command(capsys)("train", "--out", tmp_path / "posed", *flags) == 0
    assert "keypoints.onnx" in (tmp_path / "posed/README.md").read_text()
    people = Detector.load(tmp_path / "posed").detect(*sample_frames(320)[3], keypoints=True)
    np.testing.assert_array_equal(people.boxes, Detector.load(VERSION_1).detect(*sample_frames(320)[3]).boxes)
    assert people.keypoints.shape == (3, 17, 3)


def test_augmentation_moves_keypoints_with_the_image_and_swaps_sides_in_a_mirror():
    torch.manual_seed(0)
    codes = torch.full((64, 64, 48), 200, dtype=torch.uint8)
    codes[:, 14:20, 31:37] = 100  # a near square at the left shoulder
    keypoints = torch.zeros(64, 17, 4)
    keypoints[:, 5] = torch.tensor([34 / 48 - 0.5, 17 / 64 - 0.5, 0, 1])
    facing = torch.tensor([[1.0, 0, 0]]).repeat(64, 1)
    batch = augmented({"depth": codes, "geometry": torch.full((64, 3), 2.0), "keypoints": keypoints, "facing": facing})
    assert set(batch["facing"][:, 0].tolist()) == {-1, 1}
    for depth, moved, facing in zip(batch["depth"][:, 0], batch["keypoints"], batch["facing"], strict=True):
        square = ((depth > 0) & (depth < 2.2)).nonzero().float()
        x, y, _, visible = moved[5 if facing[0] > 0 else 6]
        assert visible
        if len(square) > 28:  # or a hole has bitten into it
            np.testing.assert_allclose(square.mean(dim=0) + 0.5, [(y + 0.5) * 64, (x + 0.5) * 48], atol=1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--from", "default"], "needs something to learn"),
        (["--from", "silhouette", "--negatives", SAMPLE], "of the default recipe"),
        (["--negatives", "nowhere"], "nowhere: no such file"),
        (["--data", SAMPLE], "takes labelled sets"),
        (["--recipe", "paper", "--from", "default"], "--from does not apply"),
        (["--recipe", "keypoints"], "needs --from"),
        (["--scenes", 3], "at least 50"),
    ],
)
def test_bad_requests_are_refused_before_any_work(tmp_path, capsys, flags, cause):
    command = Command(capsys)
    assert command("train", "--out", tmp_path / "model", *flags) == 1
    assert cause in command.err
    assert not list(tmp_path.iterdir())
