"""`make demo`: render a recording, play it through the node, print what it finds and write an animation."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...atomic import write_errors
from ...errors import InputError
from ...outputs import SIGNATURE, FileKind, check_outputs, writing
from ..process import run

if TYPE_CHECKING:
    from ...arrays import Array

SEED, RATE = 4, 15  # of the recording
COLOURS = 48  # of the animation
ANIMATION = FileKind("the demo's animation", rb"\AGIF89a.*" + SIGNATURE.encode())


def main() -> int:
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return run(_demo)


def _demo(stop: threading.Event) -> int:
    from sensor_msgs.msg import Image
    from vision_msgs.msg import Detection2DArray

    from ...io.messages.detections import people_in
    from ...io.messages.image import decode_colour, stamp_ns
    from ...io.recordings import open_recording
    from .player import RESULT_TIMEOUT, Player

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out/demo.gif"), help="The animation; the bag goes beside it.")
    parser.add_argument("--frames", type=int, default=4 * RATE)
    args = parser.parse_args()
    check_outputs([(args.out, ANIMATION)])
    bag, namespace = args.out.with_name("demo_bag"), f"/demo_{os.getpid()}"
    images: list[Array] = []

    def show(result: Any) -> None:
        if round(stamp_ns(result) / 1e9 * RATE) % (RATE // 3) == 0:
            seen = [
                f"#{found.id or '?'} at ({x:+.1f}, {y:+.1f}, {z:.1f}) m"
                for found, (x, y, z) in zip(result.detections, people_in(result).positions, strict=True)
            ]
            print(f"{stamp_ns(result) / 1e9:5.2f} s  {'  '.join(seen) or 'nobody'}", flush=True)

    print(f"Rendering {args.frames} depth frames to {bag}", flush=True)
    _record(bag, args.frames, stop)
    serve = "import sys; from depth_body_detector.ros.main import main; sys.exit(main())"
    with subprocess.Popen([sys.executable, "-c", serve, "--ros-args", "-r", f"__ns:={namespace}"]) as node:
        try:
            player = Player(stop, rate=0, clock=False, namespace=namespace)
            player.create_subscription(Detection2DArray, "detections", show, 10)
            player.create_subscription(Image, "debug_image", lambda image: images.append(decode_colour(image)), 10)
            with open_recording(bag) as recording:
                player.play(recording, bag)
            player.spin_until(lambda: len(images) == args.frames, RESULT_TIMEOUT)
        finally:
            node.terminate()
    if len(images) < args.frames:
        raise InputError("interrupted" if stop.is_set() else f"the node processed only {len(images)} frames")
    _animate(images, args.out)
    print(f"The node processed all {len(images)} frames. Animation: {args.out}")
    return 0


def _record(folder: Path, frames: int, stop: threading.Event) -> None:
    from ...io.bags.writer import write_bag
    from ...synthetic.sequences import render_sequence

    with write_bag(folder) as bag:
        for index, scene in enumerate(render_sequence(SEED, frames, rate=RATE)):
            if stop.is_set():
                raise InputError("interrupted")
            bag.add_frame(index * 10**9 // RATE, scene.depth, scene.camera)


def _animate(images: list[Array], path: Path) -> None:
    import numpy as np
    from PIL import Image

    colours = [image[..., ::-1] for image in images]
    palette = Image.fromarray(np.vstack(colours[::5])).quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *others = (Image.fromarray(rgb).quantize(palette=palette, dither=Image.Dither.NONE) for rgb in colours)
    with writing(path, ANIMATION) as draft, write_errors(path):
        first.save(
            draft,
            "GIF",
            save_all=True,
            append_images=others,
            duration=round(1000 / RATE, -1),
            loop=0,
            comment=SIGNATURE,
        )


if __name__ == "__main__":
    sys.exit(main())
