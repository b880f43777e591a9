"""Geometry-aligned convolution (SphereSR Sec. 3.1): 13 weights at the same places around up and down faces."""

import math

import torch
from torch import Tensor

from spheresr_lib.layers.face_conv import FaceConv, live_taps, tap_offsets


def weight_places() -> Tensor:
    """The centre, an inner hexagon at 1 / sqrt(3) and an outer hexagon at 1, (13, xy), in reading order."""
    radii = [1.0, 1 / math.sqrt(3)] * 6
    places = [(r * math.cos(k * math.pi / 6), r * math.sin(k * math.pi / 6)) for k, r in enumerate(radii)]
    return torch.tensor(sorted([(0.0, 0.0), *places], key=lambda p: (-round(p[1], 6), p[0])), dtype=torch.float64)


def aligned_sharing() -> Tensor:
    """A weight on a face goes to that face. One on a vertex goes in quarters to the faces round it, bar the centre."""
    offsets = tap_offsets()
    distance = (offsets - weight_places()[:, None, None, None]).norm(dim=-1)
    on_face = distance < 1e-6
    on_vertex = ~on_face.flatten(2).any(2)[..., None, None]
    beside = (distance < 0.6) & live_taps() & (offsets.norm(dim=-1) > 0)
    return on_face.double() + (on_vertex & beside).double() / 4


class GAConv(FaceConv):
    """A face convolution whose weights keep their bearing from face to face."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__(channels_in, channels_out, aligned_sharing())
