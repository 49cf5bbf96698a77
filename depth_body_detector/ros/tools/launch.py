"""What the launch files share. It needs only ROS: `ros2 launch` may run outside the detector's environment."""

from __future__ import annotations

import atexit
import difflib
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.launch_context import LaunchContext
from launch_ros.actions import Node

from ...errors import InputError
from ...io.schema import number
from ..options import MISSPELT, NODE_NAME, declarations
from ..parameters import file_values

PACKAGE = "depth_body_detector"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
CAMERAS = sorted(path.stem for path in (CONFIG / "cameras").glob("*.yaml"))
ARGUMENTS = {
    "camera": f"Preset: {', '.join(CAMERAS)}.",
    "namespace": "Namespace of the node and its topics.",
    "params_file": "Parameter file; it overrides the preset, and launch arguments override it.",
    "use_sim_time": "Take the time from /clock.",
    "rviz": "Also open RViz, when the first frame is answered.",
}
REPLAY_ARGUMENTS = {
    "topic": "The bag's image or point cloud topic, where several fit.",
    "info_topic": "The bag's CameraInfo topic, where it cannot be told from the image topic.",
    "rate": "Speed of playing; 0 sends each frame when the last is answered. Default: 1.",
    "loop": "Play until Ctrl-C.",
}
# Matches every node, in a spelling that no other file has. In a section that two files share, ROS keeps the earlier
# value if the types differ (5 and 7.0), and a section for the node's name beats an earlier /**.
LAST_SECTION = "/**/**"
FIRST_ANSWER = re.compile(r"positions are in the (?P<kind>\S+) frame '(?P<frame>.*)'")
OPTICAL_VIEW = {"Distance": 6, "Focal Point": {"X": 0, "Y": 0, "Z": 3}, "Pitch": -1.25, "Yaw": 4.712}


def declared_arguments(
    more: Mapping[str, str] | None = None, skip: Collection[str] = ()
) -> list[DeclareLaunchArgument]:
    """Every parameter is an argument. All are empty by default, so that defaults stand in one place."""
    texts = {**(more or {}), **ARGUMENTS} | {
        name: rule.description + f" Default: {rule.default}." * (rule.default != "")
        for name, rule in declarations().items()
    }
    return [
        DeclareLaunchArgument(name, default_value="", description=texts[name]) for name in texts if name not in skip
    ]


def is_on(context: LaunchContext, name: str) -> bool:
    text = context.launch_configurations.get(name, "").lower()
    if text not in ("", "true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, not {text!r}")
    return text in ("true", "1")


def detector_actions(context: LaunchContext, fixed: Mapping[str, Any], on_exit: Any = None) -> list[Any]:
    """The node, and RViz if asked for. `fixed` parameters override everything."""
    given, files = _given(context), _parameter_files(context)
    values = {name: _typed(context, name, rule.default) for name, rule in declarations().items() if name in given}
    if "use_sim_time" in given:
        values["use_sim_time"] = is_on(context, "use_sim_time")
    values |= fixed
    if values:
        files.append(_temporary_yaml({LAST_SECTION: {"ros__parameters": values}}))
    node = Node(
        package=PACKAGE,
        executable="detector_node",
        name=NODE_NAME,
        namespace=given.get("namespace"),
        parameters=files,
        output="screen",
        on_exit=on_exit,
    )
    viewer = [_rviz_on_first_answer(node, values.get("use_sim_time", False))] if is_on(context, "rviz") else []
    return [*_misspelt(given), *viewer, node]


def chosen_texts(context: LaunchContext) -> dict[str, str]:
    """What the preset, the parameter file and the arguments set between them."""
    given, texts = _given(context), {}
    parts = f"{given.get('ros_namespace', '')}/{given.get('namespace', '')}/{NODE_NAME}".split("/")
    for path in _parameter_files(context):
        texts.update(file_values(path, "".join(f"/{part}" for part in parts if part)))
    return texts | given


def _given(context: LaunchContext) -> dict[str, str]:
    return {name: text for name, text in context.launch_configurations.items() if text and isinstance(text, str)}


def _parameter_files(context: LaunchContext) -> list[Path]:
    given = _given(context)
    files = [_preset(given["camera"])] if "camera" in given else []
    if "params_file" in given:
        files.append(Path(given["params_file"]).expanduser())
        if not files[-1].is_file():  # launch_ros would go on without it
            raise InputError(f"params_file {files[-1]}: no such file")
    return files


def _temporary_yaml(content: Any, suffix: str = ".yaml") -> Path:
    with tempfile.NamedTemporaryFile("w", suffix=suffix, encoding="utf-8", delete=False) as file:
        yaml.safe_dump(content, file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)


def _preset(camera: str) -> Path:
    if camera.lower() not in CAMERAS:
        raise InputError(f"camera must be one of {', '.join(CAMERAS)}, not {camera!r}; for another, set depth_topic")
    return CONFIG / "cameras" / f"{camera.lower()}.yaml"


def _typed(context: LaunchContext, name: str, default: object) -> Any:
    text = context.launch_configurations[name]
    if isinstance(default, bool):
        return is_on(context, name)
    if isinstance(default, str):
        return text.lower() if declarations()[name].choices else text
    return declarations()[name].checked(name, number(text, name))


def _misspelt(given: Collection[str]) -> list[LogInfo]:
    """`ros2 launch` passes over unknown arguments. They may be an including file's, so they are not refused."""
    known = [*ARGUMENTS, *declarations()]
    return [
        LogInfo(msg=f"the argument {name!r} is unknown and has no effect; did you mean {meant!r}?")
        for name in given
        if name not in known and name not in REPLAY_ARGUMENTS and name != "ros_namespace"
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=MISSPELT)
    ]


def _rviz_on_first_answer(node: Node, use_sim_time: bool) -> RegisterEventHandler:
    """RViz shows nothing without the right fixed frame, whose name only the camera's messages tell."""

    def on_log(event: Any) -> list[Any] | None:
        if not (found := FIRST_ANSWER.search(event.text.decode(errors="replace"))):
            return None
        layout = yaml.safe_load((CONFIG / "people.rviz").read_bytes())
        manager = layout["Visualization Manager"]
        manager["Global Options"]["Fixed Frame"] = found["frame"]
        if found["kind"] == "camera's":
            manager["Views"]["Current"] |= OPTICAL_VIEW
            manager["Displays"][0]["Plane"] = "XZ"
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=node.expanded_node_namespace,
            arguments=["-d", str(_temporary_yaml(layout, ".rviz"))],
            parameters=[{"use_sim_time": use_sim_time}],
        )
        return [rviz]

    return RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=on_log, on_stderr=on_log))
