"""What the RealSense SDK records beside its frames, in `.bag` and `.db3` files: the depth unit and the intrinsics."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import Any

from ..calibration import CameraCalibration
from ..calibration_files import calibration_from
from ..schema import number

STREAM = re.compile(r"(?P<stream>(?P<sensor>.*)/[^/]+)/image/data")


def unit_topic(topics: Collection[str], frames: str) -> str | None:
    return _first(topics, frames, r"\g<sensor>/option/Depth Units/value", r"\g<sensor>/option/Depth_Units/value")


def info_topic(topics: Collection[str], frames: str) -> str | None:
    return _first(topics, frames, r"\g<stream>/info/camera_info", r"\g<stream>/camera_info")


def depth_unit(message: Any) -> float | None:
    """Metres per unit, unless it is the usual millimetre. The value is a number or text."""
    unit = number(str(message.data).replace(",", "."), "the recorded depth unit")
    return unit if unit > 0 and not math.isclose(unit, 0.001, rel_tol=1e-4) else None


def calibration_in(text: str) -> CameraCalibration:
    """From such text as `width=640;height=480;fx=385.2;ppx=320.1;...`."""
    return calibration_from(dict(re.findall(r"(\w+)=([^;]*)", text)))


def _first(topics: Collection[str], frames: str, *templates: str) -> str | None:
    found = STREAM.match(frames)
    return next((name for name in map(found.expand, templates) if name in topics), None) if found else None
