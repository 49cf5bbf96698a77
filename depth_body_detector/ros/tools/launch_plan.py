"""What each launch file starts, decided from its arguments. It needs neither `launch` nor the detector's libraries."""

from __future__ import annotations

import difflib
import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ament_index_python.packages import get_package_share_directory
from ament_index_python.search_paths import get_search_paths

from ...errors import InputError
from ...io.schema import number
from ...manifest import ModelFolder
from ..options import FUSION_NODE_NAME, MISSPELT, NODE_NAME, FusionSettings, declarations
from ..parameters import file_values

Arguments = Mapping[str, str]  # those that are not empty

PACKAGE = "depth_body_detector"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
CAMERAS = sorted(path.stem for path in (CONFIG / "cameras").glob("*.yaml"))
COMMON_ARGUMENTS = {
    "camera": f"Preset: {', '.join(CAMERAS)}.",
    "namespace": "Namespace of the nodes and their topics.",
    "params_file": "Parameter file; it overrides the preset, and launch arguments override it.",
    "use_sim_time": "Take the time from /clock.",
    "rviz": "Also open RViz, at the first result.",
    "required": "End the launch with status 1 if a node fails. Default: true.",
}
REPLAY_ARGUMENTS = {
    "bag": "A ROS 1 or ROS 2 bag, or anything else that `detect` reads.",
    "topic": "The bag's image or point cloud topic, where several fit.",
    "info_topic": "The bag's CameraInfo topic, where it cannot be told from the image topic.",
    "rate": "Playback speed; 0 sends each frame after the last one's result. Default: 1.",
    "loop": "Play until Ctrl-C.",
}
FUSION_ARGUMENTS = {
    "names": "The cameras' names, with commas between; each is the namespace of a detector.",
    "depth_topics": "Their depth topics, in the same order; without it, the preset's or the parameter file's.",
}
PLAYER_FLAGS = {
    "topic": "--topic",
    "info_topic": "--info-topic",
    "rate": "--rate",
    "calibration": "--camera",
    "field_of_view": "--field-of-view",
    "rectified": "--rectified",
}
# The player sends decoded frames, with the intrinsics that it has chosen.
REPLAY_PARAMETERS = {
    "depth_topic": "depth/image",
    "camera_info_topic": "depth/camera_info",
    "rectified": "false",
    "calibration": "",
    "field_of_view": 0.0,
    "use_sim_time": True,
    "autostart": True,
}


@dataclass(frozen=True)
class Process:
    """One of this package's executables."""

    executable: str
    namespace: str
    name: str | None = None
    files: list[Path] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)  # they override the files
    arguments: list[str] = field(default_factory=list)
    required: bool = True  # its end, or its failure, is that of the launch


@dataclass(frozen=True)
class Plan:
    processes: list[Process]
    warnings: list[str]


def described_arguments(launch_file: Literal["detect", "replay", "fusion"]) -> dict[str, str]:
    """Every parameter is an argument too."""
    texts = COMMON_ARGUMENTS | {
        name: rule.description + (f" Default: {rule.default}." if rule.default != "" else "")
        for name, rule in declarations().items()
    }
    own, unused = {
        "detect": ({}, ()),
        "replay": (REPLAY_ARGUMENTS, ("depth_topic", "camera_info_topic", "use_sim_time", "autostart", "required")),
        "fusion": (FUSION_ARGUMENTS, ()),
    }[launch_file]
    return {name: text for name, text in (own | texts).items() if name not in unused}


def detect_plan(given: Arguments) -> Plan:
    return _with_rviz(given, [_detector(given, given.get("namespace", ""))], _is_on(given, "use_sim_time"))


def replay_plan(given: Arguments) -> Plan:
    if "bag" not in given:
        raise InputError("set bag:= to the recording")
    namespace = given.get("namespace", "")
    chosen = _chosen(given, namespace)
    chosen["rectified"] = chosen.get("rectified", "").lower()
    arguments = [f"{flag}={chosen[name]}" for name, flag in PLAYER_FLAGS.items() if chosen.get(name)]
    switches = {
        "--launched": True,
        "--loop": _is_on(given, "loop"),
        "--raw-units": number(chosen.get("depth_scale") or 0, "depth_scale") > 0,
        "--stream=colour": ModelFolder.open(chosen.get("model") or "default").manifest["kind"] == "silhouette",
    }
    arguments += [switch for switch, is_set in switches.items() if is_set]
    player = Process("player_node", namespace, arguments=[given["bag"], *arguments])
    return _with_rviz(given, [_detector(given, namespace, REPLAY_PARAMETERS), player], use_sim_time=True)


def fusion_plan(given: Arguments) -> Plan:
    names, topics = _listed(given, "names"), _listed(given, "depth_topics")
    if not names or len(set(names)) < len(names):
        raise InputError("set names:= to a different name for each camera, as in names:=front,rear")
    if topics and len(topics) != len(names):
        raise InputError(f"names:= has {len(names)} entries, but depth_topics:= has {len(topics)}")
    namespace, use_sim_time = given.get("namespace", ""), _is_on(given, "use_sim_time")
    spaces = [f"{namespace.rstrip('/')}/{name}" if namespace else name for name in names]
    frames = {_chosen(given, space).get("target_frame", "").strip("/") for space in spaces}
    if len(frames) > 1 or "" in frames:
        raise InputError("set target_frame:= to a tf2 frame that all cameras share and whose z points up, such as odom")
    detectors = [
        _detector(given, space, {"depth_topic": topics[index]} if topics else {}, shares_file=True)
        for index, space in enumerate(spaces)
    ]
    own_name, own_settings = _full_name(given, namespace, FUSION_NODE_NAME), FusionSettings.declarations().keys()
    own_file = [path for path in _user_files(given) if file_values(path, own_name).keys() & own_settings]
    if unused := set(_user_files(given)) - {path for process in detectors for path in process.files} - set(own_file):
        wanted = _full_name(given, spaces[0], NODE_NAME)
        raise InputError(f"{unused.pop()} has no parameters for these nodes; start it with /** or {wanted}")
    parameters = {"inputs": [f"{name}/tracks" for name in names], **_time_source(given)}
    fusion = Process("fusion_node", namespace, FUSION_NODE_NAME, own_file, parameters, required=_is_required(given))
    return _with_rviz(given, [*detectors, fusion], use_sim_time)


def _detector(
    given: Arguments, namespace: str, fixed: Mapping[str, Any] | None = None, shares_file: bool = False
) -> Process:
    """`fixed` parameters override everything."""
    values = {name: _typed(given, name) for name in declarations() if name in given}
    files = _preset_files(given) + _user_files(given)
    if shares_file:  # the node refuses a file that is only for the others
        files = [path for path in files if file_values(path, _full_name(given, namespace, NODE_NAME))]
    parameters = {**values, **_time_source(given), **(fixed or {})}
    return Process("detector_node", namespace, NODE_NAME, files, parameters, required=_is_required(given))


def _with_rviz(given: Arguments, processes: list[Process], use_sim_time: bool) -> Plan:
    warnings = _misspelt(given)
    if not _is_on(given, "rviz"):
        return Plan(processes, warnings)
    folders = [*(f"{prefix}/lib/rviz2" for prefix in get_search_paths()), *os.get_exec_path()]
    if not (rviz := shutil.which("rviz2", path=os.pathsep.join(folders))):
        return Plan(processes, [*warnings, "rviz2 is not installed (ros-$ROS_DISTRO-rviz2); going on without it"])
    namespace = given.get("namespace", "")
    frame = _chosen(given, processes[0].namespace).get("target_frame", "")
    arguments = [rviz, str(CONFIG / "people.rviz"), *([f"--frame={frame}"] if frame else [])]
    time_source = {"use_sim_time": use_sim_time}
    viewer = Process("start_rviz", namespace, parameters=time_source, arguments=arguments, required=False)
    return Plan([*processes, viewer], warnings)


def _chosen(given: Arguments, namespace: str) -> dict[str, str]:
    """What the preset, the parameter file and the arguments set between them, as text."""
    texts: dict[str, str] = {}
    for path in _preset_files(given) + _user_files(given):
        texts.update(file_values(path, _full_name(given, namespace, NODE_NAME)))
    return {**texts, **given}


def _full_name(given: Arguments, namespace: str, name: str) -> str:
    pushed = "" if namespace.startswith("/") else given.get("ros_namespace", "")  # by an including launch file
    return "".join(f"/{part}" for part in f"{pushed}/{namespace}/{name}".split("/") if part)


def _preset_files(given: Arguments) -> list[Path]:
    if (camera := given.get("camera")) is None:
        return []
    if camera.lower() not in CAMERAS:
        raise InputError(f"camera must be one of {', '.join(CAMERAS)}, not {camera!r}; for another, set depth_topic:=")
    return [CONFIG / "cameras" / f"{camera.lower()}.yaml"]


def _user_files(given: Arguments) -> list[Path]:
    if "params_file" not in given:
        return []
    path = Path(given["params_file"]).expanduser()
    if not path.is_file():  # launch_ros would go on without it
        raise InputError(f"params_file {path}: no such file")
    return [path]


def _is_on(given: Arguments, name: str, default: bool = False) -> bool:
    text = given.get(name, str(default)).lower()
    if text not in ("true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, not {text!r}")
    return text in ("true", "1")


def _is_required(given: Arguments) -> bool:
    return _is_on(given, "required", default=True)


def _time_source(given: Arguments) -> dict[str, bool]:
    return {"use_sim_time": _is_on(given, "use_sim_time")} if "use_sim_time" in given else {}


def _listed(given: Arguments, name: str) -> list[str]:
    return [entry for part in given.get(name, "").split(",") if (entry := part.strip(" []'\""))]


def _typed(given: Arguments, name: str) -> Any:
    rule, text = declarations()[name], given[name]
    if isinstance(rule.default, bool):
        return _is_on(given, name)
    if isinstance(rule.default, str):
        return text.lower() if rule.choices else text
    return rule.checked(name, number(text, name))


def _misspelt(given: Collection[str]) -> list[str]:
    """`ros2 launch` passes over unknown arguments. They may be an including file's, so they are not refused."""
    known = [*COMMON_ARGUMENTS, *declarations()]
    return [
        f"the argument {name!r} is unknown and has no effect; did you mean {meant!r}?"
        for name in given
        if name not in (*known, *REPLAY_ARGUMENTS, *FUSION_ARGUMENTS, "ros_namespace")
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=MISSPELT)
    ]
