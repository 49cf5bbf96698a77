import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from io_support import TOPIC, boxes_message, image, scene, stamp, still, write_ros1, write_ros2
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from depth_body_detector import Detector, Pipeline
from depth_body_detector.evaluation import mistakes
from depth_body_detector.evaluation.candidate_recall import covered_labels
from depth_body_detector.evaluation.job import LabelledFrame, Prediction
from depth_body_detector.evaluation.summary import Scoring
from depth_body_detector.frame import Frame
from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.coco_writer import write_labelled_set
from depth_body_detector.io.labels import Label, as_detections, labels_from
from depth_body_detector.manifest import SHIPPED

DEPTH, CAMERA, PEOPLE = scene()
FOUND = [
    Label(tuple(box), position=tuple(position)) for box, position in zip(PEOPLE.boxes, PEOPLE.positions, strict=True)
]
NEAR = Label((10, 10, 60, 200), position=(0, 0, 1.5), posture="standing", kind="adult", visible_share=1.0)
FAR = Label((200, 80, 230, 150), position=(1, 0, 6), posture="sitting", kind="child", visible_share=0.4)
GHOST = Label((100, 0, 140, 40), score=0.7)
HOSTILE = "<script>document.title='run'</script>$a_{$"


@pytest.fixture
def labelled(command):
    """A set whose labels are what the default model finds, and in one scene a person whom it cannot find."""
    with write_labelled_set(Path("set"), "test") as writer:
        writer.add("a/0.png", DEPTH, CAMERA, FOUND, scene="hall")
        writer.add("b/0.png", DEPTH, CAMERA, [*FOUND, Label((0, 0, 4, 4), distance_m=19)], scene=HOSTILE)
    return "set"


@pytest.fixture
def bag(command):
    """Twelve frames. Another detector finds NEAR 0.3 m too far, FAR in every third, and a ghost once."""
    with write_bag(Path("run")) as writer:
        for index in range(12):
            writer.add_frame(stamp(index), DEPTH, CAMERA)
            writer.add_labels(stamp(index), [NEAR, FAR, Label((300, 0, 320, 30), ignored=True)])
            found = [
                replace(NEAR, position=(0, 0, 1.8)),
                *([] if index % 3 else [replace(FAR, score=0.6)]),
                *([GHOST] if index == 5 else []),
            ]
            writer.add("/other", boxes_message(stamp(index) + 500, as_detections(found)), stamp(index) + 500)
    return "run"


def sole(results):
    [summary] = results["detectors"].values()
    return summary


def write_coco(names, **details):
    images = [{"id": number, "file_name": name, **details} for number, name in enumerate(names)]
    annotations = [{"image_id": number, "bbox": [10, 10, 50, 190]} for number in range(len(names))]
    Path("labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return "labels.json"


def test_figures_of_a_recorded_topic_worked_out_by_hand(command, bag):
    with write_labelled_set(Path("set"), "test") as writer:
        for index in range(12):
            writer.add(f"{index}.png", DEPTH[:16, :16], None, [NEAR, FAR], stamp_ns=stamp(index))
    summary = sole(command.evaluate(bag, "--detections", "/other", "--labels", "set"))
    by_topic = sole(command.evaluate(bag, "--detections", "/other"))
    assert by_topic | {"by": None} == summary | {"by": None}
    expected = {"people": 24, "recall": 16 / 24, "precision": 16 / 17, "fppi": 1 / 12, "miss_at_0.1_fppi": 8 / 24}
    expected |= {"position_error_m": 0.3, "distance_error_m": 0.3, "candidate_recall": None, "unanswered_frames": 0}
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    recalls = {by: {name: it["recall"] for name, it in groups.items()} for by, groups in summary["by"].items()}
    assert recalls == {
        "scene": {"run": 2 / 3},
        "distance": {"1 to 2 m": 1, "5 to 7 m": 1 / 3},
        "posture": {"standing": 1, "sitting": 1 / 3},
        "occlusion": {"none": 1, "heavy": 1 / 3},
        "kind": {"adult": 1, "child": 1 / 3},
    }
    low, high = summary["intervals"]["recall"]
    assert 0.5 <= low < summary["recall"] < high < 0.9
    assert summary["curve"]["miss"] == pytest.approx([1 / 2, 1 / 2, 1 / 3])
    assert sole(command.evaluate(bag, "--detections", "/other", "--min-score", 0.65))["recall"] == 0.5


def test_models_and_their_recorded_output_compare_side_by_side(command, labelled):
    shutil.copytree(SHIPPED / "default", "copy")
    command.detect(labelled, "--out", "found.jsonl")
    flags = ["--model", "default", "--model", "copy", "--detections", "found.jsonl"]
    detectors = command.evaluate(labelled, *flags)["detectors"]
    assert list(detectors) == ["default", "copy", "found.jsonl"]
    for summary in detectors.values():
        assert (summary["precision"], summary["recall"]) == (1, pytest.approx(1 - 1 / (2 * len(FOUND) + 1)))
        assert summary["position_error_m"] < 1e-3
    assert detectors["default"]["by"]["distance"]["7 m and more"]["candidate_recall"] < 1
    assert command("evaluate", labelled, *flags) == 0
    assert re.search(r"default +copy +found.jsonl\nAP50 ", command.out)


def test_a_bag_written_by_detect_scores_like_the_model(command):
    truth = [("/labels", boxes_message(stamp(index), PEOPLE)) for index in range(3)]
    write_ros2(Path("run"), [*still(3), *truth])
    command.detect("run", "--bag", "people")
    detectors = command.evaluate("run", "--model=default", "--detections=people", "--detections=people:/detections")
    assert [summary["ap"] for summary in detectors["detectors"].values()] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("rotation", [0, 180])
def test_a_window_covers_a_person_only_there_and_at_their_distance(rotation):
    detector, depth = Detector.load(rotation=rotation), DEPTH[::-1, ::-1] if rotation else DEPTH
    windows = detector.model.propose(Frame(depth, CAMERA, detector.settings))
    centre = (320, 240) - windows.centres[0] if rotation else windows.centres[0]
    box, distance = (*(centre - 5), *(centre + 5)), windows.distances[0]
    labels = [
        Label(box, distance_m=distance + 0.4),
        Label(box),
        Label(box, distance_m=30),
        Label(tuple(np.add(box, 900))),
    ]
    pipeline = Pipeline(detector)
    pipeline.process(depth, CAMERA, None)
    assert covered_labels(pipeline.proposals, CAMERA, labels) == [True, True, False, False]


@pytest.mark.parametrize(
    ("names", "details"),
    [
        (["frame_000003.png"], {}),
        (["depth/1700000000.099999.png"], {}),
        ([f"{stamp(3)}.png"], {}),
        (["anything.png"], {"stamp_ns": stamp(3)}),
    ],
)
def test_coco_labels_find_their_frame_in_a_bag(command, bag, names, details):
    summary = sole(command.evaluate(bag, "--labels", write_coco(names, **details), "--detections", "/other"))
    assert (summary["frames"], summary["recall"], summary["fppi"]) == (1, 1, 1)  # frame 3 has FAR, which these omit


def test_coco_labels_find_their_picture_by_the_end_of_its_path(command, labelled):
    results = command.evaluate(labelled, "--labels", write_coco(["upload/b/0.jpg"]))
    assert list(sole(results)["by"]["scene"]) == [HOSTILE]
    command.fails("evaluate", labelled, "--labels", write_coco(["0.png"]), saying=["labels.json", "match no frame"])


def test_labels_that_match_no_frame(command, bag):
    Path("old.json").write_text(earlier := '{"version": 1, "release": "0.1.0", "inputs": []}')
    flags = ["--labels", write_coco(["000099.png"]), "--json", "old.json"]
    command.fails("evaluate", bag, *flags, saying=["labels.json", "match no frame of run", "000099.png"])
    assert Path("old.json").read_text() == earlier
    results = command.evaluate(bag, "--labels", write_coco(["000001.png", "000099.png"]), status=1)
    assert (results["partial"], results["frames"]) == (True, 1)
    assert "1 of 2 labelled frames match no frame" in command.err
    command.fails("evaluate", bag, "--detections=/other", "--stamp-tolerance=0", saying=["/other", "match no frame"])


def test_labels_of_other_pictures_are_not_scored(command, bag):
    command.fails("evaluate", bag, "--labels", write_coco(["kitchen3.png"]), saying=["match no frame"])
    labels = write_coco(["3.png"], width=640, height=480)
    command.fails("evaluate", bag, "--labels", labels, saying=["frame 3", "320x240", "640x480"])


def test_an_empty_result_file_is_not_nobody(command, bag):
    Path("found.jsonl").touch()
    command.fails("evaluate", bag, "--detections=found.jsonl", saying=["found.jsonl", "no frame with a result"])


def test_a_detectors_topic_is_not_taken_for_the_truth(command):
    write_ros2(Path("run"), [*still(1), ("/detections", boxes_message(stamp(0), PEOPLE))])
    command.fails("evaluate", "run", saying=["run", "no labels found", "--labels", "/detections"])
    assert sole(command.evaluate("run", "--labels", "/detections"))["recall"] == 1


def test_other_classes_are_left_out_and_unknown_ones_are_named(command):
    other = boxes_message(stamp(0), as_detections([NEAR, GHOST]))
    for detection, name in zip(other.detections, ["0", "56"], strict=True):
        detection.results[0].hypothesis.class_id = name
    write_ros2(Path("run"), [*still(1), ("/gt", boxes_message(stamp(0), as_detections([NEAR]))), ("/yolo", other)])
    command.fails("evaluate", "run", "--detections=/yolo", saying=["/yolo", "'0', '56'", "--class-id"])
    summary = sole(command.evaluate("run", "--detections=/yolo", "--class-id=0"))
    assert summary["recall"] == summary["precision"] == 1


def test_recorded_boxes_need_no_frames(command, labelled, monkeypatch):
    monkeypatch.chdir(labelled)  # whose annotations.json is not what an absent --labels means
    topics = {"/gt": [NEAR, FAR], "/other": [NEAR]}
    write_ros2(Path("v1.0"), [(name, boxes_message(stamp(0), as_detections(it))) for name, it in topics.items()])
    assert sole(command.evaluate("v1.0", "--detections=v1.0:other", "--report=report.html"))["recall"] == 0.5


def test_vision_msgs_of_ros_1(command):
    types = get_typestore(Stores.ROS1_NOETIC)
    definitions = {
        "ObjectHypothesisWithPose": "int64 id\nfloat64 score\ngeometry_msgs/PoseWithCovariance pose",
        "BoundingBox2D": "geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
        "Detection2D": "ObjectHypothesisWithPose[] results\nBoundingBox2D bbox",
        "Detection2DArray": "Header header\nDetection2D[] detections",
    }
    for name, text in definitions.items():
        types.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    content = boxes_message(stamp(0), as_detections([NEAR]))
    [detection] = content.detections
    content.header.seq, detection.results[0].id, detection.results[0].score = 0, 1, 0.5
    vars(detection.bbox.center).update(vars(detection.bbox.center.position))
    with rosbag1.Writer("old.bag") as writer:
        connection = writer.add_connection("/people", content.__msgtype__, typestore=types)
        writer.write(connection, stamp(0), types.serialize_ros1(content, content.__msgtype__))
    write_ros1(Path("run.bag"), still(1))
    assert sole(command.evaluate("run.bag", "--labels", write_coco(["0.png"]), "--detections=old.bag", "--class-id=1"))[
        "ap"
    ] == pytest.approx(1)


def test_people_in_a_blind_frame_are_missed(command):
    truth = [("/gt", boxes_message(stamp(index), PEOPLE)) for index in range(2)]
    write_ros2(Path("run"), [*still(1), (TOPIC, image(0 * DEPTH, at=stamp(1))), *truth])
    summary = sole(command.evaluate("run", "--report", "report.html"))
    assert (summary["recall"], summary["unanswered_frames"]) == (0.5, 1)


def test_a_cut_off_bag_gives_partial_figures(command):
    info, *frames = still(6)
    pairs = [(("/gt", boxes_message(stamp(index), PEOPLE)), frame) for index, frame in enumerate(frames)]
    write_ros2(Path("run"), [info, *(entry for pair in pairs for entry in pair)])
    os.truncate("run/run.mcap", 3 * DEPTH.nbytes + 50_000)
    results = command.evaluate("run", "--report", "report.html", status=1)
    assert (results["partial"], results["frames"], sole(results)["recall"]) == (True, 3, 1)
    assert "These results are partial" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("rules", "status"), [(["recall>=0.6", "fppi <= .1"], 0), (["ap50>=0.9"], 3), (["candidate_recall>=0"], 3)]
)
def test_requirements_set_the_exit_status(command, bag, rules, status):
    command.evaluate(bag, "--detections=/other", *(f"--require={rule}" for rule in rules), status=status)
    assert ("not met" in command.err) == bool(status)


def test_many_recordings_are_scored_together(command, bag, labelled):
    together = command.evaluate(bag, labelled, "missing.bag", "--jobs=2", status=1)
    assert "missing.bag" in command.err
    assert sole(together) == sole(command.evaluate(bag, labelled))
    assert list(sole(together)["by"]["scene"]) == ["run", "hall", HOSTILE]


def test_a_colour_set(command):
    picture = np.full((140, 80, 3), 200, np.uint8)
    with write_labelled_set(Path("set"), "test") as writer:
        writer.add("a.jpg", picture, None, [Label((20, 20, 60, 120))])
    summary = sole(command.evaluate("set", "--model=silhouette", "--report=report.html"))
    assert (summary["people"], summary["recall"], summary["candidate_recall"]) == (1, 0, None)
    assert "data:image/jpeg" in Path("report.html").read_text()
    command.fails("evaluate", "set", saying=["a.jpg", "colour, not depth"])


def test_the_report_in_a_browser(command, labelled, tmp_path):
    shutil.copytree(SHIPPED / "default", "_my $model_{$")
    command.evaluate(labelled, "--model=default", "--model=_my $model_{$", "--report=report.html")
    page = Path("report.html").read_text()
    assert "<script" not in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)"', page))

    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("needs Chromium")
    # The report forbids scripts, so a page around it does the looking.
    Path("look.html").write_text(
        """<iframe src="report.html" onload="const page = this.contentDocument;
        document.body.textContent = JSON.stringify(
        {widths: [...page.images].map(image => image.naturalWidth), text: btoa(page.body.innerText)})"></iframe>"""
    )
    quiet = "--disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    flags = ["--headless", "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}", *quiet.split()]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", (tmp_path / "look.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    seen = json.loads(re.search(r"\{.*\}", shown.stdout)[0])
    assert len(seen["widths"]) == 4  # two plots, and the miss of each model
    assert all(seen["widths"])
    assert HOSTILE in b64decode(seen["text"]).decode("latin-1")


def test_identities_of_a_recorded_topic(command):
    with write_bag(Path("run")) as writer:
        for index in range(10):
            writer.add_labels(stamp(index), [replace(NEAR, track_id=1), replace(FAR, track_id=2)])
            found = [replace(NEAR, track_id=7 if index < 6 else 9), replace(FAR, track_id=8)]
            writer.add("/other", boxes_message(stamp(index), as_detections(found)), stamp(index))
    summary = sole(command.evaluate("run", "--detections=/other", "--require=idf1>=0.8", "--require=id_switches<=1"))
    assert (summary["idf1"], summary["id_switches"], summary["by"]["scene"]["run"]["idf1"]) == (0.8, 1, 0.8)


def test_a_model_is_tracked_through_the_frames_between_labels_as_by_detect(command, monkeypatch):
    labels = replace(PEOPLE, track_ids=np.arange(len(PEOPLE)))
    write_ros2(Path("run"), [*still(9), *(("/gt", boxes_message(stamp(index), labels)) for index in (5, 7))])
    command.detect("run", "--out=found.jsonl")
    times, process = [], Pipeline.process
    monkeypatch.setattr(Pipeline, "process", lambda *given, **named: times.append(given[3]) or process(*given, **named))
    model, recorded = command.evaluate("run", "--model=default", "--detections=found.jsonl")["detectors"].values()
    assert times == [stamp(index) / 1e9 for index in range(8)]
    assert (model["idf1"], model["id_switches"]) == (recorded["idf1"], recorded["id_switches"]) == (1, 0)


def test_skeletons_are_scored_where_the_labels_have_them(command):
    people = Detector.load().detect(DEPTH, CAMERA, keypoints=True)
    labels = [
        replace(label, joints=(joints + (0, 0.1, 0)).tolist(), facing=(-facing).tolist())
        for label, joints, facing in zip(labels_from(people), people.joints, people.facing, strict=True)
    ]
    labels[0] = replace(labels[0], posture="sitting" if labels[0].posture == "lying" else "lying")
    with write_labelled_set(Path("set"), "test") as writer:
        writer.add("a.png", DEPTH, CAMERA, labels)
    command.detect("set", "--keypoints", "--out=found.jsonl")
    expected = {
        "keypoint_ap": 1,
        "joint_error_m": 0.1,
        "facing_error_deg": 180,
        "posture_accuracy": 1 - 1 / len(people),
    }
    for summary in command.evaluate("set", "--model=default", "--detections=found.jsonl")["detectors"].values():
        assert {name: summary[name] for name in expected} == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("with_ids", [False, True])
def test_the_worst_mistakes_show_each_person_and_object_once(with_ids):
    frames = []
    for index in range(30):
        walker = replace(NEAR, box=tuple(np.add(NEAR.box, (3 * index, 0) * 2)), track_id=1 if with_ids else None)
        labels = [walker, *([replace(FAR, track_id=2 if with_ids else None)] if index == 20 else [])]
        frames.append(LabelledFrame(index, "", "hall", index * 10**9, labels, [Prediction(as_detections([GHOST]))]))
    scoring = Scoring(frames, 0, 0.5)
    assert [it.frames for it in mistakes.worst(mistakes.misses(scoring), scoring)] == [30, 1]
    assert [it.frames for it in mistakes.worst(mistakes.false_positives(scoring), scoring)] == [30]
