"""Time the installed node from another process: scripts/with-ros python benchmarks/node.py [SCENARIO...]

Frames are those of ../shared's crowd recording, or rendered ones where that is absent. Each scenario runs in a process
of its own, since Fast DDS reads its profile only once.
"""

import argparse
import itertools
import os
import re
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from functools import partial
from pathlib import Path

os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from depth_body_detector import Detector
from depth_body_detector.camera import ray_image
from depth_body_detector.io.messages.image import image_message, info_message, stamp_ns
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.ros.conversions.clouds import POINT_FIELDS
from depth_body_detector.ros.publishers import OUTPUTS

ROOT = Path(__file__).resolve().parents[1]
CROWD = ROOT.parent / "shared" / "data" / "recordings" / "crowd"
PROFILE = ROOT / "config" / "fastdds.xml"
VGA, RATE = (640, 480), 30


def frames(size=None, every=5):
    """Depth frames of `size` (columns, rows), and their camera."""
    if CROWD.exists():
        with open_recording(CROWD) as recording:
            loaded = [frame.load() for frame in itertools.islice(recording, 0, None, every)]
    else:
        from depth_body_detector.synthetic.sequences import render_sequence

        loaded = [(scene.depth, scene.camera) for scene in render_sequence(1, 90)]
    (rows, columns), camera = loaded[0][0].shape, loaded[0][1]
    size = size or (columns, rows)
    depths = [cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST) for depth, _ in loaded]
    return depths, camera.scaled(size[0] / columns, size[1] / rows)


class Rig:
    """The node, and a driver that also listens to it."""

    def __init__(self, camera, shape, kind=Image, reliable=True, listen=()):
        namespace = f"/benchmark_{os.getpid()}"
        executable = Path(get_package_prefix("depth_body_detector"), "lib", "depth_body_detector", "detector_node")
        environment = {name: value for name, value in os.environ.items() if "FASTRTPS" not in name}
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.started = time.monotonic()
        command = [executable, "--ros-args", "-r", f"__ns:={namespace}"]
        self.process = subprocess.Popen(command, stderr=self.log, env=environment)
        self.node = rclpy.create_node("driver", namespace=namespace)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.images = self.node.create_publisher(kind, "depth/image", QoSProfile(depth=10, reliability=reliability))
        self.infos = self.node.create_publisher(CameraInfo, "depth/camera_info", 10)
        self.info = info_message(Header(), camera, shape)
        self.delays, self.people, self.own_delays, self.answered = [], [], [], threading.Event()
        self.node.create_subscription(Detection2DArray, "detections", self._on_answer, 100)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, 10)
        for output in OUTPUTS:
            if output.topic in listen:
                self.node.create_subscription(output.kind, output.topic, lambda _: None, 5, raw=True)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.thread = threading.Thread(target=self.executor.spin)
        self.thread.start()
        while not self.images.get_subscription_count():
            time.sleep(0.005)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait() == 0
        self.executor.shutdown()
        self.thread.join()
        self.node.destroy_node()

    def send(self, message):
        self.infos.publish(self.info)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        self.images.publish(message)

    def ask(self, message, patience=1.0):
        self.answered.clear()
        self.send(message)
        return self.answered.wait(patience)

    def stream(self, messages, count, rate=RATE):
        """Returns the share of frames answered and the node's share of one core."""
        for message in messages[:5]:
            self.ask(message)
        time.sleep(0.5)
        self.delays, self.people, self.own_delays = [], [], []
        start, used = time.monotonic(), self.processor_seconds()
        for index, message in zip(range(count), itertools.cycle(messages)):
            time.sleep(max(start + index / rate - time.monotonic(), 0))
            self.send(message)
        self.sent_rate = count / (time.monotonic() - start)
        load = (self.processor_seconds() - used) / (time.monotonic() - start)
        time.sleep(0.5)
        return len(self.delays) / count, load

    def processor_seconds(self):
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def megabytes(self, key="VmRSS"):
        return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1000

    def _on_answer(self, answer):
        self.delays.append((time.time_ns() - stamp_ns(answer)) / 1e6)
        self.people.append(len(answer.detections))
        self.answered.set()

    def _on_status(self, report):
        for status in report.status:
            if status.name.startswith(self.node.get_namespace()[1:]):
                self.own_delays += [float(entry.value) for entry in status.values if entry.key == "delay_ms"]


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


def detect_milliseconds(depths, camera):
    """At the camera's pace, where caches are as cold as the node's."""
    cv2.setNumThreads(1)
    detector, times = Detector.load(), []
    for depth in depths[:90]:
        time.sleep(1 / RATE)
        start = time.thread_time()
        detector.detect(depth, camera)
        times.append(time.thread_time() - start)
    return statistics.median(times) * 1000


def steady(reliable=True, size=VGA, count=600, every=5):
    depths, camera = frames(size, every)
    alone = detect_milliseconds(depths[:: max(len(depths) // 90, 1)], camera)
    with Rig(camera, depths[0].shape, reliable=reliable) as rig:
        answered, load = rig.stream(as_images(depths), count)
        inside = statistics.median(rig.own_delays)
        print(
            f"{answered:.1%} of {count} frames answered, {statistics.mean(rig.people):.1f} people a frame; medians: "
            f"detect alone {alone:.2f} ms, in the node {inside:.2f} ms ({inside - alone:+.2f}), from publishing to "
            f"the answer {statistics.median(rig.delays):.2f} ms; {load:.1%} of a core "
            f"({load / RATE * 1000:.2f} ms a frame); {rig.megabytes('VmHWM'):.0f} MB"
        )


def start_and_idle():
    depths, camera = frames(VGA, every=500)
    with Rig(camera, depths[0].shape) as rig:
        while not rig.ask(as_images(depths)[0], patience=1 / RATE):
            pass
        first, used = time.monotonic() - rig.started, rig.processor_seconds()
        time.sleep(10)
        print(f"first answer {first:.2f} s after starting; idle {(rig.processor_seconds() - used) / 10:.2%} of a core")


def overload(size=VGA):
    depths, camera = frames(size, every=20)
    with Rig(camera, depths[0].shape) as rig:
        answered, _ = rig.stream(as_images(depths), 3000, rate=10 * RATE)
        middle, high = np.percentile(rig.delays, [50, 99])
        print(
            f"at {rig.sent_rate:.0f} Hz, {answered:.0%} answered; publishing to answer: median {middle:.1f} ms, "
            f"99th percentile {high:.1f} ms, longest {max(rig.delays):.1f} ms"
        )


def outputs():
    depths, camera = frames(VGA)
    for listen in [*([output.topic] for output in OUTPUTS), [output.topic for output in OUTPUTS]]:
        with Rig(camera, depths[0].shape, listen=listen) as rig:
            answered, load = rig.stream(as_images(depths), len(depths))
            name = listen[0] if len(listen) == 1 else "all"
            print(f"\n  with {name}: {load / RATE * 1000:.1f} ms of processor a frame, {answered:.0%} answered", end="")
    print()


def inputs():
    depths, camera = frames(VGA, every=20)
    kinds = {
        "32FC1": as_images(depth.astype(np.float32) / 1000 for depth in depths),
        "compressedDepth PNG": [as_png(depth) for depth in depths],
        "PointCloud2": [as_cloud(depth, camera) for depth in depths],
    }
    for name, messages in kinds.items():
        with Rig(camera, depths[0].shape, type(messages[0])) as rig:
            answered, load = rig.stream(messages, 150)
            print(f"\n  {name}: {load / RATE * 1000:.1f} ms of processor a frame, {answered:.0%} answered", end="")
    print()


def malformed():
    """Five thousand each on a raw and on a compressed topic, ten between two good frames."""
    (depths, camera), random = frames(every=20), np.random.default_rng(0)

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
        with Rig(camera, depths[0].shape, type(goods[0])) as rig:
            time.sleep(0.5)
            for good in itertools.islice(itertools.cycle(goods), 500):
                for message in [good, *(bad() for _ in range(10))]:
                    rig.send(message)
                    time.sleep(1 / RATE / 11)
            time.sleep(0.5)
            rig.log.seek(0)
            lines = len(rig.log.readlines())
            print(
                f"\n  {type(good).__name__}: {len(rig.delays)} of 500 good frames answered, {lines} log lines", end=""
            )
    print()


def soak():
    depths, camera = frames()
    with Rig(camera, depths[0].shape) as rig:
        for index, message in zip(range(101_000), itertools.cycle(as_images(depths))):
            rig.ask(message)
            if index == 1000:
                before = rig.megabytes()
        print(f"{len(rig.delays)} frames answered; {before:.1f} MB after 1,000 and {rig.megabytes():.1f} MB at the end")


SCENARIOS = {
    "crowd": partial(steady, size=None, count=447, every=1),
    "reliable": steady,
    "reliable_with_profile": steady,
    "best_effort": partial(steady, reliable=False),
    "best_effort_with_profile": partial(steady, reliable=False),
    "large_with_profile": partial(steady, size=(2048, 1536), count=150, every=20),
    "start_and_idle": start_and_idle,
    "overload": overload,
    "overload_with_profile": overload,
    "outputs_with_profile": outputs,
    "inputs_with_profile": inputs,
    "malformed": malformed,
    "soak": soak,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"{', '.join(SCENARIOS)}; by default all but soak")
    parser.add_argument("--here", choices=SCENARIOS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        rclpy.init()
        SCENARIOS[args.here]()
        return
    for name in args.scenarios or [name for name in SCENARIOS if name != "soak"]:
        print(f"{name}: ", end="", flush=True)
        profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(PROFILE)} if name.endswith("_with_profile") else {}
        subprocess.run([sys.executable, __file__, "--here", name], env=os.environ | profile, check=True)


if __name__ == "__main__":
    main()
