"""Training a SphereSR that has a stem. It is not in the paper.

A window of faces is a slanted shape on the ERP, so most of what the stem computes for it is never scored. Steps that
score the stem alone, at every pixel of a square, teach it several times as much for the same work.
"""

from typing import Any

import numpy as np
from torch import Tensor, nn

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import grown
from spheresr_lib.layers.blocks import Shuffle
from spheresr_lib.models.fixed_scale import scaled
from spheresr_lib.models.spheresr import SphereSR
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.objective import distance
from spheresr_lib.objectives.planar import Patch
from spheresr_lib.objectives.sphere import SphereObjective


class StemObjective(SphereObjective):
    """Steps of the multi-scale loss, mixed with steps that read a x4 image off the stem through one linear layer.

    Args:
        square: Input pixels along each side of the stem's patches.
        whole: The chance that the last step trains the whole model. It rises from 0 at the first.
    """

    def __init__(self, model: SphereSR, square: int = 40, whole: float = 0.5, **sampling: Any) -> None:
        super().__init__(model, **sampling)
        if model.stem is None:
            raise InputError("the stem objective needs a SphereSR with stem_blocks")
        self.square, self.whole = square, whole
        self.readout = nn.Sequential(nn.Conv2d(model.head.weight.shape[1], 12, 3), Shuffle())

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        if rng.random() < self.whole * progress:
            return super().forward(examples, rng, progress)
        pair, spot = self.draw(examples, rng, progress)
        rows, cols = spot.square(pair.lr, self.square)
        features = self.model.source(pair.lr).read(*(grown(scaled(span, 2), 1) for span in (rows, cols)))
        patch = Patch(pair, rows, cols)
        image = self.model.compose(patch.at(pair.lr, 4), self.readout(features))
        return distance(image - patch.at(pair.hr, 4), self.loss)
