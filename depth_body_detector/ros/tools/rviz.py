"""The `start_rviz` executable. RViz shows nothing without the right fixed frame, which only the camera can name."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import yaml

from ..process import SIGNALS, run

OPTICAL_VIEW = {"Distance": 6, "Focal Point": {"X": 0, "Y": 0, "Z": 3}, "Pitch": -1.25, "Yaw": 4.712}


def main() -> int:
    ros_arguments = sys.argv[sys.argv.index("--ros-args") :] if "--ros-args" in sys.argv else []
    parser = argparse.ArgumentParser(prog="start_rviz", description="Become RViz, in the frame of the detector.")
    parser.add_argument("rviz", help="RViz's executable.")
    parser.add_argument("layout", type=Path, help="An RViz configuration.")
    parser.add_argument("--frame", help="A fixed frame whose z points up; without it, that of the first result.")
    args = parser.parse_args(sys.argv[1 : len(sys.argv) - len(ros_arguments)])
    frames = [args.frame] if args.frame else []
    status = 0 if frames else run(lambda stop: _wait_for_frame(stop, frames))
    if status or not frames:
        return status
    layout = with_fixed_frame(yaml.safe_load(args.layout.read_bytes()), frames[0], is_optical=not args.frame)
    with tempfile.NamedTemporaryFile("w", suffix=".rviz", encoding="utf-8", delete=False) as file:
        yaml.safe_dump(layout, file)
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)  # an ignored signal would stay ignored in RViz
    return os.execv(args.rviz, [args.rviz, "-d", file.name, *ros_arguments])


def with_fixed_frame(layout: dict[str, Any], frame: str, is_optical: bool) -> dict[str, Any]:
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = frame.strip("/")
    if is_optical:
        manager["Views"]["Current"] |= OPTICAL_VIEW
        manager["Displays"][0]["Plane"] = "XZ"
    return layout


def _wait_for_frame(stop: threading.Event, frames: list[str]) -> int:
    import rclpy
    from vision_msgs.msg import Detection2DArray

    node = rclpy.create_node("start_rviz")
    node.create_subscription(Detection2DArray, "detections", lambda array: frames.append(array.header.frame_id), 1)
    while not frames and not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.25)
    node.destroy_node()
    return 0
