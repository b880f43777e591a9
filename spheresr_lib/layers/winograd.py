"""Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, CVPR 2016): 36 products for 16 outputs, in place of 144.

The processor kernels that torch ships do not use it. It pays for wide layers, where the transforms are a small part.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.cost import COUNTING

POINTS = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)  # and infinity


def _evaluation(terms: int) -> Tensor:
    """A polynomial's coefficients to its values at the six points."""
    return torch.cat([torch.linalg.vander(POINTS, N=terms), torch.eye(terms)[-1:]])


# Toom-Cook multiplication, transposed, along both axes.
KERNEL, INPUT, OUTPUT = (
    torch.kron(m.contiguous(), m.contiguous()) for m in (_evaluation(3), _evaluation(6).inverse().T, _evaluation(4).T)
)


def wide_conv(x: Tensor, kernel: Tensor, bias: Tensor, padding: int = 0) -> Tensor:
    """A 3 x 3 convolution. GPUs, and processors with AVX-512, have direct kernels that outrun Winograd's."""
    if not x.is_cpu or torch.backends.cpu.get_cpu_capability() == "AVX512" or COUNTING.get():
        return F.conv2d(x, kernel, bias, padding=padding)
    return winograd_conv(F.pad(x, [padding] * 4) if padding else x, kernel, bias)


def winograd_conv(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`F.conv2d(x, kernel, bias)` for a 3 x 3 kernel."""
    rows, cols = x.shape[2] - 2, x.shape[3] - 2
    if rows % 4 or cols % 4:
        return winograd_conv(F.pad(x, (0, -cols % 4, 0, -rows % 4)), kernel, bias)[..., :rows, :cols]
    weights = (KERNEL.to(x) @ kernel.permute(2, 3, 1, 0).reshape(9, -1)).view(36, x.shape[1], -1)
    if torch.is_grad_enabled():
        return _Differentiable.apply(x, weights, bias)
    result = x.new_empty(len(x), rows, cols, len(bias))
    strip = 4 * max(1, 1024 // cols)  # rows whose transforms stay in the cache
    for image, target in zip(x.split(1), result.split(1), strict=True):
        for top in range(0, rows, strip):
            _untiled(_spectra(image[:, :, top : top + strip + 2]) @ weights, bias, target[:, top : top + strip])
    return result.permute(0, 3, 1, 2)


def _spectra(x: Tensor) -> Tensor:
    """The transforms of all 6 x 6 tiles, (36, tiles, channels)."""
    tiles = x.unfold(2, 6, 4).unfold(3, 6, 4).permute(4, 5, 0, 2, 3, 1)
    return (INPUT.to(x) @ tiles.reshape(36, -1)).view(36, -1, x.shape[1])


def _by_tile(image: Tensor) -> Tensor:
    """(batch, rows, cols, channels) as (4, 4, batch, tile row, tile column, channels)."""
    return image.unflatten(2, (-1, 4)).unflatten(1, (-1, 4)).permute(2, 4, 0, 1, 3, 5)


def _untiled(products: Tensor, bias: Tensor, target: Tensor) -> Tensor:
    tiles = _by_tile(target)
    torch.add((OUTPUT.to(products) @ products.flatten(1)).view(tiles.shape), bias, out=tiles)
    return target


class _Differentiable(torch.autograd.Function):
    """Autograd's own gradient of overlapping tiles is slower than the whole direct convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        spectra = _spectra(x)
        ctx.save_for_backward(spectra, weights)
        shape = len(x), len(bias), x.shape[2] - 2, x.shape[3] - 2
        result = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)
        _untiled(spectra @ weights, bias, result.permute(0, 2, 3, 1))
        return result

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (spectra, weights), (batch, _, rows, cols) = ctx.saved_tensors, slope.shape
        outputs = _by_tile(slope.permute(0, 2, 3, 1)).reshape(16, -1)
        products = (OUTPUT.to(slope).T @ outputs).view(36, -1, slope.shape[1])
        tiles = (INPUT.to(slope).T @ (products @ weights.mT).flatten(1)).view(6, 6, batch, rows // 4, cols // 4, -1)
        image = slope.new_zeros(batch, rows + 4, cols + 4, weights.shape[1])
        for down, strip in enumerate(tiles.split(4)):
            for across, part in enumerate(strip.split(4, 1)):
                _by_tile(image[:, 4 * down :, 4 * across :][:, :rows, :cols])[: len(part), : part.shape[1]] += part
        # The point 1 evaluates every output with weight 1, so its product's gradient is the sum over a tile.
        return image[:, :-2, :-2].permute(0, 3, 1, 2), spectra.mT @ products, products[6 + 1].sum(0)
