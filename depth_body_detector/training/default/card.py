"""Where a model of the default recipe comes from, for its manifest and its card."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ...io.coco import annotation_files
from ...manifest import ModelFolder
from .real_data import Sources

RENDERED = "Scenes rendered by this package. Bodies: Anny (NAVER, Apache-2.0), from MakeHuman's assets (CC0)."


def provenance(sources: Sources, command: str, seed: int, scenes: int, parent: ModelFolder | None) -> dict[str, Any]:
    data = parent.manifest["training"]["data"] if parent else [RENDERED]
    added = [line for path in sources.paths for line in _credits(path)]
    data = [*data, *(line for line in added if not any(known.startswith(f"{line}: ") for known in data))]
    before = [*parent.manifest["training"].get("before", []), parent.manifest["training"]["command"]] if parent else []
    return {"command": command, "seed": seed, "scenes": scenes, "before": before, "data": list(dict.fromkeys(data))}


def _credits(path: Path) -> list[str]:
    """A labelled set may credit each of its `scenes` with a `dataset` and a `licence`."""
    annotations = next(iter(annotation_files(path)), None)
    scenes = json.loads(annotations.read_bytes()).get("scenes") if annotations else None
    entries = (
        [(name, scene) for name, scene in scenes.items() if isinstance(scene, dict)] if isinstance(scenes, dict) else []
    )
    lines = [
        f"`{path.name}/{name}`: {s['dataset']}; licence: {s.get('licence', 'not stated')}."
        for name, s in entries
        if "dataset" in s
    ]
    return lines or [f"`{path.name}`"]


def describe(name: str, manifest: dict[str, Any]) -> str:
    training = manifest["training"]
    sections = [
        f"# Model `{name}`",
        "Finds people in depth frames: a gate, then CNN1 → learned inversion → CNN2 → PCA/SVM, in 8-bit ONNX.\n"
        "`weights.safetensors` holds the float weights that `train --from` starts with.",
        f"Made from {training['scenes']} scenes, with seed {training['seed']}, by:",
        _block([training["command"]]),
    ]
    if training.get("before"):
        sections += [
            "The model that it was fine-tuned from came from these commands, in turn:",
            _block(training["before"]),
        ]
    if figures := manifest.get("held_back"):
        sections.append(
            f"On {figures['scenes']} held-back scenes, mostly rendered: AP50 {figures['ap50']}; at the threshold of "
            f"{manifest['threshold']},\nrecall {figures['recall']} with {figures['fppi']} false positives an image."
        )
    if keypoints := manifest.get("keypoints"):
        sections += [
            "## Keypoints",
            f"`keypoints.onnx` gives skeletons, facing and posture. It started from CNN1, and learned from "
            f"{keypoints['scenes']} rendered\nscenes, with seed {keypoints['seed']}, by:",
            _block([keypoints["command"]]),
        ]
    return "\n\n".join([*sections, "## Training data", "\n".join(f"- {line}" for line in training["data"])]) + "\n"


def _block(commands: list[str]) -> str:
    return "\n".join(["```text", *commands, "```"])
