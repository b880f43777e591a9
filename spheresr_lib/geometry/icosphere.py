"""The subdivided icosahedron, as five charts of n x 2n cells, where n = 2 ** level.

A chart is a grid of (n + 1) x (2n + 1) vertices. Its cell (i, j) holds two faces: the up face with the corners
(i, j), (i + 1, j), (i, j + 1), and the down face with the corners (i + 1, j + 1), (i, j + 1), (i + 1, j).
Nothing here is tabulated for the whole sphere, so the cost follows the window or the queries, at any level.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from spheresr_lib.geometry.panorama import crop, grown, moved
from spheresr_lib.geometry.sphere import Rays, cross, dot, from_lonlat, unit

CHARTS = 5


class Window(NamedTuple):
    """A rectangle of cells in one chart. It may reach beyond the chart's edges."""

    chart: int
    rows: range
    cols: range

    def grown(self, margin: int) -> Window:
        """The window with `margin` more cells on each side."""
        return Window(self.chart, grown(self.rows, margin), grown(self.cols, margin))

    def refined(self, levels: int) -> Window:
        """The same part of the sphere, on a mesh that is finer by `levels`."""
        return Window(self.chart, *(range(span.start << levels, span.stop << levels) for span in self[1:]))


class Location(NamedTuple):
    """The face that each of N rays passes through, and the area weights of its corners (SphereSR Eq. 2)."""

    chart: Tensor
    row: Tensor
    col: Tensor
    down: Tensor  # 0 or 1
    weights: Tensor  # (3, N)

    def corners(self) -> tuple[Tensor, Tensor]:
        """The row and column of each corner in the chart's vertex grid, each (3, N)."""
        row, col, up = self.row + self.down, self.col + self.down, 1 - self.down
        return torch.stack([row, self.row + up, row]), torch.stack([col, col, self.col + up])


@dataclass(frozen=True)
class Icosphere:
    """The mesh of 20 * 4 ** level faces."""

    level: int

    @property
    def n(self) -> int:
        """Cells along one edge of the icosahedron."""
        return 1 << self.level

    @property
    def face_count(self) -> int:
        """Faces on the whole sphere."""
        return 20 * self.n**2

    def charts(self) -> list[Window]:
        """The five whole charts."""
        return [Window(chart, range(self.n), range(2 * self.n)) for chart in range(CHARTS)]

    def vertices(self, window: Window) -> Tensor:
        """A window's vertex grid, (3, rows + 1, cols + 1).

        Beyond the chart's edges the grid is continued by point reflection, so it runs on without a kink and in the
        chart's own orientation. Those vertices lie on the sphere, but are not the neighbouring charts' vertices.
        """
        rows, cols = _Reflection(window.rows, self.n), _Reflection(window.cols, 2 * self.n)
        grid = _subdivided(self.level, window.chart, rows.inside, cols.inside)
        return unit(rows.extend(cols.extend(grid).mT).mT)

    def corners(self, window: Window) -> Tensor:
        """The corners of a window's faces, (corner, 3, up or down, rows, cols)."""
        grid = self.vertices(window)
        a, b, c, d = grid[:, :-1, :-1], grid[:, 1:, :-1], grid[:, :-1, 1:], grid[:, 1:, 1:]
        return torch.stack([torch.stack(pair, dim=1) for pair in ((a, d), (b, c), (c, b))])

    def faces(self, window: Window) -> Rays:
        """Rays through a window's face centres, (3, up or down, rows, cols), with footprints of the faces' area."""
        a, b, c = self.corners(window)
        # For an equilateral face these two sides are equal and at right angles.
        return Rays(unit(a + b + c), (b + c - 2 * a) * (3**-0.25 / 2), (c - b) * (3**0.25 / 2))

    def frames(self, window: Window) -> Tensor:
        """The axes (n1, n2) at a window's vertices, (2, 3, rows + 1, cols + 1), as linear forms.

        Their products with a direction are its offset from the vertex, in edge lengths. They undo the mesh's local
        stretch, so the six neighbouring vertices form a regular hexagon, with n1 through the centre of the up face.
        """
        grid = self.vertices(window.grown(1))
        origin = grid[:, 1:-1, 1:-1]
        down, right = (grid[:, 2:, 1:-1] - grid[:, :-2, 1:-1]) / 2, (grid[:, 1:-1, 2:] - grid[:, 1:-1, :-2]) / 2
        row, col = cross(right, origin), cross(origin, down)
        return torch.stack([(row + col) * (math.sqrt(3) / 2), (col - row) / 2]) / dot(row, down)

    def locate(self, direction: Tensor) -> Location:
        """Exact point location for directions (3, N), by descent from the icosahedron.

        A direction is a positive combination w of its face's corners. The child that holds it, and its combination
        there, follow from w and the cosines of the face's edges alone.
        """
        centres, inverses = _base_faces()
        face = (direction.T @ centres).argmax(1)  # the faces of a regular solid are their centres' Voronoi cells
        w = dot(inverses[:, :, face], direction[:, None])
        cosines = torch.full_like(w, 1 / math.sqrt(5))  # of the edge opposite each corner
        # The first corner, and +1 for an up face or -1 for a down face.
        row, sign = (face % 2).double(), 1 - 2 * (face % 2).double()
        col = (face // 2 % 2) + row
        for _ in range(self.level):
            lengths = (2 * cosines).add_(2).sqrt_()  # of the sum of each edge's ends
            excess = 2 * w - (w[0] + w[1] + w[2])
            corner = (excess > 0).double()
            # On an edge's midpoint, rounding can favour two corners.
            corner[1].mul_(1 - corner[0])
            corner[2].mul_(1 - corner[0] - corner[1])
            middle = 1 - (corner[0] + corner[1] + corner[2])
            after, before = lengths.roll(-1, 0), lengths.roll(1, 0)
            kept = corner.roll(-1, 0).mul_(before).addcmul_(corner.roll(1, 0), after)
            w = kept.mul_(w).addcmul_(excess, corner.addcmul(lengths, middle, value=-0.5))
            inner = (1 + cosines[0] + cosines[1] + cosines[2]) / after.mul_(before)
            cosines = lengths.mul_(0.5).lerp_(inner, corner + middle)
            row = 2 * row + sign * (corner[1] + middle)
            col = 2 * col + sign * (corner[2] + middle)
            sign = sign * (1 - 2 * middle)
        down = (sign < 0).long()
        return Location(face // 4, row.long() - down, col.long() - down, down, w / (w[0] + w[1] + w[2]))


class _Reflection:
    """Continues the vertex lines 0 to `last` over a span of cells that may reach beyond them."""

    def __init__(self, cells: range, last: int) -> None:
        lines = torch.arange(cells.start, cells.stop + 1)
        edge = lines.clamp(0, last)
        mirror = (2 * edge - lines).clamp(0, last)
        self.inside = range(int(torch.minimum(edge, mirror).min()), int(torch.maximum(edge, mirror).max()) + 1)
        self.edge, self.mirror = edge - self.inside.start, mirror - self.inside.start
        self.ratio = (lines - edge).abs().double() / (edge - mirror).abs().clamp(min=1)

    def extend(self, grid: Tensor) -> Tensor:
        edge = grid[..., self.edge]
        return edge + (edge - grid[..., self.mirror]) * self.ratio


@cache
def _base_chart(chart: int) -> Tensor:
    """The vertex grid [[N, U(k+1), L(k+1)], [U(k), L(k), S]] of chart k at level 0."""
    ring = math.atan(0.5)
    lon = torch.tensor([[0, 72, 108], [0, 36, 0]], dtype=torch.float64) + 72 * chart
    lat = torch.tensor([[math.pi / 2, ring, -ring], [ring, -ring, -math.pi / 2]], dtype=torch.float64)
    return from_lonlat(lon.deg2rad(), lat)


@cache
def _base_faces() -> tuple[Tensor, Tensor]:
    """The 20 faces in the order (chart, cell, up or down): centres (3, 20), and inverted corners (3, corner, 20)."""
    sphere = Icosphere(0)
    corners = torch.cat([sphere.corners(chart)[..., 0, :].mT.flatten(2) for chart in sphere.charts()], dim=2)
    return corners.sum(0), torch.linalg.inv(corners.permute(2, 0, 1)).permute(1, 2, 0).contiguous()


def _subdivided(level: int, chart: int, rows: range, cols: range) -> Tensor:
    """Some rows and columns of a chart's vertices, by splitting edges at their midpoints."""
    if level == 0:
        return crop(_base_chart(chart), rows, cols)
    parent_rows, parent_cols = (range(span.start // 2, span.stop // 2 + 1) for span in (rows, cols))
    parent = _subdivided(level - 1, chart, parent_rows, parent_cols)
    grid = parent.new_empty(3, 2 * parent.shape[1] - 1, 2 * parent.shape[2] - 1)
    grid[:, ::2, ::2] = parent
    grid[:, 1::2, ::2] = parent[:, :-1] + parent[:, 1:]
    grid[:, ::2, 1::2] = parent[:, :, :-1] + parent[:, :, 1:]
    grid[:, 1::2, 1::2] = parent[:, 1:, :-1] + parent[:, :-1, 1:]
    return unit(crop(grid, moved(rows, -2 * parent_rows.start), moved(cols, -2 * parent_cols.start)))
