"""Colour messages as arrays, for models that take colour. The depth path does not import this."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ..arrays import Array
from ..depth import check_size
from ..errors import InputError
from ..io.messages.image import COLOUR_TYPES, decode_colour

TRIAL = (
    "import cv_bridge, numpy; bridge = cv_bridge.CvBridge();"
    "bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(numpy.zeros((2, 2, 3), 'u1'), 'rgb8'), 'bgr8')"
)


class ColourBridge:
    def __init__(self) -> None:
        # A cv_bridge that was built for numpy 1 crashes the process on numpy 2, so another process tries it.
        if subprocess.run([sys.executable, "-c", TRIAL], capture_output=True, check=False).returncode:
            raise InputError(
                f"a colour model needs cv_bridge, which is missing or was not built for numpy {np.__version__}"
            )
        from cv_bridge import CvBridge

        self._bridge = CvBridge()

    def __call__(self, message: Any) -> Array:
        """The picture as BGR."""
        if not _suits_cv_bridge(message):
            return decode_colour(message)
        check_size(message.height, message.width)
        return np.asarray(self._bridge.imgmsg_to_cv2(message, "bgr8"))


def _suits_cv_bridge(message: Any) -> bool:
    """cv_bridge limits no compressed picture's size, skews padded rows, and does not name what is malformed."""
    if not isinstance(message, Image) or message.encoding not in COLOUR_TYPES or message.encoding.startswith("8UC"):
        return False
    channels = COLOUR_TYPES[message.encoding][0]
    return (
        channels != 2
        and message.step == message.width * channels
        and len(message.data) == message.step * message.height
    )
