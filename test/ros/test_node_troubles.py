"""What users of depth cameras trip over, one test each."""

import struct
import threading
from dataclasses import replace

import cv2
import io_support
import numpy as np
import pytest
from ros_support import BEST_EFFORT, LATCHED, RELIABLE, assert_same, image, info, values

from depth_body_detector import Detector, Pipeline
from depth_body_detector.camera import ray_image
from depth_body_detector.io.calibration import calibration_of, calibration_text
from depth_body_detector.io.messages.detections import people_in
from depth_body_detector.io.messages.image import stamp_ns
from depth_body_detector.ros import node as node_module
from depth_body_detector.ros.conversions.clouds import POINT_FIELDS
from depth_body_detector.ros.diagnostics import ERROR, OK, WARN
from depth_body_detector.ros.frame_queue import GapCounter

messages = pytest.importorskip("sensor_msgs.msg")


def subscribed_reliability(robot):
    subscriptions = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/depth/image")
    return [subscription.qos_profile.reliability for subscription in subscriptions]


@pytest.mark.parametrize("qos", [RELIABLE, BEST_EFFORT], ids=["reliable", "best effort"])
def test_qos_follows_the_publisher(robot, scene, expected, qos):
    robot.start()
    robot.connect(scene, qos)
    assert_same(robot.ask(scene.depth), expected)
    assert subscribed_reliability(robot) == [qos.reliability]


def test_silence_lists_the_topics_that_exist(robot, capfd, monkeypatch):
    monkeypatch.setattr(node_module, "SILENCE", 0.3)
    robot.advertise("camera/depth/image_raw", matched=False)
    robot.start()
    robot.status("no frames on", f"{robot.namespace}/camera/depth/image_raw", level=ERROR)
    assert "[WARN]" in capfd.readouterr().err


def test_a_camera_that_stalls_is_reported(robot, scene, monkeypatch):
    monkeypatch.setattr(node_module, "SILENCE", 0.5)
    robot.start()
    robot.connect(scene)
    robot.ask(scene.depth)
    robot.status("no frames on", "stalled", level=ERROR)


def test_a_topic_of_another_type_is_named(robot):
    robot.advertise("depth/image", messages.LaserScan, matched=False)
    robot.start()
    robot.status("carries sensor_msgs/msg/LaserScan", level=ERROR)


def test_without_camera_info_the_field_of_view_setting_is_named(robot, scene, expected, capfd):
    robot.start()
    robot.send(scene.depth)
    robot.status("no CameraInfo", "field_of_view", level=ERROR)
    assert not robot.answers and "field_of_view" in capfd.readouterr().err

    robot.calibrate(info(scene.camera, scene.depth.shape))  # once, and with a stamp of zero
    for _ in range(3):
        assert_same(robot.ask(scene.depth), expected)


def test_the_first_frame_waits_for_the_camera_info_behind_it(robot, scene, expected, monkeypatch):
    monkeypatch.setattr("depth_body_detector.ros.intrinsics.TIMEOUT", 10)
    robot.start()
    robot.send(scene.depth)
    robot.calibrate(info(scene.camera, scene.depth.shape))
    assert_same(robot.wait(lambda: robot.answers)[0], expected)


def test_a_field_of_view_stands_in_for_camera_info(robot, scene, expected):
    robot.start(field_of_view=float(np.degrees(2 * np.arctan(scene.depth.shape[1] / 2 / scene.camera.fx))))
    assert_same(robot.ask(scene.depth), expected)


def test_a_calibration_file_stands_in_for_camera_info(robot, scene, expected, tmp_path):
    (tmp_path / "camera.yaml").write_text(calibration_text(calibration_of(scene.camera, scene.depth.shape)))
    robot.start(calibration=str(tmp_path / "camera.yaml"))
    assert_same(robot.ask(scene.depth), expected)


def test_camera_info_of_another_size_binned_or_with_a_region(robot, scene, expected):
    camera, (rows, columns) = scene.camera, scene.depth.shape
    decimated = info(camera.scaled(2, 2), (2 * rows, 2 * columns))
    binned = info(replace(camera, **{name: 2 * getattr(camera, name) for name in ("fx", "fy", "cx", "cy")}), (480, 640))
    binned.binning_x = binned.binning_y = 2
    cropped = info(replace(camera, cx=camera.cx + 50, cy=camera.cy + 20), (300, 500))
    cropped.roi = messages.RegionOfInterest(x_offset=50, y_offset=20, height=rows, width=columns)
    robot.start()
    for calibration in (decimated, binned, cropped):
        robot.calibrate(calibration)
        assert_same(robot.ask(scene.depth), expected)


def test_a_new_calibration_holds_from_the_next_frame(robot, scene, expected):
    robot.start()
    for stamp, shift in enumerate((0, 0, 20, 20, 0)):
        calibration = info(replace(scene.camera, cy=scene.camera.cy + shift), scene.depth.shape)
        calibration.header.stamp.sec = stamp
        robot.calibrate(calibration)
        heights = expected.positions[:, 1] - shift * expected.positions[:, 2] / scene.camera.fy
        np.testing.assert_allclose(people_in(robot.ask(scene.depth)).positions[:, 1], heights, atol=0.03)


def test_impossible_camera_info_is_named(robot, scene):
    robot.start()
    in_shares = info(replace(scene.camera, cx=0.5, cy=0.5), scene.depth.shape)
    for calibration, cause in ((messages.CameraInfo(), "uncalibrated"), (in_shares, "0-1 units")):
        robot.calibrate(calibration)
        robot.send(scene.depth)
        robot.status("depth/camera_info", cause, level=ERROR)
    assert not robot.answers


def test_a_rectified_topic_takes_p_and_a_raw_one_k_with_its_distortion(robot, scene, expected):
    lens = replace(scene.camera, distortion=(-0.3, 0.1, 0, 0, 0))
    calibration = info(replace(lens, fx=lens.fx * 1.2, fy=lens.fy * 1.2), scene.depth.shape)
    calibration.p = info(lens, scene.depth.shape).p
    robot.start("-r", "__node:=rect", depth_topic="a/image_rect")
    robot.calibrate(calibration, "a/camera_info")
    assert_same(robot.ask(scene.depth, "a/image_rect"), expected)

    robot.start(depth_topic="b/image_raw")
    robot.calibrate(info(lens, scene.depth.shape), "b/camera_info")
    undistorted = Detector.load().detect(scene.depth, lens)
    assert_same(robot.ask(scene.depth, "b/image_raw"), undistorted)
    assert not np.allclose(undistorted.positions, expected.positions, atol=1e-4)


def test_every_spelling_of_a_frame_gives_the_same_people(robot, scene, expected):
    depth, (rows, columns) = scene.depth, scene.depth.shape
    metres = depth.astype(np.float32) / 1000
    padded = np.hstack([depth.view(np.uint8), np.full((rows, 7), 255, np.uint8)])
    spellings = [
        image(depth, encoding="mono16"),
        image(depth, step=2 * columns + 7, data=padded.tobytes()),
        image(depth, is_bigendian=1, data=depth.astype(">u2").tobytes()),
        image(np.where(depth == 0, 65535, depth).astype(np.uint16)),
        *(image(np.where(depth == 0, np.float32(invalid), metres)) for invalid in (np.nan, np.inf, -np.inf)),
    ]
    robot.start()
    robot.connect(scene)
    for message in spellings:
        assert_same(robot.ask(message), expected)


def test_floats_that_hold_millimetres_are_read_and_name_the_scale_setting(robot, scene, expected):
    robot.start()
    robot.connect(scene)
    assert_same(robot.ask(scene.depth.astype(np.float32)), expected)
    robot.wait(
        lambda: any("depth_scale" in str(status) and "1 mm" in str(status) for status in robot.statuses()), "the unit"
    )


def test_other_units_work_with_the_scale_setting(robot, scene, expected):
    robot.start(depth_scale=0.00025)
    robot.connect(scene)
    assert_same(robot.ask(scene.depth * np.uint16(4)), expected)


def test_a_picture_that_is_not_depth_is_named(robot, scene, expected, capfd):
    robot.start()
    robot.connect(scene)
    robot.send(np.zeros((240, 320), np.uint8))
    robot.send(image(np.zeros((240, 320, 3), np.uint8), encoding="rgb8"))
    robot.status("'rgb8' is not depth")
    assert_same(robot.ask(scene.depth), expected)
    log = capfd.readouterr().err
    assert "[ERROR]" in log and "'mono8'" in log and len(robot.answers) == 1


def test_compressed_depth_gives_the_same_people(robot, scene, expected):
    topic, prefix = "depth/image/compressedDepth", struct.pack("<iff", 0, 0, 0)
    png, rvl = cv2.imencode(".png", scene.depth)[1].tobytes(), io_support.rvl(scene.depth)
    robot.start(depth_topic=topic)
    robot.calibrate(info(scene.camera, scene.depth.shape))
    for codec, payload in (("", png), (" png", png), ("", rvl), (" rvl", rvl)):
        message = messages.CompressedImage(format=f"16UC1; compressedDepth{codec}", data=prefix + payload)
        assert_same(robot.ask(message, topic), expected)


def test_an_organised_cloud_needs_no_camera_info(robot, scene, expected):
    rows, columns = scene.depth.shape
    z = np.where(scene.depth > 0, scene.depth / 1000, np.nan)[..., None]
    points = np.dstack([ray_image(scene.camera, (rows, columns)) * z, z]).astype(np.float32)
    cloud = messages.PointCloud2(height=rows, width=columns, fields=POINT_FIELDS, point_step=12, row_step=12 * columns)
    cloud.data = image(points.reshape(rows, -1)).data
    robot.start(depth_topic="depth/points")
    assert_same(robot.ask(cloud, "depth/points"), expected, pixels=3, metres=0.05)


def test_radial_distance(robot, scene, expected):
    lengths = np.sqrt(1 + np.square(ray_image(scene.camera, scene.depth.shape)).sum(axis=2))
    robot.start(radial=True)
    robot.connect(scene)
    assert_same(robot.ask((scene.depth * lengths / 1000).astype(np.float32)), expected, pixels=3, metres=0.05)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_keeps_boxes_in_its_own_pixels(robot, scene, expected, rotation):
    turned = np.rot90(scene.depth, rotation // 90)
    robot.start(rotation=rotation)
    camera = replace(scene.camera, cx=(turned.shape[1] - 1) / 2, cy=(turned.shape[0] - 1) / 2)
    robot.calibrate(info(camera, turned.shape))
    left, top, right, bottom = people_in(robot.ask(turned)).boxes[0].round().astype(int)
    inside = np.zeros(turned.shape, bool)
    inside[top:bottom, left:right] = True
    rows, columns = np.nonzero(np.rot90(inside, -rotation // 90))
    assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == pytest.approx(expected.boxes[0], abs=1)


def test_a_mounting_that_was_found_is_logged_once_and_stays_in_diagnostics(robot, scene, expected, capfd):
    robot.start()
    robot.connect(scene)
    for _ in range(20):
        answer = robot.ask(np.rot90(scene.depth, 2))
    np.testing.assert_allclose(people_in(answer).positions[0], expected.positions[0] * (-1, -1, 1), atol=0.05)
    assert values(robot.status("detecting", "rotation:=", "180", level=OK))["rotation"] == 180
    assert capfd.readouterr().err.count("rotation:=") == 1


def test_a_setting_that_the_evidence_contradicts_wins_and_is_a_warning(robot, scene):
    robot.start(rotation=180)
    robot.connect(scene)

    def warning():
        robot.send(scene.depth, step=0.2)
        robot.pause(0.05)
        return next((status for status in robot.statuses() if "rotation:=" in status.message), None)

    status = robot.wait(warning, "the warning")
    assert status.level >= WARN and values(status)["rotation"] == 180


def test_the_size_may_change(robot, scene, expected):
    robot.start()
    for columns, rows in ((320, 240), (640, 480), (176, 144), (320, 240)):
        depth = cv2.resize(scene.depth, (columns, rows), interpolation=cv2.INTER_NEAREST)
        robot.calibrate(info(scene.camera.scaled(columns / 320, rows / 240), depth.shape))
        positions = people_in(robot.ask(depth)).positions
        assert np.linalg.norm(positions - expected.positions[0], axis=1).min() < 0.3


def test_the_newest_frame_wins_when_the_detector_is_slow(robot, scene, monkeypatch):
    entered, released, detect = threading.Event(), threading.Event(), Pipeline.process

    def held_up(*arguments, **options):
        entered.set()
        released.wait(30)
        return detect(*arguments, **options)

    robot.start()
    robot.connect(scene)
    robot.status()  # by now the node has seen that there is one publisher
    monkeypatch.setattr(Pipeline, "process", held_up)
    monkeypatch.setattr("depth_body_detector.ros.frame_queue.CATCH_UP", 0.05)
    first = robot.send(scene.depth)
    robot.wait(entered.is_set)
    newest = [robot.send(scene.depth[::4, ::4].copy()) for _ in range(12)][-1]
    robot.send(image(scene.depth, encoding="junk"))
    robot.publishers["depth/image"].wait_for_all_acked()
    robot.pause(0.5)
    released.set()
    assert values(robot.status("dropped"))["frames_dropped"] == 11
    assert [stamp_ns(answer) for answer in robot.answers] == [first, newest]


def test_frames_that_bunch_up_are_all_answered(robot, scene):
    robot.start()
    robot.connect(scene)
    stamps = [robot.send(scene.depth) for _ in range(8)]
    robot.wait(lambda: len(robot.answers) == 8)
    assert [stamp_ns(answer) for answer in robot.answers] == stamps


def test_nobody_is_an_empty_array_and_a_blind_camera_is_not(robot, scene, capfd):
    wall = np.full_like(scene.depth, 3000)
    robot.start()
    robot.connect(scene)
    robot.send(np.zeros_like(wall))
    robot.send(np.full(wall.shape, np.nan, np.float32))
    robot.status("covered or blind", level=ERROR)
    assert not robot.answers and "[WARN]" in capfd.readouterr().err
    assert [robot.ask(wall).detections for _ in range(3)] == [[], [], []]
    robot.status("detecting", level=OK)


def test_a_mostly_covered_lens_cannot_tell_and_says_why(robot, scene):
    covered = np.zeros_like(scene.depth)
    covered[:12] = 4000
    robot.start()
    robot.connect(scene)
    robot.send(covered)
    robot.status("cannot tell", "covered", level=ERROR)
    assert not robot.answers


def test_a_frozen_stream_is_an_error_until_it_moves(robot, walk, scene, monkeypatch):
    monkeypatch.setattr("depth_body_detector.checks.freeze.PATIENCE", 0.2)
    robot.start()
    robot.connect(scene)
    for _ in range(5):
        robot.ask(scene.depth, step=0)
        robot.pause(0.1)
    robot.status("same image with the same stamp", level=ERROR)
    robot.ask(walk[1].depth)
    robot.status("detecting", level=OK)


def test_advice_on_fast_dds_is_given_only_under_fast_dds(robot, monkeypatch):
    monkeypatch.setattr(node_module, "SILENCE", 0.3)
    robot.advertise(qos=BEST_EFFORT, matched=False)
    robot.start()
    assert ("fastdds.xml" in robot.status("stalled").message) == node_module.uses_fast_dds()
    monkeypatch.setattr(node_module, "uses_fast_dds", lambda: False)
    robot.status()
    assert "fastdds.xml" not in robot.status("stalled").message


@pytest.mark.parametrize("numbered", [True, False], ids=["sequence numbers", "stamps alone"])
def test_lost_frames_are_counted_with_any_middleware(numbered):
    gaps, jitter = GapCounter(), np.random.default_rng(0).uniform(-0.1, 0.1, 200)
    kept = [number for number in range(1, 200) if number % 20 not in (9, 13, 14)]
    missed = [gaps.missed(number if numbered else None, round((number + jitter[number]) * 33e6)) for number in kept]
    assert sum(missed) == 199 - len(kept)
    assert gaps.missed(None, 10**12) == gaps.missed(None, 0) == 0  # a pause, and a bag that loops


def test_detection_resumes_when_the_driver_restarts_with_other_qos(robot, scene, expected):
    robot.advertise("depth/camera_info", messages.CameraInfo, LATCHED, matched=False).publish(
        info(scene.camera, scene.depth.shape)
    )
    robot.start()
    assert_same(robot.ask(scene.depth), expected)
    for qos in (BEST_EFFORT, RELIABLE):
        robot.withdraw()
        robot.advertise(qos=qos)
        robot.wait(lambda qos=qos: subscribed_reliability(robot) == [qos.reliability], "the node to follow")
        robot.wait(robot.publishers["depth/image"].get_subscription_count)
        robot.pause(0.1)
        assert_same(robot.ask(scene.depth), expected)


def test_an_ignore_mask_hides_what_is_under_it(robot, scene, expected, tmp_path):
    left, top, right, bottom = expected.boxes[0].astype(int)
    mask = np.zeros(scene.depth.shape, np.uint8)
    mask[max(top - 10, 0) : bottom + 10, max(left - 10, 0) : right + 10] = 255
    cv2.imwrite(str(tmp_path / "arm.png"), mask)
    robot.start(ignore_mask=str(tmp_path / "arm.png"))
    robot.connect(scene)
    positions = people_in(robot.ask(scene.depth)).positions
    assert (np.linalg.norm(positions - expected.positions[0], axis=1) > 0.2).all()


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_tracks_reset_when_time_jumps(robot, scene, use_sim_time):
    robot.start(use_sim_time=use_sim_time)  # nothing publishes /clock, so simulated time stands still
    robot.connect(scene)
    ids = []
    for jump in (0, 0, -50, 0, 3600):
        robot.seconds += jump
        ids.append(robot.ask(scene.depth).detections[0].id)
    assert ids[0] == ids[1] and ids[2] == ids[3] and len({*ids}) == 3 and all(ids)
    robot.status("detecting", level=OK)


def test_malformed_messages_neither_stop_the_node_nor_flood_the_log(robot, scene, expected, capfd):
    small, random = scene.depth[:32, :32].copy(), np.random.default_rng(0)
    robot.start()
    robot.connect(scene)
    for _ in range(20):
        robot.send(image(small, data=bytes(int(random.integers(2000)))))
        robot.send(image(small, step=int(random.integers(64))))
        robot.send(image(small, width=0, height=0, data=b""))
        robot.send(image(small, width=60000, height=60000, step=120000))
        robot.send(image(small, encoding=random.bytes(12).decode("latin-1").replace("\0", "")))
        robot.publishers["depth/image"].publish(b"\0\1\0\0" + random.bytes(20))  # not even a serialised Image
        assert_same(robot.ask(scene.depth), expected)
    log = capfd.readouterr().err
    assert "each side must be" in log and len(log.splitlines()) < 30, log
