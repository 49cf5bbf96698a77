"""Write a labelled set."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..atomic import write_errors
from ..camera import Camera
from ..depth import to_millimetres
from ..outputs import SIGNATURE, FolderKind, writing
from ..skeleton import KEYPOINTS, SKELETON
from .calibration import CameraCalibration, calibration_of, calibration_text
from .coco import ANNOTATIONS, CALIBRATION, FORMAT_VERSION, LABEL_DETAILS, VERSION_KEY
from .images import encode_image
from .label_tools import PREVIEWS
from .labels import Label
from .png import encode_drawing

# An existing set may hold corrections, so it is never replaced.
LABELLED_SET = FolderKind("a new labelled set", (ANNOTATIONS, CALIBRATION, PREVIEWS, "masks", "*.png"), lambda _: None)
PERSON = {"id": 1, "name": "person"}
SKELETON_ENTRIES = {"keypoints": KEYPOINTS, "skeleton": [[first + 1, second + 1] for first, second in SKELETON]}


class LabelledSetWriter:
    def __init__(self, draft: Path, folder: Path) -> None:
        self._draft, self._folder = draft, folder
        self.images: list[dict[str, Any]] = []
        self.annotations: list[dict[str, Any]] = []
        self.calibrations: set[CameraCalibration] = set()

    def add(
        self,
        file_name: str,
        image: Array,
        camera: Camera | None,
        labels: Sequence[Label],
        *,
        scene: str = "",
        stamp_ns: int | None = None,
        mask: Array | None = None,
        preview: Array | None = None,
    ) -> None:
        """Add a frame of `uint16` millimetres, float metres or BGR. `mask` holds each label's `mask_value`."""
        entry = {"id": len(self.images) + 1, "file_name": file_name, "width": image.shape[1], "height": image.shape[0]}
        self._save(file_name, to_millimetres(image) if image.dtype.kind == "f" else image)
        if scene:
            entry["scene"] = scene
        if stamp_ns is not None:
            entry["stamp_ns"] = int(stamp_ns)
        if camera:
            entry["intrinsics"] = [camera.fx, camera.fy, camera.cx, camera.cy]
            if camera.distortion:
                entry |= {"distortion": camera.distortion, "fisheye": camera.fisheye}
            self.calibrations.add(calibration_of(camera, image.shape))
        if mask is not None:
            entry["mask_file"] = f"masks/{file_name}"
            self._save(f"masks/{file_name}", mask)
        if preview is not None:
            self.add_file(f"{PREVIEWS}/{file_name}", encode_drawing(preview, SIGNATURE, indexed=True))
        self.images.append(entry)
        for label in labels:
            left, top, right, bottom = (round(float(edge), 2) for edge in label.box)
            width, height = round(right - left, 2), round(bottom - top, 2)
            numbering = {"id": len(self.annotations) + 1, "image_id": entry["id"], "category_id": 1}
            extent = {"bbox": [left, top, width, height], "area": round(width * height, 2)}
            details = {name: value for name in LABEL_DETAILS if (value := getattr(label, name)) is not None}
            if label.keypoints:
                details |= _keypoint_entries(label.keypoints)
            self.annotations.append({**numbering, **extent, "iscrowd": int(label.ignored), **details})

    def add_file(self, name: str, data: bytes) -> None:
        with write_errors(self._folder):
            (self._draft / name).parent.mkdir(parents=True, exist_ok=True)
            (self._draft / name).write_bytes(data)

    def _save(self, name: str, image: Array) -> None:
        self.add_file(name, encode_image(image, Path(name).suffix))


@contextmanager
def write_labelled_set(folder: Path, description: str, **info: Any) -> Iterator[LabelledSetWriter]:
    """Write a whole set, or nothing."""
    with writing(folder, LABELLED_SET) as draft:
        writer = LabelledSetWriter(draft, folder)
        yield writer
        coco = {
            "info": {"description": description, VERSION_KEY: FORMAT_VERSION, **info},
            "categories": [
                PERSON | SKELETON_ENTRIES if any("keypoints" in it for it in writer.annotations) else PERSON
            ],
            "scenes": {image["scene"]: {} for image in writer.images if "scene" in image},
            "images": writer.images,
            "annotations": writer.annotations,
        }
        writer.add_file(ANNOTATIONS, json.dumps(coco, default=lambda array: array.tolist()).encode() + b"\n")
        if len(writer.calibrations) == 1:
            writer.add_file(CALIBRATION, calibration_text(writer.calibrations.pop()).encode())


def _keypoint_entries(keypoints: Sequence[Sequence[float]]) -> dict[str, Any]:
    rows = [(round(x, 2), round(y, 2), int(flag)) if flag else (0, 0, 0) for x, y, flag in keypoints]
    return {"keypoints": [value for row in rows for value in row], "num_keypoints": sum(row[2] > 0 for row in rows)}
