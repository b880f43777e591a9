"""D-DBPN (Haris et al., CVPR 2018): dense up and down projections that correct their own errors."""

import torch
from torch import Tensor, nn

from spheresr_lib.layers.blocks import (
    conv,
    projection,
)
from spheresr_lib.models.fixed_scale import FixedScale


class ProjectionUnit(nn.Module):
    def __init__(self, width: int, inputs: int, scale: int, upward: bool) -> None:
        super().__init__()
        self.compress = nn.Sequential(conv(inputs * width, width, 1), nn.PReLU()) if inputs > 1 else nn.Identity()
        self.there, self.back, self.again = (projection(width, scale, way) for way in (upward, not upward, upward))

    def forward(self, inputs: list[Tensor]) -> Tensor:
        x = self.compress(torch.cat(inputs, dim=1))
        guess = self.there(x)
        return guess + self.again(self.back(guess) - x)


class DBPN(FixedScale):
    loss = "l2"

    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 7, skip: bool = True) -> None:
        super().__init__(scale, skip)
        self.head = nn.Sequential(conv(3, 4 * width), nn.PReLU(), conv(4 * width, width, 1), nn.PReLU())
        self.ups = nn.ModuleList(ProjectionUnit(width, max(1, i), scale, True) for i in range(blocks))
        self.downs = nn.ModuleList(ProjectionUnit(width, i, scale, False) for i in range(1, blocks))
        self.tail = conv(blocks * width, 3)

    def network(self, x: Tensor) -> Tensor:
        large, small = [self.ups[0]([self.head(x)])], []
        for down, upward in zip(self.downs, self.ups[1:], strict=True):
            small.append(down(large))
            large.append(upward(small))
        return self.tail(torch.cat(large, dim=1))
