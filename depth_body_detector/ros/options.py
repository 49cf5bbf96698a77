"""The node's settings. Launch files import this, with a Python that may have none of the detector's libraries."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..io.options import InputSettings
from ..settings import Declaration, SettingGroup, Settings, setting

NODE_NAME = "depth_body_detector"
FUSION_NODE_NAME = "people_fusion"
MISSPELT = 0.8  # the likeness from which an unknown name is a mistake, not another node's parameter


@dataclass(frozen=True)
class NodeSettings(InputSettings):
    """What the node adds to the detector's `Settings`."""

    depth_topic: str = setting("depth/image", "Image, CompressedImage or organised PointCloud2 topic to read.")
    camera_info_topic: str = setting("", "CameraInfo topic; empty takes `camera_info` beside the depth topic.")
    calibration: str = setting("", "Calibration file (camera_info YAML) to use in place of CameraInfo.")
    model: str = setting("default", "A shipped model's name, or a model folder.")
    target_frame: str = setting("", "The tf2 frame of tracks and 3D outputs; empty keeps the camera's frame.")
    frame_axes: str = setting(
        "auto",
        "Axes of the frame in the image's header: z forward, or x forward as in Gazebo; auto judges by tf2.",
        choices=("auto", "optical", "x_forward"),
    )
    keypoints: bool = setting(True, "Find skeletons, facing and postures while a subscribed topic shows them.")
    autostart: bool = setting(True, "Configure and activate at start; turn off for a lifecycle manager.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.calibration and self.field_of_view:
            raise InputError("set either `calibration` or `field_of_view`, not both")


@dataclass(frozen=True)
class FusionSettings(SettingGroup):
    inputs: str = setting("", "The detectors' `tracks` topics, as a list or with commas between.")
    merge_distance: float = setting(0.5, "Metres within which two cameras' tracks are one person.", limits=(0.05, 3))
    timeout: float = setting(1.0, "Seconds after which a silent camera is left out.", limits=(0.05, 60))

    def __post_init__(self) -> None:
        if isinstance(self.inputs, list | tuple):
            object.__setattr__(self, "inputs", ",".join(map(str, self.inputs)))
        super().__post_init__()


def declarations() -> dict[str, Declaration]:
    """Every parameter of the node."""
    return NodeSettings.declarations() | Settings.declarations()


def split(values: Mapping[str, Any]) -> tuple[NodeSettings, Settings]:
    """Check values, by name, and sort them into the node's and the detector's."""
    own = {name: value for name, value in values.items() if name in NodeSettings.declarations()}
    return NodeSettings(**own), Settings.from_mapping({name: values[name] for name in values if name not in own})
