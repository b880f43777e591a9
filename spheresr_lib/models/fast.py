"""Our own network: gated convolutions on the ERP grid, which enlarge by 4. Any view is resampled from their result."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import Filtered, Panorama, cos_latitudes, joined, trimmed
from spheresr_lib.geometry.resample import Painter
from spheresr_lib.layers.blocks import Shuffle, bicubic_kernel
from spheresr_lib.layers.winograd import wide_conv
from spheresr_lib.models.canvas import Canvas
from spheresr_lib.models.upscaler import DETAIL_GAIN, Upscaler
from spheresr_lib.threads import lanes, side_by_side

SCALE = 4
LOOK = 3  # input pixels on each side that the local mean and contrast take in
FAINT = 1 / 255  # contrast below this is not amplified further, and gets ever less added to it
NARROWEST = 64  # input columns that are worth a core of their own
YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
TO_RGB = torch.kron(torch.eye(SCALE**2), YCBCR.inverse().contiguous())[..., None, None]


class Fast(Upscaler):
    """Each block is a 3 x 3 convolution to twice the width, a gated linear unit, and a 1 x 1 convolution back.

    Args:
        normalised: Whether the input's detail is divided by its local contrast, and the output multiplied by it, so
            that one set of filters serves faint and strong edges alike.
    """

    def __init__(self, width: int = 48, blocks: int = 7, normalised: bool = True) -> None:
        super().__init__()
        self.normalised, self.margin = normalised, LOOK + blocks + 2
        self.first = nn.Conv2d(9, width, 3)
        self.spatial = nn.ModuleList(nn.Conv2d(width, 2 * width, 3) for _ in range(blocks))
        self.mixing = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in range(blocks))
        self.last = nn.Conv2d(width, 3 * SCALE**2, 3)
        self.last.load_state_dict({"weight": self.last.weight / 10, "bias": torch.zeros(3 * SCALE**2)})

    def inputs(self, pixels: Tensor, cos_lat: Tensor) -> tuple[Tensor, Tensor]:
        """The network's nine planes, and the factor on its output, for all but `LOOK` pixels on each side.

        The planes are YCbCr detail and mean, the contrast, and a pixel's width and height on the sphere.
        """
        colour = (YCBCR.to(pixels) @ pixels.flatten(2)).view(pixels.shape)
        mean = _box(colour)
        detail = trimmed(colour, 1) - mean
        energy = _box(_box(detail.square().sum(1, keepdim=True)))
        contrast = (energy + FAINT**2).sqrt()
        factor, ones = energy / contrast, torch.ones_like(energy)
        if not self.normalised:
            factor, contrast = factor / contrast / DETAIL_GAIN, ones / DETAIL_GAIN
        mean = trimmed(mean, 2) - mean.new_tensor([0.5, 0, 0])[:, None, None]
        planes = trimmed(detail, 2) / contrast, mean, (contrast * 40).log() / 2, ones * cos_lat - 0.8, ones - 0.8
        return torch.cat(planes, dim=1).contiguous(memory_format=torch.channels_last), factor

    def network(self, x: Tensor, padding: int) -> Tensor:
        """The planes to YCbCr detail for each input pixel's 4 x 4 output pixels."""
        x = F.conv2d(x, self.first.weight, self.first.bias, padding=padding)
        for spatial, mixing in zip(self.spatial, self.mixing, strict=True):
            kernel, bias = spatial.parameters()
            x = wide_conv(x, kernel, bias, padding, partial(_mixed, mixing)).add_(trimmed(x, 1 - padding))
        kernel, bias = self.last.parameters()
        return wide_conv(x, kernel, bias, padding)

    def enlarge(self, pixels: Tensor, cos_lat: Tensor, padding: int = 0) -> Tensor:
        """RGB at x4, for all but `margin` pixels on each side; with a `padding` of 1, for all but `LOOK`."""
        edge = LOOK if padding else self.margin
        with torch.autocast(pixels.device.type, enabled=False):
            x, factor = self.inputs(pixels, cos_lat[..., LOOK:-LOOK, :].to(pixels))
        output = self.network(x, padding)
        with torch.autocast(pixels.device.type, enabled=False):
            near = trimmed(pixels, edge - 2).contiguous(memory_format=torch.channels_last)
            bicubic = F.conv2d(near, bicubic_kernel(SCALE).to(near))
            detail = _pointwise(output.to(near), TO_RGB.to(near))
            return Shuffle(SCALE)(bicubic.addcmul_(detail, trimmed(factor, edge - LOOK)))

    def enlarged(self, lr: Panorama) -> Panorama:
        """A panorama at x4, with a strip of each read for each core. Its pixels need not be square at the equator."""

        def in_strips(pixels: Tensor, rows: range) -> Tensor:
            cos_lat = (cos_latitudes(rows, lr.height) * round(2 * lr.height / lr.width)).clamp(max=1)
            width = pixels.shape[3] - 2 * self.margin
            step = max(NARROWEST, math.ceil(width / lanes(pixels.device)))
            strips = [pixels[..., left : left + step + 2 * self.margin] for left in range(0, width, step)]
            return joined(side_by_side(lambda strip: self.enlarge(strip, cos_lat), strips, pixels.device), dim=3)

        return Filtered(lr, in_strips, self.margin, SCALE)

    def painter(self, lr: Panorama) -> Painter:
        return Canvas(self.enlarged, lr).paint


def _pointwise(x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    """A 1 x 1 convolution. Dilation changes no result, but keeps torch from its slow kernel for one thread."""
    return F.conv2d(x, kernel, bias, dilation=2 if x.is_cpu else 1)


def _mixed(mixing: nn.Module, x: Tensor) -> Tensor:
    return _pointwise(_gated(x), *mixing.parameters())


def _gated(x: Tensor) -> Tensor:
    """The gated linear unit. In bfloat16, torch vectorises a sigmoid only over a dense tensor."""
    if x.dtype == torch.bfloat16:
        value, gate = x.chunk(2, dim=1)
        return value * gate.contiguous(memory_format=torch.channels_last).sigmoid()
    return F.glu(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _box(x: Tensor) -> Tensor:
    """The mean of each 3 x 3 square. On a few planes this is far quicker than `avg_pool2d`."""
    x = (x[..., :-2] + x[..., 1:-1]).add_(x[..., 2:])
    return (x[..., :-2, :] + x[..., 1:-1, :]).add_(x[..., 2:, :]).div_(9)
