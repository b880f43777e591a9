"""SRResNet (Ledig et al., CVPR 2017): residual blocks with batch norm."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import Residual, conv, up
from spheresr_lib.models.fixed_scale import FixedScale


class SRResNet(FixedScale):
    loss = "l2"

    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 16, skip: bool = True) -> None:
        super().__init__(scale, skip)

        def normalised() -> nn.Sequential:
            return nn.Sequential(conv(width, width), nn.BatchNorm2d(width))

        body = Residual(*(Residual(normalised(), nn.PReLU(), normalised()) for _ in range(blocks)), normalised())
        self.layers = nn.Sequential(
            conv(3, width, 9), nn.PReLU(), body, up(width, self.doublings, nn.PReLU), conv(width, 3, 9)
        )

    def network(self, x: Tensor) -> Tensor:
        return self.layers(x)
