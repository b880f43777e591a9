"""Linear layers that enlarge, run as one convolution on the small grid. Training is several times quicker that way."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.cost import COUNTING
from spheresr_lib.layers.blocks import Shuffle

REACH = 2  # input pixels; 3 x 3 layers that double the size reach 1 + 1/2 + 1/4 + ...


def folded(layers: nn.Module, x: Tensor) -> Tensor:
    """`layers(x)` and its gradients, except within `REACH` input pixels of the edge.

    The layers are 3 x 3 convolutions and pixel shuffles, with no activation. Their response to an impulse in each
    channel is the kernel, and their response to nothing is the bias.
    """
    channels, size = x.shape[1], 2 * REACH + 1
    if COUNTING.get() or x[:, 0].numel() < 2 * channels * size**2:  # the impulses would cost about as much as `x`
        return layers(x)
    with torch.autocast(x.device.type, enabled=False):
        impulses = F.pad(torch.eye(channels + 1, channels)[..., None, None], (REACH,) * 4).to(next(layers.parameters()))
        responses = layers(impulses.contiguous(memory_format=torch.channels_last))
        # (row in a pixel, column in a pixel, colour, impulse, pixel's row, pixel's column)
        phases = responses.unflatten(3, (size, -1)).unflatten(2, (size, -1)).permute(3, 5, 1, 0, 2, 4)
        kernel, constant = phases.flatten(0, 2).split([channels, 1], dim=1)
        kernel, bias = (kernel - constant).flip(2, 3), constant[:, 0, REACH, REACH]
    return Shuffle(len(phases))(F.conv2d(x, kernel, bias, padding=REACH))
