"""Training `Fast` on patches that each have their own place, scale and flaws."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spheresr_lib.degrade import compressed, noisy
from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import cos_latitudes, grown, trimmed
from spheresr_lib.models.fast import LOOK, SCALE, YCBCR, Fast
from spheresr_lib.models.fixed_scale import scaled
from spheresr_lib.objectives.examples import Examples, Spot
from spheresr_lib.objectives.focus import focused
from spheresr_lib.objectives.objective import Objective, distance
from spheresr_lib.objectives.planar import BORDER
from spheresr_lib.objectives.symmetry import ties

CHROMA = 0.25  # the weight of an error in a colour difference, against one in luma
# The shares of mixed inputs that have each flaw. The first three exclude one another.
ALIASED, BLURRED, FISHEYE, NOISY, COMPRESSED = 0.2, 0.12, 0.06, 0.17, 0.25


class FastObjective(Objective):
    """The distance to the truth at x4, mostly in luma.

    Args:
        start: A finished model to go on from.
        scales: Reductions of the training pictures; each patch takes one at random.
        mixed: Whether inputs have the flaws of real pictures, or all come from the benchmark's reduction.
        finish: From this share of the training on, the loss is each patch's RMSE. Before it, the loss is L1.
        symmetric: Whether to tie the weights; see `symmetry`.
        focus: Whether patches come from where `start` gains most, or from where there is most detail.
    """

    model: Fast

    def __init__(
        self,
        model: Fast,
        start: Fast | None = None,
        scales: Sequence[float] = (4, 5.66, 8),
        patch: int = 28,
        batch: int = 8,
        mixed: bool = False,
        finish: float = 0.6,
        symmetric: bool = True,
        focus: bool = False,
    ) -> None:
        super().__init__()
        self.model, self.scales, self.patch, self.batch = model, scales, patch, batch
        self.mixed, self.finish, self.ties = mixed, finish, ties(model)[: None if symmetric else 0]
        for weight, tie in zip(model.parameters(), self.ties, strict=False):
            weight.data = weight.data.take(tie.get_buffer("orbit")).view_as(weight)
            weight.register_hook(tie)
        if start is not None:
            model.load_state_dict(start.state_dict())
        elif focus:
            raise InputError("focus needs a finished model to start from")
        self.guides = [start] if start is not None and focus else []  # in a list, it is no part of the state

    def prepared(self, examples: Examples) -> Examples:
        return focused(examples, *self.guides) if self.guides else examples

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        for weight, tie in zip(self.model.parameters(), self.ties, strict=False):
            weight.data = tie(weight.data)  # an optimiser's step need not be symmetric, though the gradient is
        patches = [self.draw(examples, rng) for _ in range(self.batch)]
        inputs, cos_lat, truth = (torch.cat(part) for part in zip(*patches, strict=True))
        error = trimmed(self.model.enlarge(inputs, cos_lat, padding=1), BORDER * SCALE) - truth
        with torch.autocast(error.device.type, enabled=False):
            weighted = error.permute(0, 2, 3, 1) @ (YCBCR.T * torch.tensor([1, CHROMA, CHROMA])).to(error)
        return distance(weighted, "l1" if progress < self.finish else "rmse")

    def draw(self, examples: Examples, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """One patch's input, its rows' cosines of latitude, and its truth."""
        height, spot = max(1, round(examples.height / rng.choice(self.scales))), examples.spot(rng)
        pair = examples.draw(rng, 1, height, height * SCALE, spot, random_blur(rng, spot) if self.mixed else 1)
        rows, cols = spot.square(pair.lr, self.patch)
        lr = pair.lr.read(grown(rows, LOOK), grown(cols, LOOK))
        if self.mixed and rng.random() < NOISY:
            lr = noisy(lr, rng.uniform(1, 9), rng, grey=rng.random() < 0.3)
        if self.mixed and rng.random() < COMPRESSED:
            lr = compressed(lr, int(rng.integers(55, 97)))
        truth = pair.hr.read(*(scaled(grown(span, -BORDER), SCALE) for span in (rows, cols)))
        return lr, cos_latitudes(grown(rows, LOOK), height)[None, None], truth


def random_blur(rng: np.random.Generator, spot: Spot) -> tuple[float, float]:
    """The width of a reduction's kernel, down and across, where the benchmark's is 1."""
    aliased, blurred = max(0, rng.uniform(-0.4, 0.9)), rng.uniform(1.05, 1.5)
    # Lenses that look at the poles alias a little, and near the poles have fewer pixels across than the ERP.
    fisheye = 0.75, min(4, 0.75 / (math.pi * min(spot.y, 1 - spot.y) + 1e-6))
    kinds = (aliased, aliased), (blurred, blurred), fisheye, (1, 1)
    return kinds[rng.choice(4, p=(ALIASED, BLURRED, FISHEYE, 1 - ALIASED - BLURRED - FISHEYE))]
