"""Run the detector on a live camera. `--show-args` lists the arguments."""

from launch.actions import OpaqueFunction

from depth_body_detector.ros.tools.launch import declared_arguments, detector_actions
from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription([*declared_arguments(), OpaqueFunction(function=detector_actions, args=[{}])])
