"""The default recipe's windows. Free of torch, since the workers that cut them import this."""

from __future__ import annotations

from dataclasses import dataclass

from ...frame import Frame
from ...model import CandidateFinder
from ...stages.candidates import RidgeCandidates
from ...stages.windows import Windows, WindowSizes

CANDIDATES = RidgeCandidates()
GATE_WINDOWS = WindowSizes(metres=((1.92, 2.56),), shrink_within=2.2)
GATE_SHAPE, STACK_SHAPE = (32, 24), (64, 48)
BODY_SHAPE = (STACK_SHAPE[0] // 2, STACK_SHAPE[1] // 2)


@dataclass(frozen=True)
class Proposals:
    """The stages before the gate; a fine-tuned model keeps its parent's."""

    candidates: CandidateFinder = CANDIDATES
    windows: WindowSizes = GATE_WINDOWS

    def __call__(self, frame: Frame) -> Windows:
        return self.windows(frame, *self.candidates(frame))
