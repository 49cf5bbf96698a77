"""A robot's side of the node's topics, over real rclpy and DDS."""

import itertools
import os
import signal
import subprocess
import threading
import time
from array import array
from pathlib import Path

import numpy as np
import pytest

try:
    import rclpy
    import vision_msgs.msg
except ImportError:
    pytest.skip("needs ROS 2: run `make test`, or scripts/with-ros pytest", allow_module_level=True)

from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from depth_body_detector.io.messages.detections import people_in
from depth_body_detector.io.messages.image import image_message, info_message, stamp_ns
from depth_body_detector.ros.node import DetectorNode
from depth_body_detector.ros.process import spin

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 30.0  # seconds; only a failing test waits this long
SETTLING = 0.05  # seconds; each side learns of the other at its own moment
FRAME_ID = "camera_optical"
RELIABLE = QoSProfile(depth=50)
BEST_EFFORT = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
LISTENING = QoSProfile(depth=1000)  # a whole recording's answers, however far the robot falls behind
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NUMBERS = itertools.count()


def installed(executable):
    return str(Path(get_package_prefix("depth_body_detector"), "lib", "depth_body_detector", executable))


def image(pixels, **fields):
    message = image_message(Header(), pixels)
    for name, value in fields.items():
        setattr(message, name, array("B", value) if name == "data" else value)
    return message


def info(camera, shape):
    return info_message(Header(), camera, shape)


def assert_same(answer, people, pixels=1e-3, metres=1e-4):
    found = people_in(answer)
    np.testing.assert_allclose(found.boxes, people.boxes, atol=pixels)
    np.testing.assert_allclose(found.positions, people.positions, atol=metres)


class Robot:
    """Each has a namespace of its own. Detectors run in a thread, or as the installed executable."""

    def __init__(self, context, detector_context, namespace=None):
        self.namespace = f"/test_{next(NUMBERS)}" if namespace is None else namespace
        self.node = rclpy.create_node("robot", namespace=self.namespace or "/", context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._detector_context, self._endings, self.publishers = detector_context, [], {}
        self.seconds, self.frame_id = 100.0, FRAME_ID
        self._reports = self.listen("/diagnostics", DiagnosticArray, matched=False)
        self.answers = self.listen("detections", vision_msgs.msg.Detection2DArray, matched=False)

    def start(self, *arguments, namespace=None, **parameters):
        detector = DetectorNode(
            context=self._detector_context,
            namespace=namespace or self.namespace,
            cli_args=["--ros-args", *arguments],
            parameter_overrides=[Parameter(name, value=value) for name, value in parameters.items()],
        )
        self._endings.append(detector.destroy_node)
        assert detector.autostart()
        self.serve(detector)
        return detector

    def start_consumer(self, kind, **parameters):
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        node = kind(context=self._detector_context, namespace=self.namespace, parameter_overrides=overrides)
        self._endings.append(node.destroy_node)
        self.serve(node)

    def serve(self, node):
        stop = threading.Event()
        thread = threading.Thread(target=spin, args=(node, stop))
        thread.start()
        self._endings.append(lambda: (stop.set(), node.executor and node.executor.wake(), thread.join()))

    def run(self, *command, **options):
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True, **options
        )

        def end():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.communicate()

        self._endings.append(end)
        return process

    def run_detector(self, *arguments):
        return self.run(installed("detector_node"), "--ros-args", "-r", f"__ns:={self.namespace}", *arguments)

    def interrupt(self, process):
        """Ctrl-C; returns all that the process has printed."""
        os.killpg(process.pid, signal.SIGINT)
        return process.communicate(timeout=PATIENCE)[0]

    def close(self):
        for end in reversed(self._endings):
            end()
        self._executor.shutdown()
        self.node.destroy_node()

    def wait(self, condition, what="a condition"):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain for {what}; {self._latest_news()}"
            self._executor.spin_once(0.01)
        return result

    def _latest_news(self):
        return f"{len(self.answers)} answers; diagnostics: {self.statuses()[-1:]}"

    def pause(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > deadline)

    def listen(self, topic, kind, qos=LISTENING, matched=True):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        if matched:
            self.wait(lambda: self.node.count_publishers(topic), f"a publisher of {topic}")
            self.pause(SETTLING)
        return messages

    def advertise(self, topic="depth/image", kind=Image, qos=RELIABLE, matched=True):
        publisher = self.publishers[topic] = self.node.create_publisher(kind, topic, qos)
        if matched:
            self.wait(publisher.get_subscription_count, f"a subscriber to {topic}")
            self.pause(SETTLING)
        return publisher

    def withdraw(self):
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def connect(self, scene, qos=RELIABLE):
        """Be the driver of the camera that saw this scene."""
        self.advertise("depth/camera_info", CameraInfo, qos, matched=False)
        self.advertise(qos=qos)
        self.calibrate(info(scene.camera, scene.depth.shape))

    def calibrate(self, message, topic="depth/camera_info"):
        publisher = self.publishers.get(topic) or self.advertise(topic, CameraInfo)
        self.wait(publisher.get_subscription_count, f"a subscriber to {topic}")
        publisher.publish(message)
        publisher.wait_for_all_acked(rclpy.duration.Duration(seconds=0.02))

    def send(self, message, topic="depth/image", step=1 / 30):
        """Publish with the next stamp, and return that."""
        message = image(message) if isinstance(message, np.ndarray) else message
        self.seconds += step
        message.header = Header(stamp=rclpy.time.Time(seconds=self.seconds).to_msg(), frame_id=self.frame_id)
        (self.publishers.get(topic) or self.advertise(topic, type(message))).publish(message)
        return stamp_ns(message)

    def ask(self, message, topic="depth/image", step=1 / 30):
        self.answers.clear()
        stamp = self.send(message, topic, step)
        return self.wait(lambda: next((one for one in self.answers if stamp_ns(one) == stamp), None), "an answer")

    def statuses(self):
        statuses = (status for report in self._reports for status in report.status)
        return [status for status in statuses if f"/{status.name}".startswith(f"{self.namespace}/")]

    def status(self, *words, level=None):
        """The next diagnostics with these words."""
        self._reports.clear()

        def fits(status):
            return all(word in status.message for word in words) and level in (None, status.level)

        return self.wait(lambda: next(filter(fits, self.statuses()), None), f"diagnostics with {words}")

    def call(self, service, kind, node="depth_body_detector", **fields):
        client = self.node.create_client(kind, f"{node}/{service}")
        self.wait(client.service_is_ready, service)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done, service)
        return future.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call("set_parameters", SetParameters, parameters=[parameter]).results[0]


def xyz(point):
    return [point.x, point.y, point.z]


def axes(quaternion):
    return Rotation.from_quat([*xyz(quaternion), quaternion.w]).as_matrix()


def transform(pose, seconds, parent="odom", child=FRAME_ID):
    from tf2_msgs.msg import TFMessage

    stamped = TransformStamped(child_frame_id=child)
    stamped.header.frame_id, stamped.header.stamp = parent, rclpy.time.Time(seconds=seconds).to_msg()
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return TFMessage(transforms=[stamped])


def values(status):
    return {entry.key: float(entry.value) for entry in status.values}
