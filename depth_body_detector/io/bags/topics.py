"""Find a bag's image topic and its CameraInfo."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...errors import InputError
from ..messages.image import COLOUR_TYPES, CUT_BY_JPEG, DEPTH_TYPES, encoding_of, is_jpeg
from ..messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, POINT_CLOUD
from ..options import INTENSITY, NAMED_DEPTH, TRANSPORT, info_topic_beside
from . import realsense
from .reader import Bag

FRAME_TYPES = (IMAGE, COMPRESSED_IMAGE, POINT_CLOUD)
OTHER_CAMERA = re.compile(r"colou?r|rgb|mono|left|right|fisheye|disparity", re.I)  # may have 16 bits too
TRANSPORTS = ("", "/compressedDepth", "/zstd", "/compressed")  # of the same frames, the best first
PEEKED = 5  # messages, so that one bad first message does not hide a topic


def named_topic(bag: Bag, name: str, types: tuple[str, ...]) -> str:
    """The topic that a user named, with or without its leading slash."""
    fitting = [topic for topic, kind in bag.types.items() if kind in types]
    for topic in fitting:
        if topic.strip("/") == name.strip().strip("/"):
            return topic
    kinds = " or ".join(kind.rsplit("/", 1)[1] for kind in types)
    raise InputError(f"there are no {kinds} messages on {name}; the topics that have them: {_listed(fitting)}")


def frame_topic(bag: Bag, stream: str) -> str:
    """The one topic that holds this stream."""
    found = {topic: _content(bag, topic) for topic, kind in bag.types.items() if kind in FRAME_TYPES}
    if stream == "colour":
        images = [topic for topic, content in found.items() if content in (*COLOUR_TYPES, "jpeg", "jpg", "png")]
        choices = [[topic for topic in images if found[topic] not in ("mono8", "8UC1")], images]
    else:
        images = [topic for topic, content in found.items() if content in DEPTH_TYPES and not INTENSITY.search(topic)]
        images += [topic for topic, content in found.items() if content == "png" and NAMED_DEPTH.search(topic)]
        clouds = [topic for topic, content in found.items() if content == "organised cloud"]
        choices = [
            [topic for topic in images if NAMED_DEPTH.search(topic) or not OTHER_CAMERA.search(topic)],
            images,
            clouds,
        ]
    fitting = next(filter(None, choices), [])
    fitting.sort(key=lambda topic: TRANSPORTS.index(topic.removeprefix(TRANSPORT.sub("", topic))), reverse=True)
    distinct = sorted({TRANSPORT.sub("", topic): topic for topic in fitting}.values())
    wanted = "colour" if stream == "colour" else "depth"
    if len(distinct) > 1:
        raise InputError(f"several topics hold {wanted}; choose one with `depth_topic`: {_listed(distinct)}")
    if not distinct and wanted == "depth" and (cut := [topic for topic in found if found[topic] == "depth as JPEG"]):
        raise InputError(f"{_listed(cut)}: {CUT_BY_JPEG}")
    if not distinct:
        no_images = f"it holds no images; its topics: {_listed(list(bag.types)[:12])}"
        others = _listed(f"{topic} ({content})" for topic, content in found.items())
        raise InputError(
            bag.damage or f"no topic holds {wanted} frames; the image topics: {others}" if found else no_images
        )
    return distinct[0]


def info_topic(bag: Bag, topic: str) -> str | None:
    """The CameraInfo beside an image topic, or else the only one in its frame. Another camera's is never taken."""
    infos = [name for name, kind in bag.types.items() if kind == CAMERA_INFO]
    if info_topic_beside(topic) in infos:
        return info_topic_beside(topic)
    if in_sdk := realsense.info_topic(bag.types, topic):
        return in_sdk
    frames = {frame_id for content in bag.peek(topic, 1) if (frame_id := content.header.frame_id)}
    same_frame = [name for name in infos if any(info.header.frame_id in frames for info in bag.peek(name, 1))]
    return same_frame[0] if len(same_frame) == 1 else None


def _content(bag: Bag, topic: str) -> str:
    content = "unreadable"
    for message in bag.peek(topic, PEEKED):
        if bag.types[topic] == POINT_CLOUD:
            return "organised cloud" if message.height > 1 else "unorganised cloud"
        content = encoding_of(message)[:40]
        if content in DEPTH_TYPES:
            return "depth as JPEG" if is_jpeg(message) else content
    return content


def _listed(topics: Iterable[str]) -> str:
    return ", ".join(sorted(topics)) or "none"
