"""What every model shares: the calling contract, the bicubic skip, and the guard on flat areas."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import Filtered, Panorama, Pixels, trimmed
from spheresr_lib.geometry.projections import Projection
from spheresr_lib.geometry.resample import TILE, Painter, assemble, resample

DETAIL_GAIN = 16
FLAT_RADIUS = 2


@contextmanager
def inferring() -> Iterator[None]:
    """No gradients, and true float32: a GPU's default rounds convolutions to 10 bits, which shows in 16-bit files."""
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False):
        yield


class Architecture(NamedTuple):
    """A name in the catalog and every argument of its constructor: all that it takes to build a model again."""

    name: str
    options: dict[str, Any]


class Upscaler(nn.Module):
    """A model that renders any view of a low-resolution panorama. By itself, it is plain bicubic resampling.

    Networks predict what to add to the bicubic image; with `skip=False` they predict the image itself.
    """

    architecture: Architecture
    resize_tile = 2 * TILE  # the side of a plain enlargement's tiles, whose pixels are cheap

    def __init__(self, skip: bool = True) -> None:
        super().__init__()
        self.skip, self.gain = skip, 1 / DETAIL_GAIN if skip else 1

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next((weight.device for weight in self.parameters()), torch.device("cpu"))

    def painter(self, lr: Panorama) -> Painter:
        """A function that paints any tile of any view of `lr`, and that shares its work between calls."""
        return lambda tile: resample(lr, tile)

    def forward(self, lr: Tensor, view: Projection, tile_size: int = TILE) -> Tensor:
        """RGB panoramas (batch, 3, h, w) to a view (batch, 3, height, width), as floats that are not clipped."""
        return assemble(view, self.painter(Pixels(lr, self.device)), tile_size)

    def compose(self, bicubic: Tensor, output: Tensor) -> Tensor:
        """The image that a network's output stands for."""
        return torch.add(bicubic if self.skip else torch.full_like(bicubic, 0.5), output, alpha=self.gain)

    def guarded(self, base: Tensor, output: Tensor, strength: Tensor | float = 1) -> Tensor:
        """`compose` for inference, where `base` is resampled from `with_texture`: flat areas stay exactly bicubic."""
        bicubic, texture = base[:, :3], base[:, 3:].clamp(0, 1)
        return bicubic.lerp(self.compose(bicubic, output.to(base.dtype)), texture * strength)


def with_texture(lr: Panorama) -> Panorama:
    """A panorama with a fourth channel: 0 where its neighbourhood spans one 8-bit level or less, and 1 from three."""

    def append(pixels: Tensor, _: range) -> Tensor:
        size = 2 * FLAT_RADIUS + 1
        highest = torch.cat([pixels, -pixels], dim=1).contiguous(memory_format=torch.channels_last)
        highest = F.max_pool2d(F.max_pool2d(highest, (size, 1), stride=1), (1, size), stride=1)
        spread = (highest[:, :3] + highest[:, 3:]).amax(1, keepdim=True)
        return torch.cat([trimmed(pixels, FLAT_RADIUS), ((spread * 255 - 1) / 2).clamp(0, 1)], dim=1)

    return Filtered(lr, append, FLAT_RADIUS)


def emphasised(lr: Panorama) -> Panorama:
    """What a network is shown: the input with its detail amplified over its local mean, which speeds up learning."""

    def emphasise(pixels: Tensor, _: range) -> Tensor:
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        mean = F.avg_pool2d(pixels, 3, stride=1)
        return (trimmed(pixels, 1) - mean) * DETAIL_GAIN + (mean - 0.5)

    return Filtered(lr, emphasise, 1)
