"""Settings, each declared once. ROS parameters, command flags and the documented tables are made from these."""

from __future__ import annotations

import difflib
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .errors import InputError

Group = TypeVar("Group", bound="SettingGroup")


@dataclass(frozen=True)
class Declaration:
    """What a setting accepts. Its type is that of its default."""

    default: bool | int | float | str
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[Any, ...] | None = None
    live: bool = False  # may change while frames are being processed

    def checked(self, name: str, value: Any) -> Any:
        """Return the value in this setting's type: 1 stands for 1.0, and 90.0 for 90."""
        kind: Any = type(self.default)
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        for choice in self.choices or ():  # they may mix words and numbers, and a number may come as text
            if (is_number and value == choice) or (isinstance(value, str) and value.strip().lower() == str(choice)):
                return choice
        if self.choices:
            raise InputError(f"{name} must be one of {', '.join(map(str, self.choices))}, not {value!r}")
        if is_number and (kind is float or (kind is int and float(value).is_integer())):
            value = kind(value)
        if type(value) is not kind:
            wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[kind]
            raise InputError(f"{name} must be {wanted}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise InputError(f"{name} must be from {self.limits[0]:g} to {self.limits[1]:g}, not {value!r}")
        return value


def setting(default: bool | int | float | str, description: str, **rules: Any) -> Any:
    """Declare a field of a `SettingGroup`; `rules` are those of `Declaration`."""
    return field(default=default, metadata={"declaration": Declaration(default, description, **rules)})


@dataclass(frozen=True)
class SettingGroup:
    """Settings that are checked whenever they are made, also by `dataclasses.replace`."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {entry.name: entry.metadata["declaration"] for entry in fields(cls)}

    @classmethod
    def from_mapping(cls: type[Group], values: Mapping[str, Any]) -> Group:
        for name in values:
            require_known(name, list(cls.declarations()))
        return cls(**values)


def require_known(name: str, known: list[str]) -> None:
    """Refuse a misspelt setting, and suggest what was meant."""
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(known)}"
        raise InputError(f"unknown setting {name!r}; {hint}")


MODELS_THRESHOLD = -1.0
AUTO = "auto"


@dataclass(frozen=True)
class Settings(SettingGroup):
    """The settings of a `Detector`."""

    min_score: float = setting(
        MODELS_THRESHOLD, "Lowest score reported, 0 to 1; -1 takes the model's threshold.", limits=(-1, 1), live=True
    )
    min_range: float = setting(0.0, "People nearer than this many metres are left out.", limits=(0, 20), live=True)
    max_range: float = setting(10.0, "People beyond this many metres are left out.", limits=(0.3, 20), live=True)
    depth_scale: float = setting(
        0.0, "Metres per depth unit; 0 finds it: usually millimetres for integers, metres for floats.", limits=(0, 10)
    )
    radial: bool = setting(False, "Values are distances from the lens, not depths along the optical axis.")
    rotation: int | str = setting(
        AUTO,
        "Clockwise turn, in degrees, that brings the image upright; auto finds it.",
        choices=(AUTO, 0, 90, 180, 270),
    )
    ignore_mask: str = setting("", "Image of the frame's proportions; pixels that are not black are ignored.")
    provider: str = setting("CPUExecutionProvider", "ONNX Runtime execution provider.")
    threads: int = setting(1, "ONNX Runtime threads.", limits=(1, 256))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_score < 0 and self.min_score != MODELS_THRESHOLD:
            raise InputError(f"min_score must be from 0 to 1, or -1 for the model's threshold, not {self.min_score}")
        if self.min_range >= self.max_range:
            raise InputError(f"min_range ({self.min_range:g} m) must be less than max_range ({self.max_range:g} m)")

    @property
    def turns(self) -> int:
        """Clockwise quarter turns. `Pipeline` fills in `auto`; without one, the image is taken as it is."""
        return 0 if self.rotation == AUTO else int(self.rotation) // 90
