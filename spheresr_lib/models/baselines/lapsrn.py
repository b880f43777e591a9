"""LapSRN (Lai et al., CVPR 2017): a feature pyramid that adds detail to an image pyramid, trained at every level."""

from torch import Tensor, nn

from spheresr_lib.layers.blocks import (
    bilinear_deconv,
    conv,
    plain_stack,
)
from spheresr_lib.models.fixed_scale import FixedScale


class LapSRN(FixedScale):
    loss = "charbonnier"

    def __init__(self, scale: int = 8, width: int = 64, depth: int = 10, skip: bool = True) -> None:
        super().__init__(scale, skip)
        levels = range(self.doublings)
        self.head = conv(3, width)
        self.features = nn.ModuleList(
            nn.Sequential(plain_stack(width, depth, 0.2), nn.ConvTranspose2d(width, width, 4, 2, 1), nn.LeakyReLU(0.2))
            for _ in levels
        )
        self.details = nn.ModuleList(conv(width, 3) for _ in levels)
        self.enlargers = nn.ModuleList(bilinear_deconv() for _ in levels)

    def pyramid(self, x: Tensor) -> list[Tensor]:
        features, images = self.head(x), [self.first_image(x)]
        for extract, detail, enlarge in zip(self.features, self.details, self.enlargers, strict=True):
            features = extract(features)
            images.append(enlarge(images[-1]) + detail(features))
        return images[1:]

    def network(self, x: Tensor) -> Tensor:
        return self.pyramid(x)[-1]
