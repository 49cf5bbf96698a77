"""How long the default recipe runs. This module is light, since `--help` loads it."""

from __future__ import annotations

from dataclasses import dataclass

from ..settings import SettingGroup, setting

SCENES_FROM_SCRATCH, SCENES_TO_ADAPT = 20_000, 2_400


@dataclass(frozen=True)
class TrainingSettings(SettingGroup):
    scenes: int = setting(
        0,
        f"Scenes to train on; 0 means the recipe's number: {SCENES_FROM_SCRATCH}, or {SCENES_TO_ADAPT} with --from.",
        limits=(0, 10**8),
    )
    views: int = setting(
        0, "Windows shown to each network for every scene; 0 means 100, or 50 with --from.", limits=(0, 10**5)
    )
    learning_rate: float = setting(
        0.0, "The stack's peak learning rate; 0 means 0.005, or 0.0001 with --from.", limits=(0, 0.1)
    )
    seed: int = setting(0, "Seed of everything random.", limits=(0, 2**31))
    jobs: int = setting(0, "Processes that render scenes; 0 means one a core.", limits=(0, 1024))
