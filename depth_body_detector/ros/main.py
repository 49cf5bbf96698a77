"""The nodes' executables; `main` is `detector_node`."""

from __future__ import annotations

import ctypes
import platform
import sys
import threading
from functools import partial
from importlib import import_module

from .process import run, spin

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of glibc's `mallopt`


def main() -> int:
    _keep_freed_memory()
    return run(_serve)


def _keep_freed_memory() -> None:
    """glibc hands each frame's buffers back to the system; getting new pages takes longer than reading the frame."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 32 * 2**20)


def _serve(stop: threading.Event) -> int:
    from .node import DetectorNode
    from .parameters import check_files_apply

    node = DetectorNode()
    try:
        check_files_apply(sys.argv, node.full_name)
        if not node.autostart():
            return 1
        spin(node, stop)
        return 0
    finally:
        node.destroy_node()


def _serve_consumer(module: str, name: str, stop: threading.Event) -> int:
    """The module is imported late, so that a missing message package is an error with advice."""
    node = getattr(import_module(module, __package__), name)()
    try:
        spin(node, stop)
        return 0
    finally:
        node.destroy_node()


fusion = partial(run, partial(_serve_consumer, ".fusion_node", "FusionNode"))
doorway = partial(run, partial(_serve_consumer, ".recipes.doorway", "DoorwayNode"))
fall_alarm = partial(run, partial(_serve_consumer, ".recipes.fall_alarm", "FallAlarmNode"))
follow = partial(run, partial(_serve_consumer, ".recipes.follow", "FollowNode"))
guard = partial(run, partial(_serve_consumer, ".recipes.guard", "GuardNode"))
