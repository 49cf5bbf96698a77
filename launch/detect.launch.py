"""Run the detector on a live camera. `--show-args` lists the arguments."""

from depth_body_detector.ros.tools.launch import launch_description
from depth_body_detector.ros.tools.launch_plan import described_arguments, detect_plan


def generate_launch_description():
    return launch_description(described_arguments("detect"), detect_plan)
