"""Training windows in the trainer's memory, and the batches drawn from them."""

from __future__ import annotations

import torch
from torch import Tensor

from .augmentation import augmented
from .losses import Batch
from .samples import BACKGROUND, PERSON, Samples

UNTRIED = 0.15  # the difficulty of a window that has not been drawn yet


class Store:
    """When it is full, the oldest windows make room. Hard examples are drawn more often."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._capacity, self._device, self.added = capacity, device, 0
        self._columns: Batch = {}
        self._difficulty = torch.zeros(capacity, device=device)
        self._filled = torch.zeros((), device=device)

    def add(self, samples: Samples) -> None:
        count = len(samples["depth"])
        places = torch.arange(self.added, self.added + count, device=self._device) % self._capacity
        for name, array in samples.items():
            values = torch.from_numpy(array).to(self._device)
            if name not in self._columns:
                self._columns[name] = values.new_empty((self._capacity, *values.shape[1:]))
            self._columns[name][places] = values
        self._difficulty[places] = UNTRIED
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
        return places, augmented({name: values[places] for name, values in self._columns.items()})

    def note(self, places: Tensor, logits: Tensor) -> None:
        role, scores = self._columns["role"][places], logits.detach().sigmoid()
        # An easy person still has a box and a body to teach, so outranks an easy negative.
        missed = 0.08 + 0.3 * (1 - scores) * (role == PERSON)
        self._difficulty[places] = torch.where(role == BACKGROUND, 0.06 + scores, missed)
