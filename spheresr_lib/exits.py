"""LAU-Net's learned exits, and the policies that it is compared with."""

from typing import Literal

import torch
from torch import Tensor

from spheresr_lib.geometry.panorama import Pixels
from spheresr_lib.layers.bands import band_latitudes
from spheresr_lib.models.launet import LAUNet

Exits = Literal["learned", "off", "random", "latitude"]


@torch.no_grad()
def learned_depths(model: LAUNet, lr: Tensor) -> Tensor:
    """How many levels each band of a panorama (3, h, w) goes through, from north to south."""
    return model.trace(Pixels(lr[None], model.device), range(lr.shape[1]), range(lr.shape[2]))[0].depths


def plans(model: LAUNet, inputs: list[Tensor], exits: Exits) -> list[Tensor | None]:
    """A value of `LAUNet.plan` for each input.

    "random" deals the learned policy's depths out anew, over all bands of all inputs. "latitude" gives the smallest of
    them to the bands nearest the poles, alike for every input. So both do about the learned policy's work.
    """
    if exits == "learned":
        return [None] * len(inputs)
    if exits == "off":
        return [torch.full((model.bands,), model.doublings)] * len(inputs)
    depths = torch.cat([learned_depths(model, lr) for lr in inputs])
    if exits == "random":
        return list(depths[torch.randperm(len(depths), generator=torch.Generator().manual_seed(0))].split(model.bands))
    quantiles = depths.sort().values[len(inputs) // 2 :: len(inputs)]
    return [quantiles[band_latitudes(model.bands).cos().argsort(stable=True).argsort()]] * len(inputs)
