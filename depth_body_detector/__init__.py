"""Find people in depth and time-of-flight frames on one processor core."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .camera import Camera
    from .detections import Detections
    from .detector import Detector
    from .errors import BlindFrameError, InputError, ModelError
    from .pipeline import Pipeline
    from .skeleton import KEYPOINTS
    from .tracking import Tracker
    from .tracks import Tracks

__version__ = "0.2.0"
__all__ = [
    "KEYPOINTS",
    "BlindFrameError",
    "Camera",
    "Detections",
    "Detector",
    "InputError",
    "ModelError",
    "Pipeline",
    "Tracker",
    "Tracks",
]

_HOMES = {
    "KEYPOINTS": "skeleton",
    "Camera": "camera",
    "Detections": "detections",
    "Detector": "detector",
    "Pipeline": "pipeline",
    "Tracker": "tracking",
    "Tracks": "tracks",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for OpenCV and ONNX Runtime.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'errors')}", __name__), name)
