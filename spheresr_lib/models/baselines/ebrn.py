"""EBRN (Qiu et al., ICCV 2019): each module enlarges what it can, and passes what it could not to the next."""

import torch
from torch import Tensor, nn

from spheresr_lib.layers.blocks import (
    Residual,
    conv,
    projection,
)
from spheresr_lib.models.fixed_scale import FixedScale


def three_convs(width: int) -> list[nn.Module]:
    return [part for _ in range(3) for part in (conv(width, width), nn.PReLU())]


class EBRN(FixedScale):
    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 10, skip: bool = True) -> None:
        super().__init__(scale, skip)
        self.head = nn.Sequential(
            conv(3, 4 * width), nn.PReLU(), conv(4 * width, width), nn.PReLU(), conv(width, width), nn.PReLU()
        )
        self.ups = nn.ModuleList(projection(width, scale, True) for _ in range(blocks))
        self.refiners = nn.ModuleList(nn.Sequential(*three_convs(width)) for _ in range(blocks))
        self.downs = nn.ModuleList(projection(width, scale, False) for _ in range(blocks - 1))
        self.encoders = nn.ModuleList(Residual(*three_convs(width)) for _ in range(blocks - 1))
        self.fusions = nn.ModuleList(conv(width, width) for _ in range(blocks - 1))
        self.tail = conv(blocks * width, 3)

    def network(self, x: Tensor) -> Tensor:
        x, outputs = self.head(x), []
        for module, (enlarge, refine) in enumerate(zip(self.ups, self.refiners, strict=True)):
            large = enlarge(x)
            outputs.append(refine(large))
            if module < len(self.downs):
                x = self.encoders[module](x - self.downs[module](large))
        for module in reversed(range(len(self.fusions))):
            outputs[module] = self.fusions[module](outputs[module] + outputs[module + 1])
        return self.tail(torch.cat(outputs, dim=1))
