"""Checks on the YAML and JSON that people and other tools write."""

from __future__ import annotations

import difflib
import json
import math
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from ..errors import InputError


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}" if data.strip() else "the file is empty") from error


def mapping(value: Any, known: tuple[str, ...], required: Collection[str] = ()) -> dict[str, Any]:
    """The entries that have a value, with keys in lower case. Foreign keys pass; misspelt ones do not."""
    if not isinstance(value, dict):
        raise InputError(f"expected entries such as {known[0]!r}, not {str(value)[:40]!r}")
    entries = {str(key).strip().lower(): entry for key, entry in value.items()}
    for key in entries:
        meant = None if key in known else _resembled(key, known)
        if meant and meant not in entries:
            raise InputError(f"unknown key {key!r}; did you mean {meant!r}?")
    entries = {key: entry for key, entry in entries.items() if entry is not None and entry != ""}
    for key in required:
        if key not in entries:
            raise InputError(f"{key!r} is missing")
    return entries


def number(value: Any, name: str) -> float:
    """A finite number, which may be in quotes."""
    try:
        if math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a finite number, not {str(value)[:40]!r}")


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, int) or (isinstance(value, str) and value.isdecimal()):
        return int(value)  # stamps have more digits than a float
    if not number(value, name).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(number(value, name))


def numbers(value: Any, name: str, count: int | None = None) -> tuple[float, ...]:
    if not isinstance(value, list) or count not in (None, len(value)):
        raise InputError(f"{name} must be a list of {count or 'some'} numbers, not {str(value)[:80]}")
    return tuple(number(entry, f"each of {name}") for entry in value)


def rows_of(value: Any, name: str, count: int, width: int) -> tuple[tuple[float, ...], ...]:
    """`count` rows of `width` numbers, nested or in one list."""
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        value = [entry for row in value for entry in row]
    flat = numbers(value, name, count * width)
    return tuple(flat[start : start + width] for start in range(0, len(flat), width))


def flag(value: Any, name: str) -> bool:
    text = str(value).lower()
    return text == "true" if text in ("true", "false") else bool(number(value, name))


@lru_cache(maxsize=256)
def _resembled(key: str, known: tuple[str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(key, known, n=1, cutoff=0.82)), None)
