"""The training loop, on a GPU where there is one."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import joblib
import torch
from torch import Tensor, nn
from tqdm import tqdm

from .checkpoints import Checkpoints
from .losses import Batch
from .samples import Samples
from .store import Store

Loss = Callable[[nn.Module, Batch], tuple[Tensor, Tensor]]
CHECKPOINT_SECONDS = 15
WARM_UP, SUPPLY_ENDS = 0.03, 0.9  # shares of the steps


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_gpu() -> bool:
    return device().type == "cuda"


def prepare_torch(seed: int) -> None:
    torch.manual_seed(seed)
    # torch's threads spin at barriers, so one that loses its core, to a renderer or the node, slows all twentyfold.
    torch.set_num_threads(min(torch.get_num_threads(), max(joblib.cpu_count() // 2, 1)))


@dataclass(frozen=True)
class Phase:
    name: str
    windows: int  # shown to the network in all
    batch: int
    rate: float
    frozen_norm: bool = False  # keep the batch normalisation statistics of a network that is already trained


def fit(
    network: nn.Module,
    loss: Loss,
    store: Store,
    phase: Phase,
    checkpoints: Checkpoints,
    supply: Iterable[Samples] = (),
    shards: int = 0,
) -> None:
    """Train while the `shards` of `supply` arrive. Each joins at a fixed step, so no result depends on timing."""
    steps, supply = max(phase.windows // phase.batch, 1), iter(supply)
    network.to(device(), memory_format=torch.channels_last).train(not phase.frozen_norm)  # type: ignore[call-overload]
    rate = torch.zeros((), device=device())
    decay = 0.01 if phase.frozen_norm else 0.03  # frozen statistics do not make up for shrinking weights
    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == decays], "weight_decay": decay if decays else 0}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), fused=True, capturable=on_gpu())
    mean_loss, taken = torch.zeros((), device=device()), 0

    def take_shards(step: int) -> None:
        nonlocal taken
        while taken < shards and (taken <= shards * (0.02 + step / (SUPPLY_ENDS * steps)) or not store.added):
            store.add(next(supply))
            taken += 1

    def train_step() -> None:
        places, batch = store.draw(phase.batch)
        with torch.autocast(device().type, torch.bfloat16, enabled=_has_bfloat16(), cache_enabled=False):
            value, logits = loss(network, batch)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        store.note(places, logits)
        mean_loss.lerp_(value.detach(), 0.01)

    take_shards(0)
    run_step = _prepared(train_step)
    done, saved_at = checkpoints.restore(phase.name, network, optimiser), time.monotonic()
    with tqdm(range(done, steps), phase.name, steps, initial=done, unit="step", mininterval=2) as progress:
        for step in progress:
            take_shards(step)
            rate.fill_(phase.rate * min((step + 1) / (WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2))
            run_step()
            if step % 200 == 199:
                progress.set_postfix(loss=f"{mean_loss.item():.3f}", refresh=False)
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                checkpoints.save(phase.name, step + 1, network, optimiser)
                saved_at = time.monotonic()
    take_shards(steps)
    checkpoints.save(phase.name, steps, network, optimiser)
    network.eval()


def _prepared(step: Callable[[], None]) -> Callable[[], None]:
    """Run a step at rate zero. On a GPU, record it: for so small a network, launching kernels is most of the time."""
    if not on_gpu():
        step()
        return step
    torch.backends.cudnn.benchmark = True
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


@cache
def _has_bfloat16() -> bool:
    if on_gpu():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
