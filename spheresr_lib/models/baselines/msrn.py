"""MSRN (Li et al., ECCV 2018): blocks of crossed 3 x 3 and 5 x 5 branches."""

import torch
from torch import Tensor, nn

from spheresr_lib.layers.blocks import (
    Fused,
    Residual,
    conv,
    up,
)
from spheresr_lib.layers.folding import folded
from spheresr_lib.models.fixed_scale import FixedScale


class Branches(nn.ModuleList):
    def __init__(self, width: int) -> None:
        super().__init__([conv(width, width, 3), conv(width, width, 5)])

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self], dim=1).relu_()


class MSRN(FixedScale):
    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 8, skip: bool = True) -> None:
        super().__init__(scale, skip)
        body = Fused(
            width, [Residual(Branches(width), Branches(2 * width), conv(4 * width, width, 1)) for _ in range(blocks)]
        )
        self.layers = nn.Sequential(conv(3, width), body, conv(width, width), up(width, self.doublings), conv(width, 3))

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)

    def pyramid(self, x: Tensor) -> list[Tensor]:
        return [folded(self.layers[-2:], self.layers[:-2](x))]
