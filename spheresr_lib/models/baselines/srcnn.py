"""SRCNN (Dong et al., TPAMI 2016): three convolutions on the bicubic image."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import conv
from spheresr_lib.models.fixed_scale import FixedScale


class SRCNN(FixedScale):
    margin, on_bicubic, loss = 2, True, "l2"

    def __init__(self, scale: int = 8, width: int = 64, skip: bool = True) -> None:
        super().__init__(scale, skip)
        self.layers = nn.Sequential(
            conv(3, width, 9), nn.ReLU(), conv(width, width // 2, 5), nn.ReLU(), conv(width // 2, 3, 5)
        )

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)
