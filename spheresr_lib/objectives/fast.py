"""Training `Fast`: on patches that are drawn one by one, or cut in bulk on the device."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import cos_latitudes, grown, trimmed
from spheresr_lib.models.fast import LOOK, SCALE, YCBCR, Fast
from spheresr_lib.models.fixed_scale import scaled
from spheresr_lib.objectives.batches import Batch, Sampler
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.objective import Objective, distance
from spheresr_lib.objectives.planar import BORDER
from spheresr_lib.objectives.symmetry import ties

CHROMA = 0.25  # the weight of an error in a colour difference, against one in luma


class _Distance(Objective):
    """The distance to the truth at x4, mostly in luma: L1, and from the share `finish` on, each patch's RMSE."""

    model: Fast

    def __init__(self, model: Fast, symmetric: bool, finish: float) -> None:
        super().__init__()
        self.model, self.finish, self.ties = model, finish, ties(model) if symmetric else nn.ModuleList()
        for weight, tie in zip(model.parameters(), self.ties, strict=False):
            weight.data = weight.data.take(tie.get_buffer("orbit")).view_as(weight)
            weight.register_hook(tie)

    @abstractmethod
    def draw(self, examples: Examples, rng: np.random.Generator) -> Batch:
        """This step's patches."""

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        for weight, tie in zip(self.model.parameters(), self.ties, strict=False):
            weight.data = tie(weight.data)  # an optimiser's step need not be symmetric, though the gradient is
        inputs, cos_lat, truth = self.draw(examples, rng)
        error = trimmed(self.model.enlarge(inputs, cos_lat, padding=1), BORDER * SCALE) - truth
        with torch.autocast(error.device.type, enabled=False):
            weighted = error.permute(0, 2, 3, 1) @ (YCBCR.T * torch.tensor([1, CHROMA, CHROMA])).to(error)
        return distance(weighted, "l1" if progress < self.finish else "rmse")


class FastObjective(_Distance):
    """A few patches from `Examples.draw`, as every other model gets them.

    Args:
        scales: Reductions of the training pictures; each patch takes one at random.
        symmetric: Whether to tie the weights; see `symmetry`.
    """

    def __init__(
        self,
        model: Fast,
        scales: Sequence[float] = (4, 5.66, 8),
        patch: int = 28,
        batch: int = 8,
        finish: float = 0.6,
        symmetric: bool = True,
    ) -> None:
        super().__init__(model, symmetric, finish)
        self.scales, self.patch, self.batch = scales, patch, batch

    def draw(self, examples: Examples, rng: np.random.Generator) -> Batch:
        return Batch(*map(torch.cat, zip(*(self._one(examples, rng) for _ in range(self.batch)), strict=True)))

    def _one(self, examples: Examples, rng: np.random.Generator) -> Batch:
        height, spot = max(1, round(examples.height / rng.choice(self.scales))), examples.spot(rng)
        pair = examples.draw(rng, 1, height, height * SCALE, spot)
        rows, cols = spot.square(pair.lr, self.patch)
        lr = pair.lr.read(grown(rows, LOOK), grown(cols, LOOK))
        truth = pair.hr.read(*(scaled(grown(span, -BORDER), SCALE) for span in (rows, cols)))
        return Batch(lr, cos_latitudes(grown(rows, LOOK), height)[None, None], truth)


class BulkObjective(_Distance):
    """Patches from a `Sampler`, which takes the remaining arguments. The loss is RMSE throughout.

    Args:
        start: A finished model to go on from.
        symmetric: Whether to tie the weights, which pays only with small batches.
    """

    def __init__(self, model: Fast, start: Fast | None = None, symmetric: bool = False, **sampling: Any) -> None:
        super().__init__(model, symmetric, finish=0)
        self.sampler = Sampler(**sampling)
        if start is not None:
            model.load_state_dict(start.state_dict())

    def draw(self, examples: Examples, rng: np.random.Generator) -> Batch:
        with torch.autocast(self.model.device.type, enabled=False):
            return self.sampler.draw(examples, rng)
