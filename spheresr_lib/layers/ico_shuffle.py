"""The decoder of the ablation without SLIIF: pixel shuffle on the icosphere, then interpolation."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import trimmed
from spheresr_lib.layers.sliif import Decoder, Queries, rings

# For each child (up or down, row, column) of a cell's eight, which of the two parents' four children it is.
CHILDREN = (0, 1, 2, 4, 3, 5, 6, 7)


def ico_shuffle(features: Tensor) -> Tensor:
    """Split each face in four: (batch, 2 * 4 * C, rows, cols) to (batch, 2 * C, 2 * rows, 2 * cols)."""
    children = features.unflatten(1, (8, -1))[:, list(CHILDREN)].unflatten(1, (2, 4))
    return F.pixel_shuffle(children.transpose(2, 3).flatten(1, 3), 2)


class ShuffleDecoder(Decoder):
    """Colours for a mesh that is finer by `doublings` levels, interpolated linearly through its vertices."""

    def __init__(self, channels: int, doublings: int) -> None:
        super().__init__()
        self.refinement = doublings
        # Two groups: the children of up and of down faces lie in opposite directions.
        self.hidden = nn.ModuleList(nn.Conv2d(2 * channels, 8 * channels, 1, groups=2) for _ in range(doublings - 1))
        self.last = nn.Conv2d(2 * channels, 8 * 3, 1, groups=2)

    def table(self, features: Tensor) -> Tensor:
        for layer in self.hidden:
            features = ico_shuffle(layer(features).relu())
        return rings(trimmed(ico_shuffle(self.last(features)), 2**self.refinement - 1)).mean(2)

    def predict(self, table: Tensor, queries: Queries) -> Tensor:
        return torch.index_select(table, 1, queries.vertex.flatten().to(table.device))
