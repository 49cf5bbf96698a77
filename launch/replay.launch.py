"""Play a recording through the detector on simulated time. `--show-args` lists the arguments."""

from collections import defaultdict

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from depth_body_detector.errors import InputError
from depth_body_detector.io.schema import number
from depth_body_detector.manifest import ModelFolder
from depth_body_detector.ros.tools.launch import (
    PACKAGE,
    REPLAY_ARGUMENTS,
    chosen_texts,
    declared_arguments,
    detector_actions,
    is_on,
)
from launch import LaunchDescription

PLAYER_FLAGS = {
    "topic": "--topic",
    "info_topic": "--info-topic",
    "rate": "--rate",
    "calibration": "--camera",
    "field_of_view": "--field-of-view",
    "rectified": "--rectified",
}
# The player sends decoded frames, with the intrinsics that it has chosen.
FIXED = {
    "depth_topic": "depth/image",
    "camera_info_topic": "depth/camera_info",
    "rectified": "false",
    "calibration": "",
    "field_of_view": 0.0,
    "use_sim_time": True,
    "autostart": True,
}


def replay(context):
    given = defaultdict(str, chosen_texts(context))
    given["rectified"] = given["rectified"].lower()
    arguments = [given["bag"], *(f"{flag}={given[name]}" for name, flag in PLAYER_FLAGS.items() if given[name])]
    arguments += ["--loop"] * is_on(context, "loop") + ["--raw-units"] * (
        number(given["depth_scale"] or 0, "depth_scale") > 0
    )
    arguments += ["--colour"] * (ModelFolder.open(given["model"] or "default").manifest["kind"] == "silhouette")
    player = Node(
        package=PACKAGE,
        executable="player_node",
        namespace=given["namespace"] or None,
        arguments=arguments,
        output="screen",
        on_exit=finish,
    )
    return [*detector_actions(context, FIXED, on_exit=finish), player]


def finish(event, context):
    if event.returncode and not context.is_shutdown:  # `ros2 launch` would end with status 0
        raise InputError(f"{event.process_name} has failed; its message is above")
    return None if context.is_shutdown else [Shutdown(reason="the recording has ended")]


def generate_launch_description():
    bag = DeclareLaunchArgument("bag", description="A ROS 1 or ROS 2 bag, or anything else that `detect` reads.")
    others = declared_arguments(
        REPLAY_ARGUMENTS, skip=("depth_topic", "camera_info_topic", "use_sim_time", "autostart")
    )
    return LaunchDescription([bag, *others, OpaqueFunction(function=replay)])
