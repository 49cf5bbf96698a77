import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from io_support import PROGRAM, TOPIC, contents, image, lines_of, png, scene, stamp, still, write_ros2

from depth_body_detector import Camera, Pipeline
from depth_body_detector.batch.runner import run_all
from depth_body_detector.batch.status import JobStatus
from depth_body_detector.checks.findings import Finding
from depth_body_detector.cli.main import COMMANDS
from depth_body_detector.io.bags.reader import Bag
from depth_body_detector.io.calibration import calibration_of, calibration_text
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.io.messages.image import stamp_ns
from depth_body_detector.io.messages.types import header, message
from depth_body_detector.io.options import BatchSettings, ReadingSettings
from depth_body_detector.io.recordings import Source, open_recording
from depth_body_detector.io.results import COLUMNS, read_results
from depth_body_detector.settings import Settings

DEPTH, CAMERA, PEOPLE = scene()


@pytest.fixture
def bag(command):
    return write_ros2(Path("run"), still(4))


@pytest.fixture
def bags(command):
    """Two sound recordings, with a broken one between them."""
    write_ros2(Path("bags/a"), still(2))
    Path("bags/b.bag").write_text("junk")
    write_ros2(Path("bags/c"), still(3))
    return "bags"


def test_help_loads_nothing_heavy():
    script = f"""
import sys
from depth_body_detector.cli.main import build_parser
for command in {list(COMMANDS)}:
    build_parser(command).format_help()
assert not (heavy := {{"numpy", "cv2", "onnxruntime", "rosbags", "torch"}} & set(sys.modules)), heavy
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_setting_is_a_checked_flag(command, bag, capsys):
    with pytest.raises(SystemExit):
        command("detect", "--help")
    text = capsys.readouterr().out
    for group in (Settings, ReadingSettings, BatchSettings):
        assert all(f"--{name.replace('_', '-')}" in text for name in group.declarations())
    command.fails("detect", bag, "--min-score", 7, saying=["min_score must be"])
    command.fails("detect", bag, "--model", "nowhere", saying=["nowhere", "default"])
    assert command.detect(bag, "--max-range", 0.3)[0]["people"] == []


def test_pictures_and_video(command, bag):
    command.detect(bag, "--pictures", "pictures", "--video", "people.mp4")
    assert sorted(map(str, contents("pictures"))) == [f"pictures/00000{index}_people.png" for index in range(4)]
    picture = cv2.imread("pictures/000000_people.png").astype(int)
    left, top, _, bottom = PEOPLE.boxes[0].round().astype(int)
    assert np.ptp(picture[(top + bottom) // 2, left]) > 100  # depth is nearly grey, a box is not
    video = cv2.VideoCapture("people.mp4")
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (4, 30)


def test_a_bag_of_detections_plays_beside_the_original(command, bag):
    for _ in range(2):  # its own earlier output is replaced
        lines = command.detect(bag, "--bag", "people")
    with Bag(Path("people")) as written:
        messages = list(written.messages(["/detections"]))
    for index, (line, (_, recorded, content)) in enumerate(zip(lines, messages, strict=True)):
        assert (recorded, stamp_ns(content), content.header.frame_id) == (stamp(index + 1) + 5, stamp(index), "optical")
        assert [it.id for it in content.detections] == [str(it["track_id"] or "") for it in line["people"]]
        assert content.detections[0].bbox.size_x == pytest.approx(PEOPLE.boxes[0, 2] - PEOPLE.boxes[0, 0])


def test_real_ros_reads_the_detections_in_a_bag(command, bag):
    kind = pytest.importorskip("vision_msgs.msg").Detection2DArray
    command.detect(bag, "--bag", "people")
    with Bag(Path("people")) as written:
        data = next(written.stored(["/detections"])).data
    [result] = pytest.importorskip("rclpy.serialization").deserialize_message(data, kind).detections[0].results
    assert result.hypothesis.class_id == "person"
    assert (result.hypothesis.score, result.pose.pose.position.z) == (PEOPLE.scores[0], PEOPLE.positions[0, 2])


def test_an_export_is_a_labelled_set_in_millimetres(command):
    write_ros2(Path("run"), [*still(0), ("/camera/depth/image", image(DEPTH / np.float32(10)))])
    command.detect("run", "--export", "set", "--depth-scale", 0.01)
    [frame] = read_labelled_set("set")
    np.testing.assert_array_equal(read_depth(frame.path), DEPTH)
    np.testing.assert_allclose([label.box for label in frame.labels], PEOPLE.boxes, atol=0.02)
    assert frame.camera == CAMERA
    assert cv2.imread("set/previews/000000.png", cv2.IMREAD_UNCHANGED).dtype == np.uint8


def test_partial_results_do_not_replace_whole_ones(command, bag):
    flags = ["--out", "out.jsonl", "--video", "out.avi", "--bag", "people"]
    command.detect(bag, *flags)
    os.truncate("run/run.mcap", 2 * DEPTH.nbytes + 50_000)
    before = contents(".")
    command.detect(bag, *flags, status=1)
    assert [line["partial"] for line in lines_of(Path("out.partial.jsonl"))] == [True, True]
    assert before.items() < contents(".").items()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_everything_as_it_was(command, signal_number):
    Path("frame.png").write_bytes(png(DEPTH))
    command.detect("frame.png", "--field-of-view=60", "--out=out.jsonl", "--video=out.avi")
    before = contents(".")
    arguments = ["detect", *["frame.png"] * 5000, "--field-of-view=60", "--out=out.jsonl", "--video=out.avi"]
    with subprocess.Popen(
        [*PROGRAM, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as process:
        while process.poll() is None and not any(Path().glob(".draft-*/*.avi")):
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert (process.communicate()[1].splitlines()[-1], process.returncode) == ("interrupted", 130)
    assert contents(".") == before


def test_a_failed_recording_is_named_and_a_rerun_does_only_that(command, bags, monkeypatch):
    command.detect(bags, "--out", "out.jsonl", "--video", "v.avi", status=1)
    assert "error: bags/b.bag: not a ROS 1 bag" in command.err
    assert [line["source"] for line in lines_of(Path("out.jsonl"))] == ["bags/a"] * 2 + ["bags/c"] * 3
    assert sorted(map(str, Path().glob("*.avi"))) == ["v-a.avi", "v-c.avi"]

    calls, detect = [], Pipeline.process
    monkeypatch.setattr(Pipeline, "process", lambda *given, **named: calls.append(1) or detect(*given, **named))
    Path("bags/b.bag").unlink()
    write_ros2(Path("bags/b"), still(1))
    for flags, change, frames in [
        ([], None, 1),
        ([], None, 0),
        ([], "bags/a/a.mcap", 2),
        (["--min-score=0.2"], None, 6),
    ]:
        calls.clear()
        if change:
            os.utime(change, (0, 0))
        command.detect(bags, "--out", "out.jsonl", "--video", "v.avi", *flags)
        assert (len(calls), len(lines_of(Path("out.jsonl")))) == (frames, 6)


def test_two_jobs_give_the_same_lines(command, bags):
    assert command.detect(bags, "--jobs", 2, status=1) == command.detect(bags, status=1)


@dataclass
class FatalJob:
    source: Source
    reads = writes = tuple

    def __call__(self, source, write, progress):
        if source.paths[0].name == "fatal":
            os._exit(1)
        write("done")
        return JobStatus(frames=1)


def test_a_recording_that_kills_its_worker_is_named_and_the_others_finish(monkeypatch):
    monkeypatch.setattr(FatalJob, "__module__", "__main__")  # so that workers get the class itself, not its name
    with run_all(
        [FatalJob(Source((Path(name),))) for name in ("fatal", "sound")], BatchSettings(jobs=2), None
    ) as parts:
        assert "fatal: its worker was lost" in parts[0].status.failure
        assert list(parts[1].lines()) == ["done"]


def test_a_dask_cluster_gives_the_same_results(command, bags, tmp_path):
    distributed = pytest.importorskip("distributed")
    expected = command.detect(bags, status=1)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        with cluster.get_client() as client:
            client.run(os.chdir, tmp_path.parent)
        command.detect(bags, "--cluster", cluster.scheduler_address, "--out", "out.jsonl", status=1)
    assert "b.bag: not a ROS 1 bag" in command.err
    assert lines_of(Path("out.jsonl")) == expected


def test_the_colour_model_takes_pictures_and_topics(command):
    from depth_body_detector.silhouette import SilhouetteDetector

    bgr = np.full((140, 80, 3), 200, np.uint8)
    cv2.ellipse(bgr, (40, 70), (16, 50), 0, 0, 360, (90, 40, 20), cv2.FILLED)
    expected = SilhouetteDetector.load(min_score=0).detect(bgr)
    assert len(expected)
    cv2.imwrite("a.png", bgr)
    write_ros2(Path("run"), [*still(1), ("/camera/color/image_raw", image(bgr[..., ::-1], "rgb8"))])
    for line in command.detect("a.png", "run", "--model=silhouette", "--min-score=0", "--pictures=pictures"):
        np.testing.assert_allclose([person["box"] for person in line["people"]], expected.boxes, atol=1e-3)
        assert line["people"][0]["position"] is None
    assert len(contents("pictures")) == 2
    command.fails("detect", "a.png", "--model=silhouette", "--rotation=90", saying=["rotation", "colour model"])


@pytest.mark.parametrize(("inputs", "columns"), [([], ["320x240", "640x480", "1280x960"]), (["run"], ["run"])])
def test_benchmark_reports_every_stage(command, bag, inputs, columns):
    assert command("benchmark", *inputs, "--seconds", 0, "--json", "times.json") == 0
    timings = json.loads(Path("times.json").read_text())["timings"]
    assert list(timings) == columns
    for stage in ("candidates", "classifier", "suppression", "tracking"):
        assert stage in timings[columns[0]]["stages_ms"]
        assert stage in command.out


def test_result_files_hold_what_the_pipeline_gives(command, bag):
    lines, pipeline = command.detect(bag, "--keypoints", "--out=out.jsonl", "--pictures=a"), Pipeline.load()
    assert not lines
    for result in read_results("out.jsonl"):
        people = pipeline.process(DEPTH, CAMERA, result.stamp_ns / 1e9, keypoints=True)
        assert result.people.postures.tolist() == people.postures.tolist()
        for name, *_ in COLUMNS.values():
            read = getattr(result.people, name)  # a column of nulls is read as none
            np.testing.assert_allclose(getattr(people, name), np.nan if read is None else read, atol=1e-3, err_msg=name)
    [person, *_] = command.detect(bag, "--pictures=b")[-1]["people"]
    assert "keypoints" not in person
    assert person["nearest"][2] < person["position"][2]
    assert np.abs(person["velocity"]).max() < 0.05
    assert (cv2.imread("a/000000_people.png") != cv2.imread("b/000000_people.png")).any(axis=2).sum() > 100


def test_a_model_without_keypoints_says_so_once(command, bags):
    old = Path(__file__).parent / "fixtures/model"
    command.fails("detect", bags, "--keypoints", "--model", old, saying=[old, "keypoints"])
    assert command.err.count("error:") == 1


def test_a_finding_is_printed_once_with_its_flag(command, bag, monkeypatch):
    found = {"depth_scale": Finding("info", "the unit is 0.2 mm; set `depth_scale`")}
    monkeypatch.setattr(Pipeline, "findings", found)
    command.detect(bag)
    assert [line for line in command.err.splitlines() if "unit" in line] == [
        f"note: run: {TOPIC}, frame 0: the unit is 0.2 mm; set --depth-scale"
    ]


def test_a_bags_transforms_give_velocities_in_the_fixed_frame(command):
    def link(parent, child, at, shift, turn=(0, 0, 0, 1)):
        transform = message("geometry_msgs/Transform", message("geometry_msgs/Vector3", *shift))
        transform.rotation = message("geometry_msgs/Quaternion", *turn)
        return message(
            "tf2_msgs/TFMessage", [message("geometry_msgs/TransformStamped", header(at, parent), child, transform)]
        )

    mount = link("base", "optical", 0, (0.2, 0, 1), (-0.5, 0.5, -0.5, 0.5))
    # The robot drives at 0.9 m/s; q and -q take turns.
    drive = [link("odom", "base", stamp(n), (0.03 * n, 0, 0), (0, 0, 0, (-1) ** n)) for n in range(0, 22, 3)]
    write_ros2(
        Path("run"),
        [*still(20), (TOPIC, image(DEPTH, at=stamp(40))), ("/tf_static", mount), *(("/tf", it) for it in drive)],
    )
    with open_recording("run", ReadingSettings(target_frame="odom")) as recording:
        pose = list(recording)[4].pose
    np.testing.assert_allclose(pose, [[0, 0, 1, 0.32], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]], atol=1e-6)
    *_, driving, late = command.detect("run", "--target-frame=odom")
    np.testing.assert_allclose(driving["people"][0]["velocity"], (0.9, 0, 0), atol=0.15)
    assert late["people"][0]["velocity"] is None
    assert "no transform to --target-frame" in command.err
    command.fails("detect", "run", "--target-frame=map", saying=["'optical'", "'map'", "base, odom"])


@pytest.mark.parametrize(
    ("turns", "factor", "flag"), [(1, 1, "--rotation"), (2, 1, "--rotation"), (0, 5, "--depth-scale")]
)
def test_a_turned_or_oddly_scaled_image_needs_no_flag(command, turns, factor, flag):
    near = DEPTH * (DEPTH < 13000)
    Path("upright.png").write_bytes(png(near))
    Path("odd.png").write_bytes(png(np.rot90(near * factor, turns)))
    for name, shape in (("upright", near.shape), ("odd", np.rot90(near, turns).shape)):
        camera = Camera(CAMERA.fx, CAMERA.fx, (shape[1] - 1) / 2, (shape[0] - 1) / 2)
        Path(f"{name}.yaml").write_text(calibration_text(calibration_of(camera, shape)))
    [upright] = command.detect("upright.png", "--camera=upright.yaml")
    [odd] = command.detect("odd.png", "--camera=odd.yaml", "--export=set")
    distances = [[person["position"][2] for person in line["people"]] for line in (upright, odd)]
    assert distances[0]
    assert distances[1] == pytest.approx(distances[0], abs=0.01)
    assert command.err.count(flag) == 1
    np.testing.assert_array_equal(read_depth(Path("set/odd.png")), np.rot90(near, turns))
