from dataclasses import replace

import numpy as np
import pytest
from ros_support import BEST_EFFORT, FRAME_ID, assert_same, axes, image, info, values, xyz

from depth_body_detector import Camera, Detector, Pipeline
from depth_body_detector.drawing import draw
from depth_body_detector.io.messages.detections import people_in
from depth_body_detector.io.messages.image import decode_colour, decode_depth, stamp_ns
from depth_body_detector.ros.diagnostics import OK
from depth_body_detector.ros.publishers import OUTPUTS
from depth_body_detector.skeleton import SKELETON, VISIBLE

KINDS = {output.topic: output.kind for output in OUTPUTS}


@pytest.fixture(scope="module")
def masks(scene):
    return Detector.load().detect(scene.depth, scene.camera, masks=True).masks


def spy_on_requests(monkeypatch):
    """(masks, keypoints) of each call of the pipeline."""
    asked, process = [], Pipeline.process

    def spy(self, depth, camera, seconds, pose, masks, keypoints, **times):
        asked.append((masks, keypoints))
        return process(self, depth, camera, seconds, pose, masks, keypoints, **times)

    monkeypatch.setattr(Pipeline, "process", spy)
    return asked


def output(robot, scene, topic, depth=None, **parameters):
    robot.start(**parameters)
    robot.connect(scene)
    heard = robot.listen(topic, KINDS[topic])
    answer = robot.ask(scene.depth if depth is None else depth)
    message = robot.wait(lambda: heard, topic)[0]
    assert topic == "markers" or message.header == answer.header
    return message


@pytest.mark.parametrize(
    ("topic", "upstream_hash"),
    [
        ("detections", "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("detections_3d", "RIHS01_793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
    ],
)
def test_the_types_are_upstreams_on_the_wire(robot, topic, upstream_hash):
    robot.start()
    (publisher,) = robot.wait(lambda: robot.node.get_publishers_info_by_topic(f"{robot.namespace}/{topic}"))
    if not hasattr(publisher, "topic_type_hash"):
        pytest.skip("this distribution has no type hashes")
    assert str(publisher.topic_type_hash) == upstream_hash


def test_detections_reach_a_best_effort_listener_with_the_images_header(robot, scene, expected):
    robot.start()
    robot.connect(scene)
    heard = robot.listen("detections", KINDS["detections"], BEST_EFFORT)
    stamp = robot.send(scene.depth)
    (answer,) = robot.wait(lambda: heard)
    assert (stamp_ns(answer), answer.header.frame_id) == (stamp, FRAME_ID)
    assert_same(answer, expected)
    assert people_in(answer).scores == pytest.approx(expected.scores)
    for detection in answer.detections:
        assert detection.header == answer.header and detection.results[0].hypothesis.class_id == "person"


def test_nothing_is_computed_for_outputs_without_listeners(robot, scene, monkeypatch):
    made = []
    spied = [
        entry._replace(make=lambda result, entry=entry: made.append(entry.topic) or entry.make(result))
        for entry in OUTPUTS
    ]
    monkeypatch.setattr("depth_body_detector.ros.publishers.OUTPUTS", spied)
    asked = spy_on_requests(monkeypatch)
    robot.start()
    robot.connect(scene)
    robot.ask(scene.depth)
    robot.ask(scene.depth)
    assert made == ["detections", "detections"] and asked == [(False, False)] * 2


@pytest.mark.parametrize(
    ("topic", "parameters", "runs"),
    [("markers", {}, 10), ("detections_3d", {}, 2), ("mask", {}, 0), ("markers", {"keypoints": False}, 0)],
)
def test_keypoints_run_as_often_as_an_output_needs_them(robot, scene, monkeypatch, topic, parameters, runs):
    asked = spy_on_requests(monkeypatch)
    output(robot, scene, topic, **parameters)
    for _ in range(9):
        robot.ask(scene.depth)
    assert sum(keypoints for _, keypoints in asked) == runs


def test_detections_3d_have_upright_boxes_covariances_facing_and_posture(robot, scene, first_frame):
    (people, tracks), array = first_frame, output(robot, scene, "detections_3d")
    assert [found.id for found in array.detections] == [found.id for found in robot.answers[0].detections]
    for index, (found, flat) in enumerate(zip(array.detections, robot.answers[0].detections, strict=True)):
        (person, posture), (track,) = found.results, tracks[tracks.detection_indices == index].rows()
        assert xyz(person.pose.pose.position) == pytest.approx(people.positions[index])
        assert xyz(found.bbox.center.position) == pytest.approx(people.box_poses[index, :3, 3])
        for result in (person, flat.results[0]):
            np.testing.assert_allclose(result.pose.covariance.reshape(6, 6)[:3, :3], people.covariances[index])
        forward, _, up = axes(person.pose.pose.orientation).T
        assert up @ scene.pose[2, :3] > 0.99 and forward @ track["facing"] > 0.95 and person.pose.covariance[-1] < 1
        assert found.bbox.center.orientation == person.pose.pose.orientation
        assert (person.hypothesis.class_id, posture.hypothesis.class_id) == ("person", people.postures[index])
    assert 1.2 < array.detections[0].bbox.size.z < 2.1


def test_without_keypoints_the_orientation_is_unknown(robot, scene):
    ((person,), *_) = (found.results for found in output(robot, scene, "detections_3d", keypoints=False).detections)
    assert person.pose.covariance[-1] >= 1e6


def test_the_covariance_describes_the_error(robot, walk):
    """Mahalanobis distances on the floor, between where each person is reported and where their hips are."""
    robot.start(keypoints=False)
    robot.connect(walk[0])
    heard, squares = robot.listen("detections_3d", KINDS["detections_3d"]), []
    for count, scene in enumerate(walk[::3], 1):
        robot.ask(scene.depth, step=0.1)
        robot.wait(lambda count=count: len(heard) == count)
        hips, level = np.array([person.joints[11:13].mean(axis=0) for person in scene.people]), scene.pose[:2, :3]
        for (result,) in (found.results for found in heard[-1].detections):
            errors = (xyz(result.pose.pose.position) - hips) @ level.T
            information = np.linalg.inv(level @ result.pose.covariance.reshape(6, 6)[:3, :3] @ level.T)
            squares.append(np.einsum("na,ab,nb->n", errors, information, errors).min())
    assert len(squares) > 20 and 0.4 < np.median(squares) < 4  # 1.39 for a Gaussian


def test_markers_show_boxes_and_skeletons_and_vanish_with_their_person(robot, scene, first_frame):
    (people, tracks), (wipe, *shown) = first_frame, output(robot, scene, "markers").markers
    assert wipe.action == wipe.DELETEALL
    np.testing.assert_allclose([xyz(marker.pose.position) for marker in shown if marker.ns == "body"], tracks.positions)
    limbs = [limb for limb in SKELETON if people.keypoints[0, limb, 2].min() >= VISIBLE]
    skeleton = next(marker for marker in shown if marker.ns == "skeleton")
    np.testing.assert_allclose([*map(xyz, skeleton.points)], people.joints[0, np.ravel(limbs)], atol=1e-6)
    assert all(marker.lifetime.sec > 0 for marker in shown)

    heard = robot.listen("markers", KINDS["markers"])
    robot.ask(np.full_like(scene.depth, 3000), step=1.0)
    assert [marker.action for marker in robot.wait(lambda: heard)[0].markers] == [wipe.DELETEALL]


def test_debug_image_shows_skeletons(robot, scene, first_frame):
    shown, people = decode_colour(output(robot, scene, "debug_image")), replace(first_frame[0], masks=None)
    np.testing.assert_array_equal(shown, draw(scene.depth, people))
    assert (shown != draw(scene.depth, replace(people, keypoints=None))).any()


def test_mask_numbers_the_people(robot, scene, masks):
    message = output(robot, scene, "mask")
    labels = np.reshape(message.data, scene.depth.shape)
    assert message.encoding == "mono8" and masks[0].any()
    np.testing.assert_array_equal(labels == np.arange(1, len(masks) + 1)[:, None, None], masks)


@pytest.mark.parametrize("kind", [np.uint16, np.float32], ids=["millimetres", "a unit that is found"])
def test_points_lie_on_the_people(robot, scene, masks, kind):
    cloud = output(robot, scene, "people_points", scene.depth.astype(kind))
    x, y, z = np.frombuffer(cloud.data, np.float32).reshape(cloud.width, 3).T
    camera = scene.camera
    rows, columns = np.rint([y / z * camera.fy + camera.cy, x / z * camera.fx + camera.cx]).astype(int)
    assert cloud.width > 200 and masks.any(axis=0)[rows, columns].all()
    np.testing.assert_allclose(z, scene.depth[rows, columns] / 1000, atol=1e-5)


def test_nobody_gives_an_empty_cloud(robot, scene):
    assert output(robot, scene, "people_points", np.full_like(scene.depth, 3000)).width == 0


@pytest.mark.parametrize("in_metres", [False, True])
def test_people_become_invalid_and_never_free_space(robot, scene, masks, in_metres):
    sent = scene.depth.astype(np.float32) / 1000 if in_metres else scene.depth
    depth = decode_depth(output(robot, scene, "without_people/image", sent))
    invalid = np.isnan(depth) if in_metres else depth == 0
    assert depth.dtype == sent.dtype and invalid[masks.any(axis=0)].all()
    assert (depth == sent)[~invalid].all() and (depth == sent).mean() > 0.5


@pytest.mark.parametrize("degrees", [0.0, 75.0])
def test_depth_without_people_has_the_camera_info_in_use(robot, scene, degrees):
    calibration = output(robot, scene, "without_people/camera_info", field_of_view=degrees)
    camera = Camera.from_field_of_view(degrees, scene.depth.shape) if degrees else scene.camera
    assert calibration.k == pytest.approx(info(camera, scene.depth.shape).k)


def test_diagnostics_count_frames(robot, scene):
    robot.start()
    robot.connect(scene)
    for _ in range(5):
        robot.ask(scene.depth)
    robot.send(image(scene.depth, step=0))
    counts = values(robot.status("step"))
    assert [counts[f"frames_{name}"] for name in ("received", "answered", "rejected", "dropped")] == [6, 5, 1, 0]
    robot.ask(scene.depth)
    robot.status("detecting", level=OK)
    seen = [values(status) for status in robot.statuses()]
    assert any(entry["rate_in_hz"] > 0 and entry["rate_out_hz"] > 0 and entry["delay_ms"] > 0 for entry in seen)


def test_cameras_run_side_by_side(robot, scene, expected):
    heard = {}
    for name in ("front", "rear"):
        robot.start(namespace=f"{robot.namespace}/{name}")
        robot.calibrate(info(scene.camera, scene.depth.shape), f"{name}/depth/camera_info")
        heard[name] = robot.listen(f"{name}/detections", KINDS["detections"])
        robot.advertise(f"{name}/depth/image", matched=False)
    robot.wait(lambda: all(publisher.get_subscription_count() for publisher in robot.publishers.values()))
    robot.send(scene.depth, "front/depth/image")
    robot.send(np.full_like(scene.depth, 3000), "rear/depth/image")
    robot.wait(lambda: all(heard.values()))
    assert_same(heard["front"][0], expected)
    assert heard["rear"][0].detections == []


def test_the_papers_model(robot, scene):
    robot.start(model="paper")
    robot.connect(scene)
    assert_same(robot.ask(scene.depth), Detector.load("paper").detect(scene.depth, scene.camera))


def test_the_colour_model_reads_colour(robot, scene):
    from depth_body_detector.silhouette import SilhouetteDetector

    picture = np.where(scene.owners[::2, ::2, None] > 0, (40, 60, 160), (200, 190, 170)).astype(np.uint8)
    people = SilhouetteDetector.load(min_score=0.01).detect(picture)
    assert len(people)
    robot.start(model="silhouette", depth_topic="colour/image", min_score=0.01)
    assert_same(robot.ask(image(picture[..., ::-1], encoding="rgb8"), "colour/image"), people)
    robot.send(scene.depth, "colour/image")
    robot.status("'16UC1' is not colour")
    assert not robot.set("max_range", 5.0).successful
