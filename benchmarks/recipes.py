"""Rendered scenes through the installed nodes: python benchmarks/recipes.py [RECIPE...], with ROS 2 and tf2 sourced."""

import argparse
import time
from functools import partial
from itertools import groupby

from node_rig import Driver, Rig, rclpy  # first, since it sets what the libraries read when they load

# isort: split
import numpy as np
import yaml
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String, UInt32
from tf2_ros import StaticTransformBroadcaster

from depth_body_detector.io.messages.image import image_message, stamp_ns
from depth_body_detector.ros.conversions.boxes import set_xyz
from depth_body_detector.ros.conversions.tracks import ObjectWithCovarianceArray, tracks_in
from depth_body_detector.ros.placement import set_rotation, transformed
from depth_body_detector.ros.tools.launch_plan import CONFIG
from depth_body_detector.synthetic import scenarios
from depth_body_detector.synthetic.sequences import two_cameras

FIRST_SEED = 0  # nothing was tuned on these scenes
RATE = 15
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def mount(broadcaster, driver, scene, frame):
    """Tell tf2 and the detector of this scene's camera, and return a function that makes its messages."""
    link = TransformStamped(header=Header(frame_id="map"), child_frame_id=frame)
    set_xyz(link.transform.translation, scene.pose[:3, 3].tolist())
    set_rotation(link.transform.rotation, scene.pose[:3, :3].tolist())
    broadcaster.sendTransform(link)
    driver.calibrate(scene.camera, scene.depth.shape)
    time.sleep(0.1)
    return lambda depth: image_message(Header(frame_id=frame), depth)


def stamp(seed, seconds):
    """Each scene begins long after the last, which resets the tracks."""
    return round((100 * (seed + 1) + seconds) * 1e9)


def play(broadcaster, driver, scenario, seed):
    """Give each moment once the detector has processed it."""
    message = mount(broadcaster, driver, scenario.moment(0).scene, f"optical_{seed}")
    for moment in scenario.render(RATE):
        driver.ask(message(moment.scene.depth), stamp(seed, moment.seconds))
        yield moment
    time.sleep(0.2)


def fusion(count=6, speed=1.0):
    """In real time, under the launch file: one camera at 30 Hz, and one at 10 Hz whose frames are 0.2 s late."""
    outcomes, ids, people = [], 0, 0
    with Rig() as rig:
        arguments = ["names:=a,b", "target_frame:=map", f"namespace:={rig.namespace}"]
        rig.run("ros2", "launch", "depth_body_detector", "fusion.launch.py", *arguments)
        drivers = [Driver(rig, topic=f"{name}/depth/image", results=f"{name}/detections") for name in "ab"]
        broadcaster, heard = StaticTransformBroadcaster(rig.node), rig.listen("tracks", ObjectWithCovarianceArray)
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            scenario, events, truth = two_cameras(seed, people=2 + seed % 2), [], {}
            for camera, (rate, delay) in enumerate([(30, 0), (10, 0.2)]):
                moments = list(scenario.render(rate, camera, start=0.013 * camera))
                message = mount(broadcaster, drivers[camera], moments[0].scene, f"optical_{seed}_{camera}")
                for moment in moments:
                    at = stamp(seed, moment.seconds)
                    events.append((moment.seconds + delay, camera, message(moment.scene.depth), at))
                    if camera == 0 and moment.seconds > 0.5:
                        truth[at] = np.array([body.floor_position[:2] for body in moment.bodies.values()])
            heard.clear()
            start = time.monotonic()
            for due, camera, message, at in sorted(events, key=lambda event: event[:2]):
                time.sleep(max(start + due / speed - time.monotonic(), 0))
                drivers[camera].send(message, at)
            time.sleep(0.5)
            fused = {stamp_ns(message): tracks_in(message) for message in heard if stamp_ns(message) in truth}
            for at, tracks in fused.items():
                near = np.linalg.norm(truth[at][:, None] - tracks.positions[:, :2], axis=2) < 0.5
                outcomes.append(len(tracks) == len(truth[at]) and near.any(axis=1).all())
            outcomes += [None] * (len(truth) - len(fused))
            ids += len({track for tracks in fused.values() for track in tracks.ids})
            people += len(scenario.walkers)
    print(
        f"one track a person in {outcomes.count(True) / len(outcomes):.1%} of {len(outcomes)} frames, "
        f"of which {outcomes.count(None)} had no message; {ids} ids for {people} people"
    )


def doorway(count=100):
    wrong = []
    with Rig() as rig:
        rig.start("detector_node", target_frame="map", keypoints=False)
        rig.start("doorway_node")
        driver, broadcaster = Driver(rig), StaticTransformBroadcaster(rig.node)
        totals = [rig.listen(f"doorway/{name}", UInt32, qos=LATCHED) for name in ("entered", "left")]
        time.sleep(1)
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            scenario, before = scenarios.doorway(seed), [heard[-1].data if heard else 0 for heard in totals]
            for _ in play(broadcaster, driver, scenario, seed):
                pass
            ways = [(walker.spot(0).y > 0, walker.spot(scenario.duration).y > 0) for walker in scenario.walkers]
            counted = [heard[-1].data - start for heard, start in zip(totals, before, strict=True)]
            if counted != [ways.count((False, True)), ways.count((True, False))]:
                wrong.append(seed)
    print(f"both counts right in {count - len(wrong)} of {count} passes; wrong: {wrong}")


def fall_alarm(count=20):
    """People who fall and lie for 6 s, and as many who walk up to the camera; the alarm is set to 3 s."""
    alarms = {True: 0, False: 0}
    with Rig() as rig:
        rig.start("detector_node", target_frame="map")
        rig.start("fall_alarm_node", seconds=3)
        driver, broadcaster = Driver(rig), StaticTransformBroadcaster(rig.node)
        states = rig.listen("fall_alarm/state", String, qos=LATCHED)
        time.sleep(1)
        for seed in range(FIRST_SEED, FIRST_SEED + 2 * count):
            falls, seen = seed % 2 == 1, len(states)
            for _ in play(broadcaster, driver, scenarios.approach(seed, falls=falls), seed):
                pass
            alarms[falls] += any(state.data == "alarm" for state in states[seen:])
    print(f"alarms for {alarms[True]} of {count} falls, and for {alarms[False]} of {count} who stay on their feet")


def guard(count=20):
    """The points that the collision monitor gets, while somebody walks up to the camera."""
    zone = yaml.safe_load((CONFIG / "nav2_collision_monitor.yaml").read_text())["collision_monitor"]
    zone, stops, releases = zone["ros__parameters"]["stop"], [], 0
    with Rig() as rig:
        rig.start("detector_node", target_frame="map")
        rig.start("guard_node", base_frame="map")
        driver, broadcaster = Driver(rig), StaticTransformBroadcaster(rig.node)
        clouds = [rig.listen(topic, PointCloud2) for topic in ("people_points", "guard_points")]
        time.sleep(1)
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            inside = []
            for moment in play(broadcaster, driver, scenarios.approach(seed), seed):
                if np.hypot(*moment.bodies[1].nearest[:2]) < zone["radius"] - 0.1:
                    time.sleep(0.05)
                    people, guarded = (np.frombuffer(heard[-1].data, np.float32).reshape(-1, 3) for heard in clouds)
                    is_new = stamp_ns(clouds[0][-1]) == stamp(seed, moment.seconds)
                    points = np.vstack([transformed(moment.scene.pose, people if is_new else people[:0]), guarded])
                    inside.append(sum(np.hypot(*points[:, :2].T) < zone["radius"]) >= zone["min_points"])
            stops += inside
            releases += sum(not is_stopped for is_stopped, _ in groupby(inside))
    print(f"stopped in {np.mean(stops):.1%} of {len(stops)} frames with somebody in the zone; {releases} gaps")


def main():
    recipes = {recipe.__name__: recipe for recipe in (fusion, doorway, fall_alarm, guard)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", help=f"{', '.join(recipes)}; by default all")
    parser.add_argument("--count", type=int, help="Scenes of each, for a shorter run.")
    parser.add_argument("--speed", type=float, default=1, help="Of the fusion's playback; lower it on a busy machine.")
    args = parser.parse_args()
    recipes["fusion"] = partial(fusion, speed=args.speed)
    rclpy.init()
    for name in args.recipes or recipes:
        print(f"{name}: ", end="", flush=True)
        recipes[name](*[args.count] if args.count else [])


if __name__ == "__main__":
    main()
