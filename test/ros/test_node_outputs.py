import numpy as np
import pytest
from ros_support import BEST_EFFORT, FRAME_ID, assert_same, image, info, values

from depth_body_detector import Camera, Detector
from depth_body_detector.drawing import draw
from depth_body_detector.io.messages.detections import people_in
from depth_body_detector.io.messages.image import decode_colour, decode_depth, stamp_ns
from depth_body_detector.ros.diagnostics import OK
from depth_body_detector.ros.publishers import OUTPUTS

KINDS = {output.topic: output.kind for output in OUTPUTS}


@pytest.fixture(scope="module")
def masks(scene):
    return Detector.load().detect(scene.depth, scene.camera, masks=True).masks


def output(robot, scene, topic, depth=None, **parameters):
    robot.start(**parameters)
    robot.connect(scene)
    heard = robot.listen(topic, KINDS[topic])
    answer = robot.ask(scene.depth if depth is None else depth)
    message = robot.wait(lambda: heard, topic)[0]
    assert topic == "markers" or message.header == answer.header
    return message


def xyz(point):
    return [point.x, point.y, point.z]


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
    monkeypatch.setattr("depth_body_detector.detector.body_masks", None)
    robot.start()
    robot.connect(scene)
    robot.ask(scene.depth)
    robot.ask(scene.depth)
    assert made == ["detections", "detections"]


def test_detections_3d(robot, scene, expected):
    array = output(robot, scene, "detections_3d")
    assert [found.id for found in array.detections] == [found.id for found in robot.answers[0].detections]
    for found, position in zip(array.detections, expected.positions, strict=True):
        assert xyz(found.results[0].pose.pose.position) == xyz(found.bbox.center.position) == pytest.approx(position)
        assert (np.linalg.eigvalsh(found.results[0].pose.covariance.reshape(6, 6)) > 0).all()
    size = array.detections[0].bbox.size
    assert 0.2 < size.x < 1.5 and 1 < size.y < 2.8


def test_markers_vanish_with_their_person(robot, scene, expected):
    wipe, *shown = output(robot, scene, "markers").markers
    assert wipe.action == wipe.DELETEALL
    bodies = [xyz(marker.pose.position) for marker in shown if marker.ns == "body"]
    np.testing.assert_allclose(bodies, expected.positions)
    assert all(marker.lifetime.sec > 0 for marker in shown)

    heard = robot.listen("markers", KINDS["markers"])
    robot.ask(np.full_like(scene.depth, 3000))
    assert [marker.action for marker in robot.wait(lambda: heard)[0].markers] == [wipe.DELETEALL]


def test_debug_image(robot, scene):
    picture = decode_colour(output(robot, scene, "debug_image"))
    assert (picture != draw(scene.depth, people_in(robot.answers[0]))).mean() < 0.01


def test_mask_numbers_the_people(robot, scene, masks):
    message = output(robot, scene, "mask")
    labels = np.reshape(message.data, scene.depth.shape)
    assert message.encoding == "mono8" and masks[0].any()
    np.testing.assert_array_equal(labels == np.arange(1, len(masks) + 1)[:, None, None], masks)


def test_points_lie_on_the_people(robot, scene, masks):
    cloud = output(robot, scene, "people_points")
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
