"""Errors name settings in backticks; ROS users give them as `name:=value`."""

from __future__ import annotations

import re

from .options import declarations


def as_arguments(text: str, spellings: dict[str, str] | None = None) -> str:
    """`spellings` replace the usual one, by setting."""
    known = {name: f"{name}:=" for name in declarations()} | (spellings or {})
    return re.sub(r"`(\w+)`", lambda found: known.get(found[1], found[0]), text)
