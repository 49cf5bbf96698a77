"""Settings as ROS parameters, and the mistakes in parameter files that ROS passes over in silence."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node

from ..errors import InputError
from ..io.faults import error_context
from ..settings import Declaration, SettingGroup
from .options import MISSPELT, declarations

Sections = dict[str, dict[str, Any]]  # values by the pattern of a node's name
OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_all(node: Node, *groups: type[SettingGroup]) -> list[Any]:
    """Declare and check every parameter of a node that has declared its overrides automatically; give each group."""
    known = {name: rule for group in groups for name, rule in group.declarations().items()}
    given = {name: entry.value for name, entry in node.get_parameters_by_prefix("").items()}
    given = {name: value for name, value in given.items() if not name.startswith(OF_ROS)}
    for name in given:
        node.undeclare_parameter(name)
    if foreign := [name for name in given if name not in known]:
        for name in foreign:
            for meant in difflib.get_close_matches(name.rsplit(".", 1)[-1].lower(), known, n=1, cutoff=MISSPELT):
                raise InputError(f"unknown parameter {name!r}; did you mean {meant!r}?")
        node.get_logger().warning(f"ignoring unknown parameters: {', '.join(foreign)}")
    checked = [group(**{name: given[name] for name in given if name in group.declarations()}) for group in groups]
    for settings in checked:
        for name, value in vars(settings).items():
            descriptor = _descriptor(known[name], is_lifecycle=isinstance(node, LifecycleNode))
            node.declare_parameter(name, value, descriptor, ignore_override=True)
    return checked


def current_values(node: Node) -> dict[str, Any]:
    return {name: node.get_parameter(name).value for name in declarations()}


def read_files(arguments: Sequence[str]) -> dict[str, Sections]:
    """The parameter files that a command line names."""
    return {path: _read(Path(path)) for flag, path in pairwise(arguments) if flag == "--params-file"}


def check_files_apply(arguments: Sequence[str], node_name: str) -> None:
    """Refuse a parameter file that is empty, or holds this node's settings only under the names of other nodes."""
    for path, sections in read_files(arguments).items():
        if not sections:
            raise InputError(f"{path} holds no parameters; it needs the lines `/**:` and `  ros__parameters:`")
        if any(_matches(pattern, node_name) for pattern in sections):
            continue
        for pattern, values in sections.items():
            if set(values) & set(declarations()) and set(values) <= {*declarations(), *OF_ROS}:
                raise InputError(
                    f"{path} has settings for the node {pattern}, but this one is {node_name}; "
                    "start the file with that name, or with /**"
                )


def file_values(path: Path, node_name: str) -> dict[str, Any]:
    """What a parameter file sets for this node, as text."""
    sections = [values for pattern, values in _read(path).items() if _matches(pattern, node_name)]
    return {name: value for values in sections for name, value in values.items()}


def _descriptor(declaration: Declaration, is_lifecycle: bool) -> ParameterDescriptor:
    # Typed dynamically, since people write 1 for 1.0; the declaration checks the type.
    descriptor = ParameterDescriptor(
        description=declaration.description, dynamic_typing=True, read_only=not is_lifecycle
    )
    rules = [] if declaration.live or not is_lifecycle else ["Changes only while the node is unconfigured."]
    if declaration.choices:
        rules.append(f"One of {', '.join(map(str, declaration.choices))}.")
    descriptor.additional_constraints = " ".join(rules)
    if declaration.limits:
        low, high = declaration.limits
        if isinstance(declaration.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high), step=1)]
    return descriptor


def _read(path: Path) -> Sections:
    with error_context(path):
        try:
            return dict(_sections(yaml.load(path.read_bytes(), yaml.BaseLoader)))
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error


def _sections(document: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield name, value
        else:
            yield from _sections(value, f"{name}/{key.strip('/')}")


def _matches(pattern: str, node_name: str) -> bool:
    wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
    expression = "".join(wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return re.fullmatch(expression, node_name) is not None
