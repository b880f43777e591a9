"""How the five charts meet: their padding, and which chart owns a shared vertex.

Features have the shape (batch * 5, 2 * C, n, 2n): a cell's first C channels are its up face, the rest its down face.
`as_rows` gives the paper's picture of the same data, with up and down faces in alternate rows.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor

from spheresr_lib.geometry.icosphere import CHARTS, Icosphere, Location

# The six faces round vertex (i, j), as (row step, column step, down): from the up face of cell (i, j), clockwise
# as seen from the sphere's centre.
RING = ((0, 0, 0), (0, -1, 1), (0, -1, 0), (-1, -1, 1), (-1, 0, 0), (-1, 0, 1))


def unfold(sphere: Icosphere, chart: Tensor, row: Tensor, col: Tensor, down: Tensor) -> Tensor:
    """The face found at a place in or beside a chart, when its neighbours are unfolded across the shared edges.

    Faces are numbered in the order (chart, row, column, up or down). Where five faces meet, one is found twice.
    """
    n = 3 * sphere.n  # centroids lie at thirds of a cell
    chart, u, v = torch.broadcast_tensors(chart, 3 * row + 1 + down, 3 * col + 1 + down)
    place = torch.stack([chart, u, v])
    while True:
        k, u, v = place
        crossings = (
            ((u < 0) & (v < n), (k + 1, u + v, -u)),  # turned about the north pole
            ((u > n) & (v > n), (k - 1, u + v - 2 * n, 3 * n - u)),  # turned about the south pole
            (u < 0, (k + 1, u + n, v - n)),
            (u > n, (k - 1, u - n, v + n)),
            (v < 0, (k - 1, -v, u + v)),
            (v > 2 * n, (k + 1, 3 * n - v, u + v - n)),
        )
        if not any(crosses.any() for crosses, _ in crossings):
            return ((k % CHARTS * sphere.n + u // 3) * 2 * sphere.n + v // 3) * 2 + u % 3 - 1
        for crosses, beyond in reversed(crossings):
            place = torch.where(crosses, torch.stack(beyond), place)


@lru_cache(maxsize=4)
def padded_faces(sphere: Icosphere, device: torch.device | None = None) -> Tensor:
    """The faces of each chart and of a border of one cell, (5, n + 2, 2n + 2, up or down)."""
    with torch.inference_mode(False):  # a table that is cached during inference must still serve training
        spans = range(CHARTS), range(-1, sphere.n + 1), range(-1, 2 * sphere.n + 1), range(2)
        return unfold(sphere, *torch.meshgrid(*map(torch.tensor, spans), indexing="ij")).to(device)


def as_faces(features: Tensor) -> Tensor:
    """Chart features as a list of faces, (batch, face, C)."""
    return features.permute(0, 2, 3, 1).reshape(len(features) // CHARTS, -1, features.shape[1] // 2)


def as_charts(faces: Tensor, rows: int, cols: int) -> Tensor:
    """The inverse of `as_faces`."""
    return faces.reshape(-1, rows, cols, 2 * faces.shape[-1]).permute(0, 3, 1, 2)


def as_rows(features: Tensor) -> Tensor:
    """Chart features as (batch * 5, C, 2n, 2n), with up faces in even rows and down faces in odd rows."""
    return features.unflatten(1, (2, -1)).permute(0, 2, 3, 1, 4).flatten(2, 3)


def sphere_of(features: Tensor) -> Icosphere:
    """The mesh that whole charts of features lie on."""
    return Icosphere(round(math.log2(features.shape[-2])))


def pad(features: Tensor) -> Tensor:
    """Give each chart one cell (two rows of faces, and one column) from its neighbours on every side."""
    index = padded_faces(sphere_of(features), features.device)
    return as_charts(as_faces(features).index_select(1, index.flatten()), *index.shape[1:3])


def owned_corners(sphere: Icosphere, location: Location) -> tuple[Tensor, Tensor, Tensor]:
    """The chart, row and column of each corner, (3, N), such that a vertex has one name from whichever side.

    A chart owns its left and lower edges; chart 0 owns the poles.
    """
    n, chart = sphere.n, location.chart.expand(3, -1)
    row, col = location.corners()
    top, right = row == 0, col == 2 * n
    if not (top | right).any():
        return chart, row, col
    pole = (top & (col == 0)) | (right & (row == n))
    along = row + col  # the way from the north pole, by the upper edge and then the right one
    given = top | right
    return (
        torch.where(given, (chart + 1) % CHARTS, chart).masked_fill(pole, 0),
        torch.where(given, along.clamp(max=n), row),
        torch.where(given, (along - n).clamp(min=0), col),
    )


def ring_places(location: Location) -> Tensor:
    """Where each ray's face stands in the `RING` of each of its corners, (3, N)."""
    return (3 * location.down + torch.tensor([[0], [4], [2]])) % 6
