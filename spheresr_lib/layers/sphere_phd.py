"""SpherePHD (Lee et al., 2019): its weight sharing and, separately, its call-table data structure."""

from functools import lru_cache

import torch
from torch import Tensor

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.layers.face_conv import FaceConv, live_taps


def turned_sharing() -> Tensor:
    """Ten weights, one per tap; the down kernel is the up kernel turned by 180 degrees."""
    up = torch.eye(15, dtype=torch.float64)[live_taps()[0].flatten()].unflatten(1, (5, 3))
    return torch.stack([up, up.flip(1, 2)], dim=1)


class PHDConv(FaceConv):
    """A face convolution with SpherePHD's weight sharing."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__(channels_in, channels_out, turned_sharing())


@lru_cache(maxsize=2)
def call_table(sphere: Icosphere, device: torch.device | None = None) -> Tensor:
    """The ten faces under each face's kernel, (up or down, cell, 10), in the kernel's reading order."""
    with torch.inference_mode(False):
        rows = charts.padded_faces(sphere, device).transpose(2, 3).flatten(1, 2)
        windows = rows.unfold(1, 5, 1).unfold(2, 3, 1)
        return torch.stack([windows[:, down::2][..., live_taps()[down]].flatten(0, 2) for down in range(2)])


def call_table_conv(layer: FaceConv, features: Tensor) -> Tensor:
    """`layer(charts.pad(features))` the way SpherePHD computes it: stack ten neighbours, then a matrix product."""
    faces, table = charts.as_faces(features), call_table(charts.sphere_of(features), features.device)
    results = []
    for neighbours, kernel, live in zip(table, layer.kernels(), live_taps(), strict=True):
        stacked = faces.index_select(1, neighbours.flatten()).view(len(faces), len(neighbours), -1)
        results.append(torch.nn.functional.linear(stacked, kernel[:, :, live].mT.flatten(1), layer.bias))
    return charts.as_charts(torch.stack(results, dim=2), *features.shape[-2:])
