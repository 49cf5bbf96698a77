"""`tracks` and the topics of REP 155, whose message packages are optional."""

import sys
import time

import numpy as np
import pytest
from ros_support import FRAME_ID, assert_same, axes, xyz

from depth_body_detector.io.messages.image import decode_depth, stamp_ns
from depth_body_detector.ros.diagnostics import OK
from depth_body_detector.skeleton import KEYPOINTS

objects = pytest.importorskip("derived_object_msgs.msg")
conversions = pytest.importorskip("depth_body_detector.ros.conversions.tracks")
UPSTREAM_HASHES = {
    "tracks": "7c76c20bf64f7833c1ef862b9c2ebfd9d720049d048b1c4a8629bdb86695ddd8",
    "tracked": "7e0812d1ac945c98fd3e393568d581ad0ab567f37b24eff633eab778c1bfe62d",
    "skeleton2d": "1cb61f012db6ca43c48fa0097ccab9a00108ea39323c13f01bb983323c1e3420",
    "roi": "2e50c93f1ca166ee77af9a5424dc951ae4e452b740162a7f83c082d917dcaff5",
    "posture": "fa4258f18cc616a912e5aa1d48dbfead0fa5235a8546b4c69b70d64db7cef570",
}


def assert_upstreams_type(robot, topic):
    (publisher,) = robot.node.get_publishers_info_by_topic(f"{robot.namespace}/{topic}")
    if hasattr(publisher, "topic_type_hash"):  # Humble has none
        assert str(publisher.topic_type_hash) == f"RIHS01_{UPSTREAM_HASHES[topic.split('/')[-1]]}"


def next_after(robot, heard, depth, **options):
    heard.clear()
    stamp = stamp_ns(robot.ask(depth, **options))
    return robot.wait(lambda: next((one for one in heard if stamp in (0, stamp_ns(one))), None))


@pytest.fixture
def heard(robot, scene):
    robot.start()
    robot.connect(scene)
    return robot.listen("tracks", objects.ObjectWithCovarianceArray)


def test_tracks_hold_what_the_pipeline_has(robot, scene, first_frame, heard):
    message, tracks = next_after(robot, heard, scene.depth), first_frame[1]
    assert message.header == robot.answers[0].header
    assert_upstreams_type(robot, "tracks")
    for person, track in zip(message.objects, tracks.rows(), strict=True):
        assert (person.id, person.classification, person.detection_level, person.shape.type) == (track["ids"], 4, 1, 1)
        assert xyz(person.pose.pose.position) == pytest.approx(track["positions"])
        assert xyz(person.polygon.points[0]) == pytest.approx(track["nearest"])
        np.testing.assert_allclose(axes(person.pose.pose.orientation), track["rotations"], atol=1e-6)
    read = conversions.tracks_in(message)
    for name in ("sizes", "velocities", "position_covariances", "velocity_covariances", "unseen"):
        np.testing.assert_allclose(getattr(read, name), getattr(tracks, name), atol=1e-9, err_msg=name)


def test_a_hidden_person_stays_for_a_while_and_a_consumer_can_tell(robot, scene, heard):
    for _ in range(12):
        seen = next_after(robot, heard, scene.depth)
    wall = np.full_like(scene.depth, 1500)
    hidden = next_after(robot, heard, wall, step=0.1)
    assert not robot.answers[0].detections and [one.id for one in hidden.objects] == [one.id for one in seen.objects]
    assert seen.objects[0].classification_certainty > 0 == hidden.objects[0].classification_certainty
    assert stamp_ns(hidden.objects[0]) == pytest.approx(stamp_ns(seen), abs=1e3)
    assert hidden.objects[0].classification_age == 13
    assert conversions.tracks_in(hidden).unseen == pytest.approx(0.1)
    assert not next_after(robot, heard, wall, step=20).objects


def test_without_stamps_tracks_go_by_the_nodes_clock(robot, scene, heard):
    robot.seconds = 0.0
    first, second = (next_after(robot, heard, depth, step=0) for depth in (scene.depth, scene.depth[:, ::-1]))
    assert stamp_ns(robot.answers[0]) == 0 and time.time() - 60 < stamp_ns(first) / 1e9 < stamp_ns(second) / 1e9


def test_without_the_message_packages_all_else_works_and_the_user_is_told(robot, scene, expected, monkeypatch, capfd):
    for name in ("conversions.tracks", "conversions.hri", "humans"):
        monkeypatch.delitem(sys.modules, f"depth_body_detector.ros.{name}", raising=False)
    for name in ("derived_object_msgs.msg", "hri_msgs.msg"):
        monkeypatch.setitem(sys.modules, name, None)
    robot.start()
    robot.connect(scene)
    assert_same(robot.ask(scene.depth), expected)
    robot.status("detecting", "derived_object_msgs", level=OK)
    assert capfd.readouterr().err.count("derived_object_msgs") == 1


@pytest.fixture
def bodies(robot, scene):
    hri = pytest.importorskip("hri_msgs.msg")
    robot.start()
    robot.connect(scene)
    return robot.listen("humans/bodies/tracked", hri.IdsList)


def test_each_body_has_its_topics_until_it_is_gone(robot, scene, first_frame, bodies):
    from depth_body_detector.ros.humans import BODY_TOPICS

    people, ids = first_frame[0], next_after(robot, bodies, scene.depth).ids
    assert len(set(ids)) == len(people) and all(body.isidentifier() for body in ids)
    heard = {name: robot.listen(f"humans/bodies/{ids[0]}/{name}", kind) for name, (kind, _) in BODY_TOPICS.items()}
    robot.wait(lambda: robot.ask(scene.depth) and all(heard.values()))
    roi, crop, skeleton, posture = (messages[-1] for messages in heard.values())
    for topic in ("tracked", *(f"{ids[0]}/{name}" for name in ("roi", "skeleton2d", "posture"))):
        assert_upstreams_type(robot, f"humans/bodies/{topic}")

    size = scene.depth.shape[::-1]
    assert np.multiply([roi.xmin, roi.ymin, roi.xmax, roi.ymax], [*size, *size]) == pytest.approx(
        people.boxes[0], abs=0.1
    )
    left, top, right, bottom = people.boxes[0].astype(int)
    np.testing.assert_array_equal(decode_depth(crop), scene.depth[top:bottom, left:right])
    points = np.array([[point.x, point.y] for point in skeleton.skeleton]) * size
    for slot, name in ((0, "nose"), (2, "right_shoulder"), (7, "left_wrist"), (11, "left_hip"), (17, "right_ear")):
        assert points[slot] == pytest.approx(people.keypoints[0, KEYPOINTS.index(name), :2], abs=0.1)
    assert points[1] == pytest.approx((points[2] + points[5]) / 2, abs=0.1) and posture.posture == posture.STANDING

    assert not next_after(robot, bodies, np.full_like(scene.depth, 3000), step=20).ids
    robot.wait(lambda: not robot.node.count_publishers(f"humans/bodies/{ids[0]}/roi"))


def test_a_bodys_frames_are_those_of_rep_155(robot, scene, first_frame, bodies):
    pytest.importorskip("tf2_ros", reason="needs tf2_ros, which comes only with an installed ROS")
    from tf2_msgs.msg import TFMessage

    heard, people = robot.listen("/tf", TFMessage), first_frame[0]
    body = next_after(robot, bodies, scene.depth).ids[0]
    frames = {frame.child_frame_id: frame for frame in robot.wait(lambda: heard)[0].transforms}
    root, joints = frames[f"body_{body}"], dict(zip(KEYPOINTS, people.joints[0], strict=True))
    origin, rotation = xyz(root.transform.translation), axes(root.transform.rotation)
    assert root.header.frame_id == FRAME_ID and origin == pytest.approx((joints["left_hip"] + joints["right_hip"]) / 2)
    assert rotation[:, 2] @ scene.pose[2, :3] > 0.9 and rotation[:, 0] @ people.facing[0] > 0.5
    knees = [(frames.get(f"{side[0]}_knee_{body}"), joints[f"{side}_knee"]) for side in ("left", "right")]
    knee, joint = next(pair for pair in knees if pair[0])
    assert knee.header.frame_id == f"body_{body}"
    assert origin + rotation @ xyz(knee.transform.translation) == pytest.approx(joint, abs=1e-5)
