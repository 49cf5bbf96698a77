"""Depth files, folders and bags as other programs leave them."""

import gzip
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import (
    INFO,
    TOPIC,
    compressed,
    compressed_depth,
    image,
    info,
    png,
    scene,
    stamp,
    still,
    write_ros1,
    write_ros2,
    zstd_message,
)
from PIL import Image

from depth_body_detector import InputError
from depth_body_detector.io.calibration import calibration_of, calibration_text
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.io.messages.image import decode_colour, decode_depth
from depth_body_detector.io.messages.types import message
from depth_body_detector.io.messages.zstd import zstd
from depth_body_detector.io.options import ReadingSettings
from depth_body_detector.io.recordings import open_recording, sources

DEPTH, CAMERA, _ = scene()
METRES = DEPTH.astype(np.float32) / 1000
COLOUR = np.full((*DEPTH.shape, 3), (30, 90, 200), np.uint8)
JPEG = compressed("16UC1; jpeg compressed ", cv2.imencode(".jpg", COLOUR[..., 0])[1].tobytes())


def frames_in(path, **settings):
    """For each recording in an input, each frame with its image and camera."""
    reading, found = ReadingSettings(**settings), []
    for source in sources([path], reading.stream):
        with open_recording(source, reading) as recording:
            found.append([(frame, *frame.load()) for frame in recording])
    return found


def write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), values)


def snapshot(path, values=DEPTH, form="Z16"):
    values.tofile(path)
    write(path.with_suffix(".png"), COLOUR)
    rows = {"Frame Info: ": "", "Format": form, "Resolution x": 320, "Resolution y": 240, "Intrinsic:": ""}
    rows |= {"Fx": CAMERA.fx, "Fy": CAMERA.fy, "PPx": CAMERA.cx, "PPy": CAMERA.cy}
    path.with_name(f"{path.stem}_metadata.csv").write_text("".join(f"{key},{it}\r\n" for key, it in rows.items()))


def exr(path):
    write(path.with_suffix(".pfm"), METRES)
    path.write_bytes(b"dataWindow\0box2i\0" + struct.pack("<5i", 16, 0, 0, 319, 239))
    with pytest.raises(InputError, match="damaged"):  # this switches OpenCV's codec on
        read_depth(path)
    if not cv2.haveImageWriter(".exr"):
        pytest.skip("this OpenCV has no OpenEXR")
    write(path, np.dstack([METRES] * 3))


WIDE = np.where(DEPTH > 0, DEPTH, np.resize([-1, 2**31 - 1, 100_000], DEPTH.shape)).astype(np.int32)
DEPTH_FILES = {
    "a.pgm": lambda path: write(path, DEPTH),
    "max.pgm": lambda path: path.write_bytes(b"P5\n# ToF\n320 240\n%d\n" % DEPTH.max() + DEPTH.astype(">u2").tobytes()),
    "a.pfm": lambda path: write(path, METRES),
    "a.exr": exr,
    "three channels.png": lambda path: write(path, np.dstack([DEPTH] * 3)),
    "int32.tiff": lambda path: Image.fromarray(WIDE).save(path),
    "int32.npy": lambda path: np.save(path, WIDE),
    "int16.npy": lambda path: np.save(path, DEPTH.astype(">i2")),
    "batch.npy": lambda path: np.save(path, DEPTH[None, None].astype(np.uint64)),
    "a.npz": lambda path: np.savez_compressed(path, DEPTH),
    "rgbd.npz": lambda path: np.savez(path, rgb=COLOUR, depth=METRES, depth_conf=METRES * 0, K=np.eye(3)),
    "a_Depth.raw": snapshot,
}


@pytest.mark.parametrize("name", DEPTH_FILES)
def test_depth_files(tmp_path, name):
    DEPTH_FILES[name](tmp_path / name)
    [[(_, depth, _)]] = frames_in(tmp_path / name, field_of_view=60)
    np.testing.assert_array_equal(depth, METRES if depth.dtype.kind == "f" else DEPTH)


def test_integers_too_large_for_millimetres_keep_their_values(tmp_path):
    np.save(tmp_path / "a.npy", DEPTH.astype(np.uint32) * 100)
    np.testing.assert_array_equal(read_depth(tmp_path / "a.npy"), DEPTH * 100.0)


CAUSES = {
    "two.npz": (lambda path: np.savez(path, a=DEPTH, b=DEPTH), "any of its arrays a, b"),
    "cut.npz": (lambda path: path.write_bytes(b"PK\3\4"), "not a whole .npz"),
    "stack.npy": (lambda path: np.save(path, [DEPTH] * 2), "one frame"),
    "bytes.npy": (lambda path: np.save(path, COLOUR[..., 0]), "8-bit"),
    "cut.pgm": (lambda path: path.write_bytes(b"P5 320 240 65535\n"), "cut off"),
    "huge.pgm": (lambda path: path.write_bytes(b"P5 32000 24000 65535\n"), "32000x24000"),
    "depth.jpg": (lambda path: write(path, COLOUR[..., 0]), "JPEG keeps only 8 bits"),
    "lone.raw": (DEPTH.tofile, "lone_metadata.csv"),
    "a_Depth.png": (lambda path: snapshot(path.with_suffix(".raw")), "the depth is in a_Depth.raw"),
    "pointer.png": (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "Git LFS"),
    "pointer.bag": (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "Git LFS"),
    "wrong.db3": (lambda path: write_ros1(path, still(1)), "name it .bag"),
    "labels.zip": (Path.touch, "unpack it"),
    "walk.svo2": (Path.touch, "ZED"),
    "jpeg": (lambda path: write_ros2(path, [(f"{TOPIC}/compressed", JPEG)]), "JPEG has cut this depth"),
    "imu": (lambda path: write_ros2(path, [("/imu", message("sensor_msgs/Imu"))]), "no images; its topics: /imu"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_an_error_names_the_cause(command, name):
    make, cause = CAUSES[name]
    make(Path(name))
    command.fails("detect", name, "--field-of-view=60", saying=[name, cause])


@pytest.mark.parametrize(
    "patterns",
    [
        ("depth/{}.png", "rgb/{}.png", "ir/{}.png"),
        ("hall/depth/{}.png", "hall/color/{}.jpg", "hall/label-filt/{}.png"),
        ("depth/{}.png", "{}.jpg", "depth/masks/{}.png"),
        ("frame-{}.depth.png", "frame-{}.color.png", "frame-{}.confidence.png"),
        ("d{}.pgm", "r{}.ppm", "ir{}.pgm"),
    ],
)
def test_colour_and_other_images_beside_the_depth_are_passed_over(tmp_path, patterns):
    for number in (1, 2):
        for pattern, values in zip(patterns, (DEPTH, COLOUR, DEPTH[::-1]), strict=True):
            write(tmp_path / pattern.format(number), values)
    np.save(tmp_path / "intrinsics.npy", np.eye(3))
    for stream, pattern in (("depth", patterns[0]), ("colour", patterns[1])):
        [frames] = frames_in(tmp_path, field_of_view=60, stream=stream)
        assert [frame.source for frame, *_ in frames] == [str(tmp_path / pattern.format(n)) for n in (1, 2)]


def test_a_bad_frame_among_the_depth_is_not_passed_over(command):
    write(Path("set/depth/1.png"), COLOUR)
    write(Path("set/depth/2.png"), DEPTH)
    Path("set/depth/last.png").touch()
    Path("set/camera_info.yaml").write_text(calibration_text(calibration_of(CAMERA, DEPTH.shape)))
    assert [line["people"] is None for line in command.detect("set", status=1)] == [True, False, True]


def test_a_realsense_viewer_snapshot_brings_its_intrinsics(tmp_path):
    snapshot(tmp_path / "a_Depth.raw")
    snapshot(tmp_path / "a_Color.raw", COLOUR, "RGB8")
    [[(frame, _, camera)]] = frames_in(tmp_path)
    assert (frame.name, camera) == ("a_Depth.raw", CAMERA)


@pytest.mark.parametrize("with_info", [False, True])
def test_a_db3_of_the_realsense_sdk(tmp_path, with_info):
    def text(value):
        return message("std_msgs/String", value)

    sensor, near = "/device_0/sensor_0", DEPTH * (DEPTH < 16000)
    lens = f"width=320;height=240;fx={CAMERA.fx};ppx={CAMERA.cx};fy={CAMERA.fy};ppy={CAMERA.cy}"
    lens += ";model=None;coeffs=0,0,0,0,0"
    frames = f"{sensor}/Depth_0/image/data/compressedDepth"
    messages = [
        (f"{sensor}/Depth_0/image/camera_info", info(CAMERA, DEPTH.shape))
        if with_info
        else (f"{sensor}/Depth_0/camera_info", text(lens)),
        ("/device_0/sensor_1/Color_0/camera_info", text(lens.replace("fx=", "fx=1"))),
        ("/device_0/sensor_1/Color_0/image/data", image(near, "mono16")),
        (frames, compressed_depth(png(near * 4))),
        (f"{sensor}/option/Depth_Units/value", text("0.000250")),
        (frames, compressed_depth(png(near * 4))),
        (f"{sensor}/option/Depth_Units/value", text("0.001000")),
        (frames, compressed_depth(png(near))),
    ]
    [found] = frames_in(next(write_ros2(tmp_path / "sdk", messages, "sqlite3").glob("*.db3")))
    for (_, depth, camera), unit in zip(found, (1000, 1000, 1), strict=True):
        np.testing.assert_allclose(depth * unit, near, atol=0.01)
        assert camera == CAMERA


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_the_zstd_transport(compress):
    for values, layout in ((DEPTH, {"padding": 4, "big_endian": True}), (METRES, {})):
        np.testing.assert_array_equal(decode_depth(zstd_message(image(values, **layout), compress)), values)
    np.testing.assert_array_equal(decode_colour(zstd_message(image(COLOUR[..., ::-1], "rgb8"), compress)), COLOUR)


@given(st.integers(0, 60), st.binary(max_size=4), st.sampled_from([gzip.compress, zstd.compress]))
def test_damaged_zstd_data_is_read_or_refused(at, junk, compress):
    data = zstd_message(image(DEPTH[:16, :16]), compress).data.tobytes()
    for damaged in (data[:at], data[:at] + junk + data[at + len(junk) :]):
        try:
            assert decode_depth(compressed("zstd", damaged)).shape == (16, 16)
        except InputError as error:
            assert str(error)


@pytest.mark.parametrize(
    "sound", [("/compressedDepth", compressed_depth(png(DEPTH))), ("/zstd", zstd_message(image(DEPTH)))]
)
def test_the_transport_that_keeps_the_depth_is_chosen(tmp_path, sound):
    messages = [*still(0), (f"{TOPIC}/compressed", JPEG), (TOPIC + sound[0], sound[1])]
    [[(_, depth, camera)]] = frames_in(write_ros2(tmp_path / "run", messages))
    assert (depth.tolist(), camera) == (DEPTH.tolist(), CAMERA)


def split_into(folder, names, step=1):
    """One frame a file; the latched CameraInfo is only in the first."""
    folder.mkdir()
    for number, name in enumerate(names):
        messages = [*([] if number else still(0)), (TOPIC, image(DEPTH, at=stamp(number)))]
        if name.endswith(".bag"):
            write_ros1(folder / name, messages, first=number * step + bool(number))
        else:
            storage = "mcap" if name.endswith(".mcap") else "sqlite3"
            part = write_ros2(folder.with_name(f"part{number}"), messages, storage, first=number * step + bool(number))
            next(part.glob("part*")).rename(folder / name)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["9_walk_2026_03_01.db3", "10_walk_2026_03_01.db3", "11_walk_2026_03_01.db3"],
        ["old_name_0.mcap", "old_name_1.mcap", "old_name_2.mcap"],
        ["c.mcap", "a.mcap", "b.mcap"],
        ["2026-03-01_0.bag", "2026-03-01_1.bag", "2026-03-01_2.bag"],
    ],
)
def test_a_split_bag_without_metadata_is_one_recording(tmp_path, names):
    [frames] = frames_in(split_into(tmp_path / "walk", names))
    assert [(frame.index, frame.stamp_ns) for frame, *_ in frames] == [(n, stamp(n)) for n in range(3)]


def test_a_split_bag_whose_last_file_is_empty_is_partial(command):
    (split_into(Path("walk"), ["b.mcap", "c.mcap"]) / "a.mcap").touch()
    assert [line["partial"] for line in command.detect("walk", status=1)] == [True, True]


@pytest.mark.parametrize("step", [-1, 1000])
def test_bags_of_other_times_or_the_same_time_stay_apart(tmp_path, step):
    assert len(sources([split_into(tmp_path / "bags", ["run_0.mcap", "run_1.mcap"], step)])) == 2


def test_advice_names_the_flags(command):
    write_ros2(Path("run"), [(TOPIC, image(DEPTH)), (f"/other{INFO}", info(CAMERA, DEPTH.shape))])
    command.fails("detect", "run", saying=["--camera ", "--field-of-view ", "--info-topic "])
    assert "`" not in command.err
