"""LAU-Net's spatial segmentation (Sec. 4.2): bands of latitude, and the evaluators that let them exit early."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

OVERLAP_DEGREES = 1.5


def band_of(rows: range, height: int, bands: int) -> Tensor:
    """The band of each row of an ERP. Bands are equal in latitude; padding rows join the band beside them."""
    return ((torch.arange(rows.start, rows.stop) + 0.5) * (bands / height)).floor().long().clamp(0, bands - 1)


def band_latitudes(bands: int) -> Tensor:
    """Each band's middle latitude in radians, from north to south."""
    return (0.5 - (torch.arange(bands) + 0.5) / bands) * math.pi


def band_shares(rows: range, height: int, bands: int) -> Tensor:
    """Each band's share of each row, (bands, rows). Neighbours overlap, and fade into each other linearly."""
    degrees = (torch.arange(rows.start, rows.stop) + 0.5) * (180 / height)
    edges = torch.arange(1, bands)[:, None] * (180 / bands)
    past = ((degrees - edges) / (2 * OVERLAP_DEGREES) + 0.5).clamp(0, 1)
    return -F.pad(F.pad(past, (0, 0, 1, 0), value=1), (0, 0, 0, 1)).diff(dim=0)


def true_runs(mask: Tensor) -> list[range]:
    """The stretches where a mask is true."""
    edges = F.pad(mask.int(), (1, 1)).diff().nonzero().flatten().tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


class Evaluators(nn.Module):
    """One small network per band: four convolutions, global pooling and a linear layer. Chosen ones run together."""

    def __init__(self, bands: int, width: int = 8) -> None:
        super().__init__()
        self.kernels = nn.ParameterList(
            torch.randn(bands, width * size * 9) * math.sqrt(2 / (size * 9)) for size in (3, width, width, width)
        )
        self.biases = nn.Parameter(torch.zeros(len(self.kernels), bands, width))
        self.readout = nn.Parameter(torch.zeros(bands * (width + 1)))
        self.bands, self.width = bands, width

    def forward(self, image: Tensor, band: Tensor, chosen: Tensor) -> Tensor:
        """The logit of exiting for each chosen band, (batch, chosen), from an image and the band of each row."""
        first, last = torch.searchsorted(band, chosen), torch.searchsorted(band, chosen, right=True) - 1
        rows = torch.minimum(first[:, None] + torch.arange(int((last - first).max()) + 1), last[:, None])
        x = image[:, :, rows].transpose(1, 2).flatten(1, 2).contiguous(memory_format=torch.channels_last)
        for kernel, bias in zip(self.kernels, self.biases, strict=True):
            weight = kernel[chosen].view(len(chosen) * self.width, -1, 3, 3)
            x = F.leaky_relu(F.conv2d(x, weight, bias[chosen].flatten(), stride=2, padding=1, groups=len(chosen)), 0.1)
        pooled = F.pad(x.float().mean((2, 3)).unflatten(1, (len(chosen), -1)), (0, 1), value=1)
        return (pooled * self.readout.view(self.bands, -1)[chosen]).sum(2) * 4
