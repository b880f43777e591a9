"""Timing `fast` beside planar x4 networks: a yardstick of our own, and any that the caller brings."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial

import torch
from torch import Tensor, nn

from spheresr_lib.bench.timing import Figure, array, photograph, timed
from spheresr_lib.inference import upscale
from spheresr_lib.layers.blocks import conv
from spheresr_lib.layers.winograd import wide_conv
from spheresr_lib.threads import lanes, side_by_side
from spheresr_lib.weights import load_model

CASES = (128, 8), (256, 4)  # the input's height and the scale, for the benchmark's output


def yardstick() -> nn.Sequential:
    """A plain x4 network of 22 convolutions, 52 wide, which is a little quicker than RLFN."""
    body = (part for _ in range(20) for part in (conv(52, 52), nn.LeakyReLU()))
    return nn.Sequential(conv(3, 52), nn.LeakyReLU(), *body, conv(52, 48), nn.PixelShuffle(4))


@torch.no_grad()
def beside(networks: Mapping[str, nn.Module]) -> Iterator[Figure]:
    """`fast` from array to array, beside each network alone, without padding or any resampling.

    All run in float32. A network runs as it is given, and tuned as ours is: in channels-last memory, and with a strip
    for each core and Winograd's method where those are quicker. Its strips have no margins.
    """
    model = load_model("fast", "cpu")
    for height, scale in CASES:
        x = photograph(height)[None] / 255
        last = x.contiguous(memory_format=torch.channels_last)
        for name, network in networks.items():
            direct, strips = _tuned(network, False), last.chunk(lanes(x.device), dim=3)
            tuned = [partial(side_by_side, each, strips, x.device) for each in (direct, _tuned(network, True))]
            tuned.append(partial(side_by_side, direct, [last], x.device))
            calls = partial(upscale, array(height), scale, model=model), partial(network, x), *tuned
            ours, given, *others = timed(*calls, seconds=10)
            case = f"Python, fast, {2 * height}x{height} x{scale}"
            yield Figure(case, "s", ours, name, given)
            yield Figure(case, "s", ours, f"{name}, tuned", min(others))


def _tuned(network: nn.Module, winograd: bool) -> nn.Module:
    network = copy.deepcopy(network).to(memory_format=torch.channels_last)
    for layer in network.modules() if winograd else ():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None and layer.in_channels >= 32:
            plain = (layer.kernel_size, layer.stride, layer.padding, layer.groups) == ((3, 3), (1, 1), (1, 1), 1)
            layer.forward = partial(_by_winograd, layer) if plain else layer.forward  # type: ignore[method-assign]
    return network


def _by_winograd(layer: nn.Conv2d, x: Tensor) -> Tensor:
    kernel, bias = layer.parameters()
    return wide_conv(x, kernel, bias, padding=1)
