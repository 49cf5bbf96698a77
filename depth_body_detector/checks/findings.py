"""What the checks tell the user."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """What a check has found out about the camera. The text is complete, and stays the same while it holds."""

    level: str  # "info", "warning" or "error"
    text: str
