"""Run a detector on each of several cameras, and fuse their tracks. `--show-args` lists the arguments."""

from depth_body_detector.ros.tools.launch import launch_description
from depth_body_detector.ros.tools.launch_plan import described_arguments, fusion_plan


def generate_launch_description():
    return launch_description(described_arguments("fusion"), fusion_plan)
