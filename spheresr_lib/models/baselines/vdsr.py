"""VDSR (Kim et al., CVPR 2016): a deep plain stack on the bicubic image."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import conv, plain_stack
from spheresr_lib.models.fixed_scale import FixedScale


class VDSR(FixedScale):
    margin, on_bicubic, loss = 4, True, "l2"

    def __init__(self, scale: int = 8, width: int = 64, depth: int = 20, skip: bool = True) -> None:
        super().__init__(scale, skip)
        self.layers = nn.Sequential(conv(3, width), nn.ReLU(), plain_stack(width, depth - 2), conv(width, 3))

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)
