"""Convolution over triangular faces, for any way of sharing weights between up and down faces.

A face's kernel covers ten faces: itself, three across its edges and six beyond. With faces in alternate rows these
lie within 5 x 3 entries, so a layer is two 5 x 3 kernels with row stride 2 (SphereSR, supplement Sec. 1.1).
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.layers.winograd import wide_conv

WINOGRAD_CHANNELS = 48  # per cell


def tap_offsets() -> Tensor:
    """Each entry's place relative to the centre face on a flat lattice of unit edges, (up or down, 5, 3, xy)."""
    centre, row, col = torch.meshgrid(torch.arange(2), torch.arange(-2, 3), torch.arange(-1, 2), indexing="ij")
    cell_row, down = (centre + row) // 2, (centre + row) % 2
    shift = (down - centre).double() / 3
    u, v = cell_row + shift, col + shift
    return torch.stack([(v - u) / 2, -(u + v) * math.sqrt(3) / 2], dim=-1)


def live_taps() -> Tensor:
    """The ten entries of each kernel that are used, (up or down, 5, 3)."""
    return tap_offsets().norm(dim=-1) < 1.01


class FaceConv(nn.Module):
    """A layer whose two kernels are fixed mixtures of its weights. It takes one cell off each side of its input.

    `sharing` is (weight, up or down, 5, 3): how much of each weight goes to each entry of each kernel.
    """

    sharing: Tensor
    cell_sharing: Tensor

    def __init__(self, channels_in: int, channels_out: int, sharing: Tensor) -> None:
        super().__init__()
        bound = 1 / math.sqrt(channels_in * 10)
        self.weight = nn.Parameter(torch.empty(channels_out, channels_in, len(sharing)).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(channels_out))
        self.register_buffer("sharing", sharing.float(), persistent=False)
        # Both kernels lie within the six rows of faces of 3 x 3 cells, so they run as one dense convolution, which
        # trains twice as fast as two strided ones.
        rows = torch.stack([F.pad(sharing[:, 0], (0, 0, 0, 1)), F.pad(sharing[:, 1], (0, 0, 1, 0))], dim=1)
        self.register_buffer("cell_sharing", rows.float().unflatten(2, (3, 2)), persistent=False)

    def kernels(self) -> Tensor:
        """The two equivalent kernels, (up or down, channels out, channels in, 5, 3)."""
        return torch.einsum("oiw,wkrc->koirc", self.weight, self.sharing)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, 2 * channels in, rows, cols) to (batch, 2 * channels out, rows - 2, cols - 2)."""
        kernel = torch.einsum("oiw,wkrdc->korcdi", self.weight, self.cell_sharing).flatten(4).flatten(0, 1)
        convolve = wide_conv if min(len(kernel), features.shape[1]) >= WINOGRAD_CHANNELS else F.conv2d
        return convolve(features, kernel.permute(0, 3, 1, 2), self.bias.repeat(2))
