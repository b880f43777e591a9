"""MemNet (Tai et al., ICCV 2017): recursive units on the bicubic image, gated over every earlier output."""

import torch
from torch import Tensor, nn

from spheresr_lib.layers.blocks import (
    Residual,
    conv,
)
from spheresr_lib.models.fixed_scale import FixedScale


class MemNet(FixedScale):
    """Without batch norm: one set of running statistics cannot serve the several runs of a unit."""

    on_bicubic, loss = True, "l2"

    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 6, depth: int = 6, skip: bool = True) -> None:
        super().__init__(scale, skip)
        self.runs, self.head, self.tail = depth, conv(3, width), conv(width, 3)
        self.units = nn.ModuleList(
            Residual(nn.ReLU(), conv(width, width), nn.ReLU(), conv(width, width)) for _ in range(blocks)
        )
        self.gates = nn.ModuleList(conv(width * (depth + block + 1), width, 1) for block in range(blocks))

    def network(self, x: Tensor) -> Tensor:
        long_term = [self.head(x)]
        for unit, gate in zip(self.units, self.gates, strict=True):
            short_term = [unit(long_term[-1])]
            while len(short_term) < self.runs:
                short_term.append(unit(short_term[-1]))
            long_term.append(gate(torch.cat(short_term + long_term, dim=1).relu_()))
        return self.tail(long_term[-1].relu())
