"""Weights of `Fast` that treat a picture alike however it is mirrored or turned by right angles.

Hidden channels come in sets of eight, one for each symmetry of the square (Cohen and Welling, ICML 2016). Each patch
then teaches what eight would, at the cost of one. The tied weights are those of ordinary convolutions.
"""

import torch
from torch import Tensor, nn

from spheresr_lib.errors import InputError
from spheresr_lib.models.fast import SCALE, Fast

MOVES = (lambda x: x.flip(-1), lambda x: x.flip(-2), lambda x: x.mT)  # these three give all eight


class Tie(nn.Module):
    """Replaces each entry of a weight, or of its gradient, by the mean of those that the symmetries carry it to."""

    orbit: Tensor

    def __init__(self, shape: torch.Size, outputs: list[Tensor], inputs: list[Tensor]) -> None:
        super().__init__()
        orbit = torch.arange(shape.numel()).view(shape)
        for move, rows, cols in zip(MOVES, outputs, inputs, strict=True):
            orbit = orbit.minimum(move(orbit[rows][:, cols]) if orbit.ndim == 4 else orbit[rows])
        self.register_buffer("orbit", orbit.flatten(), persistent=False)  # each entry's first relative

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten()
        means = torch.empty_like(flat).scatter_reduce_(0, self.orbit, flat, "mean", include_self=False)
        return means.index_select(0, self.orbit).view(x.shape)


def ties(model: Fast) -> nn.ModuleList:
    """A `Tie` for each of the model's parameters."""
    if model.first.out_channels % 8:
        raise InputError("a symmetric network's width must be a multiple of 8")
    planes = torch.arange(model.first.in_channels)
    inputs = [planes, planes, torch.cat([planes[:-2], planes[-2:].flip(0)])]  # a pixel's width and height swap
    pixels = torch.arange(3 * SCALE**2).view(SCALE, SCALE, 3).movedim(2, 0)
    outputs = [move(pixels).movedim(0, 2).flatten() for move in MOVES]
    return nn.ModuleList(
        Tie(
            weight.shape,
            outputs if name.startswith("last") else _hidden(len(weight)),
            inputs if name.startswith("first") else _hidden(weight.shape[1 % weight.ndim]),
        )
        for name, weight in model.named_parameters()
    )


def _hidden(count: int) -> list[Tensor]:
    """Where each move takes the channels, which are laid out as (set, transposed, upside down, mirrored)."""
    channels = torch.arange(count).view(-1, 2, 2, 2)
    return [x.flatten() for x in (channels.flip(3), channels.flip(2), channels.mT.flip(1))]
