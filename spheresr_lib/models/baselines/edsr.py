"""EDSR (Lim et al., CVPRW 2017): residual blocks without batch norm."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import Residual, conv, up
from spheresr_lib.layers.folding import folded
from spheresr_lib.models.fixed_scale import FixedScale


class EDSR(FixedScale):
    def __init__(self, scale: int = 8, width: int = 256, blocks: int = 32, skip: bool = True) -> None:
        super().__init__(scale, skip)
        gain = 0.1 if width > 64 else 1  # as in the paper, whose model of 64 channels needs no residual scaling
        body = (
            Residual(conv(width, width), nn.ReLU(inplace=True), conv(width, width), gain=gain) for _ in range(blocks)
        )
        self.features = nn.Sequential(conv(3, width), Residual(*body, conv(width, width)))
        self.tail = nn.Sequential(up(width, self.doublings), conv(width, 3))

    def network(self, x: Tensor) -> Tensor:
        return self.tail(self.features(x))

    def pyramid(self, x: Tensor) -> list[Tensor]:
        return [folded(self.tail, self.features(x))]
