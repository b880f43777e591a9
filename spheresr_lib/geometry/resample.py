"""Bicubic resampling on the sphere (Keys, a = -0.5). The kernel widens to the output pixel wherever it minifies."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.geometry.panorama import Panorama, joined, moved
from spheresr_lib.geometry.projections import ERP, Projection, Tile
from spheresr_lib.geometry.sphere import Rays, to_lonlat

Painter = Callable[[Tile], Tensor]
Blur = float | tuple[float, float]  # one width, or one down and one across

TAPS_AT_ONCE, PIXELS_AT_ONCE = 1 << 20, 1 << 22
TILE = 256
READ_SIDE, BAND = 2048, 64  # of a resize: pixels a side that are read at once, and that one dense product makes
REACHES = torch.tensor([size << shift for shift in range(20) for size in (2, 3)], dtype=torch.int32)


def cubic(distance: Tensor) -> Tensor:
    """The kernel, which is zero from a distance of 2."""
    far = distance.abs().neg_().add_(2).clamp_(min=0)
    less = far - 1
    near = less.clamp(min=0)
    return less.mul_(far.square_()).mul_(0.5).addcmul_(near * near, near.sub_(0.5), value=-2)


class Resized(Panorama):
    """A panorama at another size. `blur` widens the kernel; below 1, a reduction aliases."""

    def __init__(self, source: Panorama, height: int, width: int, blur: Blur = 1) -> None:
        super().__init__(height, width)
        self.source, self.blur = source, blur if isinstance(blur, tuple) else (blur, blur)
        self.steps = source.height / height, source.width / width

    def behind(self, rows: range, cols: range) -> tuple[range, range]:
        """The rectangle of the source that a read takes."""
        if self.steps == self.blur == (1, 1):
            return rows, cols
        (top, _), (left, _) = map(_bands, (rows, cols), self.steps, self.blur, strict=True)
        return top, left

    def read(self, rows: range, cols: range) -> Tensor:
        if self.steps == self.blur == (1, 1):
            return self.source.read(rows, cols)
        tall, wide = (max(1, int(READ_SIDE / max(1, step))) for step in self.steps)
        if len(rows) > tall:
            return joined([self.read(rows[i : i + tall], cols) for i in range(0, len(rows), tall)], dim=-2)
        if len(cols) > wide:
            return joined([self.read(rows, cols[i : i + wide]) for i in range(0, len(cols), wide)], dim=-1)
        (top, down), (left, across) = map(_bands, (rows, cols), self.steps, self.blur, strict=True)
        pixels = self.source.read(top, left).contiguous()
        with torch.autocast(pixels.device.type, enabled=False):
            pixels = joined([pixels[..., taps] @ weights.to(pixels).T for taps, weights in across], dim=-1)
            return joined([weights.to(pixels) @ pixels[..., taps, :] for taps, weights in down], dim=-2)


def _bands(span: range, step: float, blur: float) -> tuple[range, list[tuple[slice, Tensor]]]:
    """The source pixels behind a span, and for each `BAND` of it, which of them it takes and with what weights."""
    stretch, bands = max(1, max(1, step) * blur), []
    for first in span[::BAND]:
        whole, part = divmod((first + 0.5) * step - 0.5, 1)
        taps, weights = _band(part, min(BAND, span.stop - first), step, stretch)
        bands.append((moved(taps, int(whole)), weights))
    start = bands[0][0].start
    return range(start, bands[-1][0].stop), [(slice(t.start - start, t.stop - start), w) for t, w in bands]


@lru_cache(maxsize=256)
def _band(first: float, count: int, step: float, stretch: float) -> tuple[range, Tensor]:
    with torch.inference_mode(False):  # what is cached must serve later training too
        centres = first + torch.arange(count, dtype=torch.float64) * step
        taps = range(math.floor(first - 2 * stretch) + 1, math.ceil(centres[-1] + 2 * stretch))
        weights = cubic((torch.arange(taps.start, taps.stop) - centres[:, None]) / stretch)
        return taps, weights / weights.sum(1, keepdim=True)


class Spots(NamedTuple):
    """Where rays fall on an ERP's pixel grid, and how many pixels their footprints span (at least one)."""

    x: Tensor
    y: Tensor
    span_x: Tensor
    span_y: Tensor


def spots(rays: Rays, height: int, width: int) -> Spots:
    """Find rays on an ERP of the given size. Pixel centres are at whole numbers."""
    (x, y, _), side_x, side_y = rays
    lon, lat = to_lonlat(rays.direction)
    cos2 = (x * x + y * y).clamp_(min=1e-24)
    span_lon = torch.hypot(y * side_x[0] - x * side_x[1], y * side_y[0] - x * side_y[1]) / cos2
    span_lat = torch.hypot(side_x[2], side_y[2]) * cos2.rsqrt()
    # On a pole, every way across the footprint is a change of latitude, and it spans all longitudes.
    on_pole = cos2 < 1e-20
    if on_pole.any():
        span_lat, span_lon = torch.where(on_pole, rays.size(), span_lat), span_lon.masked_fill(on_pole, math.inf)
    return Spots(
        (lon / (2 * math.pi) + 0.5) * width - 0.5,
        (0.5 - lat / math.pi) * height - 0.5,
        (span_lon * (width / (2 * math.pi))).clamp_(1, max(1, width / 2)),
        (span_lat * (height / math.pi)).clamp_(1, max(1, height / 2)),
    )


def sample(panorama: Panorama, rays: Rays, antialias: bool = True) -> Tensor:
    """The panorama's colour over each ray's footprint, (batch, channels, *query). Gradients reach the panorama."""
    width = panorama.width
    x, y, span_x, span_y = spots(rays.flat(), panorama.height, width)
    if not antialias:
        span_x = span_y = torch.ones_like(x)
    x = x - ((x - x[len(x) // 2]) / width).round() * width  # one rectangle, even across the seam
    return _sampled(panorama, Spots(x, y, span_x, span_y)).unflatten(2, rays.direction.shape[1:])


def _sampled(panorama: Panorama, places: Spots) -> Tensor:
    x, y, span_x, span_y = places
    reach_x, reach_y = _reach(span_x), _reach(span_y)
    col, row = x.floor().int(), y.floor().int()
    rows, cols = (range(int((c - r).min()) + 1, int((c + r).max()) + 1) for c, r in ((row, reach_y), (col, reach_x)))
    if len(rows) * len(cols) > PIXELS_AT_ONCE and row.min() < row.max():
        # Round a pole, a small tile covers the panorama's whole width. So it is read a few rows at a time.
        north = row <= (row.min() + row.max()) // 2
        halves = [_sampled(panorama, Spots(*(part[side] for part in places))) for side in (north, ~north)]
        return torch.cat(halves, dim=2)[..., (~north).int().argsort(stable=True).argsort().to(halves[0].device)]
    pixels = panorama.read(rows, cols)
    table = pixels.permute(2, 3, 0, 1).flatten(2).flatten(0, 1).contiguous()
    table = table if table.dtype == torch.float64 else table.float()
    start = (row - rows.start) * len(cols) + (col - cols.start)
    columns = [
        start,
        (x - col).to(table.dtype),
        (y - row).to(table.dtype),
        span_x.to(table.dtype),
        span_y.to(table.dtype),
    ]

    # Rays that need the same number of taps are gathered together.
    kind = reach_x.long() * (2 * panorama.height + 8) + reach_y
    if kind.min() == kind.max():
        values = _gather(table, len(cols), int(reach_x[0]), int(reach_y[0]), columns)
    else:
        kind, order = kind.sort()
        groups = order.split(kind.unique_consecutive(return_counts=True)[1].tolist())
        parts = [
            _gather(table, len(cols), int(reach_x[group[0]]), int(reach_y[group[0]]), [c[group] for c in columns])
            for group in groups
        ]
        values = table.new_empty(len(order), table.shape[1]).index_copy(0, order.to(table.device), torch.cat(parts))
    return values.T.unflatten(0, pixels.shape[:2])


def _reach(span: Tensor) -> Tensor:
    """Taps on each side of a kernel, rounded up to one of a few sizes."""
    if span.max() <= 1 + 1e-6:
        return torch.full_like(span, 2, dtype=torch.int32)
    return REACHES[torch.bucketize((2 * span - 1e-5).ceil().int(), REACHES)]


def _gather(table: Tensor, stride: int, reach_x: int, reach_y: int, columns: list[Tensor]) -> Tensor:
    across, down = (torch.arange(1 - r, r + 1, dtype=torch.int32, device=table.device) for r in (reach_x, reach_y))
    offsets = (down[:, None] * stride + across).flatten()
    parts = []
    chunk = max(1, TAPS_AT_ONCE // len(offsets))
    for start, x, y, span_x, span_y in zip(*(c.to(table.device).split(chunk) for c in columns), strict=True):
        wx, wy = cubic((across[:, None] - x) / span_x), cubic((down[:, None] - y) / span_y)
        weights = table.new_empty(len(start), len(offsets))
        torch.mul(wy.div_(wy.sum(0))[:, None], wx.div_(wx.sum(0)), out=weights.T.unflatten(0, (len(down), -1)))
        parts.append(F.embedding_bag(start[:, None] + offsets, table, per_sample_weights=weights, mode="sum"))
    return joined(parts, dim=0)


def is_resize(view: Projection) -> bool:
    """Whether a view's pixels line up with an ERP's rows and columns."""
    return isinstance(view, ERP) and not any(view.turn)


def as_resize(panorama: Panorama, tile: Tile) -> tuple[Resized, range, range]:
    """A tile of such a view, as a rectangle of the whole panorama at the view's size."""
    top, left, height, width = map(round, tile.panel.box)
    return Resized(panorama, height, width), moved(tile.rows, -top), moved(tile.cols, -left)


def resample(panorama: Panorama, tile: Tile) -> Tensor:
    """One tile of any view of a panorama, (batch, channels, rows, cols)."""
    if is_resize(tile.view):
        resized, rows, cols = as_resize(panorama, tile)
        return resized.read(rows, cols)
    return sample(panorama, tile.rays())


class Viewed(Panorama):
    """A view with one camera, to be read like a panorama. Beyond its edges, the projection simply goes on."""

    def __init__(self, source: Panorama, view: Projection) -> None:
        super().__init__(view.height, view.width)
        self.source, self.view = source, view

    def read(self, rows: range, cols: range) -> Tensor:
        return resample(self.source, Tile(self.view, self.view.panels()[0], rows, cols))


def assemble(view: Projection, paint: Painter, tile_size: int = TILE) -> Tensor:
    """A whole view, (batch, channels, height, width), from a function that paints tiles. Blank pixels are zero."""
    image = None
    for tile in view.tiles(tile_size):
        pixels, shown = paint(tile), tile.visible()
        if image is None:
            image = pixels.new_zeros(*pixels.shape[:2], view.height, view.width)
        tile.of(image).copy_(pixels if shown is None else pixels * shown.to(pixels.device))
    assert image is not None
    return image


def reproject(panorama: Panorama, view: Projection) -> Tensor:
    """Any view of a panorama by bicubic resampling."""
    return assemble(view, lambda tile: resample(panorama, tile))
