"""The default recipe: train a gate and a stack from scratch, or fine-tune those of a model."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import safetensors.torch
import torch

from ...arrays import Array
from ...detections import box_overlaps
from ...errors import InputError, ModelError
from ...evaluation.metrics import Metrics, score
from ...manifest import ModelFolder, check_replaceable, write_model
from ...model import Model
from ...settings import Settings
from ...stages.network import BATCH, Network
from ...stages.refinement import Refinement
from ...stages.suppression import Suppression
from ..options import SCENES_FROM_SCRATCH, SCENES_TO_ADAPT, TrainingSettings
from ..svm import calibrated, fit_svm
from . import card, real_data
from .checkpoints import Checkpoints, load_weights, weights_of
from .export import export_gate, export_stack
from .fitting import Phase, device, fit, on_gpu, prepare_torch
from .losses import gate_loss, stack_loss
from .networks import GateNetwork, StackNetwork
from .packing import unpacked
from .samples import IGNORED, PERSON, Samples, joined
from .shapes import CANDIDATES, GATE_WINDOWS, Proposals
from .store import Store
from .workers import Scenes, Workers, cut_windows, judge, read_windows, shards, start_workers

WEIGHTS = "weights.safetensors"
FEWEST_SCENES = 50
FROM_SCRATCH_RATE, FINE_TUNING_RATE = 5e-3, 1e-4
ENOUGH_TO_MEASURE = 2000  # held-back scenes; with fewer, a fine-tuned model keeps its parent's thresholds
COMPONENTS = 48
GATE_THRESHOLDS = (0.05, 0.08, 0.12, 0.17, 0.24)  # the strictest is taken that adds at most
GATE_LOSS = 0.005  # this to the held-back miss rate
FALSE_POSITIVES = 0.1  # a held-back frame, at the threshold; these scenes are far more cluttered than most real ones


@dataclass
class Run:
    """What the phases of one training run share."""

    scenes: Scenes
    count: int
    views: int
    rate: float
    proposals: Proposals
    workers: Workers
    checkpoints: Checkpoints
    gate: GateNetwork
    stack: StackNetwork

    @property
    def batch(self) -> int:
        return int(np.clip(2 ** round(math.log2(self.count * self.views / 12_000)), 64, 1024 if on_gpu() else 128))

    def store(self, windows_a_scene: int, window_bytes: int) -> Store:
        memory = torch.cuda.mem_get_info()[1] / 3 if on_gpu() else 4e9
        return Store(min(windows_a_scene * self.count, int(memory / window_bytes)), device())

    def windows(self, scenes: Scenes, count: int, gated: bool = True) -> Iterator[tuple[Samples, Samples]]:
        task = partial(
            cut_windows, scenes, self.proposals, export_gate(self.gate) if gated else None, self.checkpoints.folder
        )
        return map(read_windows, self.workers.map(task, count))


def train(out: Path, sources: real_data.Sources, settings: TrainingSettings, start: str | None, command: str) -> None:
    check_replaceable(out)
    count = settings.scenes or (SCENES_TO_ADAPT if start else SCENES_FROM_SCRATCH)
    if count < FEWEST_SCENES:
        raise InputError(f"scenes must be at least {FEWEST_SCENES}, not {count}")
    prepare_torch(settings.seed)
    gate, stack = GateNetwork(), StackNetwork()
    parent = load_start(start, gate, stack) if start else None
    real_data.load(sources)  # refuse bad data before any work
    scenes, proposals = Scenes(sources, f"training {settings.seed}"), Proposals()
    if parent:
        model = Model.load(parent, Settings())
        proposals = Proposals(model.candidates, model.windows)
    rate = settings.learning_rate or (FINE_TUNING_RATE if parent else FROM_SCRATCH_RATE)
    if parent and rate <= FINE_TUNING_RATE:  # adapting to a site, whose frames are the point
        scenes = replace(scenes, empty_share=0.3)
    checkpoints = Checkpoints(out, repr((sources, replace(settings, jobs=0), start)))
    with start_workers(settings.jobs or joblib.cpu_count()) as workers:
        views = settings.views or (50 if parent else 100)
        run = Run(scenes, count, views, rate, proposals, workers, checkpoints, gate, stack)
        store = _train_networks(run, fine_tuning=bool(parent))
        manifest, files, held_back = _finish(run, store, parent)
    manifest["training"] = card.provenance(sources, command, settings.seed, count, parent)
    figures = held_back.at(manifest["threshold"]) | {"ap50": held_back.ap50}
    manifest["held_back"] = {"scenes": held_back.frames} | {
        name: round(figures[name], 3) for name in ("ap50", "recall", "fppi")
    }
    write_model(out, manifest, files, card.describe(out.name, manifest))
    checkpoints.remove()


def load_start(model: str, gate: GateNetwork, stack: StackNetwork) -> ModelFolder:
    folder = ModelFolder.open(model)
    if "gate" not in folder.manifest:
        raise ModelError(f"model {folder.path}: --from takes a model of the default recipe")
    tensors = safetensors.torch.load(folder.read(WEIGHTS))
    load_weights(gate, gate.upgraded(tensors), "gate")
    load_weights(stack, tensors, "stack")
    return folder


def _train_networks(run: Run, fine_tuning: bool) -> Store:
    """A first gate picks the stack's windows, which mines its hard negatives; the gate then learns from all scenes."""
    gate_store, stack_store = run.store(24, 820), run.store(10, 3900)
    shown, first = run.count * run.views, int(np.clip(run.count // 12, FEWEST_SCENES, 12_000))
    gate_rate = run.rate * (2 if fine_tuning else 1.2)
    opening = run.windows(replace(run.scenes, name=f"{run.scenes.name} first"), first, gated=False)
    phase = Phase("first gate", min(shown // 8, 12_000_000), run.batch, gate_rate, fine_tuning)
    fit(run.gate, gate_loss, gate_store, phase, run.checkpoints, (pair[0] for pair in opening), len(shards(first)))

    def for_stack() -> Iterator[Samples]:
        for gate_windows, stack_windows in run.windows(run.scenes, run.count):
            gate_store.add(gate_windows)
            yield stack_windows

    phase = Phase("stack", shown, run.batch, run.rate, fine_tuning)
    fit(run.stack, stack_loss, stack_store, phase, run.checkpoints, for_stack(), len(shards(run.count)))
    phase = Phase("gate", shown * 5 // 2 if fine_tuning else shown * 3 // 4, 4 * run.batch, gate_rate, fine_tuning)
    fit(run.gate, gate_loss, gate_store, phase, run.checkpoints)
    return stack_store


def _finish(run: Run, store: Store, parent: ModelFolder | None) -> tuple[dict[str, Any], dict[str, bytes], Metrics]:
    """Fit the SVM to the 8-bit network's own features, then calibrate it and set thresholds on held-back scenes."""
    features = Network(export_stack(run.stack, None), Settings())
    held_back = Scenes(run.scenes.sources, f"{run.scenes.name} held back", held_back=True, empty_share=0.15)
    count = int(np.clip(run.count // 4, FEWEST_SCENES, 4000 if on_gpu() else 3000))
    unseen = _decided(joined([for_stack for _, for_stack in run.windows(held_back, count)]))
    svm = fit_svm(*_examples(features, _decided(store.newest(40_000))), COMPONENTS)
    svm = calibrated(svm, *_examples(features, unseen))

    tensors = weights_of(run.gate, "gate") | weights_of(run.stack, "stack")
    files = {
        "gate.onnx": export_gate(run.gate),
        "stack.onnx": export_stack(run.stack, svm),
        WEIGHTS: safetensors.torch.save(tensors),
    }
    manifest: dict[str, Any] = {
        "kind": "stack",
        "threshold": 0.5,
        "candidates": {"method": "ridges", **asdict(CANDIDATES)},
        "windows": asdict(GATE_WINDOWS),
        "suppression": asdict(Suppression()),
        "refinement": asdict(Refinement()),
    }
    keeps_thresholds = bool(parent) and count < ENOUGH_TO_MEASURE
    if parent:
        manifest |= {name: value for name, value in parent.manifest.items() if name not in ("version", "sha256")}
        files |= {name: parent.read(name) for name in parent.manifest["sha256"] if name not in files}
    gates = [manifest["gate"]] if keeps_thresholds else [{"threshold": threshold} for threshold in GATE_THRESHOLDS]
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder) / str(index) for index in range(len(gates))]
        for model, gate in zip(models, gates, strict=True):
            write_model(model, manifest | {"gate": gate}, files, "")
        judged = [scene for shard in run.workers.map(partial(judge, held_back, models), count) for scene in shard]
    trials = [score(frames) for frames in zip(*judged, strict=True)]
    misses = np.array([figures.miss_at(FALSE_POSITIVES) for figures in trials])
    strictest = np.flatnonzero(misses <= misses.min() + GATE_LOSS)[-1]
    manifest["gate"], figures = gates[strictest], trials[strictest]
    if not keeps_thresholds:
        too_many = figures.thresholds[figures.fppi[1:] > FALSE_POSITIVES]
        manifest["threshold"] = round(float(np.clip(too_many.max(initial=0), 0.5, 0.9)), 2)
    return manifest, files, figures


def _decided(samples: Samples) -> Samples:
    return {name: values[samples["role"] != IGNORED] for name, values in samples.items()}


def _examples(network: Network, samples: Samples) -> tuple[Array, Array]:
    """Features, and whether each window would be a correct detection."""
    batches = [slice(start, start + BATCH) for start in range(0, len(samples["role"]), BATCH)]
    outputs = [
        network.run(unpacked(samples["depth"][rows], samples["geometry"][rows, 2]), samples["geometry"][rows])[:2]
        for rows in batches
    ]
    features, boxes = (np.concatenate(arrays) for arrays in zip(*outputs, strict=True))
    is_person = (samples["role"] == PERSON) & (box_overlaps(boxes, samples["box"]) >= 0.5)
    if is_person.all() or not is_person.any():
        raise InputError("the network has not learned to box anybody; train with more scenes or views")
    return features, is_person
