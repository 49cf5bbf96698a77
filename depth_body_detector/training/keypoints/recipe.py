"""Train the keypoint network on rendered people, and write it into a copy of a model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
from safetensors.numpy import load_file

from ...manifest import check_replaceable, write_model
from ...stages.keypoints import FILE
from ..default import card
from ..default.checkpoints import Checkpoints
from ..default.fitting import Phase, device, fit, on_gpu, prepare_torch
from ..default.networks import GateNetwork, StackNetwork
from ..default.recipe import load_start
from ..default.store import Store
from ..default.workers import shards, start_workers
from ..options import SCENES_FROM_SCRATCH, TrainingSettings
from .network import KeypointNetwork, export_keypoints, keypoint_loss
from .samples import cut_windows

VIEWS, RATE = 50, 4e-3
MOST_WINDOWS = 1_000_000  # 3.4 GB


def train(out: Path, settings: TrainingSettings, start: str, command: str) -> None:
    check_replaceable(out)
    prepare_torch(settings.seed)
    stack, network, count = StackNetwork(), KeypointNetwork(), settings.scenes or SCENES_FROM_SCRATCH
    parent = load_start(start, GateNetwork(), stack)
    files = {name: parent.read(name) for name in parent.manifest["sha256"]}
    network.start_from(stack)
    checkpoints = Checkpoints(out, repr(("keypoints", replace(settings, jobs=0), start)))
    phase = Phase(
        "keypoints", count * (settings.views or VIEWS), 512 if on_gpu() else 64, settings.learning_rate or RATE
    )
    with start_workers(settings.jobs or joblib.cpu_count()) as workers:
        paths = workers.map(partial(cut_windows, f"keypoints {settings.seed}", checkpoints.folder), count)
        store = Store(min(4 * count, MOST_WINDOWS), device())
        fit(network, keypoint_loss, store, phase, checkpoints, map(load_file, paths), len(shards(count)))
    manifest = {name: value for name, value in parent.manifest.items() if name not in ("version", "sha256")}
    manifest["keypoints"] = {"command": command, "seed": settings.seed, "scenes": count}
    write_model(out, manifest, files | {FILE: export_keypoints(network)}, card.describe(out.name, manifest))
    checkpoints.remove()
