"""The contract between the trainer and what it trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from spheresr_lib.errors import InputError
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.objectives.examples import Examples

LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "l1": torch.abs,
    "l2": torch.square,
    "rmse": torch.square,
    "charbonnier": lambda error: (error.square() + 1e-6).sqrt(),
}


class Objective(nn.Module, ABC):
    """Owns a model, its sampling, any teacher or critic, and its losses. All its state is in its `state_dict`."""

    model: Upscaler

    @abstractmethod
    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        """One step's loss. All randomness comes from `rng`; `progress` runs from 0 to 1 over the training."""


def distance(error: Tensor, kind: str, weights: Tensor | None = None) -> Tensor:
    """The mean loss of errors (batch, ...), which `weights` broadcast to.

    "rmse" is taken per example, which is close to what PSNR rewards.
    """
    if kind not in LOSSES:
        raise InputError(f"unknown loss {kind!r}; choose from {', '.join(LOSSES)}")
    each = LOSSES[kind](error) if weights is None else LOSSES[kind](error) * weights.to(error)
    return (each.flatten(1).mean(1) + 1e-6).sqrt().mean() if kind == "rmse" else each.mean()
