"""A `Plan` as launch actions. It needs only ROS: `ros2 launch` may run outside the detector's environment."""

from __future__ import annotations

import atexit
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch_ros.actions import Node

from ...errors import InputError
from ..advice import as_arguments
from .launch_plan import PACKAGE, Arguments, Plan, Process

# Matches every node, in a spelling that no other file has. In a section that two files share, ROS keeps the earlier
# value if the types differ (5 and 7.0), and a section for the node's name beats an earlier /**.
LAST_SECTION = "/**/**"


def launch_description(arguments: Mapping[str, str], planner: Callable[[Arguments], Plan]) -> LaunchDescription:
    """All arguments are empty by default, so that defaults stand in one place."""

    def start(context: LaunchContext) -> list[Node]:
        given = {name: text for name, text in context.launch_configurations.items() if text and isinstance(text, str)}
        try:
            plan = planner(given)
        except InputError as error:
            raise InputError(as_arguments(str(error))) from None
        for warning in plan.warnings:
            get_logger(PACKAGE).warning(warning)
        return [_node(process) for process in plan.processes]

    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in arguments.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _node(process: Process) -> Node:
    overrides = [_parameter_file(process.parameters)] if process.parameters else []
    return Node(
        package=PACKAGE,
        executable=process.executable,
        name=process.name,
        namespace=process.namespace or None,
        parameters=[*process.files, *overrides],
        arguments=process.arguments,
        output="screen",
        on_exit=_end_launch if process.required else None,
    )


def _parameter_file(values: Mapping[str, Any]) -> Path:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8", delete=False) as file:
        yaml.safe_dump({LAST_SECTION: {"ros__parameters": values}}, file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)


def _end_launch(event: Any, context: LaunchContext) -> list[Shutdown] | None:
    if context.is_shutdown:
        return None
    if event.returncode:  # only an exception makes `ros2 launch` end with another status than 0
        raise InputError(f"{event.process_name} has failed; its message is above")
    return [Shutdown(reason=f"{event.process_name} has finished")]
