"""Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, CVPR 2016): 36 products for 16 outputs, in place of 144.

The processor kernels that torch ships do not use it. It pays for wide layers, where the transforms are a small part.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

POINTS = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)  # and infinity


def _evaluation(terms: int) -> Tensor:
    """A polynomial's coefficients to its values at the six points."""
    return torch.cat([torch.linalg.vander(POINTS, N=terms), torch.eye(terms)[-1:]])


# Toom-Cook multiplication, transposed, along both axes.
KERNEL, INPUT, OUTPUT = (
    torch.kron(m.contiguous(), m.contiguous()) for m in (_evaluation(3), _evaluation(6).inverse().T, _evaluation(4).T)
)


def winograd_conv(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`F.conv2d(x, kernel, bias)` for a 3 x 3 kernel, without gradients."""
    rows, cols = x.shape[2] - 2, x.shape[3] - 2
    if rows % 4 or cols % 4:
        return winograd_conv(F.pad(x, (0, -cols % 4, 0, -rows % 4)), kernel, bias)[..., :rows, :cols]
    weights = (KERNEL.to(x) @ kernel.permute(2, 3, 1, 0).reshape(9, -1)).view(36, x.shape[1], -1)
    result = x.new_empty(len(x), rows // 4, 4, cols // 4, 4, len(bias))
    strip = max(1, 1024 // cols)  # rows of tiles whose transforms stay in the cache
    for image, target in zip(x.unfold(2, 6, 4).unfold(3, 6, 4), result, strict=True):
        for tiles, part in zip(image.split(strip, 1), target.split(strip), strict=True):
            spectra = INPUT.to(x) @ tiles.permute(3, 4, 1, 2, 0).reshape(36, -1)
            outputs = OUTPUT.to(x) @ (spectra.view(36, -1, x.shape[1]) @ weights).flatten(1)
            torch.add(outputs.view(4, 4, len(part), cols // 4, -1).permute(2, 0, 3, 1, 4), bias, out=part)
    return result.view(len(x), rows, cols, -1).permute(0, 3, 1, 2)
