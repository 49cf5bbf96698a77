"""The node's publishers. An output is computed only while someone listens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from .conversions import boxes, images
from .result import Result
from .subscriptions import advertise


class Output(NamedTuple):
    topic: str
    kind: type
    make: Callable[[Result], Any]  # None where the frame gives no such message
    queue: int
    needs_depth: bool = True
    needs_masks: bool = False


# The most urgent come first.
OUTPUTS = (
    Output("detections", Detection2DArray, boxes.detections_2d, 30, needs_depth=False),
    Output("detections_3d", Detection3DArray, boxes.detections_3d, 30),
    Output("people_points", PointCloud2, images.people_points, 5, needs_masks=True),
    Output("without_people/camera_info", CameraInfo, images.camera_info, 5),
    Output("without_people/image", Image, images.depth_without_people, 5, needs_masks=True),
    Output("mask", Image, images.mask_image, 5, needs_masks=True),
    Output("markers", MarkerArray, boxes.markers, 5),
    Output("debug_image", Image, images.debug_image, 2, needs_depth=False),
)


class Publishers:
    """All are reliable, which matches any subscriber."""

    def __init__(self, node: Node, has_depth: bool) -> None:
        self._node = node
        self._publishers = {
            output: advertise(node, output.kind, output.topic, output.queue)
            for output in OUTPUTS
            if has_depth or not output.needs_depth
        }

    def wanted(self) -> list[Output]:
        return [output for output, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def publish(self, result: Result, wanted: list[Output]) -> None:
        for output in wanted:
            if (message := output.make(result)) is not None:
                self._publishers[output].publish(message)

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
