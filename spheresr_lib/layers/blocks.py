"""Planar building blocks that several networks share."""

from functools import cache

import torch
from torch import Tensor, nn

from spheresr_lib.geometry.resample import cubic


def conv(channels_in: int, channels_out: int, size: int = 3) -> nn.Conv2d:
    """A convolution that keeps the image's size."""
    return nn.Conv2d(channels_in, channels_out, size, padding=size // 2)


def plain_stack(width: int, depth: int, slope: float = 0) -> nn.Sequential:
    """Convolutions without skips, each with a leaky ReLU. He's initialisation keeps the signal alive through them."""
    layers = [conv(width, width) for _ in range(depth)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight, slope)
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.LeakyReLU(slope, inplace=True))))


class Residual(nn.Sequential):
    """Layers whose output, times `gain`, is added to their input."""

    def __init__(self, *layers: nn.Module, gain: float = 1) -> None:
        super().__init__(*layers)
        self.gain = gain

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, super().forward(x), alpha=self.gain)


class Shuffle(nn.Module):
    """Pixel shuffle with the channels ordered (row, column, channel), which is a quick copy in channels-last memory."""

    def __init__(self, scale: int = 2) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        parts = x.permute(0, 2, 3, 1).unflatten(3, (self.scale, self.scale, -1))
        return parts.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


def up(width: int, doublings: int, activation: type[nn.Module] = nn.Identity) -> nn.Sequential:
    """One convolution and pixel shuffle per doubling."""
    return nn.Sequential(
        *(part for _ in range(doublings) for part in (conv(width, 4 * width), Shuffle(), activation()))
    )


def projection(width: int, scale: int, upward: bool) -> nn.Sequential:
    """The strided convolution of back-projection networks, whose kernel is four pixels wider than its stride."""
    kind = nn.ConvTranspose2d if upward else nn.Conv2d
    return nn.Sequential(kind(width, width, scale + 4, scale, 2), nn.PReLU())


class ChannelAttention(nn.Module):
    """Scales each channel by a function of all channels' means (Zhang et al., ECCV 2018)."""

    def __init__(self, width: int, reduction: int = 16) -> None:
        super().__init__()
        narrow = max(2, width // reduction)
        self.gate = nn.Sequential(conv(width, narrow, 1), nn.ReLU(), conv(narrow, width, 1), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3), keepdim=True))


class Dense(nn.ModuleList):
    """Layers that each see the input and all earlier layers' outputs. Returns all of these, joined."""

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = torch.cat([x, layer(x)], dim=1)
        return x


def dense(width: int, growth: int, layers: int) -> Dense:
    """A dense block, from `width` channels to `width + growth * layers`."""
    return Dense(nn.Sequential(conv(width + growth * i, growth), nn.ReLU(inplace=True)) for i in range(layers))


class Fused(nn.Module):
    """Blocks in a row, and a 1 x 1 convolution over their input and all their outputs."""

    def __init__(self, width: int, blocks: list[nn.Module]) -> None:
        super().__init__()
        self.blocks, self.fusion = nn.ModuleList(blocks), conv(width * (len(blocks) + 1), width, 1)

    def forward(self, x: Tensor) -> Tensor:
        outputs = [x]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return self.fusion(torch.cat(outputs, dim=1))


def bilinear_deconv() -> nn.ConvTranspose2d:
    """A learned doubling of an RGB image, which starts as bilinear interpolation."""
    layer, taps = nn.ConvTranspose2d(3, 3, 4, 2, 1), torch.tensor([0.25, 0.75, 0.75, 0.25])
    layer.load_state_dict({"weight": torch.eye(3)[..., None, None] * taps.outer(taps), "bias": torch.zeros(3)})
    return layer


@cache
def bicubic_kernel(scale: int) -> Tensor:
    """The 5 x 5 convolution of RGB that, followed by `Shuffle`, is bicubic enlargement."""
    taps = cubic(torch.arange(-2, 3) - ((torch.arange(scale) + 0.5) / scale - 0.5)[:, None])
    return torch.einsum("ry,cx,oi->rcoiyx", taps, taps, torch.eye(3)).flatten(0, 2)
