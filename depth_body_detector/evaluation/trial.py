"""The work of `evaluate` on one recording: collect each labelled frame's truth and every detector's answer."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from ..batch.answers import AnyDetector, Tally, files_behind
from ..detections import Detections
from ..errors import InputError
from ..io.bags.reader import Bag, is_bag
from ..io.bags.topics import FRAME_TYPES
from ..io.coco import Label, check_labelled_size
from ..io.faults import error_context
from ..io.frames import Loaded, RecordedFrame, Recording
from ..io.options import ReadingSettings
from ..io.recordings import Source, open_recording
from ..io.results import from_entries, to_entries
from ..settings import Settings
from .coverage import Coverage
from .options import EvaluationSettings
from .pairing import Entry, Pairing
from .recorded import Place, Truth, read_detections, read_labels

LOWEST_SCORE = 0.01  # models report down to this, so that the curves go on beyond their thresholds


@dataclass(frozen=True)
class Answer:
    people: Detections | None  # None where the detector gave none; everybody counts as missed
    covered: list[bool] | None = None  # for each label, whether a window was proposed on it


@dataclass(frozen=True)
class Observation:
    """One labelled frame."""

    index: int
    name: str
    scene: str
    stamp_ns: int | None
    labels: list[Label]
    answers: list[Answer]  # the models', then the recorded ones
    recording: int = 0

    def line(self) -> str:
        answers = [[None if it.people is None else to_entries(it.people), it.covered] for it in self.answers]
        return json.dumps({**vars(self), "labels": list(map(vars, self.labels)), "answers": answers}) + "\n"

    @classmethod
    def from_line(cls, line: str, recording: int) -> Observation:
        entry = json.loads(line)
        entry["labels"] = [Label(**label) for label in entry["labels"]]
        entry["answers"] = [
            Answer(None if people is None else from_entries(people), covered) for people, covered in entry["answers"]
        ]
        return cls(**{**entry, "recording": recording})


@dataclass(frozen=True)
class Trial:
    source: Source
    labels: Place
    models: tuple[str, ...]
    recorded: tuple[Place, ...]
    colour: bool
    settings: Settings
    reading: ReadingSettings
    evaluation: EvaluationSettings

    def reads(self) -> Iterator[Path]:
        yield from files_behind(self.models, self.settings, self.reading)
        for path in (place.path for place in (self.labels, *self.recorded) if place.path):
            yield from sorted(path.iterdir()) if path.is_dir() else [path]

    def writes(self) -> list[Path]:
        return []

    def open(self, source: Source) -> AbstractContextManager[Recording]:
        reading, path = self.reading, source.paths[0]
        if not self.models and is_bag(path):
            with Bag(path) as bag:
                if not bag.damage and set(bag.types.values()).isdisjoint(FRAME_TYPES):
                    return nullcontext(
                        _without_pictures(path, read_labels(self.labels, path, self.evaluation.class_id))
                    )
        if not self.models and not reading.camera:  # recorded boxes need no intrinsics
            reading = replace(reading, field_of_view=reading.field_of_view or 90.0)
        return open_recording(source, reading, colour=self.colour, own_units=not self.settings.depth_scale)

    def __call__(self, source: Source, lines: TextIO, progress: bool) -> Tally:
        models, tally, path = [_Model(name, self.settings) for name in self.models], Tally(), source.paths[0]
        class_id, tolerance = self.evaluation.class_id, round(self.evaluation.stamp_tolerance * 1e9)
        with self.open(source) as recording:
            is_labelled = self.labels == Place() and next(iter(recording)).labels is not None
            truths = None if is_labelled else Pairing(read_labels(self.labels, path, class_id), recording, tolerance)
            others = [Pairing(read_detections(place, path, class_id), recording, tolerance) for place in self.recorded]
            for frame in tally.stream(recording, path.name if progress else None):
                truth = truths.take(frame) if truths else Truth(list(frame.labels or ()), frame.scene, frame.image_id)
                if truth is None:
                    continue
                answers = [Answer(None)] * len(models)
                with tally.attempt():
                    answers = _ask(models, frame, truth)
                answers += [Answer(_recorded(other, frame, truth)) for other in others]
                scene = truth.scene or frame.scene or path.resolve().name
                name = frame.name or f"{path.resolve().name}, frame {frame.index}"
                lines.write(Observation(frame.index, name, scene, frame.stamp_ns, truth.labels, answers).line())

            first = next(iter(recording))
            for place, other in zip(self.recorded, others, strict=True):
                if tally.frames and other.entries and len(other.unpaired) == len(other.entries):
                    raise _mismatch(f"the detections in {place}", other.entries[0], source, first)
            if truths and not tally.frames:
                raise _mismatch(
                    f"the labels in {str(self.labels) or path}", next(iter(truths.entries), None), source, first
                )
        if truths and (left := truths.unpaired) and self.reading.every == 1 and not tally.failure:
            text = f"{len(left)} of {len(truths.entries)} labelled frames match no frame of {source}, such as {left[0]}"
            if left[0].name:
                tally.failure = f"{self.labels}: {text}"
            else:  # recorders drop frames
                tally.note = text
        return tally


class _Model:
    def __init__(self, name: str, settings: Settings) -> None:
        self.any = AnyDetector(name, settings)
        self.any.detector.update(min_score=min(LOWEST_SCORE, self.any.detector.min_score))
        self.coverage = None if self.any.takes_colour else Coverage(self.any.detector)


def _without_pictures(path: Path, truths: list[Entry[Truth]]) -> Recording:
    """For a bag that holds only boxes, the labels tell which frames there were."""

    def decode() -> Loaded:
        raise InputError("the bag holds no frames")

    frames = [RecordedFrame(str(path), index, str(path), it.stamp_ns, decode) for index, it in enumerate(truths)]
    return Recording(len(frames), frames.__iter__, 1)


def _ask(models: list[_Model], frame: RecordedFrame, truth: Truth) -> list[Answer]:
    if not models:
        return []
    image, camera = frame.load()
    with error_context(frame.place):
        check_labelled_size(image, truth.shape)
        return [
            Answer(
                model.any.detect(image, camera),
                model.coverage(image, camera, truth.labels) if model.coverage and camera else None,
            )
            for model in models
        ]


def _recorded(pairing: Pairing[Detections], frame: RecordedFrame, truth: Truth) -> Detections | None:
    people = pairing.take(frame, truth.image_id)
    # COCO results list nothing for a frame where nobody was found.
    is_coco = not pairing.entries or pairing.entries[0].image_id is not None
    return Detections.empty() if people is None and is_coco else people


def _mismatch(
    what: str, entry: Entry[Truth] | Entry[Detections] | None, source: Source, frame: RecordedFrame
) -> InputError:
    has = frame.name or f"stamp {frame.stamp_ns}"
    return InputError(f"{what} match no frame of {source}: they start with {entry}, and the frames with {has}")
