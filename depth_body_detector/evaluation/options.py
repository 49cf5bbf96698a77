"""The settings of `evaluate`, and the names of its metrics. This module is light, since `--help` loads it."""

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
    "idf1": "IDF1",
    "id_switches": "Id switches",
    "keypoint_ap50": "Keypoint AP50",
    "keypoint_ap": "Keypoint AP",
    "joint_error_m": "Joint error (m)",
    "facing_error_deg": "Facing error (deg)",
    "posture_accuracy": "Posture accuracy",
}


@dataclass(frozen=True)
class EvaluationSettings(SettingGroup):
    class_id: str = setting("", "The class of people in topics and COCO results, if not 'person' and the labels' id.")
    stamp_tolerance: float = setting(
        0.001, "Seconds by which a message's stamp may differ from its frame's; under half a frame.", limits=(0, 10)
    )
    bootstrap: int = setting(200, "Resamples behind the 95% intervals; 0 leaves them out.", limits=(0, 10**5))
