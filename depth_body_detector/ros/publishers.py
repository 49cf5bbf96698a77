"""The node's publishers. An output is computed only while someone listens."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from .conversions import boxes, images, markers
from .processor import Keypoints
from .result import Result
from .subscriptions import advertise


class Output(NamedTuple):
    topic: str
    kind: type
    make: Callable[[Result], Any]  # None where the frame gives no such message
    queue: int
    needs_depth: bool = True
    needs_masks: bool = False
    keypoints: Keypoints = Keypoints.NEVER


# The most urgent come first.
OUTPUTS = (
    Output("detections", Detection2DArray, boxes.detections_2d, 30, needs_depth=False),
    Output("detections_3d", Detection3DArray, boxes.detections_3d, 30, keypoints=Keypoints.SOMETIMES),
    Output("people_points", PointCloud2, images.people_points, 5, needs_masks=True),
    Output("without_people/camera_info", CameraInfo, images.camera_info, 5),
    Output("without_people/image", Image, images.depth_without_people, 5, needs_masks=True),
    Output("mask", Image, images.mask_image, 5, needs_masks=True),
    Output("markers", MarkerArray, markers.markers, 5, keypoints=Keypoints.EVERY_FRAME),
    Output("debug_image", Image, images.debug_image, 2, needs_depth=False, keypoints=Keypoints.EVERY_FRAME),
)
NO_TRACKS = "there is no topic `tracks` without the package derived_object_msgs (ros-$ROS_DISTRO-derived-object-msgs)"


class Publishers:
    """All are reliable, which matches any subscriber. REP 155's ids start with `body_prefix`."""

    def __init__(self, node: Node, has_depth: bool, body_prefix: str) -> None:
        outputs, endings = [output for output in OUTPUTS if has_depth or not output.needs_depth], ExitStack()
        self.lacks_tracks = False
        if has_depth:
            try:
                outputs.insert(1, _tracks_output())
            except ImportError:
                self.lacks_tracks = True
            with suppress(ImportError):
                outputs.append(_bodies_output(node, body_prefix, endings))
        self._publishers = {output: advertise(node, output.kind, output.topic, output.queue) for output in outputs}
        for publisher in self._publishers.values():
            endings.callback(node.destroy_publisher, publisher)
        self.close = endings.close

    def wanted(self) -> list[Output]:
        return [output for output, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def publish(self, result: Result, wanted: list[Output]) -> None:
        for output in wanted:
            if (message := output.make(result)) is not None:
                self._publishers[output].publish(message)


def _tracks_output() -> Output:
    from .conversions.tracks import ObjectWithCovarianceArray, TrackMessages

    build = TrackMessages()

    def make(result: Result) -> Any:
        return build(result.placement.header, result.tracks) if result.placement else None

    return Output("tracks", ObjectWithCovarianceArray, make, 30, keypoints=Keypoints.SOMETIMES)


def _bodies_output(node: Node, prefix: str, endings: ExitStack) -> Output:
    from .humans import Bodies, IdsList

    bodies = Bodies(node, prefix)
    endings.callback(bodies.close)
    return Output("humans/bodies/tracked", IdsList, bodies, 5, keypoints=Keypoints.EVERY_FRAME)
