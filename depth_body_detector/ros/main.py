"""The `detector_node` executable."""

from __future__ import annotations

import sys
import threading

from .process import run


def main() -> int:
    return run(_serve)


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
