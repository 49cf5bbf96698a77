"""Command-line flags made from declared settings."""

from __future__ import annotations

import argparse
from typing import Any

from ..settings import Group, SettingGroup


def add_settings(parser: argparse._ActionsContainer, group: type[SettingGroup]) -> None:
    """Add `--min-score` for `min_score`, and so on."""
    for name, declaration in group.declarations().items():
        default, text = declaration.default, declaration.description.replace("%", "%%")
        details: dict[str, Any]
        if isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction if default else "store_true"}
        else:
            placeholder = {int: "N", float: "X", str: name.rsplit("_", 1)[-1].upper()}[type(default)]
            details = {"type": type(default), "choices": declaration.choices and [*map(str, declaration.choices)]}
            details["metavar"] = None if declaration.choices else placeholder
            text += f" Default: {default}." if default != "" else ""
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=text, **details)


def settings_from(args: argparse.Namespace, group: type[Group]) -> Group:
    return group(**{name: value for name, value in vars(args).items() if name in group.declarations()})
