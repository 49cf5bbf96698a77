"""Time the installed node from another process: scripts/with-ros python benchmarks/node.py [SCENARIO...]

Each scenario runs in a process of its own, since Fast DDS reads its profile only once.
"""

import argparse
import itertools
import os
import shlex
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from node_rig import RATE, Driver, Rig, rclpy  # first, since it sets what the libraries read when they load

# isort: split
import cv2
import numpy as np
from derived_object_msgs.msg import ObjectWithCovarianceArray
from hri_msgs.msg import IdsList
from sensor_msgs.msg import CompressedImage, PointCloud2
from std_msgs.msg import Header

from depth_body_detector import Pipeline
from depth_body_detector.camera import ray_image
from depth_body_detector.io.messages.image import image_message
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.ros.conversions.clouds import POINT_FIELDS
from depth_body_detector.ros.diagnostics import COUNTS
from depth_body_detector.ros.process import profile_variable
from depth_body_detector.ros.publishers import OUTPUTS

ROOT = Path(__file__).resolve().parents[1]
VGA = (640, 480)
STARTS = 50  # enough to meet a stall in discovery
IMAGES_AND_BOXES = {output.topic: output.kind for output in OUTPUTS[1:]}
ALL = {"tracks": ObjectWithCovarianceArray, **IMAGES_AND_BOXES, "humans/bodies/tracked": IdsList}


def frames(recording, size=None, count=None):
    """Depth frames of `size` (columns, rows) from the middle of the recording, and their camera."""
    if recording:
        with open_recording(recording) as opened:
            start = max((opened.count - (count or opened.count)) // 2, 0)
            loaded = [frame.load() for frame in itertools.islice(opened, start, count and start + count)]
    else:
        from depth_body_detector.synthetic.sequences import render_sequence

        loaded = [(scene.depth, scene.camera) for scene in render_sequence(1, count or 300)]
    (rows, columns), camera = loaded[0][0].shape, loaded[0][1]
    size = size or (columns, rows)
    depths = [cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST) for depth, _ in loaded]
    return depths, camera.scaled(size[0] / columns, size[1] / rows)


@contextmanager
def detector(camera, shape, listen=(), parameters=None, **driver_options):
    with Rig() as rig:
        rig.start("detector_node", **parameters or {})
        driver = Driver(rig, **driver_options)
        driver.calibrate(camera, shape)
        for topic in listen:
            rig.listen(topic, ALL[topic], lambda _: None, 5, raw=True)
        yield rig, driver


def stream(rig, driver, messages, count=None, rate=RATE):
    """Returns the share of frames with a result, and the node's processor milliseconds a frame."""
    for _ in range(5):
        driver.ask(messages[0])
    time.sleep(0.5)
    driver.latencies, driver.people, rig.statuses, count = [], [], [], count or len(messages)
    start, used = time.monotonic(), rig.processor_seconds()
    for index, message in zip(range(count), there_and_back(messages), strict=False):
        time.sleep(max(start + index / rate - time.monotonic(), 0))
        driver.send(message)
    driver.rate, used = count / (time.monotonic() - start), rig.processor_seconds() - used
    time.sleep(0.5)
    return len(driver.latencies) / count, used / max(len(driver.latencies), 1) * 1000


def there_and_back(messages):
    return itertools.cycle([*messages, *messages[-2:0:-1]])


def as_images(depths):
    return [image_message(Header(), depth) for depth in depths]


def as_png(depth):
    data = array("B", struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", depth)[1].tobytes())
    return CompressedImage(format="16UC1; compressedDepth png", data=data)


def as_cloud(depth, camera):
    z = np.where(depth > 0, depth / 1000, np.nan)[..., None]
    points = np.dstack([ray_image(camera, depth.shape) * z, z, z]).astype(np.float32)
    rows, columns = depth.shape
    cloud = PointCloud2(height=rows, width=columns, fields=POINT_FIELDS, point_step=16, row_step=16 * columns)
    cloud.data = array("B", points.tobytes())
    return cloud


def pipeline_milliseconds(depths, camera):
    """At the camera's pace, where caches are as cold as the node's."""
    cv2.setNumThreads(1)
    pipeline, start = Pipeline.load(), time.thread_time()
    for index, depth in enumerate(depths):
        time.sleep(1 / RATE)
        pipeline.process(depth, camera, index / RATE)
    return (time.thread_time() - start) / len(depths) * 1000


def steady(recording, reliable=True, size=VGA, count=200):
    depths, camera = frames(recording, size, count)
    with detector(camera, depths[0].shape, reliable=reliable) as (rig, driver):
        share, cost = stream(rig, driver, as_images(depths))
        print(
            f"results for {share:.1%} of {len(depths)} frames, {statistics.mean(driver.people):.1f} people a frame; "
            f"median latency {statistics.median(driver.latencies):.1f} ms; processor time a frame {cost:.1f} ms, "
            f"Pipeline alone {pipeline_milliseconds(depths, camera):.1f} ms; {rig.megabytes('VmHWM'):.0f} MB"
        )


def readme(recording):
    """The README's launch command, unchanged. A script stands in for rviz2."""
    command = next(line for line in (ROOT / "README.md").read_text().splitlines() if line.startswith("ros2 launch"))
    depths, camera = frames(recording)
    with tempfile.TemporaryDirectory() as folder, Rig(namespace="/") as rig:
        rviz, mark = Path(folder, "lib", "rviz2", "rviz2"), Path(folder, "started")
        rviz.parent.mkdir(parents=True)
        rviz.write_text(f"#!/bin/sh\ntouch {shlex.quote(str(mark))}\n")
        rviz.chmod(0o755)
        rig.run(*shlex.split(command), AMENT_PREFIX_PATH=f"{folder}:{os.environ['AMENT_PREFIX_PATH']}")
        driver = Driver(rig, topic="camera/camera/depth/image_rect_raw")
        driver.calibrate(camera, depths[0].shape)
        rig.processor_seconds = lambda: 0
        share, _ = stream(rig, driver, as_images(depths))
        print(f"results for {share:.1%} of {len(depths)} frames; rviz2 {'started' if mark.exists() else 'MISSING'}")


def start_and_idle(recording):
    (depths, camera), waits = frames(recording, VGA, 1), []
    for run in range(STARTS):
        with detector(camera, depths[0].shape) as (rig, driver):
            while not driver.ask(as_images(depths)[0], timeout=1 / RATE):
                pass
            waits.append(time.monotonic() - rig.started)
            if run == 0:
                used = rig.processor_seconds()
                time.sleep(5)
                idle = (rig.processor_seconds() - used) / 5
    print(
        f"first result after {np.median(waits):.2f} s, at most {max(waits):.2f}, and over 2 s in "
        f"{sum(wait > 2 for wait in waits)} of {STARTS} starts; idle {idle:.2%} of a core"
    )


def overload(recording):
    """Three times as many frames as the node can process with all outputs on."""
    depths, camera = frames(recording, VGA, 100)
    with detector(camera, depths[0].shape, ALL) as (rig, driver):
        _, cost = stream(rig, driver, as_images(depths), 60)
        share, _ = stream(rig, driver, as_images(depths), round(5 * 3000 / cost), rate=3000 / cost)
        assert share < 0.8, "the driver could not overload the node"
        middle, high = np.percentile(driver.latencies, [50, 99])
        print(
            f"at {driver.rate:.0f} Hz, results for {share:.0%}, {rig.statuses[-1]['frames_dropped']:.0f} dropped; "
            f"latency: median {middle:.0f} ms, 99th percentile {high:.0f} ms, longest {max(driver.latencies):.0f} ms"
        )


def outputs(recording, each=False):
    depths, camera = frames(recording, VGA, 200)
    cases = {
        "detections": ((), True),
        **{topic: ([topic], True) for topic in (ALL if each else ["tracks"])},
        "tracks, keypoints off": (["tracks"], False),
        "all but tracks and REP 155, keypoints off": (IMAGES_AND_BOXES, False),
        "RViz's topics": (["markers", "debug_image", "people_points"], True),
        "all": (ALL, True),
    }
    for name, (listen, keypoints) in cases.items():
        with detector(camera, depths[0].shape, listen, {"keypoints": keypoints}) as (rig, driver):
            share, cost = stream(rig, driver, as_images(depths))
            print(
                f"\n  {name}: {cost:.2f} ms a frame, results for {share:.0%}, {rig.megabytes('VmHWM'):.0f} MB", end=""
            )
    print()


def inputs(recording):
    depths, camera = frames(recording, VGA, 100)
    kinds = {
        "16UC1": lambda depth: image_message(Header(), depth),
        "32FC1": lambda depth: image_message(Header(), depth.astype(np.float32) / 1000),
        "compressedDepth PNG": as_png,
        "PointCloud2": partial(as_cloud, camera=camera),
    }
    for name, convert in kinds.items():
        messages = [convert(depth) for depth in depths]
        with detector(camera, depths[0].shape, kind=type(messages[0])) as (rig, driver):
            share, cost = stream(rig, driver, messages)
            print(f"\n  {name}: {cost:.1f} ms a frame, results for {share:.0%}", end="")
    print()


def malformed(recording):
    """Five thousand each on a raw and on a compressed topic, ten between two good frames; all outputs on."""
    (depths, camera), random = frames(recording, count=100), np.random.default_rng(0)

    def bad_image():
        message = as_images(depths[:1])[0]
        name, value = [
            ("data", message.data[: random.integers(len(message.data))]),
            ("step", int(random.integers(message.step))),
            ("height", 0),
            ("width", int(random.integers(4097, 2**31))),
            ("encoding", random.bytes(8).hex()),
        ][random.integers(5)]
        setattr(message, name, value)
        return message

    def bad_png(good=as_png(depths[0])):  # noqa: B008
        cut, side = random.integers(len(good.data) - 100), int(random.integers(4097, 2**31))
        forged_size = good.data[:28] + array("B", struct.pack(">II", side, side)) + good.data[36:]
        forged_rvl = good.data[:12] + array("B", struct.pack("<II", 320, 240) + random.bytes(4000))
        return CompressedImage(format=good.format, data=[good.data[:cut], forged_size, forged_rvl][random.integers(3)])

    for goods, bad in ((as_images(depths), bad_image), ([as_png(depth) for depth in depths], bad_png)):
        with detector(camera, depths[0].shape, ALL, kind=type(goods[0])) as (rig, driver):
            time.sleep(0.5)
            for good in itertools.islice(there_and_back(goods), 500):
                for message in [good, *(bad() for _ in range(10))]:
                    driver.send(message)
                    time.sleep(1 / RATE / 11)
            time.sleep(1.5)  # for the next status
            fates = ", ".join(f"{rig.statuses[-1][f'frames_{count}']:.0f} {count}" for count in COUNTS)
            counts = f"results for {len(driver.latencies)} of 500 good frames, {len(rig.log_lines())} log lines"
            print(f"\n  {type(good).__name__}: {counts}; the node counts {fates}", end="")
    print()


def soak(recording):
    """With all outputs on; each frame is sent after the last one's result, and stamped as if at 30 Hz."""
    depths, camera = frames(recording)
    with detector(camera, depths[0].shape, ALL) as (rig, driver):
        for index, message in zip(range(1, 100_001), there_and_back(as_images(depths)), strict=False):
            driver.ask(message, index * 10**9 // RATE)
            if index == 2000 or index % 10_000 == 0:
                counts = f"{len(driver.latencies)} results of {index}, {len(rig.log_lines())} log lines"
                print(f"\n  {counts}, {rig.megabytes():.1f} MB", end="", flush=True)
    print()


SCENARIOS = {
    "reliable": steady,
    "reliable_with_profile": steady,
    "best_effort": partial(steady, reliable=False),
    "best_effort_with_profile": partial(steady, reliable=False),
    "large_with_profile": partial(steady, size=(2048, 1536), count=60),
    "start_and_idle": start_and_idle,
    "start_and_idle_with_profile": start_and_idle,
    "overload_with_profile": overload,
    "outputs_with_profile": outputs,
    "inputs_with_profile": inputs,
    "malformed": malformed,
}
ON_REQUEST = {"each_output_with_profile": partial(outputs, each=True), "readme": readme, "soak": soak}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"{', '.join(SCENARIOS)}; on request {', '.join(ON_REQUEST)}")
    parser.add_argument("--recording", type=Path, help="A bag with people in it; without one, frames are rendered.")
    parser.add_argument("--here", choices=SCENARIOS | ON_REQUEST, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        rclpy.init()
        (SCENARIOS | ON_REQUEST)[args.here](args.recording)
        return
    for name in args.scenarios or SCENARIOS:
        print(f"{name}: ", end="", flush=True)
        profile = {profile_variable(): str(ROOT / "config" / "fastdds.xml")} if name.endswith("_with_profile") else {}
        recording = ["--recording", args.recording] if args.recording else []
        subprocess.run([sys.executable, __file__, "--here", name, *recording], env=os.environ | profile, check=True)


if __name__ == "__main__":
    main()
