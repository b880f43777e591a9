"""SRDenseNet (Tong et al., ICCV 2017): dense blocks, densely connected, then transposed convolutions."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import Dense, conv, dense
from spheresr_lib.models.fixed_scale import FixedScale


class SRDenseNet(FixedScale):
    loss = "l2"

    def __init__(self, scale: int = 8, width: int = 128, blocks: int = 8, depth: int = 8, skip: bool = True) -> None:
        super().__init__(scale, skip)
        growth, wide = width // depth, 2 * width
        body = Dense(
            nn.Sequential(conv(width + block * growth * depth, growth), nn.ReLU(), dense(growth, growth, depth - 1))
            for block in range(blocks)
        )
        ups = (part for _ in range(self.doublings) for part in (nn.ConvTranspose2d(wide, wide, 3, 2, 1, 1), nn.ReLU()))
        bottleneck = conv(width + blocks * growth * depth, wide, 1)
        self.layers = nn.Sequential(conv(3, width), nn.ReLU(), body, bottleneck, *ups, conv(wide, 3))

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)
