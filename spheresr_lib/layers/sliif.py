"""The spherical local implicit image function (SphereSR Sec. 3.2)."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.cells import equivalent_cell
from spheresr_lib.geometry.charts import RING
from spheresr_lib.geometry.panorama import joined
from spheresr_lib.geometry.sphere import Rays, dot

CACHED = 3 << 19  # activations that the MLP works on at once, so that they stay in a processor's cache


class Queries(NamedTuple):
    """N rays, each tied to the three corners of its face."""

    rays: Rays
    vertex: Tensor  # (3, N): rows of a table of vertices
    place: Tensor  # (3, N): the face's place in each corner's ring
    weights: Tensor  # (3, N): area weights
    frames: Tensor  # (2, 3, vertices): the axes of the table's vertices

    def part(self, span: slice) -> Queries:
        """Some of the queries."""
        return Queries(
            self.rays.take(span), self.vertex[:, span], self.place[:, span], self.weights[:, span], self.frames
        )


class Decoder(nn.Module, ABC):
    """Turns face features into a table with a row per vertex, and rows of that table into colours."""

    refinement = 0  # levels by which the table's mesh is finer than the features'
    follows_face = False  # whether a corner's prediction depends on which of its faces the ray is in

    @abstractmethod
    def table(self, features: Tensor) -> Tensor:
        """(batch, 2C, rows + 2, cols + 2) to (batch, vertices of rows x cols cells, entries)."""

    @abstractmethod
    def predict(self, table: Tensor, queries: Queries) -> Tensor:
        """Each corner's own prediction, (batch, 3 * N, channels)."""

    def joint_table(self, features: Tensor, windows: int) -> Tensor:
        """One table for each picture's several windows, which follow each other along the batch."""
        return self.table(features).unflatten(0, (-1, windows)).flatten(1, 2)

    def forward(self, table: Tensor, queries: Queries) -> Tensor:
        """The corners' predictions blended by area (Eq. 2), (batch, channels, N)."""
        predictions = (
            self.predict(table, queries).unflatten(1, (3, -1)).to(torch.promote_types(table.dtype, torch.float32))
        )
        return (predictions * queries.weights[..., None].to(predictions)).sum(1).mT


def rings(features: Tensor) -> Tensor:
    """The six faces round each vertex, (batch, vertices, 6, C), from features with a border of one cell."""
    faces = features.permute(0, 2, 3, 1).unflatten(3, (2, -1))
    rows, cols = faces.shape[1] - 1, faces.shape[2] - 1
    return torch.stack([faces[:, 1 + i : 1 + i + rows, 1 + j : 1 + j + cols, down] for i, j, down in RING], 3).flatten(
        1, 2
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` for (batch, N, C), as a 1 x 1 convolution: more than twice as fast on some processors."""
    return F.conv2d(inputs[:, :, None].permute(0, 3, 1, 2), weight[..., None, None], bias).permute(0, 2, 3, 1)[:, :, 0]


class SLIIF(Decoder):
    """An MLP of `layers` layers that sees a vertex's ring of faces, the ray's polar offset from it, and the cell.

    With `ring="face"`, as in the paper, the ring and the angle start at the ray's own face, so the image jumps a little
    at every edge. With `ring="vertex"` they start at a face that is fixed for each vertex, and the image is continuous.
    """

    def __init__(self, channels: int, hidden: int, layers: int, octaves: int, ring: str, channels_out: int = 3) -> None:
        super().__init__()
        self.octaves, self.follows_face = octaves, {"face": True, "vertex": False}[ring]
        # The first layer, split in two: its larger part runs once per vertex and not once per query.
        self.from_ring = nn.Linear(6 * channels, hidden)
        self.from_position = nn.Linear(4 * octaves + 2, hidden, bias=False)
        nn.init.uniform_(self.from_position.weight, -1, 1)  # as loud as the features from the start
        self.hidden = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(layers - 2))
        self.last = nn.Linear(hidden, channels_out)

    def table(self, features: Tensor) -> Tensor:
        starts = range(6 if self.follows_face else 1)
        by_place = self.from_ring.weight.unflatten(1, (6, -1))
        weight = torch.cat([by_place.roll(start, dims=1).flatten(1) for start in starts])
        return linear(rings(features).flatten(2), weight, self.from_ring.bias.repeat(len(starts)))

    def position(self, queries: Queries) -> Tensor:
        """gamma(r), gamma(theta) and the cell, for each corner of each query, (3 * N, 4 * octaves + 2)."""
        axes = queries.frames.transpose(0, 1).flatten(0, 1).index_select(1, queries.vertex.flatten()).view(3, 2, 3, -1)
        offset, side_x, side_y = (dot(axes, part.to(axes.dtype)) for part in queries.rays)
        if self.follows_face:
            turn = queries.place.to(axes.dtype) * (math.pi / 3)
            cos, sin = turn.cos(), turn.sin()
            offset, side_x, side_y = (
                torch.stack([x * cos - y * sin, x * sin + y * cos]) for x, y in (offset, side_x, side_y)
            )
        r = (offset[0] * offset[0] + offset[1] * offset[1]).sqrt()
        code = offset.new_empty(4 * self.octaves + 2, *r.shape)
        # Each octave doubles the angles (pi r, theta) of the one before.
        cos = torch.stack([(math.pi * r).cos(), offset[0] / r.clamp(min=1e-20)])
        sin = torch.stack([(math.pi * r).sin(), offset[1] / r.clamp(min=1e-20)])
        for octave in range(self.octaves):
            code[4 * octave : 4 * octave + 2], code[4 * octave + 2 : 4 * octave + 4] = sin, cos
            cos, sin = cos * cos - sin * sin, 2 * sin * cos
        code[1:-2:2] *= 2 * r  # theta has no limit at the vertex, so its terms fade out there
        code[-2:] = equivalent_cell(side_x, side_y)
        return code.flatten(1).T.contiguous()

    def predict(self, table: Tensor, queries: Queries) -> Tensor:
        index = 6 * queries.vertex + queries.place if self.follows_face else queries.vertex
        rows = table.reshape(len(table), -1, self.from_ring.out_features)
        code = self.position(queries).to(self.from_position.weight)
        at_once = len(code) if torch.is_grad_enabled() or not code.is_cpu else CACHED // rows.shape[2]
        parts = zip(index.flatten().to(table.device).split(at_once), code.split(at_once), strict=True)
        return joined([self._rest(rows.index_select(1, part), part_code) for part, part_code in parts], dim=1)

    def _rest(self, x: Tensor, code: Tensor) -> Tensor:
        x = x.add_(linear(code[None], self.from_position.weight))
        for layer in self.hidden:
            x = linear(x.relu_(), layer.weight, layer.bias)  # type: ignore[arg-type]
        return linear(x.relu_(), self.last.weight, self.last.bias)
