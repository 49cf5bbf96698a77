"""The `detector_node` executable."""

from __future__ import annotations

import ctypes
import platform
import sys
import threading

from .process import run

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
    from rclpy.executors import SingleThreadedExecutor

    from .node import DetectorNode
    from .parameters import check_files_apply

    node, executor = DetectorNode(), SingleThreadedExecutor()
    try:
        check_files_apply(sys.argv, node.full_name)
        if not node.autostart():
            return 1
        executor.add_node(node)
        node.serve(executor, stop)
        return 0
    finally:
        executor.shutdown()
        node.destroy_node()
