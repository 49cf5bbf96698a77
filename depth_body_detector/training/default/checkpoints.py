"""Lets an interrupted run go on where it stopped."""

from __future__ import annotations

import shutil
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from ...atomic import replacing
from ...errors import InputError


def weights_of(network: nn.Module, prefix: str) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": value.detach().cpu().contiguous() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, tensors: dict[str, Tensor], prefix: str) -> None:
    network.load_state_dict({name: tensors[f"{prefix}.{name}"] for name in network.state_dict()})


class Checkpoints:
    """A folder beside the model, with a file for each phase. It serves only the run that `identity` describes."""

    def __init__(self, out: Path, identity: str) -> None:
        self.folder = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
        marker = self.folder / "run.txt"
        if self.folder.exists() and (not marker.is_file() or marker.read_text() != identity):
            raise InputError(f"{self.folder} is from a run with other settings; repeat that run, or delete the folder")
        with replacing(marker) as draft:
            draft.write_text(identity)

    def save(self, phase: str, step: int, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        tensors = {"step": torch.tensor(step), **weights_of(network, "network")}
        for index, state in enumerate(optimiser.state.values()):
            tensors |= {f"optimiser.{index}.{name}": value.cpu().contiguous() for name, value in state.items()}
        with replacing(self.folder / f"{phase}.safetensors") as draft:
            safetensors.torch.save_file(tensors, draft)

    def restore(self, phase: str, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Return the steps already done. The optimiser must have made a step, so that it has its state."""
        path = self.folder / f"{phase}.safetensors"
        if not path.exists():
            return 0
        try:
            tensors = safetensors.torch.load_file(path)
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}); delete it to repeat that phase") from error
        load_weights(network, tensors, "network")
        for index, state in enumerate(optimiser.state.values()):
            for name, value in state.items():
                value.copy_(tensors[f"optimiser.{index}.{name}"])
        return int(tensors["step"])

    def remove(self) -> None:
        shutil.rmtree(self.folder)
