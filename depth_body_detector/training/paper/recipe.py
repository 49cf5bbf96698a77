"""`train --recipe paper`."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...manifest import ModelFolder, check_replaceable, write_model
from ..default.card import provenance
from ..default.real_data import Sources
from .autoencoder import AutoEncoder
from .classifier import NON_BODIES_PER_BODY, Classifier, draw_samples, fit_classifier
from .export import compiled
from .inversion import Inversion
from .samples import (
    CANDIDATES,
    SUPPRESSION,
    WINDOW_SIZES,
    Example,
    Sample,
    body_windows,
    non_body_windows,
    sample_images,
    split_examples,
)
from .stack import WindowClassifier, feature_stack, train_layer, train_stack

SCENES = 2200
MOST_BODIES, FEWEST_BODIES = 2000, 20
TEACHING_IMAGES = 400  # from which the first auto-encoder's patches come
MOST_STAGES = 5  # each adds over 1 MB and a whole inversion
WEIGHTS = "weights.npz"


def train(*, out: Path, data: Sequence[Path], seed: int, scenes: int | None, command: str, stages: int = 2) -> None:
    """Train on `scenes` rendered scenes and on the labelled sets in `data`, and write the model folder `out`."""
    if not 1 <= stages <= MOST_STAGES:
        raise InputError(f"stages must be from 1 to {MOST_STAGES}, not {stages}")
    check_replaceable(out)
    scenes, rng = SCENES if scenes is None else scenes, np.random.default_rng(seed)
    tqdm.write("Finding candidate windows")
    training, held_back = split_examples(data, scenes, seed)
    bodies, others = labelled_windows(training, held_back, rng)

    tqdm.write("Training CNN1, and choosing non-bodies with it")
    first = train_layer(sample_images(bodies[:TEACHING_IMAGES]), rng)
    samples, is_body = draw_samples(bodies, others, compiled(feature_stack([first], [])))
    tqdm.write(f"Stacking {stages} CNNs on {len(samples):,} windows")
    layers, inversions, features = train_stack(first, sample_images(samples), stages, rng)
    stack = feature_stack(layers, inversions)
    tqdm.write(f"Fitting PCA and the SVM, and trying them on {len(held_back):,} held-back frames")
    classifier = fit_classifier(features, is_body, compiled(stack), held_back)

    origin = provenance(Sources(tuple(data)), command, seed, scenes, None)
    manifest = {
        "kind": "stack",
        "threshold": classifier.threshold,
        "candidates": {"method": "histogram", **asdict(CANDIDATES)},
        "windows": asdict(WINDOW_SIZES),
        "suppression": asdict(SUPPRESSION),
        "inversions": [asdict(inversion) for inversion in inversions],
        "training": origin,
    }
    graph = WindowClassifier(stack, classifier.weights, classifier.bias).export()
    card = _card(origin, stages, len(bodies), classifier)
    write_model(out, manifest, {"stack.onnx": graph, WEIGHTS: _packed(layers)}, card)


def labelled_windows(
    training: Sequence[Example], held_back: Sequence[Example], rng: np.random.Generator
) -> tuple[list[Sample], list[Sample]]:
    """As many bodies as there are non-bodies for, and all non-bodies."""
    others = non_body_windows(training, rng)
    bodies = body_windows(training)[: min(MOST_BODIES, len(others) // NON_BODIES_PER_BODY)]
    if len(bodies) < FEWEST_BODIES or not body_windows(held_back):
        raise InputError(
            f"too little to learn from: windows fit {len(bodies)} people, where {FEWEST_BODIES} are needed, and more "
            "in the held-back tenth; give more rendered scenes or labelled frames"
        )
    return bodies, others


def read_stack(folder: ModelFolder) -> tuple[list[AutoEncoder], list[Inversion]]:
    """The layers and inversions of a model that this recipe wrote."""
    arrays = np.load(io.BytesIO(folder.read(WEIGHTS)))
    with folder.interpreting():
        inversions = [Inversion(**entry) for entry in folder.manifest["inversions"]]
    return list(map(AutoEncoder, *(arrays[field.name] for field in fields(AutoEncoder)))), inversions


def _packed(layers: Sequence[AutoEncoder]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **{field.name: [getattr(layer, field.name) for layer in layers] for field in fields(AutoEncoder)})
    return file.getvalue()


def _card(origin: dict[str, Any], stages: int, bodies: int, classifier: Classifier) -> str:
    figures = classifier.held_back
    at_threshold = figures.at(classifier.threshold)
    listing = "\n".join(f"- {line}" for line in origin["data"])
    return f"""# FV-SCNN

The paper's method with {stages} CNNs: sparse auto-encoders, feature inversion, PCA and an SVM.
It is for study: it is slow, its boxes have fixed proportions, and it knows only upright people.

Made from {origin["scenes"]:,} rendered scenes, with seed {origin["seed"]}, by:

```text
{origin["command"]}
```

## Training data

{bodies:,} body and {bodies * NON_BODIES_PER_BODY:,} non-body windows, from:

{listing}

## On held-back training frames

{figures.frames} frames, {figures.people} people: AP50 {figures.ap50:.2f}. At the threshold of {classifier.threshold}, \
recall {at_threshold["recall"]:.2f} and precision {at_threshold["precision"]:.2f}.
"""
