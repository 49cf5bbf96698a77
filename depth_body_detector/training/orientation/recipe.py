"""`train --recipe orientation`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from safetensors.numpy import load_file

from ...checks.orientation import FROM_ABOVE, GRAPH, UPS, OrientationNetwork
from ...manifest import ORIENTATION, check_replaceable, write_model
from ..default import card, real_data
from ..default.checkpoints import Checkpoints
from ..default.fitting import Phase, device, fit
from ..default.samples import Samples, joined
from ..default.workers import Scenes, shards, start_workers
from ..options import TrainingSettings
from .network import STEEP, Orienter, Thumbnails, export, loss
from .samples import VIEWS, write_thumbnails

SCENES, SHOWN, RATE, BATCH = 20_000, 75, 4e-3, 128  # by default; `SHOWN` thumbnails are drawn for every scene


def train(out: Path, sources: real_data.Sources, settings: TrainingSettings, command: str) -> None:
    check_replaceable(out)
    count = settings.scenes or SCENES
    torch.manual_seed(settings.seed)
    torch.set_num_threads(1)  # more gain little on so small a network, and stall when the renderers take their cores
    real_data.load(sources)  # refuse bad data before any work
    scenes = Scenes(sources, f"orientation {settings.seed}", empty_share=0.15)
    held_back = replace(scenes, name=f"{scenes.name} held back", held_back=True)
    network, checkpoints = Orienter(), Checkpoints(out, repr((ORIENTATION, sources, replace(settings, jobs=0))))
    phase = Phase(ORIENTATION, count * (settings.views or SHOWN), BATCH, settings.learning_rate or RATE)
    with start_workers(settings.jobs or joblib.cpu_count()) as workers:
        supply = map(load_file, workers.map(partial(write_thumbnails, scenes, checkpoints.folder), count))
        fit(network, loss, Thumbnails(count * VIEWS, device()), phase, checkpoints, supply, len(shards(count)))
        paths = workers.map(
            partial(write_thumbnails, held_back, checkpoints.folder), int(np.clip(count // 16, 8, 2000))
        )
        unseen = joined([load_file(path) for path in paths])
    graph, training = export(network), card.provenance(sources, command, settings.seed, count, None)
    manifest = {"kind": ORIENTATION, "training": training}
    write_model(out, manifest, {GRAPH: graph}, _card(out.name, training, OrientationNetwork(graph), unseen))
    checkpoints.remove()


def _card(name: str, training: dict[str, Any], network: OrientationNetwork, unseen: Samples) -> str:
    views = zip(unseen["depth"].astype(np.float32), unseen["geometry"], strict=True)
    opinions, level = [network(*view) for view in views], -unseen["up"][:, 2] < STEEP[0]
    turns = np.array([opinion.turns[:FROM_ABOVE].argmax() for opinion in opinions])
    right = (turns == (unseen["up"] @ np.transpose(UPS)).argmax(axis=1))[level].mean()
    error = np.expm1(np.median([abs(opinion.log_scale) for opinion in opinions]))
    data = "\n".join(f"- {line}" for line in training["data"])
    return f"""# Model `{name}`

Tells `Pipeline` which way is up in a depth frame, or that it is seen from above, and about how many metres a unit of
depth is. It sees the whole frame at 48x48 pixels, finds no people, and serves every depth model.

Made from {training["scenes"]} scenes, with seed {training["seed"]}, by:

```text
{training["command"]}
```

On {len(opinions)} held-back scenes, mostly rendered: its likeliest quarter turn is right in {right:.1%} of those that
are not seen from above, and its unit is {error:.0%} off at the median.

## Training data

{data}
"""
