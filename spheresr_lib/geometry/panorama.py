"""Equirectangular images that are read a rectangle at a time, so that a view computes only what lies behind it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

Reader = Callable[[range, range], Tensor]


class Panorama(ABC):
    """A batch of ERP images of one size, padded without end: wrapped in longitude, and continued over the poles."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = height, width

    @abstractmethod
    def read(self, rows: range, cols: range) -> Tensor:
        """Any rectangle of the padded images, (batch, channels, rows, cols), as floats with white at 1."""

    def whole(self, margin: int = 0) -> Tensor:
        """The complete images, with `margin` pixels of padding on every side."""
        return self.read(grown(range(self.height), margin), grown(range(self.width), margin))

    def folded(self, read_inside: Reader, rows: range, cols: range) -> Tensor:
        """Assemble a padded rectangle from reads that each stay inside the image."""
        strips = []
        for lap, run in runs(rows, self.height):
            # Beyond a pole lie the same rows in reverse, half a turn away.
            over = lap % 2
            inside = range(self.height - run.stop, self.height - run.start) if over else run
            turned = moved(cols, over * (self.width // 2))
            strip = joined([read_inside(inside, part) for _, part in runs(turned, self.width)], dim=-1)
            strips.append(strip.flip(-2) if over else strip)
        return joined(strips, dim=-2)


class Pixels(Panorama):
    """Stored images, (batch, channels, height, width). Integer pixels stay compact until they are read."""

    def __init__(self, pixels: Tensor, device: torch.device | None = None) -> None:
        super().__init__(*pixels.shape[-2:])
        self.pixels, self.device = pixels, device

    def read(self, rows: range, cols: range) -> Tensor:
        return self.folded(lambda r, c: to_float(crop(self.pixels, r, c).to(self.device)), rows, cols)


class Filtered(Panorama):
    """A panorama through an operator that needs `margin` pixels on each side and enlarges by a whole `scale`.

    The operator is given the padded rectangle and the rows that it covers.
    """

    def __init__(
        self, source: Panorama, operator: Callable[[Tensor, range], Tensor], margin: int = 0, scale: int = 1
    ) -> None:
        super().__init__(source.height * scale, source.width * scale)
        self.source, self.operator, self.margin, self.scale = source, operator, margin, scale

    def read(self, rows: range, cols: range) -> Tensor:
        down, across = (grown(covering(span, self.scale), self.margin) for span in (rows, cols))
        result = self.operator(self.source.read(down, across), down)
        return uncovered(result, rows, cols, self.scale)


class Remembered(Panorama):
    """Keeps the last rectangle that was computed, and serves any part of it again."""

    def __init__(self, source: Panorama, wraps: bool = True) -> None:
        super().__init__(source.height, source.width)
        self.source, self.wraps = source, wraps
        self.last: tuple[range, range, Tensor] | None = None

    def read(self, rows: range, cols: range) -> Tensor:
        if self.last is not None:
            kept_rows, kept_cols, pixels = self.last
            top, left = rows.start - kept_rows.start, cols.start - kept_cols.start
            left = left % self.width if self.wraps else left
            if 0 <= top <= len(kept_rows) - len(rows) and 0 <= left <= len(kept_cols) - len(cols):
                return pixels[..., top : top + len(rows), left : left + len(cols)]
        self.last = rows, cols, self.source.read(rows, cols)
        return self.last[2]


def cos_latitudes(rows: range, height: int) -> Tensor:
    """The cosine of the latitude of some rows of a padded ERP, (rows, 1)."""
    return ((torch.arange(rows.start, rows.stop) + 0.5) * (math.pi / height)).sin().abs()[:, None]


def to_float(pixels: Tensor) -> Tensor:
    """Pixels as floats with white at 1."""
    if pixels.is_floating_point():
        return pixels if pixels.dtype == torch.float64 else pixels.float()
    return pixels.float().div_(torch.iinfo(pixels.dtype).max)


def from_float(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    """Floats clipped to [0, 1] and, for an integer type, rounded to its full range."""
    clipped = pixels.clamp(0, 1)
    return (clipped if dtype.is_floating_point else clipped.mul_(torch.iinfo(dtype).max).round_()).to(dtype)


def crop(pixels: Tensor, rows: range, cols: range) -> Tensor:
    """A rectangle of the last two axes, as a view."""
    return pixels[..., rows.start : rows.stop, cols.start : cols.stop]


def trimmed(pixels: Tensor, margin: int) -> Tensor:
    """The last two axes without `margin` entries at each end."""
    return crop(pixels, *(range(margin, size - margin) for size in pixels.shape[-2:]))


def grown(span: range, margin: int) -> range:
    """A span with `margin` more at each end."""
    return range(span.start - margin, span.stop + margin)


def around(middle: int, length: int) -> range:
    """The span of this length about a place."""
    return range(middle - length // 2, middle + (length + 1) // 2)


def moved(span: range, offset: int) -> range:
    """A span shifted by `offset`."""
    return range(span.start + offset, span.stop + offset)


def covering(span: range, size: int) -> range:
    """The blocks of `size` that a span touches."""
    return range(span.start // size, (span.stop - 1) // size + 1)


def uncovered(pixels: Tensor, rows: range, cols: range, size: int) -> Tensor:
    """A rectangle, cut from the pixels of the blocks that `covering` gives for it."""
    return crop(pixels, *(moved(span, -(span.start // size) * size) for span in (rows, cols)))


def runs(span: range, period: int) -> Iterator[tuple[int, range]]:
    """Cut a span at the multiples of `period`: each piece's lap, and its place within that lap."""
    for lap in covering(span, period):
        yield lap, range(max(span.start - lap * period, 0), min(span.stop - lap * period, period))


def joined(parts: list[Tensor], dim: int) -> Tensor:
    """Concatenation that does not copy a single part."""
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim)
