"""The body topics of REP 155, which come and go with their person."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from hri_msgs.msg import BodyPosture, IdsList, NormalizedRegionOfInterest2D, Skeleton2D
from rclpy.node import Node
from sensor_msgs.msg import Image

from ..tracks import NO_DETECTION
from .conversions import hri
from .result import Result
from .subscriptions import advertise

BODY_TOPICS = {
    "roi": (NormalizedRegionOfInterest2D, hri.roi),
    "cropped": (Image, hri.cropped),
    "skeleton2d": (Skeleton2D, hri.skeleton_2d),
    "posture": (BodyPosture, hri.posture),
}


class Bodies:
    """A body's id is `prefix` and its track id. Calling it publishes each body and gives the list of ids."""

    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, prefix
        self._publishers: dict[str, dict[str, Any]] = {}
        self._broadcaster: Any = None
        with suppress(ImportError):  # the topics need no tf2
            from tf2_ros import TransformBroadcaster

            self._broadcaster = TransformBroadcaster(node)

    def __call__(self, result: Result) -> IdsList:
        tracks = result.unplaced_tracks
        ids = [f"{self._prefix}{track}" for track in tracks.ids.tolist()]
        self._keep(ids)
        frames = []
        for body, index in zip(ids, tracks.detection_indices.tolist(), strict=True):
            if index == NO_DETECTION:
                continue
            for name, (_, make) in BODY_TOPICS.items():
                publisher = self._publishers[body][name]
                if publisher.get_subscription_count() and (message := make(result, index)) is not None:
                    publisher.publish(message)
            frames += hri.body_frames(result, index, body) if self._broadcaster else []
        if frames:
            self._broadcaster.sendTransform(frames)
        return IdsList(header=result.header, ids=ids)

    def close(self) -> None:
        self._keep([])
        if self._broadcaster:
            self._node.destroy_publisher(self._broadcaster.pub_tf)

    def _keep(self, ids: list[str]) -> None:
        for body in self._publishers.keys() - ids:
            for publisher in self._publishers.pop(body).values():
                self._node.destroy_publisher(publisher)
        for body in ids - self._publishers.keys():
            self._publishers[body] = {
                name: advertise(self._node, kind, f"humans/bodies/{body}/{name}", 5)
                for name, (kind, _) in BODY_TOPICS.items()
            }
