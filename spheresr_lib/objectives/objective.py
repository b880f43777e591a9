"""The contract between the trainer and what it trains."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor, nn

from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.objectives.examples import Examples


class Objective(nn.Module, ABC):
    """Owns a model, its sampling, any teacher or critic, and its losses. All its state is in its `state_dict`."""

    model: Upscaler

    @abstractmethod
    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        """One step's loss. All randomness comes from `rng`; `progress` runs from 0 to 1 over the training."""


def distance(error: Tensor, kind: str) -> Tensor:
    """The mean loss of errors (batch, ...). "rmse" is taken per example, which is close to what PSNR rewards."""
    match kind:
        case "l1":
            return error.abs().mean()
        case "l2":
            return error.square().mean()
        case "rmse":
            return (error.square().flatten(1).mean(1) + 1e-6).sqrt().mean()
        case "charbonnier":
            return (error.square() + 1e-6).sqrt().mean()
    raise ValueError(f"unknown loss {kind!r}")
