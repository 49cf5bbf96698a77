"""Training windows in the trainer's memory, and the batches drawn from them."""

from __future__ import annotations

import torch
from torch import Tensor

from .losses import Batch
from .samples import THING, Samples

USUAL_DIFFICULTY = 0.1  # of people, and of things not yet tried


class Store:
    """When it is full, the oldest windows make room. Things that fool the network are drawn more often."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._capacity, self._device, self.added = capacity, device, 0
        self._columns: Batch = {}
        self._difficulty = torch.zeros(capacity, device=device)
        self._filled = torch.zeros((), device=device)

    def add(self, samples: Samples) -> None:
        count = len(samples["role"])
        places = torch.arange(self.added, self.added + count, device=self._device) % self._capacity
        for name, array in samples.items():
            values = torch.from_numpy(array).to(self._device)
            if name not in self._columns:
                self._columns[name] = values.new_empty((self._capacity, *values.shape[1:]))
            self._columns[name][places] = values
        self._difficulty[places] = USUAL_DIFFICULTY
        self.added += count
        self._filled.fill_(min(self.added, self._capacity))

    def newest(self, count: int) -> Samples:
        first = max(self.added - min(count, self._capacity), 0)
        places = torch.arange(first, self.added, device=self._device) % self._capacity
        return {name: values[places].cpu().numpy() for name, values in self._columns.items()}

    def draw(self, count: int) -> tuple[Tensor, Batch]:
        """Return places and their windows: of each two drawn at random, the harder."""
        first, second = (torch.rand(2, count, device=self._device) * (self._filled - 0.5)).long()
        places = torch.where(self._difficulty[first] >= self._difficulty[second], first, second)
        return places, _varied({name: values[places] for name, values in self._columns.items()})

    def note(self, places: Tensor, logits: Tensor) -> None:
        is_thing = self._columns["role"][places] == THING
        self._difficulty[places] = torch.where(is_thing, 0.06 + logits.detach().sigmoid(), USUAL_DIFFICULTY)


def _varied(batch: Batch) -> Batch:
    """Mirror half of the windows, and change their relief and their stated size a little."""
    depth, geometry, box = batch["depth"].float()[:, None], batch["geometry"], batch["box"]
    noise = torch.randn(len(depth), 4, device=depth.device).clamp(-2, 2)
    plane = geometry[:, 2, None, None, None]
    stretched = plane + (depth - plane) * (1 + 0.08 * noise[:, 0, None, None, None])
    depth = torch.where(depth > 0, stretched.clamp(min=0.01), depth)
    sizes = geometry[:, :2] * (1 + 0.025 * noise[:, 1:3])
    half = len(depth) // 2
    depth[:half] = depth[:half].flip(-1)
    box[:half, ::2] = -box[:half, ::2].flip(-1)
    if "body" in batch:
        batch["body"][:half] = batch["body"][:half].flip(-1)
    return {**batch, "depth": depth, "geometry": torch.cat([sizes, geometry[:, 2:]], dim=1)}
