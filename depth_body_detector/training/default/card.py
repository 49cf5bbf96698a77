"""Where a model of the default recipe comes from, for its manifest and its card."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ...evaluation.metrics import Metrics
from ...io.coco import annotations_file
from ...manifest import ModelFolder
from .real_data import Sources

RENDERED = "Scenes rendered by this package. Bodies: Anny (NAVER, Apache-2.0), from MakeHuman's assets (CC0)."


def provenance(sources: Sources, command: str, seed: int, scenes: int, parent: ModelFolder | None) -> dict[str, Any]:
    data = parent.manifest["training"]["data"] if parent else [RENDERED]
    data = [*data, *(line for path in sources.paths for line in _credits(path))]
    before = [*parent.manifest["training"].get("before", []), parent.manifest["training"]["command"]] if parent else []
    return {"command": command, "seed": seed, "scenes": scenes, "before": before, "data": list(dict.fromkeys(data))}


def _credits(path: Path) -> list[str]:
    """A labelled set may credit each of its `scenes` with a `dataset` and a `licence`."""
    annotations = annotations_file(path)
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


def describe(name: str, manifest: dict[str, Any], held_back: Metrics) -> str:
    training, at_threshold = manifest["training"], held_back.at(manifest["threshold"])
    data = "\n".join(f"- {line}" for line in training["data"])
    return f"""# Model `{name}`

Finds people in depth frames: a gate, then CNN1 → learned inversion → CNN2 → PCA/SVM, in 8-bit ONNX.
`weights.safetensors` holds the float weights that `train --from` starts with.

Made from {training["scenes"]} scenes, with seed {training["seed"]}, by:

```text
{training["command"]}
```

On {held_back.frames} held-back scenes, mostly rendered: AP50 {held_back.ap50:.3f}; at the threshold of
{manifest["threshold"]}, recall {at_threshold["recall"]:.3f} with {at_threshold["fppi"]:.3f} false positives an image.

## Training data

{data}
"""
