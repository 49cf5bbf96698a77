"""The shipped model may not fall below the figures in accuracy_baseline.json."""

import json
from pathlib import Path

import numpy as np
import pytest
from io_support import Command

from depth_body_detector import Camera, Detector
from depth_body_detector.evaluation.metrics import match
from depth_body_detector.io.results import read_results
from depth_body_detector.manifest import SHIPPED

BASELINE = json.loads(Path(__file__).with_name("accuracy_baseline.json").read_text())


def assert_holds(capsys, folder, baseline):
    [figures] = Command(capsys).evaluate(folder, "--bootstrap", 0)["detectors"].values()
    assert not {name: figures[name] for name, least in baseline["at_least"].items() if not figures[name] >= least}
    assert not {name: figures[name] for name, most in baseline["at_most"].items() if not figures[name] <= most}


@pytest.mark.parametrize("name", ["validation", "mountings"])
def test_on_real_frames(shared, capsys, name):
    assert_holds(capsys, shared / "data" / name, BASELINE[name])


def test_somebody_within_a_metre_at_the_edge_of_a_real_view_is_not_lost(shared, tmp_path, capsys):
    assert Command(capsys)("detect", shared / "data/recordings/crowd", "--out", tmp_path / "crowd.jsonl") == 0
    results = list(read_results(tmp_path / "crowd.jsonl"))[433:440]
    assert [(result.people.positions[:, 2] < 1).any() for result in results] == [True] * 7


def test_on_rendered_frames(tmp_path, capsys):
    pytest.importorskip("numba")
    assert Command(capsys)("synthesize", "--out", tmp_path / "set", "--kind", "each", "--frames", 200, "--seed", 1) == 0
    assert_holds(capsys, tmp_path / "set", BASELINE["rendered"])


def test_a_crowd_of_fifteen_is_found_whole():
    pytest.importorskip("numba")
    from depth_body_detector.synthetic import poses, rooms, sensors
    from depth_body_detector.synthetic.people import Person
    from depth_body_detector.synthetic.raster import View, camera_pose
    from depth_body_detector.synthetic.rng import Rng
    from depth_body_detector.synthetic.scenes import photograph
    from depth_body_detector.synthetic.stage import Spot, Stage

    rng, shape = Rng(0), (480, 848)
    stage = Stage(rng, View(Camera.from_field_of_view(87, shape), shape, camera_pose((0, 0, 1.6), -0.15)))
    for number, bearing in enumerate(np.linspace(-0.8, 0.8, 15)):
        y = 3.6 + 1.3 * (number % 2)
        stage.add_person(Person(rng).posed(poses.standing(rng)), Spot(bearing * y, y, rng.angle()), "crowd")
    rooms.floor(stage)
    scene = photograph(stage, "crowd", sensors.structured_light, 7, rng.fork(), rng.fork())
    found = Detector.load().detect(scene.depth, scene.camera)
    assert sorted(match(found.boxes, found.scores, [person.box for person in scene.people]).labels[0]) == [*range(15)]


def test_the_model_is_under_six_megabytes():
    assert sum(path.stat().st_size for path in (SHIPPED / "default").iterdir()) < 6e6
