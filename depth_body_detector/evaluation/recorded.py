"""Labels and detections that were made elsewhere: in a COCO file, a result file or a Detection2DArray topic."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..detections import Detections
from ..errors import InputError
from ..io.bags.reader import Bag, is_bag
from ..io.bags.topics import named_topic
from ..io.coco import IGNORED_CLASS, PERSON_NAMES, annotation_files, categories_of, identifier, read_labelled_set
from ..io.faults import DamagedBagError, error_context
from ..io.labels import Label, as_detections, labels_from
from ..io.messages.detections import classes_in, people_in
from ..io.messages.image import stamp_ns
from ..io.messages.types import DETECTIONS
from ..io.results import from_entries, read_results
from ..io.schema import mapping, number, numbers, parse_json, rows_of
from ..skeleton import KEYPOINTS
from .pairing import Entry

RESULT_KEYS = ("image_id", "bbox", "score", "category_id", "keypoints")
NAMED_LABELS = re.compile(r"truth|label|annotation|(^|[/_])gt($|[/_])")


@dataclass(frozen=True)
class BoxSource:
    """A file, a topic of the input itself, or a topic of another bag."""

    path: Path | None = None
    topic: str = ""

    @classmethod
    def parse(cls, text: str) -> BoxSource:
        """From `FILE`, `TOPIC` or `BAG:TOPIC`."""
        path = Path(text).expanduser()
        bag, _, topic = text.rpartition(":")
        is_file = path.is_file() or (path.suffix and not bag)
        if text and (is_file or (path.is_dir() and (is_bag(path) or annotation_files(path)))):
            return cls(path.absolute())
        return cls(Path(bag).expanduser().absolute() if bag else None, topic)

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.path, self.topic) if part)


@dataclass(frozen=True)
class GroundTruth:
    labels: list[Label]
    scene: str = ""
    image_id: int | str | None = None
    shape: tuple[int, int] | None = None  # of the image that was labelled


def read_labels(where: BoxSource, recording: Path, class_id: str) -> list[Entry[GroundTruth]]:
    if where.path and not is_bag(where.path):
        images = read_labelled_set(where.path)
        return [Entry(GroundTruth(it.labels, it.scene, it.id, it.shape), it.file_name, it.stamp_ns) for it in images]
    return [Entry(GroundTruth(labels), stamp_ns=stamp) for stamp, labels in _topic(where, recording, class_id, True)]


def read_detections(where: BoxSource, labels: BoxSource, recording: Path, class_id: str) -> list[Entry[Detections]]:
    if where.path is None or is_bag(where.path):
        return [
            Entry(as_detections(boxes), stamp_ns=stamp) for stamp, boxes in _topic(where, recording, class_id, False)
        ]
    with error_context(where.path), where.path.open("rb") as file:
        is_coco = not where.path.suffix.lower().endswith("l") and b'"people"' not in file.readline()
    if is_coco:
        labelled = labels.path or recording
        categories = {} if labels.topic or is_bag(labelled) else categories_of(labelled)
        return _coco_results(where.path, class_id, {str(key): value for key, value in categories.items()})
    results = list(read_results(where.path))
    if all(result.people is None for result in results):
        raise InputError(f"{where.path}: it holds no frame with a result")
    if is_bag(recording):  # the file may cover several bags, whose stamps may be alike
        for same in (lambda path: path.resolve() == recording.resolve(), lambda path: path.name == recording.name):
            sources = {source for source in {result.source for result in results} if same(Path(source))}
            results = [result for result in results if result.source in sources] or results
    return [Entry(result.people, result.source, result.stamp_ns) for result in results if result.people is not None]


def _topic(where: BoxSource, recording: Path, class_id: str, as_labels: bool) -> list[tuple[int, list[Label]]]:
    path = where.path or recording
    if not is_bag(path):
        problem = f"{where.topic} is no file, and only a bag has topics" if where.topic else "it has no labels"
        raise InputError(f"{path}: {problem}; give a COCO file with --labels" if as_labels else f"{path}: {problem}")
    frames, classes = [], set()
    wanted = {*PERSON_NAMES, "", class_id.lower()}
    with Bag(path) as bag:
        with error_context(path):
            topic = named_topic(bag, where.topic, (DETECTIONS,)) if where.topic else _sole_topic(bag, where, as_labels)
        # Damage to the input is reported with its frames; that to another bag would pass for misses.
        with suppress(*([] if where.path else [DamagedBagError])):
            for _, _, content in bag.messages([topic]):
                with error_context(f"{path}: {topic}"):
                    boxes = list(zip(classes_in(content), labels_from(people_in(content)), strict=True))
                classes |= {name for name, _ in boxes}
                kept = [
                    replace(label, ignored=name == IGNORED_CLASS)
                    for name, label in boxes
                    if name in wanted or (as_labels and name == IGNORED_CLASS)
                ]
                frames.append((stamp_ns(content), kept))
    _require_people(classes - {IGNORED_CLASS}, wanted, f"{path}: {topic}")
    return frames


def _sole_topic(bag: Bag, where: BoxSource, as_labels: bool) -> str:
    topics = [name for name, kind in bag.types.items() if kind == DETECTIONS]
    # In the input itself, a topic of unknown meaning is more likely some detector's output than the truth.
    fitting = topics if where.path else [name for name in topics if NAMED_LABELS.search(name)]
    if len(fitting) != 1:
        flag = "--labels" if as_labels else "--detections"
        advice = f"choose one with {flag} BAG:TOPIC" if where.path else f"give {flag} with a COCO file or a topic"
        problem = "which topic is meant?" if where.path else "no labels found;"
        raise InputError(f"{problem} {advice}; the Detection2DArray topics: {', '.join(topics) or 'none'}")
    return fitting[0]


def _coco_results(path: Path, class_id: str, categories: dict[str, bool]) -> list[Entry[Detections]]:
    """`categories` are the labels', whose numbers the results use."""
    boxes = []
    with error_context(path):
        results = parse_json(path.read_bytes())
        if not isinstance(results, list):
            raise InputError("COCO results must be a list of entries with image_id, bbox and score")
        for index, entry in enumerate(results):
            with error_context(f"entry {index}"):
                entry = mapping(entry, RESULT_KEYS, required=("image_id", "score"))
                category = str(identifier(entry.get("category_id", ""))).lower()
                boxes.append((identifier(entry["image_id"]), category, _result_entry(entry)))
    classes = {category for _, category, _ in boxes}
    wanted = {"", class_id.lower()} if class_id else {"", *(key for key, is_person in categories.items() if is_person)}
    if not class_id and classes.isdisjoint(wanted) and "1" not in categories:
        wanted.add("1")  # COCO's own number for people
    _require_people(classes, wanted, str(path))
    frames: dict[int | str, list[dict[str, Any]]] = defaultdict(list)
    for image_id, category, person in boxes:
        frames[image_id] += [person] if category in wanted else []
    return [Entry(from_entries(people), image_id=key) for key, people in frames.items()]


def _result_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """One of COCO's results as a person of a result file. Keypoint results need no box."""
    person: dict[str, Any] = {"score": number(entry["score"], "score")}
    if "keypoints" in entry:
        rows = np.array(rows_of(entry["keypoints"], "keypoints", len(KEYPOINTS), 3))
        person |= {"keypoints": rows.tolist(), "box": [*rows[:, :2].min(axis=0), *rows[:, :2].max(axis=0)]}
    if "bbox" in entry or "box" not in person:
        left, top, width, height = numbers(entry.get("bbox"), "bbox", 4)
        person["box"] = [left, top, left + width, top + height]
    return person


def _require_people(classes: set[str], wanted: Collection[str], where: str) -> None:
    if classes and classes.isdisjoint(wanted):
        names = ", ".join(map(repr, sorted(classes)[:10]))
        raise InputError(f"{where}: none of its classes ({names}) is known to mean people; name it with --class-id")
