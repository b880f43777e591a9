"""LAU-Net's learned exits, and the policies that it is compared with."""

from bisect import bisect_left
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from spheresr_lib.cost import counted
from spheresr_lib.geometry.panorama import Pixels
from spheresr_lib.layers.bands import band_latitudes
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.models.upscaler import inferring

Exits = Literal["learned", "off", "random", "latitude"]


@inferring()
def learned_depths(model: LAUNet, lr: Tensor) -> Tensor:
    """How many levels each band of a panorama (3, h, w) goes through, from north to south."""
    return model.trace(Pixels(lr[None], model.device), range(lr.shape[1]), range(lr.shape[2]))[0].depths


def plans(model: LAUNet, inputs: list[Tensor], exits: Exits) -> list[Tensor | None]:
    """A value of `LAUNet.plan` for each input.

    The blind policies put all bands of all inputs in an order, at random or from the poles to the equator, and deal
    the learned depths out along it, smallest first. Scattered exits save less than neighbouring ones, so the deal is
    shifted until the work is the learned policy's.
    """
    if exits == "learned":
        return [None] * len(inputs)
    if exits == "off":
        return [torch.full((model.bands,), model.doublings)] * len(inputs)
    learned, costs = torch.cat([learned_depths(model, lr) for lr in inputs]), level_costs(model)
    count, ranked = len(learned), learned.sort().values
    chance = torch.rand(count, generator=torch.Generator().manual_seed(0))
    key = chance if exits == "random" else band_latitudes(model.bands).cos().repeat(len(inputs)) + chance * 1e-3
    place = key.argsort().argsort()

    def dealt(shift: int) -> Tensor:
        return ranked[(place + shift).clamp(0, count - 1)]

    def work(depths: Tensor) -> int:
        pairs = zip(inputs, depths.split(model.bands), strict=True)
        return sum(lr.shape[2] * int(model.rows_computed(plan, lr.shape[1]) @ costs) for lr, plan in pairs)

    wanted = work(learned)

    def excess(shift: int) -> int:
        return work(dealt(shift)) - wanted

    enough = bisect_left(range(-count, count), 0, key=excess) - count
    return list(dealt(min(enough, enough - 1, key=lambda shift: abs(excess(shift)))).split(model.bands))


@inferring()
def level_costs(model: LAUNet) -> Tensor:
    """The FLOPs of each level, and then of each tail, for a small square of the input."""
    image = torch.zeros(1, 3, 8, 8, device=model.device)
    features, levels, tails = model.head(image), [], []
    for level, tail in zip(model.levels, model.tails, strict=True):
        (features, image), flops = counted(partial(level, features, image))
        levels.append(flops)
        tails.append(counted(partial(tail, image))[1])
    return torch.tensor(levels + tails)
