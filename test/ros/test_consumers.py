"""The fusion node and the recipes, on the detector's kinds of message."""

import itertools

import numpy as np
import pytest
import yaml
from ros_support import LATCHED, ROOT, rclpy

from depth_body_detector import InputError, Tracks
from depth_body_detector.ros.diagnostics import ERROR, OK

pytest.importorskip("derived_object_msgs")

from geometry_msgs.msg import Twist
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String, UInt32
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3D, Detection3DArray

from depth_body_detector.io.messages.detections import hypothesis
from depth_body_detector.ros.conversions import tracks as conversions
from depth_body_detector.ros.fusion_node import FusionNode
from depth_body_detector.ros.recipes.doorway import DoorwayNode
from depth_body_detector.ros.recipes.fall_alarm import FallAlarmNode
from depth_body_detector.ros.recipes.follow import FollowNode
from depth_body_detector.ros.recipes.guard import GuardNode

TRACKS = conversions.ObjectWithCovarianceArray


def person(track, x, y, vx=0.0, unseen=0.0):
    spreads = dict.fromkeys(("position_covariances", "velocity_covariances"), np.eye(3) * 0.01)
    body = {"positions": (x, y, 0.9), "nearest": (x - 0.2, y, 1.2), "sizes": (0.4, 0.5, 1.8), "velocities": (vx, 0, 0)}
    return {"ids": track, "scores": 0.9, "unseen": unseen, **body, **spreads}


def report(robot, *people, topic="tracks", frame="base_link", step=0.1):
    robot.seconds += step
    header = Header(stamp=rclpy.time.Time(seconds=robot.seconds).to_msg(), frame_id=frame)
    message = conversions.TrackMessages()(header, Tracks.from_rows(list(people)))
    (robot.publishers.get(topic) or robot.advertise(topic, TRACKS)).publish(message)


def until(robot, action, condition):
    """Repeat the action, so that a busy machine's pause does not count as silence."""
    return robot.wait(lambda: action() or robot.pause(0.02) or condition())


def last(messages):
    return messages[-1].data if messages else None


def test_fusion_gives_one_track_a_person_despite_a_delay(robot):
    robot.start_consumer(FusionNode, inputs=["front/tracks", "rear/tracks"], timeout=30.0)
    heard = robot.listen("tracks", TRACKS)
    for step in range(1, 6):
        report(robot, person(1, step / 2, 0, vx=1), person(2, 0, 3), topic="front/tracks", step=0.9 if step > 1 else 0)
        report(robot, person(7, step / 2 - 0.4, 0.1, vx=1), topic="rear/tracks", step=-0.4)
        robot.wait(lambda step=step: len(heard) >= step)
    fused = conversions.tracks_in(heard[-1])
    np.testing.assert_allclose(fused.positions[:, :2], [(2.5, 0.05), (0, 3)], atol=0.06)
    assert (
        fused.ids.tolist() == conversions.tracks_in(heard[0]).ids.tolist() and heard[-1].header.frame_id == "base_link"
    )
    robot.status("fusing 2 cameras", level=OK)


def test_fusion_never_says_nobody_while_a_camera_is_missing(robot):
    robot.start_consumer(FusionNode, inputs="front/tracks, rear/tracks", timeout=30.0)
    heard = robot.listen("tracks", TRACKS)
    report(robot, topic="front/tracks")
    report(robot, person(1, 2, 0), topic="front/tracks")
    robot.status("no tracks on", "rear/tracks", level=ERROR)
    report(robot, topic="rear/tracks", frame="rear_optical")
    robot.status("rear_optical", "target_frame", level=ERROR)
    report(robot, person(1, np.nan, 0), topic="rear/tracks")
    robot.status("finite", level=ERROR)
    report(robot, topic="rear/tracks", step=1000)
    robot.status("synchronise the clocks", level=ERROR)
    assert [len(message.objects) for message in heard] == [1]
    report(robot, topic="front/tracks")
    assert not robot.wait(lambda: heard[1:])[0].objects


@pytest.mark.parametrize(("inputs", "cause"), [("", "set inputs"), ("tracks", "own output"), ("a b", "inputs 'a b'")])
def test_fusion_names_what_is_wrong_with_its_inputs(robot, inputs, cause):
    with pytest.raises(InputError, match=cause):
        robot.start_consumer(FusionNode, inputs=inputs)


def test_follow_holds_one_person_and_stops_when_they_are_lost(robot):
    robot.start_consumer(FollowNode)
    states, commands = robot.listen("follow/state", String, LATCHED), robot.listen("follow/cmd_vel", Twist)

    def reaches(state, signs, *people, **options):
        """`signs` are those of the speed and of the turn rate."""

        def is_there():
            motion = (commands[-1].linear.x, commands[-1].angular.z) if commands else ()
            return last(states) == state and tuple(np.sign(motion)) == signs

        return until(robot, lambda: report(robot, *people, **options), is_there)

    stranger = person(2, 1.5, -0.5)
    assert reaches("searching", (0, 0), person(1, 5, 1))
    assert reaches("following", (1, 1), person(1, 2.5, 0.5))
    assert reaches("predicted", (0, 1), person(1, 2.5, 0.5, unseen=0.2), stranger)
    assert reaches("lost", (0, 0), stranger)
    assert robot.call("release", Trigger, node="follow").success
    assert reaches("following", (1, -1), stranger)
    assert reaches("cannot_tell", (0, 0), stranger, frame="odom")
    assert reaches("following", (1, -1), stranger)
    assert reaches("cannot_tell", (0, 0), stranger, step=0)  # a frozen camera
    assert reaches("following", (1, -1), stranger)
    robot.wait(lambda: last(states) == "cannot_tell" and commands[-1] == Twist(), "a stop on silence")
    assert max(command.linear.x for command in commands) <= 0.5


def test_the_guard_fills_nav2s_zones_for_hidden_people_and_for_a_blind_camera(robot):
    monitor = yaml.safe_load((ROOT / "config" / "nav2_collision_monitor.yaml").read_text())
    monitor = monitor["collision_monitor"]["ros__parameters"]
    robot.start_consumer(GuardNode)
    source = monitor["guard"]
    clouds = robot.listen(source["topic"], PointCloud2)

    def zones():
        x, y, z = np.frombuffer(clouds[-1].data, np.float32).reshape(-1, 3).T
        ranges = np.hypot(x, y)[(source["min_height"] <= z) & (z <= source["max_height"])]
        return [
            name for name in monitor["polygons"] if sum(ranges < monitor[name]["radius"]) >= monitor[name]["min_points"]
        ]

    robot.wait(lambda: clouds and zones() == ["stop", "slow"])
    assert clouds[-1].header.frame_id == monitor["base_frame_id"]
    until(
        robot,
        lambda: report(robot, person(1, 1.0, 0, unseen=0.2), frame="odom"),
        lambda: clouds[-1].header.frame_id == "odom" and zones() == ["stop", "slow"],
    )
    until(robot, lambda: report(robot, person(1, 1.8, 0)), lambda: zones() == ["slow"])
    until(robot, lambda: report(robot), lambda: zones() == [])
    until(robot, lambda: report(robot, step=0), lambda: zones() == ["stop", "slow"])  # a frozen camera


def test_the_doorway_counts_each_way(robot):
    robot.start_consumer(DoorwayNode, start_x=-0.5, end_x=0.5)
    entered, left = (robot.listen(f"doorway/{name}", UInt32, LATCHED) for name in ("entered", "left"))
    for y in np.linspace(-1, 1, 9):
        report(robot, person(1, -0.3, y), person(2, 0.3, y), person(3, 0, -y), person(4, 2, y))
    robot.wait(lambda: (last(entered), last(left)) == (2, 1))


def test_the_alarm_is_for_somebody_who_stays_on_the_floor(robot):
    robot.start_consumer(FallAlarmNode, seconds=3.0)
    states = robot.listen("fall_alarm/state", String)
    robot.advertise("detections_3d", Detection3DArray)
    robot.frame_id = "map"

    def see(posture, height, frames):
        for _ in range(frames):
            results = [hypothesis(Header(), 0.9, [2.0, 0.0, height]) for _ in range(2)]
            results[1].hypothesis.class_id = posture
            robot.send(Detection3DArray(detections=[Detection3D(results=results)]), "detections_3d", step=0.5)
            robot.pause(0.005)

    def changes():
        return [state for state, _ in itertools.groupby(one.data for one in states if one.data != "cannot_tell")]

    see("lying", 0.7, 10)  # in bed
    see("lying", 0.15, 4)
    see("standing", 0.9, 6)
    robot.wait(lambda: changes() == ["clear", "lying", "clear"] and last(states) == "cannot_tell")
    see("lying", 0.15, 4)
    see("sitting", 0.15, 2)  # a mistake of the network
    see("lying", 0.15, 2)
    robot.wait(lambda: last(states) == "alarm")
    robot.pause(1.3)
    assert last(states) == "alarm"  # silence does not end it


@pytest.mark.parametrize(("frame", "postures"), [("map", []), ("camera_depth_optical_frame", ["lying"])])
def test_the_alarm_cannot_tell_without_postures_or_heights(robot, monkeypatch, frame, postures):
    monkeypatch.setattr(FallAlarmNode, "tick", lambda _: None)  # so that silence cannot be the cause
    robot.start_consumer(FallAlarmNode)
    states = robot.listen("fall_alarm/state", String, LATCHED)
    publisher, results = robot.advertise("detections_3d", Detection3DArray), []
    for name in ["person", *postures]:
        results.append(hypothesis(Header(), 0.9, [0.0, 1.0, 2.0]))
        results[-1].hypothesis.class_id = name
    for second in range(1, 6):
        header = Header(stamp=rclpy.time.Time(seconds=second).to_msg(), frame_id=frame)
        publisher.publish(Detection3DArray(header=header, detections=[Detection3D(id="1", results=results)]))
    robot.wait(lambda: last(states) == "cannot_tell")
