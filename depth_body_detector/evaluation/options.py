"""The settings of `evaluate`, and the names of its figures. This module is light, since `--help` loads it."""

from __future__ import annotations

from dataclasses import dataclass

from ..settings import SettingGroup, setting

# The key in JSON and in `--require`, and the heading in tables.
METRICS = {
    "ap50": "AP50",
    "ap": "AP",
    "miss_at_0.1_fppi": "Miss at 0.1 FPPI",
    "log_average_miss": "Log-average miss",
    "precision": "Precision",
    "recall": "Recall",
    "fppi": "FPPI",
    "candidate_recall": "Candidate recall",
    "position_error_m": "3D error (m)",
    "distance_error_m": "Distance error (m)",
}


@dataclass(frozen=True)
class EvaluationSettings(SettingGroup):
    class_id: str = setting("", "The class of people in topics and COCO results, if not 'person' and the labels' id.")
    stamp_tolerance: float = setting(
        0.001, "Seconds by which a message's stamp may differ from its frame's; under half a frame.", limits=(0, 10)
    )
    bootstrap: int = setting(200, "Resamples behind the 95% intervals; 0 leaves them out.", limits=(0, 10**5))
