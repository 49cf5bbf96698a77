"""The installed nodes in processes of their own, and a camera driver that also listens to them."""

import itertools
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from depth_body_detector.io.messages.image import info_message, stamp_ns
from depth_body_detector.ros.process import PROFILE_VARIABLES

RATE = 30
NUMBERS = itertools.count()


class Rig:
    def __init__(self, namespace=None):
        self.namespace = f"/benchmark_{os.getpid()}_{next(NUMBERS)}" if namespace is None else namespace
        self.node = rclpy.create_node("driver", namespace=self.namespace)
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.processes, self.statuses = [], []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._executor.spin)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            os.killpg(process.pid, signal.SIGINT)
        statuses = [process.wait() for process in self.processes]
        self._executor.shutdown()
        self._thread.join()
        self.node.destroy_node()
        assert not any(statuses), self.log_lines()

    def run(self, *command, **variables):
        environment = {name: value for name, value in os.environ.items() if name not in PROFILE_VARIABLES} | variables
        self.started = time.monotonic()
        process = subprocess.Popen(command, stdout=self.log, stderr=self.log, env=environment, start_new_session=True)
        self.processes.append(process)

    def start(self, executable, **parameters):
        path = Path(get_package_prefix("depth_body_detector"), "lib", "depth_body_detector", executable)
        settings = (word for name, value in parameters.items() for word in ("-p", f"{name}:={value}"))
        self.run(path, "--ros-args", "-r", f"__ns:={self.namespace}", *settings)

    def listen(self, topic, kind, callback=None, qos=100, raw=False):
        """Without a callback, returns the list that the messages go into."""
        messages = []
        self.node.create_subscription(kind, topic, callback or messages.append, qos, raw=raw)
        self.wait(lambda: self.node.count_publishers(topic))
        return messages

    def wait(self, condition):
        while not condition():
            assert all(process.poll() is None for process in self.processes), self.log_lines()
            time.sleep(0.005)

    def log_lines(self):
        self.log.seek(0)
        return self.log.readlines()

    def processor_seconds(self):
        """Of the first process."""
        threads = Path(f"/proc/{self.processes[0].pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def megabytes(self, key="VmRSS"):
        return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{self.processes[0].pid}/status").read_text())[1]) / 1000

    def _on_report(self, report):
        for status in report.status:
            if f"/{status.name}".startswith(self.namespace):
                self.statuses.append({entry.key: float(entry.value) for entry in status.values})


class Driver:
    """One camera, and the latency in milliseconds and the count of people of each result of its detector."""

    def __init__(self, rig, kind=Image, reliable=True, topic="depth/image", results="detections"):
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._images = rig.node.create_publisher(kind, topic, QoSProfile(depth=10, reliability=reliability))
        self._infos = rig.node.create_publisher(CameraInfo, f"{topic.rpartition('/')[0]}/camera_info", 10)
        self.latencies, self.people, self._has_result = [], [], threading.Event()
        rig.listen(results, Detection2DArray, self._on_result)
        rig.wait(self._images.get_subscription_count)

    def calibrate(self, camera, shape):
        self._info = info_message(Header(), camera, shape)

    def send(self, message, stamp=None):
        self._infos.publish(self._info)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp or time.time_ns(), 10**9)
        message.header.frame_id = message.header.frame_id or "camera_optical"
        self._images.publish(message)

    def ask(self, message, stamp=None, timeout=1.0):
        self._has_result.clear()
        self.send(message, stamp)
        return self._has_result.wait(timeout)

    def _on_result(self, result):
        self.latencies.append((time.time_ns() - stamp_ns(result)) / 1e6)
        self.people.append(len(result.detections))
        self._has_result.set()
