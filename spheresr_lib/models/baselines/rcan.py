"""RCAN (Zhang et al., ECCV 2018): groups of residual blocks with channel attention."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import ChannelAttention, Residual, conv, up
from spheresr_lib.layers.folding import folded
from spheresr_lib.models.fixed_scale import FixedScale


class RCAN(FixedScale):
    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 10, depth: int = 20, skip: bool = True) -> None:
        super().__init__(scale, skip)

        def block() -> Residual:
            return Residual(conv(width, width), nn.ReLU(inplace=True), conv(width, width), ChannelAttention(width))

        groups = (Residual(*(block() for _ in range(depth)), conv(width, width)) for _ in range(blocks))
        body = Residual(*groups, conv(width, width))
        self.layers = nn.Sequential(conv(3, width), body, up(width, self.doublings), conv(width, 3))

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)

    def pyramid(self, x: Tensor) -> list[Tensor]:
        return [folded(self.layers[-2:], self.layers[:-2](x))]
