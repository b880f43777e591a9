"""Training LAU-Net (Sec. 4.3): first the pyramid alone, then together with its evaluators, by REINFORCE."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.geometry.panorama import grown, trimmed
from spheresr_lib.layers.bands import band_latitudes, band_of
from spheresr_lib.metrics import latitude_weights
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.objective import Objective, distance
from spheresr_lib.objectives.planar import BORDER, Patch

ENTROPY = 0.02  # a bonus that keeps the evaluators exploring, in units of alpha


class LatitudeObjective(Objective):
    """Strips from pole to pole, `patch` input pixels wide.

    Training computes every level of every band and masks the losses, so its cost does not depend on the policy, and
    the rewards of the actions not taken serve as REINFORCE's baseline.

    Args:
        loss: See `distance`.
        weighted: Whether rows weigh by their area and levels by their scale (Eqs. 8 and 9), or neither (Table 5).
        first_stage: The share of the training that runs without exits.
        squares: If not 0, the first stage draws this many square patches a step, where there is detail, and no strips.
        alpha, gamma: The reward for an exit, as a squared error in 8-bit levels, and its discount per level.
    """

    model: LAUNet

    def __init__(
        self,
        model: LAUNet,
        patch: int = 32,
        batch: int = 4,
        loss: str = "l1",
        weighted: bool = True,
        first_stage: float = 0.5,
        squares: int = 0,
        alpha: float = 0.5,
        gamma: float = 0.75,
    ) -> None:
        super().__init__()
        self.model, self.patch, self.batch, self.loss, self.weighted = model, patch, batch, loss, weighted
        self.first_stage, self.squares, self.alpha, self.gamma = first_stage, squares, alpha, gamma

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        model, height = self.model, examples.height // self.model.scale
        spot, exiting = examples.spot(rng), progress >= self.first_stage
        strips = exiting or not self.squares
        pair = examples.draw(rng, self.batch if strips else self.squares, height, height * model.scale, spot)
        rows, cols = spot.square(pair.lr, self.patch - 2 * BORDER)
        patch = Patch(pair, range(height) if strips else rows, cols)
        pair.lr.read(grown(patch.rows, BORDER + 3), grown(cols, BORDER + 3))  # computed once
        padded = model.pyramid(model.input_for(pair.lr, grown(patch.rows, BORDER), grown(cols, BORDER)))

        def inner(image: Tensor) -> Tensor:
            return trimmed(image, BORDER * image.shape[-1] // self.patch)

        def measure(error: Tensor) -> Tensor:
            # Squares are drawn by area already.
            return distance(error, self.loss, latitude_weights(error.shape[2]) if self.weighted and strips else None)

        # What each level's output should be; the last is also what the exits' tails should give.
        scales = [2 << j for j in range(model.doublings)]
        offsets = [model.compose(patch.at(pair.lr, s), torch.zeros(())) - patch.at(pair.hr, s) for s in scales]
        errors = [offset + inner(image) * model.gain for offset, image in zip(offsets, padded, strict=True)]
        loss = torch.zeros(())
        if exiting:
            images = [image.detach() for image in padded[:-1]]
            exits = [offsets[-1] + inner(tail(x)) * model.gain for tail, x in zip(model.tails, images, strict=False)]
            reached, policy_loss = self._reinforce([inner(image) for image in images], [*exits, errors[-1]], rng)
            loss = sum(map(measure, exits), policy_loss)
            masks = (
                r[:, band_of(range(height * s), height * s, model.bands)] for r, s in zip(reached, scales, strict=True)
            )
            errors = [error * mask[:, None, :, None] for error, mask in zip(errors, masks, strict=True)]
        return sum((measure(error) * (2**j if self.weighted else 1) for j, error in enumerate(errors)), loss)

    def _reinforce(self, images: list[Tensor], finals: list[Tensor], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Sample the exits. Returns which bands reach each level, and a term whose gradient is Eq. 10's."""
        bands, height = self.model.bands, finals[0].shape[2]
        every = torch.arange(bands)
        states = [(image, band_of(range(image.shape[2]), image.shape[2], bands)) for image in images]
        logits = torch.stack([self.model.evaluators(*state, every) for state in states])
        with torch.no_grad(), torch.autocast(logits.device.type, enabled=False):
            member = F.one_hot(band_of(range(height), height, bands), bands).to(logits)
            squared = torch.stack([final.square().mean((1, 3)) for final in finals]) @ (
                member / member.sum(0).clamp(min=1)
            )
            rewards = exit_rewards(squared * 255**2, self.alpha, self.gamma)
            leaves = torch.from_numpy(rng.random(logits.shape)).to(logits) < logits.sigmoid()
            reached = F.pad((~leaves).cumprod(0), (0, 0, 0, 0, 1, 0), value=1).float()
            # Backwards through the levels: the reward that came of each sampled action, less the policy's expectation.
            outcome = expected = rewards[-1]
            advantages: list[Tensor] = []
            for j in reversed(range(len(logits))):
                outcome, expected = (
                    torch.where(leaves[j], rewards[j], outcome),
                    expected.lerp(rewards[j], logits[j].sigmoid()),
                )
                advantages.insert(0, (outcome - expected) / self.alpha)
        policy = torch.distributions.Bernoulli(logits=logits, validate_args=False)
        gain = policy.log_prob(leaves.float()) * torch.stack(advantages) + ENTROPY * policy.entropy()
        surrogate = -(gain * reached[:-1]).mean()
        return reached, surrogate - surrogate.detach()


def exit_rewards(squared_errors: Tensor, alpha: float, gamma: float) -> Tensor:
    """Eqs. 6 and 7 for a band that ends at each level, from its final error there, (level, batch, band)."""
    levels, _, bands = squared_errors.shape
    bonus = torch.tensor([alpha * gamma**j for j in range(levels - 1)] + [0.0])
    return bonus[:, None, None].to(squared_errors) - band_latitudes(bands).cos().to(squared_errors) * squared_errors


class PolicyObjective(LatitudeObjective):
    """Train new evaluators for a finished LAU-Net, whose pyramid stays as it is: a cheap way to sweep alpha."""

    def __init__(self, model: LAUNet, trained: LAUNet, patch: int = 32, batch: int = 4, alpha: float = 0.5) -> None:
        super().__init__(model, patch, batch, first_stage=0, alpha=alpha)
        pyramid = {name: value for name, value in trained.state_dict().items() if not name.startswith("evaluators.")}
        model.load_state_dict(model.state_dict() | pyramid)
        model.requires_grad_(False).evaluators.requires_grad_(True)
