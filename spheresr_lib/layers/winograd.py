"""Winograd's F(6 x 6, 3 x 3) (Lavin and Gray, CVPR 2016): 64 products for 36 outputs, in place of 324.

The processor kernels that torch ships do not use it. It pays for wide layers, where the transforms are a small part.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.cost import COUNTING

Pointwise = Callable[[Tensor], Tensor]

POINTS = torch.tensor([0, 1, -1, 2, -2, 0.5, -0.5], dtype=torch.float64)  # and infinity
TILE, SPAN = 6, 8  # a tile's outputs and inputs along each axis
CACHED = 8192  # pixels whose transforms stay in the cache
UNCHANGED = nn.Identity()


def _evaluation(terms: int) -> Tensor:
    """A polynomial's coefficients to its values at the points."""
    return torch.cat([torch.linalg.vander(POINTS, N=terms), torch.eye(terms)[-1:]])


# Toom-Cook multiplication, transposed. Tiles and their transforms are laid out as (column, row, ...).
KERNEL, INPUT, OUTPUT = (m.contiguous() for m in (_evaluation(3), _evaluation(SPAN).inverse().T, _evaluation(TILE).T))


def wide_conv(x: Tensor, kernel: Tensor, bias: Tensor, padding: int = 0, then: Pointwise = UNCHANGED) -> Tensor:
    """A 3 x 3 convolution. GPUs, and processors with AVX-512, have direct kernels that outrun Winograd's."""
    if not x.is_cpu or torch.backends.cpu.get_cpu_capability() == "AVX512" or COUNTING.get():
        return then(F.conv2d(x, kernel, bias, padding=padding))
    return winograd_conv(F.pad(x, [padding] * 4) if padding else x, kernel, bias, then)


def winograd_conv(x: Tensor, kernel: Tensor, bias: Tensor, then: Pointwise = UNCHANGED) -> Tensor:
    """`then(F.conv2d(x, kernel, bias))` for a 3 x 3 kernel. `then` gets the pixels in any order, while in the cache."""
    rows, cols = x.shape[2] - 2, x.shape[3] - 2
    weights = _both(KERNEL, kernel.permute(3, 2, 1, 0).to(x)).flatten(0, 1)
    if torch.is_grad_enabled():
        return then(_Differentiable.apply(_padded(x), weights, bias)[..., :rows, :cols])
    strip, result = TILE * max(1, CACHED // (TILE * cols)), None
    for index, image in enumerate(x.split(1)):
        for top in range(0, rows, strip):
            tiles = _outputs(_spectra(_padded(image[:, :, top : top + strip + 2])), weights, bias)
            pixels = then(tiles.view(1, TILE**2, -1, len(bias)).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            if result is None:
                result = x.new_empty(len(x), rows + -rows % TILE, cols + -cols % TILE, pixels.shape[3])
            target = _by_tile(result[index : index + 1, top : top + strip])
            target.copy_(pixels.view(target.shape))
    assert result is not None
    return result[:, :rows, :cols].permute(0, 3, 1, 2)


def _padded(x: Tensor) -> Tensor:
    """The input of whole tiles."""
    rows, cols = ((2 - side) % TILE for side in x.shape[2:])
    return F.pad(x, (0, cols, 0, rows)) if rows or cols else x


def _both(matrix: Tensor, x: Tensor) -> Tensor:
    """A transform along each of the first two axes."""
    matrix = matrix.to(x)
    half = (matrix @ x.flatten(1)).view(len(matrix), len(x), -1)
    return torch.bmm(matrix.expand(len(matrix), -1, -1), half).unflatten(2, x.shape[2:])


def _spectra(x: Tensor) -> Tensor:
    """The transforms of all tiles, (64, tiles, channels). Whole rows are transformed first, which needs no copy."""
    matrix, channels = INPUT.to(x), x.shape[1]
    rows = x.permute(0, 2, 3, 1).flatten(2).unfold(1, SPAN, TILE).mT.flatten(0, 1)
    half = torch.bmm(matrix.expand(len(rows), -1, -1), rows).unflatten(2, (-1, channels))
    return (matrix @ half.unfold(2, SPAN, TILE).permute(4, 1, 0, 2, 3).flatten(1)).view(SPAN**2, -1, channels)


def _outputs(spectra: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    products = (spectra @ weights).unflatten(0, (SPAN, SPAN))
    products[1, 1] += bias  # the point 1 reaches every output with weight 1
    return _both(OUTPUT, products)


def _by_tile(image: Tensor) -> Tensor:
    """(batch, rows, cols, channels) as (column, row, batch, tile row, tile column, channels)."""
    return image.unflatten(2, (-1, TILE)).unflatten(1, (-1, TILE)).permute(4, 2, 0, 1, 3, 5)


class _Differentiable(torch.autograd.Function):
    """Autograd's own gradient of overlapping tiles is slower than the whole direct convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        spectra = _spectra(x)
        ctx.save_for_backward(spectra, weights)
        shape = len(x), len(bias), x.shape[2] - 2, x.shape[3] - 2
        result = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)
        target = _by_tile(result.permute(0, 2, 3, 1))
        target.copy_(_outputs(spectra, weights, bias).view(target.shape))
        return result

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (spectra, weights), (batch, _, rows, cols) = ctx.saved_tensors, slope.shape
        products = _both(OUTPUT.T, _by_tile(slope.permute(0, 2, 3, 1)).flatten(2, 4))
        flat = products.flatten(0, 1)
        tiles = _both(INPUT.T, (flat @ weights.mT).view(SPAN, SPAN, batch, rows // TILE, cols // TILE, -1))
        image = slope.new_zeros(batch, rows + TILE, cols + TILE, weights.shape[1])
        for across, strip in enumerate(tiles.split(TILE)):
            for down, part in enumerate(strip.split(TILE, 1)):
                target = _by_tile(image[:, TILE * down :, TILE * across :][:, :rows, :cols])
                target[: len(part), : part.shape[1]] += part
        return image[:, : rows + 2, : cols + 2].permute(0, 3, 1, 2), spectra.mT @ flat, products[1, 1].sum(0)
