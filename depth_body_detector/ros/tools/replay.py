"""The `player_node` executable."""

from __future__ import annotations

import argparse
import sys
import threading
from pathlib import Path

from ...errors import InputError
from ...io.flags import add_settings, settings_from
from ...io.options import ReadingSettings
from ..process import run

RENAMED = {"depth_topic": "topic", "camera_info_topic": "info_topic"}


def main() -> int:
    return run(_replay, _spellings())


def _spellings() -> dict[str, str]:
    """Advice names launch arguments under `ros2 launch`, and else this program's flags."""
    names = {name: name for name in (*ReadingSettings.declarations(), "calibration")} | RENAMED
    if "--launched" in sys.argv:
        return {name: f"{own}:=" for name, own in names.items()}
    return {name: f"--{own.replace('calibration', 'camera').replace('_', '-')}" for name, own in names.items()}


def _replay(stop: threading.Event) -> int:
    from rclpy.utilities import remove_ros_args

    from ...io.recordings import open_recording
    from .player import Player

    parser = argparse.ArgumentParser(prog="player_node", description="Play a recording to the detector node.")
    parser.add_argument("recording", type=Path, help="A bag, or anything else that `detect` reads.")
    parser.add_argument("--rate", type=float, default=1, help="Speed; 0 waits for each result. Default: 1.")
    parser.add_argument("--loop", action="store_true", help="Play until Ctrl-C.")
    parser.add_argument("--launched", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--raw-units", action="store_true", help="Do not apply a depth unit that the bag states.")
    add_settings(parser, ReadingSettings)
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not args.rate >= 0:
        raise InputError(f"the rate must be 0 or more, not {args.rate}")
    path, reading = args.recording.expanduser(), settings_from(args, ReadingSettings)
    with open_recording(path, reading, own_units=not args.raw_units) as recording:
        player = Player(stop, args.rate, spellings=_spellings())
        try:
            player.play(recording, path)
            while args.loop and player.played and not stop.is_set():
                player.play(recording, path)
        finally:
            counts = f"played {player.played} frames; {player.processed} processed, {player.unreadable} unreadable"
            player.get_logger().info(counts)
            player.destroy_node()
    return 0 if stop.is_set() or (player.processed and not player.unreadable) else 1
