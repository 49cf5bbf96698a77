"""The frames of a bag, each with the latest CameraInfo before it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...camera import Camera
from ...depth import readings
from ...errors import InputError
from ..calibration import camera_from_info
from ..faults import error_context
from ..frames import NO_INTRINSICS, Loaded, RecordedFrame, given_camera
from ..messages.cloud import camera_from_cloud
from ..messages.image import decode_colour, decode_depth, stamp_ns
from ..messages.types import CAMERA_INFO, POINT_CLOUD
from ..options import ReadingSettings
from . import realsense
from .reader import Bag, parse
from .topics import FRAME_TYPES, PEEKED, frame_topic, info_topic, named_topic

AFTER_STAMP = 12  # bytes into a serialised message with a header, in ROS 1 and 2 alike


class BagFrames:
    def __init__(self, bag: Bag, settings: ReadingSettings, own_units: bool) -> None:
        self._bag, self._stream = bag, settings.stream
        self.topic = named_topic(bag, settings.topic, FRAME_TYPES) if settings.topic else frame_topic(bag, self._stream)
        self._given = given_camera(settings, self.topic)
        self._rectified = settings.is_rectified(self.topic)
        self._unit_topic = realsense.unit_topic(bag.types, self.topic) if own_units else None
        self._latest: tuple[Any, tuple[int, ...], Camera] | None = None  # CameraInfo, shape and their camera
        self._transforms = None
        if settings.target_frame:
            from .transforms import RecordedTransforms  # scipy is slow to load

            self._transforms = RecordedTransforms(bag, settings.target_frame)
            for content in bag.peek(self.topic, 1):
                self._transforms.check_connected(content.header.frame_id)
        self._info_topic: str | None = None
        if settings.info_topic:
            self._info_topic = named_topic(bag, settings.info_topic, (CAMERA_INFO,))
        elif not (self._stream == "colour" or self._given or bag.types[self.topic] == POINT_CLOUD):
            self._info_topic = info_topic(bag, self.topic)
            if self._info_topic is None:
                others = ", ".join(name for name, kind in bag.types.items() if kind == CAMERA_INFO)
                choice = f", or choose with `camera_info_topic` from {others}" if others else ""
                raise InputError(f"missing intrinsics: {self.topic} has no CameraInfo; {NO_INTRINSICS}{choice}")

    def __call__(self) -> Iterator[RecordedFrame]:
        source, index, last_info = str(self._bag.path), 0, b""
        # The first of each serves the frames before it too.
        beside = filter(None, (self._info_topic, self._unit_topic))
        latest = {topic: next(self._bag.peek(topic, PEEKED), None) for topic in beside}
        for stored in self._bag.stored([self.topic, *latest]):
            if stored.topic.name == self._info_topic and stored.topic.type == CAMERA_INFO:
                if stored.data[AFTER_STAMP:] == last_info:  # drivers repeat it with every frame
                    continue
                last_info = stored.data[AFTER_STAMP:]
            content = None
            with suppress(InputError):
                content = parse(stored)
            if stored.topic.name != self.topic:
                latest[stored.topic.name] = content or latest[stored.topic.name]
                continue
            info, unit = (latest.get(topic or "") for topic in (self._info_topic, self._unit_topic))
            yield RecordedFrame(
                source,
                index,
                f"{source}: {self.topic}, frame {index}",
                stamp_ns(content) if content else None,
                partial(self._decode, content, info, unit) if content else partial(parse, stored),
                frame_id=content.header.frame_id if content else "",
                recorded_ns=stored.time_ns,
                pose=self._pose(content) if content else None,
            )
            index += 1

    def _pose(self, content: Any) -> Array | None:
        return self._transforms.pose(content.header.frame_id, stamp_ns(content)) if self._transforms else None

    def _decode(self, content: Any, info: Any, unit: Any) -> Loaded:
        if self._stream == "colour":
            return decode_colour(content), None
        depth = decode_depth(content)
        if unit and depth.dtype == np.uint16 and (metres := realsense.depth_unit(unit)):
            depth = readings(depth, metres)
        if self._given:
            return depth, self._given(depth.shape)
        if self._info_topic is None:
            return depth, camera_from_cloud(content)
        if self._latest is None or self._latest[0] is not info or self._latest[1] != depth.shape:
            with error_context(self._info_topic):
                if info is None:
                    raise InputError(f"its messages are damaged; {NO_INTRINSICS}")
                known = realsense.calibration_in(info.data) if hasattr(info, "data") else info
                self._latest = info, depth.shape, camera_from_info(known, depth.shape, self._rectified)
        return depth, self._latest[2]
