import struct
import tracemalloc
import zlib
from array import array
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import cloud, compressed, compressed_depth, image, png, rvl

from depth_body_detector import BlindFrameError, Camera, InputError
from depth_body_detector.io.messages.cloud import camera_from_cloud
from depth_body_detector.io.messages.image import COLOUR_TYPES, decode_colour, decode_depth
from depth_body_detector.io.messages.rvl import decode_rvl

RANDOM = np.random.default_rng(0)
DEPTH = (RANDOM.integers(400, 9000, (24, 32)) * (RANDOM.random((24, 32)) > 0.2)).astype(np.uint16)
METRES = np.where(DEPTH > 0, DEPTH / 1000, np.nan).astype(np.float32)
CAMERA = Camera(30, 31, 15.25, 12.5)
FORMS = {
    "16UC1": image(DEPTH),
    "mono16": image(DEPTH, "mono16"),
    "padded": image(DEPTH, padding=3),
    "big-endian": image(DEPTH, big_endian=True, padding=8),
    "compressed": compressed("16UC1; png compressed ", png(DEPTH)),
    "compressed, old format string": compressed("png", png(DEPTH)),
    "PNG, named": compressed_depth(png(DEPTH), "16UC1; compressedDepth png"),
    "PNG, unnamed": compressed_depth(png(DEPTH)),
    "RVL, named": compressed_depth(rvl(DEPTH), "16UC1; compressedDepth rvl"),
    "RVL, unnamed": compressed_depth(rvl(DEPTH)),
}


def forged_png(columns, rows):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", columns, rows, 16, 0, 0, 0, 0)
    return png(DEPTH)[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png(DEPTH)[33:]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("container", [np.asarray, lambda data: array("B", data.tobytes())], ids=["rosbags", "rclpy"])
def test_every_form_gives_the_same_depth(form, container):
    depth = decode_depth(replace(FORMS[form], data=container(FORMS[form].data)))
    assert depth.dtype == np.uint16
    np.testing.assert_array_equal(depth, DEPTH)


@pytest.mark.parametrize(
    "content",
    [
        image(METRES),
        image(METRES, big_endian=True, padding=1),
        cloud(DEPTH, CAMERA),
        cloud(DEPTH, CAMERA, big_endian=True),
    ],
)
def test_floats_keep_their_values(content):
    np.testing.assert_array_equal(decode_depth(content), METRES)


@pytest.mark.parametrize("codec", [png, rvl])
def test_compressed_floats_are_inverse_depth(codec):
    scale = 100 * 101  # as compressed_depth_image_transport does by default
    offset = 1 - scale / 10
    inverse = np.nan_to_num(scale / METRES + offset).astype(np.uint16)
    metres = decode_depth(compressed_depth(codec(inverse), "32FC1; compressedDepth", (scale, offset)))
    np.testing.assert_allclose(metres, METRES, rtol=1e-3)


def test_rvl_of_a_frame_worked_out_by_hand():
    # 2 zeros, 2 readings: +5 is zigzag 10 (nibbles A 1), -1 is 1; then 252 zeros (C F 3) and no reading.
    payload = struct.pack("<IIII", 16, 16, 0x22A11CF3, 0)
    assert decode_rvl(np.frombuffer(payload, np.uint8)).ravel().tolist() == [0, 0, 5, 4] + [0] * 252


@given(st.integers(0, 999), st.integers(16, 40), st.sampled_from([0, 0.05, 0.5, 1]), st.sampled_from([2, 5000, 65536]))
def test_rvl_round_trip(seed, rows, holes, highest):
    random = np.random.default_rng(seed)
    depth = (random.integers(1, highest, (rows, 17)) * (random.random((rows, 17)) >= holes)).astype(np.uint16)
    np.testing.assert_array_equal(decode_rvl(np.frombuffer(rvl(depth), np.uint8)), depth)


def test_a_cloud_gives_its_own_intrinsics():
    assert camera_from_cloud(cloud(DEPTH, CAMERA)) == CAMERA
    with pytest.raises(BlindFrameError):
        camera_from_cloud(cloud(0 * DEPTH, CAMERA))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (image(DEPTH.astype(np.uint8), "mono8"), "'mono8' is not depth"),
        (image(np.zeros((24, 32, 3), np.uint8), "rgb8"), "'rgb8' is not depth"),
        (compressed("rgb8; jpeg compressed bgr8", b"\xff\xd8"), "'rgb8' is not depth"),
        (compressed("16UC1; jpeg compressed ", cv2.imencode(".jpg", DEPTH.astype(np.uint8))[1].tobytes()), "JPEG"),
        (compressed("16UC1; jpeg compressed ", b""), "empty"),
        (replace(image(DEPTH), data=np.zeros(9, np.uint8)), "has 9 bytes"),
        (replace(image(DEPTH), step=32), "step of 32 bytes"),
        (replace(image(DEPTH), width=0, height=0), "0x0"),
        (compressed_depth(b""), "cut off"),
        (compressed_depth(png(DEPTH)[:-200]), "cut off"),
        (compressed_depth(rvl(DEPTH)[:-200]), "cut off"),
        (compressed_depth(rvl(DEPTH)[:8] + b"\x0f" + b"\xff" * 99), "damaged"),
        (compressed_depth(png(DEPTH), "32FC1; compressedDepth", (0, 0)), "quantisation"),
        (replace(cloud(DEPTH, CAMERA), height=1, width=24 * 32), "not organised"),
        (replace(cloud(DEPTH, CAMERA), fields=[]), "field 'x'"),
        (replace(cloud(DEPTH, CAMERA), point_step=12), "field 'z' lies outside"),
        (cloud(DEPTH, CAMERA, axes=lambda x, y, z: (z, -x, -y)), "optical frame"),
    ],
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(content)


@pytest.mark.parametrize("side", [4097, 12000, 2**31 - 1])
def test_oversized_frames_are_refused_before_allocation(side):
    decode_depth(FORMS["compressed"])  # Pillow's own set-up
    forgeries = [
        replace(image(DEPTH), width=side, height=side, step=2 * side),
        replace(cloud(DEPTH, CAMERA), width=side, height=side),
        compressed("16UC1; png compressed", forged_png(side, side)),
        compressed_depth(forged_png(side, side)),
        compressed_depth(struct.pack("<II", side, side) + rvl(DEPTH)[8:]),
    ]
    tracemalloc.start()
    try:
        for content in forgeries:
            with pytest.raises(InputError, match="4096"):
                decode_depth(content)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("error")
def test_mangled_messages_raise_input_errors_and_print_nothing(capfd):
    random = np.random.default_rng(1)
    for content in [*FORMS.values(), cloud(DEPTH, CAMERA)] * 100:
        data = content.data[: random.choice([len(content.data), random.integers(1, len(content.data))])].copy()
        places = random.integers(0, min(len(data), random.choice([60, 10**6])), random.integers(1, 6))
        data[places] = random.integers(0, 256, len(places))
        with suppress(InputError):
            assert decode_depth(replace(content, data=data)).ndim == 2
    assert capfd.readouterr() == ("", "")


def test_a_flipped_bit_in_a_png_is_not_read_as_depth():
    data = bytearray(png(DEPTH))
    data[-40] ^= 1
    with pytest.raises(InputError, match="damaged"):
        decode_depth(compressed_depth(bytes(data)))


def as_ros(content):
    from sensor_msgs.msg import Image

    fields = {name: getattr(content, name) for name in ("height", "width", "encoding", "step")}
    return Image(**fields, is_bigendian=int(content.is_bigendian), data=array("B", content.data.tobytes()))


@pytest.mark.parametrize("values", [DEPTH, METRES, METRES.astype(float)], ids=["16UC1", "32FC1", "64FC1"])
@pytest.mark.parametrize("layout", [{}, {"big_endian": True}], ids=str)  # some releases of cv_bridge ignore padding
def test_depth_equals_cv_bridge(values, layout):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    content = as_ros(image(values, **layout))
    np.testing.assert_array_equal(decode_depth(content), bridge.imgmsg_to_cv2(content))


@pytest.mark.parametrize("encoding", sorted(set(COLOUR_TYPES) - {"8UC1", "8UC3", "yuv422_yuy2", "uyvy", "yuyv"}))
def test_colour_equals_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    content = as_ros(image(RANDOM.integers(0, 256, (24, 32, COLOUR_TYPES[encoding][0]), np.uint8), encoding))
    np.testing.assert_array_equal(decode_colour(content), bridge.imgmsg_to_cv2(content, "bgr8"))


def test_colour_comes_as_bgr():
    bgr = RANDOM.integers(0, 256, (24, 32, 3), np.uint8)
    for content in (image(bgr[..., ::-1], "rgb8", padding=5), compressed("rgb8; png compressed bgr8", png(bgr))):
        np.testing.assert_array_equal(decode_colour(content), bgr)
    with pytest.raises(InputError, match="'16UC1' is not colour"):
        decode_colour(image(DEPTH))
