"""The labelling round trip: `detect --export`, a tool's COCO export unpacked in the set, and `evaluate`."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from io_support import scene, stamp, still, write_ros2

from depth_body_detector import Camera, InputError
from depth_body_detector.io.coco import PROPOSALS, read_labelled_set
from depth_body_detector.io.coco_writer import write_labelled_set
from depth_body_detector.io.labels import Label

DEPTH, CAMERA = np.full((24, 32), 2500, np.uint16), Camera(30, 30, 15.5, 11.5)
NAME, BOX, HASH = "1700000000.5 a.png", [4, 3, 8, 18], "0123456789abcdef0123456789abcdef"
ROBOFLOW = f"1700000000-5-a_png.rf.{HASH}.jpg"
# The COCO file, the name that it gives the image, and where the tool put its copy of the preview.
EXPORTS = {
    "CVAT": ("annotations/instances_default.json", NAME, None),
    "CVAT with images": ("annotations/instances_default.json", NAME, f"images/{NAME}"),
    "CVAT, a subset": ("annotations/instances_Train.json", NAME, f"images/Train/{NAME}"),
    "CVAT, a zipped folder": (
        "annotations/instances_default.json",
        f"previews/{NAME}",
        f"images/default/previews/{NAME}",
    ),
    "CVAT, keypoints": ("annotations/person_keypoints_default.json", NAME, None),
    "Label Studio": ("result.json", "images/3fa85f64-1700000000.5_a.png", "images/3fa85f64-1700000000.5_a.png"),
    "Label Studio, an upload": ("result.json", "../../media/upload/3/3fa85f64-1700000000.5_a.png", None),
    "Label Studio, Windows": ("result.json", "images\\3fa85f64__1700000000.5 a.png", None),
    "Label Studio, local files": ("result.json", "/data/local-files/?d=site%2Fpreviews%2F1700000000.5%20a.png", None),
    "Roboflow": ("train/_annotations.coco.json", ROBOFLOW, f"train/{ROBOFLOW}"),
    "Roboflow, one subset": ("_annotations.coco.json", ROBOFLOW, ROBOFLOW),
}


@pytest.fixture
def site(tmp_path):
    with write_labelled_set(tmp_path / "site", PROPOSALS) as writer:
        for number, name in enumerate([NAME, "b.png"]):
            camera, proposal = CAMERA.scaled(1 + number / 10, 1), Label((0, 0, 5, 5))
            writer.add(
                name, DEPTH, camera, [proposal], scene="hall", stamp_ns=7, preview=np.zeros((24, 32, 3), np.uint8)
            )
    return tmp_path / "site"


def export(file, *names, size=(32, 24), categories=((0, "people"), (1, "person")), **details):
    file.parent.mkdir(parents=True, exist_ok=True)
    document = {
        "images": [{"id": n, "file_name": name, "width": size[0], "height": size[1]} for n, name in enumerate(names)],
        "categories": [{"id": key, "name": name, "supercategory": ""} for key, name in categories],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": BOX, "ignore": 0, **details} for n in range(len(names))
        ],
    }
    file.write_text(json.dumps(document))
    return file


@pytest.mark.parametrize("unpacked_in", [".", "project-1-at-2026"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_corrected_boxes_come_back_with_the_depth_and_all_that_the_tool_dropped(site, tool, unpacked_in):
    file, name, copy = EXPORTS[tool]
    export(site / unpacked_in / file, name)
    if copy:
        (site / unpacked_in / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(site / "previews" / NAME, site / unpacked_in / copy)
    for named in (site / unpacked_in / file, site / unpacked_in, site):
        [image] = read_labelled_set(named)
        assert (image.path, image.camera, image.scene, image.stamp_ns) == (site / NAME, CAMERA, "hall", 7)
        assert image.labels == [Label((4, 3, 12, 21))]


def test_subsets_are_one_set(site):
    export(site / "train/_annotations.coco.json", ROBOFLOW)
    export(site / "valid/_annotations.coco.json", f"b_png.rf.{HASH}.jpg")
    export(site / "test/_annotations.coco.json")
    assert [image.path.name for image in read_labelled_set(site)] == [NAME, "b.png"]
    export(site / "result.json", "b.png")
    with pytest.raises(InputError, match=r"both .*result.json and .*valid.* label"):
        read_labelled_set(site)


def test_roboflows_resizing_is_undone_where_it_is_known(site):
    file = export(site / "train/_annotations.coco.json", ROBOFLOW, size=(64, 48))
    assert read_labelled_set(file)[0].labels[0].box == (2, 1.5, 6, 10.5)
    export(file, ROBOFLOW, size=(64, 96))
    with pytest.raises(InputError, match="without resizing"):
        read_labelled_set(file)
    (site / "README.roboflow.txt").write_text("* Resize to 64x96 (Stretch)\n")
    assert read_labelled_set(file)[0].labels[0].box == (2, 0.75, 6, 5.25)
    export(file, ROBOFLOW, ROBOFLOW.replace("0123", "ffff"))
    with pytest.raises(InputError, match="without augmentation"):
        read_labelled_set(file)


def test_a_name_that_only_looks_renamed_keeps_its_frame(site):
    cv2.imwrite(str(site / "20260301-b.png"), DEPTH)
    assert read_labelled_set(export(site / "result.json", "20260301-b.png"))[0].path.name == "20260301-b.png"


def test_cvats_attributes_and_its_own_order_of_keypoints(site):
    attributes = {"track_id": 4, "posture": "Sitting", "occluded": False, "keyframe": True}
    file = export(site / "result.json", NAME, attributes=attributes, keypoints=[1, 2, 2, 9, 9, 2, 3, 4, 1])
    document = json.loads(file.read_text())
    document["categories"][1]["keypoints"] = ["Right Ankle", "neck", "nose"]
    file.write_text(json.dumps(document))
    [label] = read_labelled_set(file)[0].labels
    assert (label.track_id, label.posture) == (4, "sitting")
    assert label.keypoints == ((3, 4, 1), *[(0, 0, 0)] * 15, (1, 2, 2))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("annotations.xml", "<annotations/>", "export the labels as COCO"),
        ("a.txt", "0 0.5 0.5 0.1 0.2", "YOLO"),
        ("project.json", '[{"id": 1, "annotations": [], "data": {}}]', "Label Studio's own JSON"),
        ("found.json", '[{"image_id": 1}]', "COCO results, not of labels"),
        ("export.zip", "PK", "unpack it"),
    ],
)
def test_another_format_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_labelled_set(tmp_path / name)


@pytest.mark.parametrize("name", ["images/3fa85f64-000002.png", f"000002_png.rf.{HASH}.jpg"])
def test_renamed_images_find_their_frames_in_the_bag_and_in_the_set(command, name):
    write_ros2(Path("run"), still(3))
    command.detect("run", "--every=2", "--export=site")
    box = json.loads(Path("site/annotations.json").read_text())["annotations"][-1]["bbox"]
    inside, outside = (export(Path(it), name, size=(320, 240), bbox=box) for it in ("site/result.json", "a/b.json"))
    assert read_labelled_set(inside)[0].stamp_ns == stamp(2)
    for arguments in ([inside], ["run", "--labels", outside], ["site/annotations.json", "--labels", outside]):
        [summary] = command.evaluate(*arguments, "--bootstrap=0")["detectors"].values()
        assert (summary["frames"], summary["recall"]) == (1, 1)
        assert summary["precision"] == 1 / len(scene()[2])


@pytest.mark.parametrize(
    ("categories", "person", "other"),
    [([(0, "person"), (1, "robot")], 0, 1), ([(1, "robot"), (5, "person")], 5, 1), ([(0, "person")], 1, 3)],
)
def test_coco_results_are_numbered_as_their_labels_are(command, site, categories, person, other):
    number = next(key for key, name in categories if name == "person")
    labels = export(site / "result.json", NAME, categories=categories, category_id=number)
    found = [(person, BOX, 0.5), (other, [20, 0, 9, 9], 0.9)]
    keys = ("category_id", "bbox", "score")
    Path("found.json").write_text(json.dumps([dict(zip(keys, it, strict=True), image_id=0) for it in found]))
    [summary] = command.evaluate(labels, "--detections=found.json")["detectors"].values()
    assert summary["precision"] == summary["recall"] == 1
