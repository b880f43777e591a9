"""A small network on the ERP grid, ahead of the icosphere. It is not in the paper.

Resampling onto faces hides the input's pixel grid, which a network needs in order to undo aliasing. The stem sees that
grid, and hands on features at twice its size.
"""

import torch
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import Filtered, Panorama, cos_latitudes, trimmed
from spheresr_lib.layers.blocks import Shuffle


class Stem(nn.Module):
    """Residual blocks without padding, which also see the cosine of the latitude."""

    def __init__(self, width: int, blocks: int, channels_out: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(4, width, 3)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3), nn.ReLU(inplace=True), nn.Conv2d(width, width, 3))
            for _ in range(blocks)
        )
        self.last = nn.Sequential(nn.Conv2d(width, 4 * channels_out, 3), Shuffle())

    def forward(self, source: Panorama) -> Panorama:
        """The features of a panorama, computed where they are read."""

        def features(pixels: Tensor, rows: range) -> Tensor:
            cos_lat = cos_latitudes(rows, source.height)
            x = torch.cat([pixels, cos_lat.to(pixels).expand_as(pixels[:, :1])], dim=1)
            x = self.first(x.contiguous(memory_format=torch.channels_last))
            for block in self.blocks:
                x = block(x).add_(trimmed(x, 2))
            return self.last(x)

        return Filtered(source, features, margin=2 * len(self.blocks) + 2, scale=2)
