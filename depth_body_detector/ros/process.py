"""The life of a process with a node in it."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import InputError
from .advice import as_arguments

SIGNALS = (signal.SIGINT, signal.SIGTERM)
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # until Jazzy, and since
KILTED_RCLPY = 9


def run(body: Callable[[threading.Event], int], spellings: dict[str, str] | None = None) -> int:
    """Run `body` with ROS started, and with an event that Ctrl-C sets. Return the exit status.

    `spellings` are those of `as_arguments`.
    """
    # No exception is raised by a signal, so a second Ctrl-C, as `ros2 launch` sends, cannot break the clean-up.
    stop = threading.Event()
    for number in SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read when numpy loads; its idle threads spin
    try:
        with _ros_started():
            return body(stop)
    except InputError as error:
        print(f"error: {as_arguments(str(error), spellings)}", file=sys.stderr)
    except ImportError as error:
        print(f"error: {error} in {sys.executable}; see docs/install.md", file=sys.stderr)
    finally:
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # Python restores the fatal default while it exits
    return 1


def spin(node: Any, stop: threading.Event) -> None:
    """Spin until `stop` is set, which one of the node's timers must give occasion to notice."""
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        while not stop.is_set():
            executor.spin_once()
    finally:
        executor.shutdown()


def uses_fast_dds() -> bool:
    from rclpy.utilities import get_rmw_implementation_identifier

    return "fastrtps" in get_rmw_implementation_identifier()


def profile_variable() -> str:
    """Kilted's Fast DDS warns of the old name, and loads the file twice if both are set."""
    old, new = PROFILE_VARIABLES
    return new if int(version("rclpy").split(".")[0]) >= KILTED_RCLPY else old


@contextmanager
def _ros_started() -> Iterator[None]:
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise InputError(f"ROS 2 is not available ({error}); source its setup file first") from error
    _enlarge_shared_memory()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        from .parameters import read_files

        read_files(sys.argv)  # names a tab or a stray character, where ROS gives only a line
        raise InputError(f"the ROS arguments or a parameter file cannot be read: {error}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def _enlarge_shared_memory() -> None:
    """With Fast DDS's defaults, an image output overwrites the detections sent before it. A user's profile stays."""
    from ament_index_python.packages import PackageNotFoundError, get_package_share_directory

    if (
        not uses_fast_dds()
        or any(map(os.environ.get, PROFILE_VARIABLES))
        or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
    ):
        return
    with suppress(PackageNotFoundError):  # installed by pip
        profile = Path(get_package_share_directory("depth_body_detector"), "config", "fastdds.xml")
        os.environ[profile_variable()] = str(profile)
