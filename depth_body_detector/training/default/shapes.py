"""The default recipe's windows. Free of torch, since the workers that cut them import this."""

from ...stages.candidates import RidgeCandidates
from ...stages.windows import WindowSizes

CANDIDATES = RidgeCandidates()
GATE_WINDOWS = WindowSizes(metres=((1.92, 2.56),), shrink_within=2.2)
GATE_SHAPE, STACK_SHAPE = (32, 24), (64, 48)
BODY_SHAPE = (STACK_SHAPE[0] // 2, STACK_SHAPE[1] // 2)
