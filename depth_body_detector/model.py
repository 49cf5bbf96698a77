"""A model: the steps of the pipeline, as its folder describes them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from .arrays import Array
from .errors import ModelError
from .frame import Frame
from .manifest import ModelFolder, threshold_in
from .settings import Settings
from .stages import keypoints
from .stages.gate import GATE_OUTPUTS, Gate
from .stages.keypoints import KEYPOINT_OUTPUTS, PoseEstimator
from .stages.network import Network
from .stages.refinement import Refinement, RefiningClassifier
from .stages.suppression import Suppression
from .stages.windows import Windows, WindowSizes

Step = TypeVar("Step")
# Gives (N, 2) centres in pixel edges and (N,) distances.
CandidateFinder = Callable[[Frame], tuple[Array, Array]]
# Gives named arrays with a row for each window, these among them: `scores` (N,), `boxes` (N, 4) in window units, and
# `bodies` (N, rows, columns), `float32`, positive on the body.
Classifier = Callable[[Frame, Windows], Mapping[str, Array]]
CLASSIFIER_OUTPUTS = ("scores", "boxes", "bodies")
BODY_THICKNESS = 0.5  # metres

# A manifest picks from these; only what it picks is imported.
CANDIDATE_METHODS = {
    "ridges": "stages.candidates.RidgeCandidates",
    "histogram": "stages.histogram_candidates.HistogramCandidates",
}
CLASSIFIER_KINDS = {"stack": "model.load_stack", "silhouette_depth": "silhouette.depth.load_classifier"}
COLOUR_KINDS = {"silhouette": "silhouette.detector.SilhouetteDetector"}


@dataclass(frozen=True)
class Model:
    candidates: CandidateFinder
    windows: WindowSizes
    gate: Gate | None
    classify: Classifier
    suppress: Suppression
    threshold: float
    pose_estimator: Callable[[], PoseEstimator] | None = None  # loads it on first use

    @classmethod
    def load(cls, folder: ModelFolder, settings: Settings) -> Model:
        manifest = folder.manifest
        with folder.interpreting():
            if manifest["kind"] not in CLASSIFIER_KINDS:
                raise ModelError(f"model {folder.path} is of kind {manifest['kind']!r}, which does not take depth")
            candidates = dict(manifest["candidates"])
            method = imported(CANDIDATE_METHODS[candidates.pop("method")])
            gate = None
            if "gate.onnx" in manifest["sha256"]:
                gate = Gate(Network(folder.read("gate.onnx"), settings, GATE_OUTPUTS), threshold_in(manifest["gate"]))
            pose_estimator = None
            if keypoints.FILE in manifest["sha256"]:
                pose_estimator = cache(partial(_pose_estimator, folder.read(keypoints.FILE), settings))
            return cls(
                candidates=_step(method, candidates),
                windows=_step(WindowSizes, manifest["windows"]),
                gate=gate,
                classify=imported(CLASSIFIER_KINDS[manifest["kind"]])(folder, settings),
                suppress=_step(Suppression, manifest["suppression"]),
                threshold=threshold_in(manifest),
                pose_estimator=pose_estimator,
            )

    def reaching(self, max_range: float) -> Model:
        """This model, searching as far as `max_range` where that is beyond the default."""
        candidates: Any = self.candidates
        if max_range <= max(Settings.max_range, getattr(candidates, "farthest", max_range)):
            return self
        return replace(self, candidates=replace(candidates, farthest=max_range + BODY_THICKNESS))

    def propose(self, frame: Frame) -> Windows:
        """The windows that the classifier gets to see."""
        windows = self.windows(frame, *self.candidates(frame))
        return self.gate(frame, windows) if self.gate else windows


def load_stack(folder: ModelFolder, settings: Settings) -> Classifier:
    """CNN1, inversion, CNN2 and PCA/SVM in one graph."""
    network, manifest = Network(folder.read("stack.onnx"), settings, CLASSIFIER_OUTPUTS), folder.manifest
    if "refinement" not in manifest:
        return network
    refinement, suppress = _step(Refinement, manifest["refinement"]), _step(Suppression, manifest["suppression"])
    return RefiningClassifier(network, refinement, suppress)


def _pose_estimator(graph: bytes, settings: Settings) -> PoseEstimator:
    return PoseEstimator(Network(graph, settings, KEYPOINT_OUTPUTS))


def _step(kind: Callable[..., Step], parameters: dict[str, Any]) -> Step:
    """Check a step's numbers now; later they would fail on every frame."""
    for name, value in dict(parameters).items():
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
            raise ValueError(f"{name} must be a number, not {value!r}")
    return kind(**parameters)


def imported(name: str) -> Any:
    module, attribute = name.rsplit(".", 1)
    return getattr(import_module(f".{module}", __package__), attribute)
