"""Settings that say how input is to be understood. This module is light, since `--help` loads it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..errors import InputError
from ..settings import SettingGroup, setting

TRANSPORT = re.compile(r"/(compressed|compressedDepth|zstd)$")
NAMED_DEPTH = re.compile("depth|distance", re.I)
# The names of 16-bit images that are not depth.
INTENSITY = re.compile(
    r"(^|[\W\d_])(ir|infra\w*|amplitude|conf(idence)?|intensity|gr[ae]y|noise|thermal)($|[\W\d_])", re.I
)


def info_topic_beside(topic: str) -> str:
    """Where drivers put the CameraInfo of an image topic."""
    return re.sub("[^/]*$", "camera_info", TRANSPORT.sub("", topic), count=1)


@dataclass(frozen=True)
class InputSettings(SettingGroup):
    """Shared by the node and the commands."""

    rectified: str = setting(
        "auto",
        "Whether frames are rectified, so that P describes them, not K and D; auto looks for 'rect' in the topic.",
        choices=("auto", "true", "false"),
    )
    field_of_view: float = setting(
        0.0, "Horizontal field of view in degrees, for a camera without calibration; 0 means unknown.", limits=(0, 160)
    )

    def __post_init__(self) -> None:
        if isinstance(self.rectified, bool):
            object.__setattr__(self, "rectified", str(self.rectified).lower())
        super().__post_init__()

    def is_rectified(self, topic: str) -> bool:
        return bool(re.search(r"(^|[/_])rect", topic)) if self.rectified == "auto" else self.rectified == "true"


@dataclass(frozen=True)
class ReadingSettings(InputSettings):
    """How the commands read recordings."""

    camera: str = setting(
        "", "Calibration file (ROS, OpenCV, Open3D, Kalibr or a 3x3 matrix); it overrides the input's own intrinsics."
    )
    topic: str = setting("", "The image or point cloud topic of a bag, where several fit.")
    info_topic: str = setting("", "The CameraInfo topic of a bag, where it cannot be told from the image topic.")
    fps: float = setting(
        0.0, "Frame rate of a folder of images, which gives them stamps and tracks; 0 means stills.", limits=(0, 1000)
    )
    every: int = setting(1, "Take only every Nth frame.", limits=(1, 10**6))
    target_frame: str = setting(
        "", "A fixed frame with z up, such as odom; the bag's /tf then gives the camera's pose."
    )
    stream: str = setting(
        "auto", "The images to read; auto takes those that the model needs.", choices=("auto", "depth", "colour")
    )

    def for_model(self, takes_colour: bool) -> ReadingSettings:
        needed = "colour" if takes_colour else "depth"
        if self.stream not in ("auto", needed):
            raise InputError(f"`stream` is {self.stream}, but the model takes {needed}")
        return replace(self, stream=needed)


@dataclass(frozen=True)
class BatchSettings(SettingGroup):
    """Where the commands do their work."""

    jobs: int = setting(1, "Recordings to work on at once; 0 means one a core.", limits=(0, 1024))
    cluster: str = setting("", "Address of a Dask scheduler whose workers share this file system.")
