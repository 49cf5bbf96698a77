"""Every kind of recording, and every trouble that one can hold, through `detect`."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from io_support import (
    INFO,
    TOPIC,
    assert_same_people,
    cloud,
    compressed,
    compressed_depth,
    image,
    info,
    png,
    rvl,
    scene,
    stamp,
    still,
    write_ros1,
    write_ros2,
)

from depth_body_detector import Camera, Detector
from depth_body_detector.camera import ray_image
from depth_body_detector.io.calibration import calibration_of, calibration_text
from depth_body_detector.io.messages.types import message
from depth_body_detector.io.options import ReadingSettings
from depth_body_detector.io.recordings import open_recording

DEPTH, CAMERA, PEOPLE = scene()
METRES = DEPTH.astype(np.float32) / 1000
GREY = image((DEPTH >> 5).astype(np.uint8), "mono8")


@pytest.fixture
def bag(tmp_path):
    """Writes frames as a bag, after the scene's CameraInfo or another."""
    return lambda *frames, calibration=None: write_ros2(
        tmp_path / "bag", [(INFO, calibration or info(CAMERA, DEPTH.shape)), *((TOPIC, frame) for frame in frames)]
    )


def split(folder, messages, storage="mcap", metadata=True):
    """As `ros2 bag record --max-bag-size` leaves it; numbers 9 and 10 do not sort as text."""
    folder.mkdir()
    half, names = len(messages) // 2, []
    for number, part in ((9, messages[:half]), (10, messages[half:])):
        written = write_ros2(folder.with_name(f"part{number}"), part, storage, first=half * (number - 9))
        [file] = written.glob("part*")
        names.append(file.rename(folder / f"{folder.name}_{number}{file.suffix}").name)
    if metadata:
        (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information:\n  relative_file_paths: {names}\n")
    return folder


def inner(folder):
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")


STORAGES = {
    "ROS 1": lambda path, messages: write_ros1(path.with_suffix(".bag"), messages),
    "ROS 1, lz4": lambda path, messages: write_ros1(path.with_suffix(".bag"), messages, "lz4"),
    "ROS 1, bz2": lambda path, messages: write_ros1(path.with_suffix(".bag"), messages, "bz2"),
    "MCAP": write_ros2,
    "MCAP, zstd chunks": lambda path, messages: write_ros2(path, messages, "mcap", "storage"),
    "MCAP, zstd file": lambda path, messages: write_ros2(path, messages, "mcap", "file"),
    "MCAP, bare": lambda path, messages: inner(write_ros2(path, messages)),
    "MCAP, split": split,
    "SQLite": lambda path, messages: write_ros2(path, messages, "sqlite3"),
    "SQLite, zstd messages": lambda path, messages: write_ros2(path, messages, "sqlite3", "message"),
    "SQLite, zstd file": lambda path, messages: write_ros2(path, messages, "sqlite3", "file"),
    "SQLite, bare": lambda path, messages: inner(write_ros2(path, messages, "sqlite3")).rename(
        path.with_name("#1?.db3")
    ),
    "SQLite, split without metadata": lambda path, messages: split(path, messages, "sqlite3", metadata=False),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_every_storage_gives_the_same_lines(command, tmp_path, storage):
    path = STORAGES[storage](tmp_path / "my run", still(3))
    lines = command.detect(path)
    assert [(line["source"], line["frame"], line["stamp_ns"]) for line in lines] == [
        (str(path), n, stamp(n)) for n in range(3)
    ]
    for line in lines:
        assert list(line) == ["version", "source", "frame", "stamp_ns", "people"]
        assert_same_people(line, PEOPLE)


@pytest.mark.parametrize("storage", [name for name in STORAGES if "bz2" not in name])
def test_a_cut_off_bag_keeps_its_first_frames_marked_as_partial(command, tmp_path, storage):
    random = np.random.default_rng(0)  # frames that differ, or compression would put them all in the first half
    frames = [image(DEPTH + random.integers(0, 4, DEPTH.shape, np.uint16) * (DEPTH > 0), at=stamp(n)) for n in range(9)]
    path = STORAGES[storage](tmp_path / "run", [*still(0), *((TOPIC, frame) for frame in frames)])
    file = min(path.glob("run*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    lines = command.detect(path, status=1)
    assert 4 <= len(lines) < 9
    assert [(line["stamp_ns"], line["partial"]) for line in lines] == [(stamp(n), True) for n in range(len(lines))]
    assert all(line["people"] is not None for line in lines)
    assert f"error: {path}: " in command.err
    assert "cut off" in command.err


def test_damage_within_a_bag_ends_it_there(command, tmp_path):
    file = inner(write_ros2(tmp_path / "run", still(16), "mcap", "storage"))
    data = file.read_bytes()
    file.write_bytes(b"junk".join(data.rsplit(b"\x28\xb5\x2f\xfd", 1)))  # the last chunk's zstd signature
    lines = command.detect(file, status=1)
    assert 0 < len(lines) < 16
    assert lines[0]["partial"]


def test_a_missing_split_is_damage(command, tmp_path):
    (split(tmp_path / "run", still(5)) / "run_10.mcap").unlink()
    assert [line["partial"] for line in command.detect(tmp_path / "run", status=1)] == [True, True]
    assert "run_10.mcap: No such file" in command.err


def test_messages_left_in_a_write_ahead_log_are_read(command, tmp_path):
    file = inner(write_ros2(tmp_path / "run", still(1), "sqlite3"))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT 3, topic_id, timestamp + 1, data FROM messages WHERE id = 2")
        database.commit()
        shutil.copytree(tmp_path / "run", tmp_path / "killed")
    assert len(command.detect(tmp_path / "killed")) == 2


def with_holes_as(values):
    holes = np.resize(np.array(values, np.float32), DEPTH.shape)
    return np.where(DEPTH > 0, METRES, holes)


def test_every_encoding_gives_the_same_people(command, tmp_path):
    topics = {
        "image": [
            image(DEPTH, "mono16"),
            image(DEPTH, padding=6),
            image(DEPTH, big_endian=True),
            image(np.where(DEPTH > 0, DEPTH, 65535).astype(np.uint16)),
            image(with_holes_as([np.nan, np.inf, -np.inf])),
        ],
        "image/compressed": [compressed("16UC1; png compressed", png(DEPTH))],
        "image/compressedDepth": [
            compressed_depth(payload, f"16UC1; compressedDepth{name}")
            for payload, codec in ((png(DEPTH), " png"), (rvl(DEPTH), " rvl"))
            for name in ("", codec)
        ],
    }
    for number, (name, frames) in enumerate(topics.items()):
        path = write_ros2(tmp_path / str(number), [*still(0), *((f"/camera/depth/{name}", frame) for frame in frames)])
        for line, _ in zip(command.detect(path), frames, strict=True):
            assert_same_people(line, PEOPLE)


def test_an_organised_cloud_needs_no_camera_info(command, tmp_path):
    camera = Camera(*np.round([CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy], 2))
    [line] = command.detect(write_ros2(tmp_path / "bag", [("/points", cloud(DEPTH, camera))]))
    assert_same_people(line, Detector.load().detect(DEPTH, camera))


@pytest.mark.parametrize(
    "calibration",
    [
        info(CAMERA.scaled(2, 2), (480, 640)),
        info(Camera(2 * CAMERA.fx, 2 * CAMERA.fy, 2 * CAMERA.cx, 2 * CAMERA.cy), (480, 640), binning_x=2, binning_y=2),
        info(
            replace(CAMERA, cx=CAMERA.cx + 64, cy=CAMERA.cy + 32),
            (480, 640),
            roi=message("sensor_msgs/RegionOfInterest", 64, 32, 240, 320, False),
        ),
    ],
    ids=["decimated", "binned", "region"],
)
def test_camera_info_of_another_size(command, bag, calibration):
    assert_same_people(command.detect(bag(image(DEPTH), calibration=calibration))[0], PEOPLE)


def test_camera_info_that_comes_late_serves_earlier_frames_and_the_latest_wins(tmp_path):
    zoomed, frame = replace(CAMERA, fx=400, fy=400), (TOPIC, image(DEPTH))
    messages = [frame, (INFO, info(CAMERA, DEPTH.shape)), frame, (INFO, info(zoomed, DEPTH.shape)), frame]
    with open_recording(write_ros2(tmp_path / "bag", messages)) as recording:
        assert [frame.load()[1] for frame in recording] == [CAMERA, CAMERA, zoomed]


def test_another_cameras_info_is_not_taken(command, tmp_path):
    colour = info(CAMERA, DEPTH.shape)
    colour.header.frame_id = "colour"
    path = write_ros2(tmp_path / "bag", [("/camera/color/camera_info", colour), (TOPIC, image(DEPTH))])
    command.fails("detect", path, saying=[path, "missing intrinsics", "--field-of-view", "/camera/color/camera_info"])
    (tmp_path / "c.yaml").write_text(calibration_text(calibration_of(CAMERA, DEPTH.shape)))
    for flags in (["--camera", tmp_path / "c.yaml"], ["--info-topic", "camera/color/camera_info"]):
        assert_same_people(command.detect(path, *flags)[0], PEOPLE)


def test_camera_info_in_the_same_frame_is_found(command, tmp_path):
    calibration = info(CAMERA, DEPTH.shape)
    calibration.header.frame_id = "optical"
    path = write_ros2(tmp_path / "bag", [("/tof/info", calibration), (TOPIC, image(DEPTH))])
    assert_same_people(command.detect(path)[0], PEOPLE)


@pytest.mark.parametrize(
    ("k", "cause"), [([0] * 9, "uncalibrated"), ([0.8, 0, 0.5, 0, 1.1, 0.5, 0, 0, 1], "0-1 units")]
)
def test_useless_camera_info(command, bag, k, cause):
    path = bag(image(DEPTH), calibration=info(CAMERA, DEPTH.shape, k=np.array(k, float), p=np.zeros(12)))
    command.fails("detect", path, saying=[path, INFO, cause])
    assert command.detect(path, "--field-of-view", 60)[0]["people"] is not None


def test_rectified_frames_take_the_projection_matrix(tmp_path):
    raw = replace(CAMERA, fx=400, distortion=(-0.2, 0.05, 0, 0, 0))
    calibration = info(raw, DEPTH.shape, p=info(CAMERA, DEPTH.shape).p)
    path = write_ros2(
        tmp_path / "bag", [(INFO, calibration), (TOPIC, image(DEPTH)), ("/camera/depth/image_rect", image(DEPTH))]
    )
    for topic, expected in ((TOPIC, raw), ("/camera/depth/image_rect", CAMERA)):
        with open_recording(path, ReadingSettings(topic=topic)) as recording:
            assert next(iter(recording)).load()[1] == expected


@pytest.mark.parametrize(("values", "scale"), [(DEPTH.astype(np.float32), 0.001), (DEPTH // 1000, None)])
def test_other_units_are_never_nobody(command, bag, values, scale):
    path = bag(image(values))
    if scale:
        assert_same_people(command.detect(path)[0], PEOPLE)
        assert f"--depth-scale to {scale}" in command.err
    else:
        command.fails("detect", path, saying=[path, "--depth-scale"])


def test_the_realsense_sdks_recorded_unit_is_applied(command, tmp_path):
    sensor, near = "/device_0/sensor_0", np.where(DEPTH < 16000, DEPTH, 0)
    messages = [
        (f"{sensor}/option/Depth Units/value", message("std_msgs/Float32", 0.00025)),
        (f"{sensor}/Depth_0/info/camera_info", info(CAMERA, DEPTH.shape)),
        (f"{sensor}/Depth_0/image/data", image(near * 4, "mono16")),
        (f"{sensor}/Infrared_1/image/data", image(near, "mono16")),
    ]
    path = write_ros1(tmp_path / "l515.bag", messages)
    for flags in ([], ["--depth-scale", 0.00025]):
        assert_same_people(command.detect(path, *flags)[0], Detector.load().detect(near, CAMERA))


def test_radial_distance(command, bag):
    radial = METRES * np.sqrt(1 + np.square(ray_image(CAMERA, DEPTH.shape)).sum(axis=2))
    assert_same_people(command.detect(bag(image(radial)), "--radial")[0], PEOPLE)


def test_an_upside_down_camera(command, bag):
    turned = replace(CAMERA, cx=319 - CAMERA.cx, cy=239 - CAMERA.cy)
    [line] = command.detect(bag(image(DEPTH[::-1, ::-1]), calibration=info(turned, DEPTH.shape)), "--rotation", 180)
    boxes = (320, 240, 320, 240) - PEOPLE.boxes[:, [2, 3, 0, 1]]
    assert_same_people(line, replace(PEOPLE, boxes=boxes, positions=PEOPLE.positions * (-1, -1, 1)))


def test_an_ignore_mask(command, bag, tmp_path):
    mask = np.zeros(DEPTH.shape, np.uint8)
    left, top, right, bottom = PEOPLE.boxes[0].astype(int)
    mask[top:bottom, left:right] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    [line] = command.detect(bag(image(DEPTH)), "--ignore-mask", tmp_path / "mask.png", "--min-score", 0)
    assert_same_people(line, Detector.load(min_score=0).detect(DEPTH * (mask == 0), CAMERA))


def test_a_size_that_changes(command, bag, tmp_path):
    large = DEPTH.repeat(2, axis=0).repeat(2, axis=1)
    lines = command.detect(bag(image(DEPTH), image(large), image(DEPTH)), "--video", tmp_path / "v.mp4")
    assert_same_people(lines[1], Detector.load().detect(large, CAMERA.scaled(2, 2)))
    assert cv2.VideoCapture(str(tmp_path / "v.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


def test_nobody_differs_from_blind(command, bag):
    wall = np.full_like(DEPTH, 3000)
    lines = command.detect(bag(image(wall), image(0 * wall), image(np.full_like(METRES, np.nan))))
    assert [line["people"] for line in lines] == [[], None, None]
    assert "blind" in lines[1]["error"]
    assert "warning: " in command.err


def test_a_wholly_blind_recording_fails(command, bag):
    command.fails("detect", bag(image(0 * DEPTH)), saying=["bag", "blind"])


def test_bad_messages_do_not_cost_the_good_ones(command, bag):
    lines = command.detect(bag(GREY, b"\0\1\0\0junk", replace(image(DEPTH), step=3), image(DEPTH)), status=1)
    assert [line["people"] for line in lines[:3]] == [None] * 3
    assert_same_people(lines[3], PEOPLE)
    assert "'mono8' is not depth" in command.err
    assert "2 more frames" in command.err


def test_tracks_last_and_start_again_when_the_bag_loops(command, bag):
    lines = command.detect(bag(*(image(DEPTH, at=stamp(index)) for index in [*range(60, 65), *range(5)])))
    ids = [line["people"][0]["track_id"] for line in lines]
    assert None not in (ids[3], ids[8])
    assert ids[3] == ids[4] != ids[8] == ids[9]


def test_an_eight_bit_topic_is_named_with_its_encoding(command, bag):
    path = bag(GREY)
    command.fails("detect", path, saying=[path, "no topic holds depth", f"{TOPIC} (mono8)"])
    command.fails("detect", path, "--topic", TOPIC, saying=[path, TOPIC, "'mono8' is not depth"])


def test_the_depth_topic_is_found_among_others(command, tmp_path):
    others = [
        ("/camera/ir/image_raw", image(DEPTH[::-1], "mono16")),
        ("/camera/mono/image_raw", GREY),
        (f"{TOPIC}/compressedDepth", compressed_depth(png(DEPTH[::-1]))),
        ("/camera/depth/points", cloud(DEPTH[::-1], CAMERA)),
    ]
    assert_same_people(command.detect(write_ros2(tmp_path / "bag", [*others, *still(1)]))[0], PEOPLE)


def test_several_depth_topics_are_listed(command, tmp_path):
    path = write_ros2(tmp_path / "bag", [*still(1), ("/rear/depth/image", image(DEPTH))])
    command.fails("detect", path, saying=[path, "--topic", TOPIC, "/rear/depth/image"])
    command.fails("detect", path, "--topic", "/depth", saying=[path, TOPIC, "/rear/depth/image"])
    assert len(command.detect(path, "--topic", TOPIC[1:])) == 1


def test_a_folder_of_pictures_in_natural_order(command, tmp_path):
    cv2.imwrite(str(tmp_path / "9.png"), DEPTH)
    cv2.imwrite(str(tmp_path / "10.TIF"), DEPTH)
    cv2.imwrite(str(tmp_path / "10.tiff"), METRES)
    np.save(tmp_path / "11.npy", METRES[..., None].astype(float))
    for name in ("._9.png", "9.jpg", "9_people.png", "notes.txt"):
        (tmp_path / name).write_text("not depth")
    (tmp_path / "camera_info.yaml").write_text(calibration_text(calibration_of(CAMERA, DEPTH.shape)))
    lines = command.detect(tmp_path)
    assert [line["source"] for line in lines] == [
        str(tmp_path / name) for name in ("9.png", "10.TIF", "10.tiff", "11.npy")
    ]
    for line in lines:
        assert_same_people(line, PEOPLE)
        assert line["stamp_ns"] is line["people"][0]["track_id"] is None
    assert [line["stamp_ns"] for line in command.detect(tmp_path, "--fps", 10, "--every", 2)] == [0, 200_000_000]


BAD_INPUTS = {
    "missing.bag": (lambda path: None, "no such file"),
    "missing.png": (lambda path: None, "no such file"),
    "folder": (lambda path: path.mkdir(), "holds no frames"),
    "silent": (lambda path: write_ros2(path, []), "no messages"),
    "notes.txt": (lambda path: path.write_text("hello"), "unknown kind"),
    **{f"empty{end}": (lambda path: path.touch(), "empty") for end in (".bag", ".mcap", ".db3", ".png", ".json")},
    **{
        f"junk{end}": (lambda path: path.write_text("junk" * 99), "not a")
        for end in (".bag", ".mcap", ".db3", ".png", ".npy")
    },
    "cut.png": (lambda path: path.write_bytes(png(DEPTH)[:5000]), "cut off"),
    "grey.png": (lambda path: path.write_bytes(png(DEPTH.astype(np.uint8))), "8-bit"),
    "colour.png": (lambda path: path.write_bytes(png(np.zeros((99, 99, 3), np.uint8))), "colour"),
    "wide.png": (lambda path: path.write_bytes(png(np.ones((20, 5000), np.uint16))), "5000x20"),
    "wide.npy": (lambda path: np.save(path, np.ones((20, 5000), np.uint16)), "5000x20"),
    "pickle.npy": (lambda path: np.save(path, np.array([{}])), "file of numbers"),
    "micrometres.npy": (lambda path: np.save(path, DEPTH * np.float32(1000)), "--depth-scale"),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_bad_input_is_named_and_the_old_output_stays(command, tmp_path, name):
    make, cause = BAD_INPUTS[name]
    make(tmp_path / name)
    (out := tmp_path / "out.jsonl").write_text(earlier := '{"version": 1, "source": "earlier"}')
    command.fails("detect", tmp_path / name, "--field-of-view", 60, "--out", out, saying=[tmp_path / name, cause])
    assert out.read_text() == earlier


def test_a_picture_without_intrinsics(command, tmp_path):
    (tmp_path / "a.png").write_bytes(png(DEPTH))
    command.fails("detect", tmp_path / "a.png", saying=["a.png", "missing intrinsics", "--camera"])


def test_real_bags_of_one_frame_in_three_transports_agree(shared):
    frames = []
    for name in ("raw", "compressed", "compressedDepth"):
        with open_recording(
            shared / f"data/recordings/spot_{name}.bag", ReadingSettings(field_of_view=90)
        ) as recording:
            frames += [frame.load()[0] for frame in recording]
    assert frames[0].shape == (240, 424)
    assert frames[0].any()
    np.testing.assert_array_equal(frames, [frames[0]] * 3)


def test_a_realsense_sdk_bag_opens_with_no_options(command, shared):
    lines = command.detect(shared / "data/recordings/realsense_sdk.bag")
    assert [line["people"] is not None for line in lines] == [True, True]
