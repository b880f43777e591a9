"""Arrays and tensors of any depth, grey or colour, with or without alpha, to and from the RGB that models take."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import Filtered, Panorama, from_float, trimmed
from spheresr_lib.geometry.projections import Tile
from spheresr_lib.geometry.resample import Painter, resample

OVERSHOOT = 0.3  # how far outside [0, 1] a float picture may reach, as resampled ones do, before it counts as HDR
OPAQUE_RADIUS = 4  # input pixels over which a network rings at the dark edge of a transparent area


class Channels:
    """A checked picture, as a tensor (channels, height, width) that shares the caller's memory where it can."""

    def __init__(self, image: np.ndarray | Tensor) -> None:
        if isinstance(image, np.ndarray) and image.dtype.kind in "uf" and image.ndim in (2, 3):
            native = np.require(np.atleast_3d(image), image.dtype.newbyteorder("="), ["C", "W"])
            pixels = torch.from_numpy(native).movedim(2, 0)
        elif isinstance(image, Tensor) and image.ndim == 3:
            pixels = image.detach()
        else:
            kind = f"{image.dtype} of shape {tuple(image.shape)}" if hasattr(image, "dtype") else type(image).__name__
            raise InputError(
                f"an image is a path, an array (H, W, C) or a tensor (C, H, W) of uint8, uint16 or float, not {kind}"
            )
        if not 1 <= len(pixels) <= 4 or not pixels.numel():
            raise InputError(
                f"an array is (H, W, C) and a tensor (C, H, W), with C from 1 to 4, not {tuple(image.shape)}"
            )
        if not pixels.is_floating_point() and pixels.dtype not in (torch.uint8, torch.uint16):
            raise InputError(f"pixels must be uint8, uint16 or float, not {pixels.dtype}")
        self.pixels, self.low, self.high = pixels, 0.0, 1.0
        if pixels.is_floating_point():
            low, high = map(float, torch.aminmax(pixels))
            if not -OVERSHOOT <= low <= high <= 1 + OVERSHOOT:
                raise InputError(
                    f"its values run from {low:g} to {high:g}; HDR is not supported, so bring them into 0 to 1"
                )
            self.low, self.high = min(low, 0), max(high, 1)

    def painter(self, picture: Panorama, rgb_painter: Callable[[Panorama], Painter]) -> Painter:
        """A painter of all this picture's channels, from a model's painter of RGB."""
        alpha, grey = len(self.pixels) % 2 == 0, len(self.pixels) < 3

        def as_rgb(pixels: Tensor, _: range) -> Tensor:
            colour = pixels[:, :-1] * pixels[:, -1:] if alpha else pixels
            return colour.expand(-1, 3, -1, -1).float()

        def with_opacity(pixels: Tensor, rows: range) -> Tensor:
            opaque = -F.max_pool2d(-pixels[:, -1:], 2 * OPAQUE_RADIUS + 1, stride=1) > 0.99
            inner = trimmed(pixels, OPAQUE_RADIUS)
            return torch.cat([as_rgb(inner, rows), inner[:, -1:].float(), opaque.float()], dim=1)

        paint_rgb, layers = rgb_painter(Filtered(picture, as_rgb)), Filtered(picture, with_opacity, OPAQUE_RADIUS)

        def paint(tile: Tile) -> Tensor:
            colour, extra = paint_rgb(tile), []
            if alpha:
                # Colour is weighted by alpha, so what is hidden cannot leak. Near any transparency it stays bicubic.
                weighted, cover, opaque = resample(layers, tile).split([3, 1, 1], dim=1)
                colour, extra = (weighted / cover.clamp(min=1e-4)).lerp(colour, opaque.clamp(0, 1)), [cover]
            return torch.cat([colour.mean(1, keepdim=True) if grey else colour, *extra], dim=1)

        return paint if alpha or grey else paint_rgb

    def stored(self, pixels: Tensor) -> Tensor:
        """Floats in the picture's own type and range."""
        dtype = self.pixels.dtype
        return pixels.clamp(self.low, self.high).to(dtype) if dtype.is_floating_point else from_float(pixels, dtype)
