"""360-SS's objective: L1, latitude-weighted SSIM, and a critic that learns alongside."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from spheresr_lib.metrics import ssim_map
from spheresr_lib.models.baselines.ss360 import patch_critic
from spheresr_lib.models.fixed_scale import FixedScale
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.objective import distance
from spheresr_lib.objectives.planar import PlanarObjective

SSIM_WEIGHT, CRITIC_WEIGHT = 0.1, 1e-3


class AdversarialObjective(PlanarObjective):
    """One sum holds both players' losses, each cut off from the other's weights, so one optimiser step serves both."""

    def __init__(self, model: FixedScale, patch: int = 48, batch: int = 16, critic_width: int = 64) -> None:
        super().__init__(model, patch, batch)
        self.critic = patch_critic(critic_width)

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        patch = self.draw(examples, rng)
        ((image, truth),) = self.images(patch)
        similarity = ssim_map(image.mean(1) * 255, truth.mean(1) * 255).mean((0, 2))
        middle = (patch.rows.start + patch.rows.stop) / 2
        rows = (
            middle + (torch.arange(len(similarity), device=image.device) + 0.5 - len(similarity) / 2) / self.model.scale
        )
        weights = (rows * (math.pi / patch.pair.lr.height)).sin().abs()

        frozen = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        fooled = F.softplus(-functional_call(self.critic, frozen, image - 0.5).float()).mean()
        fake, real = self.critic(torch.cat([image.detach(), truth]) - 0.5).float().chunk(2)
        return (
            distance(image - truth, self.model.loss)
            + SSIM_WEIGHT * (1 - (similarity * weights).sum() / weights.sum())
            + CRITIC_WEIGHT * (fooled + F.softplus(fake).mean() + F.softplus(-real).mean())
        )
