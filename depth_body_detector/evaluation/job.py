"""The work of `evaluate` on one recording: collect each labelled frame's truth and every detector's prediction."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..batch.replay import Replay, files_behind
from ..batch.status import JobStatus
from ..detections import Detections
from ..errors import InputError
from ..io.bags.reader import Bag, is_bag
from ..io.bags.topics import FRAME_TYPES
from ..io.coco import annotation_files
from ..io.faults import error_context
from ..io.frames import Loaded, RecordedFrame, Recording
from ..io.labels import Label, check_labelled_size
from ..io.options import ReadingSettings
from ..io.recordings import Source, open_recording
from ..io.results import from_entries, to_entries
from ..settings import Settings
from ..tracking import NO_TRACK
from .candidate_recall import covered_labels
from .keypoints import needs_keypoints
from .options import EvaluationSettings
from .pairing import Entry, Pairing
from .recorded import BoxSource, GroundTruth, read_detections, read_labels

LOWEST_SCORE = 0.01  # models report down to this, so that the curves go on beyond their thresholds


@dataclass(frozen=True)
class Prediction:
    people: Detections | None  # None where the detector gave none; everybody counts as missed
    covered: list[bool] | None = None  # for each label, whether a window was proposed on it
    depth_scale: float = 0.0  # as the pipeline found it


@dataclass(frozen=True)
class LabelledFrame:
    """One labelled frame."""

    index: int
    name: str
    scene: str
    stamp_ns: int | None
    labels: list[Label]
    predictions: list[Prediction]  # the models', then the recorded ones
    recording: int = 0

    def line(self) -> str:
        predictions = [
            [None if it.people is None else to_entries(it.people), it.covered, it.depth_scale]
            for it in self.predictions
        ]
        return json.dumps({**vars(self), "labels": list(map(vars, self.labels)), "predictions": predictions}) + "\n"

    @classmethod
    def from_line(cls, line: str, recording: int) -> LabelledFrame:
        entry = json.loads(line)
        entry["labels"] = [Label(**label) for label in entry["labels"]]
        entry["predictions"] = [
            Prediction(None if people is None else from_entries(people), *rest)
            for people, *rest in entry["predictions"]
        ]
        return cls(**{**entry, "recording": recording})


@dataclass(frozen=True)
class EvaluateJob:
    source: Source
    labels: BoxSource
    models: tuple[str, ...]
    recorded: tuple[BoxSource, ...]
    settings: Settings
    reading: ReadingSettings
    evaluation: EvaluationSettings

    def reads(self) -> Iterator[Path]:
        yield from files_behind(self.models, self.settings, self.reading)
        for path in (where.path for where in (self.labels, *self.recorded) if where.path):
            yield from annotation_files(path) or (sorted(path.iterdir()) if path.is_dir() else [path])

    def writes(self) -> list[Path]:
        return []

    def open(self, source: Source) -> AbstractContextManager[Recording]:
        reading, path = self.reading, source.paths[0]
        if not self.models and is_bag(path):
            with Bag(path) as bag:
                if not bag.damage and set(bag.types.values()).isdisjoint(FRAME_TYPES):
                    return nullcontext(_without_images(path, read_labels(self.labels, path, self.evaluation.class_id)))
        if not self.models and not reading.camera:  # recorded boxes need no intrinsics
            reading = replace(reading, field_of_view=reading.field_of_view or 90.0)
        return open_recording(source, reading, own_units=not self.settings.depth_scale)

    def __call__(self, source: Source, write: Callable[[str], object], progress: bool) -> JobStatus:
        status, path = JobStatus(), source.paths[0]
        models = [Replay(name, self.settings, self.reading, status) for name in self.models]
        for model in models:
            model.pipeline.keep_rejected(LOWEST_SCORE)
        class_id, tolerance = self.evaluation.class_id, round(self.evaluation.stamp_tolerance * 1e9)
        with self.open(source) as recording:
            is_labelled = self.labels == BoxSource() and next(iter(recording)).labels is not None
            truths = None if is_labelled else Pairing(read_labels(self.labels, path, class_id), recording, tolerance)
            others = [
                Pairing(read_detections(where, self.labels, path, class_id), recording, tolerance)
                for where in self.recorded
            ]
            for frame in status.stream(recording, path.name if progress else None):
                truth = (
                    truths.take(frame) if truths else GroundTruth(list(frame.labels or ()), frame.scene, frame.image_id)
                )
                if truth is None:
                    if truths and truths.has_unpaired and frame.stamp_ns is not None:
                        _follow(models, frame)
                    continue
                predictions = [Prediction(None)] * len(models)
                with status.attempt():
                    _predict(models, frame, truth, predictions)
                predictions += [Prediction(_recorded(other, frame, truth)) for other in others]
                scene = truth.scene or frame.scene or path.resolve().name
                name = frame.name or f"{path.resolve().name}, frame {frame.index}"
                write(LabelledFrame(frame.index, name, scene, frame.stamp_ns, truth.labels, predictions).line())

            first = next(iter(recording))
            for where, other in zip(self.recorded, others, strict=True):
                if status.frames and other.entries and len(other.unpaired) == len(other.entries):
                    raise _mismatch(f"the detections in {where}", other.entries[0], source, first)
            if truths and not status.frames:
                raise _mismatch(
                    f"the labels in {str(self.labels) or path}", next(iter(truths.entries), None), source, first
                )
        if truths and (left := truths.unpaired) and self.reading.every == 1 and not status.failure:
            text = f"{len(left)} of {len(truths.entries)} labelled frames match no frame of {source}, such as {left[0]}"
            if left[0].name:
                status.failure = f"{self.labels}: {text}"
            else:  # recorders drop frames
                status.note = text
        return status


def _without_images(path: Path, truths: list[Entry[GroundTruth]]) -> Recording:
    """For a bag that holds only boxes, the labels tell which frames there were."""

    def decode() -> Loaded:
        raise InputError("the bag holds no frames")

    frames = [RecordedFrame(str(path), index, str(path), it.stamp_ns, decode) for index, it in enumerate(truths)]
    return Recording(len(frames), frames.__iter__, 1)


def _follow(models: list[Replay], frame: RecordedFrame) -> None:
    """A frame without labels is not scored, but tracks and checks need it, as in `detect`."""
    for model in models:
        with suppress(InputError):
            model.process(frame, *frame.load())


def _predict(models: list[Replay], frame: RecordedFrame, truth: GroundTruth, predictions: list[Prediction]) -> None:
    """Fill in `predictions`. A model that cannot tell does not keep the others from the frame."""
    if not models:
        return
    (image, camera), errors = frame.load(), []
    with error_context(frame.place):
        check_labelled_size(image, truth.shape)
    for index, model in enumerate(models):
        pipeline = model.pipeline
        try:
            people = model.process(
                frame, image, camera, pipeline.has_keypoints and any(map(needs_keypoints, truth.labels))
            )
        except InputError as error:
            errors.append(error)
            continue
        proposals = pipeline.proposals
        covered = covered_labels(proposals, camera, truth.labels) if camera and proposals is not None else None
        predictions[index] = Prediction(
            _scored_columns(people, pipeline.rejected), covered, pipeline.settings.depth_scale
        )
    if errors:
        raise errors[0]


def _scored_columns(people: Detections, rejected: Detections) -> Detections:
    """Both as one table, with no more than the metrics need."""
    parts = [part for part in (people, rejected) if len(part)] or [people]
    names = ("boxes", "scores", "positions", "keypoints", "joints", "facing", "postures")
    columns = {name: [getattr(part, name) for part in parts] for name in names}
    joined: dict[str, Any] = {
        name: np.concatenate(it) for name, it in columns.items() if all(one is not None for one in it)
    }
    tracks = np.full(len(people) + len(rejected), NO_TRACK)
    if people.track_ids is not None:
        tracks[: len(people)] = people.track_ids
    return Detections(**joined, track_ids=tracks)


def _recorded(pairing: Pairing[Detections], frame: RecordedFrame, truth: GroundTruth) -> Detections | None:
    people = pairing.take(frame, truth.image_id)
    # COCO results list nothing for a frame where nobody was found.
    is_coco = not pairing.entries or pairing.entries[0].image_id is not None
    return Detections.empty() if people is None and is_coco else people


def _mismatch(
    what: str, entry: Entry[GroundTruth] | Entry[Detections] | None, source: Source, frame: RecordedFrame
) -> InputError:
    has = frame.name or f"stamp {frame.stamp_ns}"
    return InputError(f"{what} match no frame of {source}: they start with {entry}, and the frames with {has}")
