"""Render the frames in depth_body_detector/sample, which `benchmark` times and the commands' tests read."""

from depth_body_detector.evaluation.timing import SAMPLE
from depth_body_detector.io.calibration import calibration_of, calibration_text
from depth_body_detector.io.coco import CALIBRATION
from depth_body_detector.io.images import encode_image
from depth_body_detector.synthetic.sequences import render_sequence

SAMPLE.mkdir(exist_ok=True)
for seed, people in enumerate((3, 1, 2, 3)):
    [scene] = render_sequence(seed, frames=1, people=people)
    (SAMPLE / f"{seed}.png").write_bytes(encode_image(scene.depth))
    (SAMPLE / CALIBRATION).write_text(calibration_text(calibration_of(scene.camera, scene.depth.shape)))
