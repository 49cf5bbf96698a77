import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_body_detector import Camera, InputError
from depth_body_detector.io.coco import read_labelled_set
from depth_body_detector.io.coco_writer import write_labelled_set
from depth_body_detector.io.depth_files import read_depth
from depth_body_detector.io.images import read_mask
from depth_body_detector.io.labels import Label
from depth_body_detector.io.recordings import open_recording

DEPTH = np.full((24, 32), 2500, np.uint16)
CAMERA = Camera(30, 31, 15.5, 11.5, (0.1, 0, 0, 0))
PERSON = Label((1, 2, 11.5, 22), False, (0.1, 0.2, 2.5), 2.5, 7, "child", "lying", 0.5, True, 1)
PERSON = replace(PERSON, keypoints=((0, 0, 0), *[(3.25, 4, 2)] * 16), joints=((0.5, 1, 2),) * 17, facing=(0, 0, -1))


def coco(image=(), annotation=(), **top):
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 32, "height": 24, **dict(image)}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 10, 20], **dict(annotation)}],
        "categories": [{"id": 1, "name": "person"}],
        **top,
    }


def read(folder, document, encoding="utf-8"):
    (folder / "labels.json").write_bytes(json.dumps(document, indent=1).replace("\n", "\r\n").encode(encoding))
    return read_labelled_set(folder / "labels.json")


@pytest.fixture
def folder(tmp_path):
    with write_labelled_set(tmp_path / "set", "test") as writer:
        labels, mask = [PERSON, Label((0, 0, 5, 5), ignored=True)], np.ones((24, 32), np.uint8)
        writer.add(
            "a.png",
            DEPTH / 1000,
            CAMERA,
            labels,
            scene="hall",
            stamp_ns=2**60 + 1,
            mask=mask,
            preview=mask[..., None].repeat(3, 2),
        )
    return tmp_path / "set"


def test_round_trip(folder):
    [image] = read_labelled_set(folder)
    assert (image.camera, image.scene, image.stamp_ns) == (CAMERA, "hall", 2**60 + 1)
    assert image.labels == [PERSON, Label((0, 0, 5, 5), ignored=True)]
    np.testing.assert_array_equal(read_depth(image.path), DEPTH)
    assert read_mask(image.mask_path).all()


def test_a_set_is_never_overwritten(folder):
    with pytest.raises(InputError, match="not empty"), write_labelled_set(folder, "again"):
        pass
    assert len(read_labelled_set(folder)) == 1


@pytest.mark.parametrize(
    "document",
    [
        coco(),
        coco({"id": 0}, {"id": 0, "image_id": 0, "category_id": 0}, categories=[{"id": 0, "name": "Person"}]),
        coco({}, {"category_id": 7}, categories=[{"id": 1, "name": "chair"}, {"id": 7, "name": "PERSON "}]),
        coco(
            {"id": "1", "width": 32.0, "intrinsics": None},
            {"image_id": 1.0, "bbox": ["1", 2.0, 10, 20], "iscrowd": False},
        ),
        coco({"id": "frame-a"}, {"image_id": "frame-a", "segmentation": [], "attributes": {"occluded": False}}),
        coco(
            {"file_name": "previews/a.png", "license": 0, "flickr_url": "", "date_captured": 0}, info={"version": "9"}
        ),
        coco({"file_name": "C:\\Users\\me\\upload\\a.png"}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_exports_of_annotation_tools_read_back(folder, document, encoding):
    [image] = read(folder, document, encoding)
    assert (image.path, image.labels) == (folder / "a.png", [Label((1, 2, 11, 22))])
    with open_recording(folder / "labels.json") as recording:
        assert next(iter(recording)).load()[1] == CAMERA  # from the set's camera_info.yaml


def test_an_ignored_region_of_no_size_is_left_out(folder):
    assert read(folder, coco({}, {"bbox": [0, 0, 0, 0], "iscrowd": 1}))[0].labels == []


def test_other_categories_are_left_out(folder):
    categories = [{"id": 1, "name": "chair"}, {"id": 2, "name": "person"}]
    assert read(folder, coco(categories=categories))[0].labels == []


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "expected entries such as 'images'"),
        ({"images": [], "anotations": []}, "did you mean 'annotations'"),
        (coco(images=[]), "no images"),
        (coco(images=coco()["images"] * 2), "used twice"),
        (coco({"intrinsic": [1, 1, 1, 1]}), r"images\[0\]: .*did you mean 'intrinsics'"),
        (coco({"intrinsics": [500, 320, 240]}), "4 numbers"),
        (coco({}, {"is_crowd": 1}), r"annotations\[0\]: .*did you mean 'iscrowd'"),
        (coco({}, {"image_id": 2}), "image_id 2 matches no image"),
        (coco({}, {"bbox": [1, 2, -3, 4]}), "positive size"),
        (coco({}, {"bbox": [0.1, 0.2, 0.3, 0.4]}), "0-1 units"),
        (coco(categories=[{"id": 1, "name": "chair"}]), "no category is named 'person'; there are 'chair'"),
        (coco(info={"depth_body_detector_format": 2}), "version 2"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, document, cause):
    with pytest.raises(InputError, match=f"labels.json: .*{cause}"):
        read(tmp_path, document)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@given(st.sampled_from(["id", "file_name", "width", "intrinsics", "stamp_ns", "bbox", "iscrowd", "position"]), ANYTHING)
def test_any_value_is_read_or_refused(tmp_path_factory, key, value):
    try:
        assert len(read(tmp_path_factory.getbasetemp(), coco({key: value}, {key: value}))) == 1
    except InputError as error:
        assert "labels.json" in str(error)
