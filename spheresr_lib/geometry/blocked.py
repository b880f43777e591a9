"""Costly panoramas, which are computed in blocks as they are read."""

import math
from collections import OrderedDict

from torch import Tensor

from spheresr_lib.geometry.panorama import Panorama, Reader, Remembered, crop, grown, joined, moved, runs
from spheresr_lib.geometry.projections import Tile
from spheresr_lib.geometry.resample import TILE, Painter, as_resize, resample, spots
from spheresr_lib.geometry.sphere import Rays


class Blocked(Panorama):
    """A panorama in blocks of `size`. The latest `kept` blocks are not redone.

    It is computed up to `margin` rows beyond each pole. A read that goes further is folded over the pole.
    """

    def __init__(
        self, compute: Reader, height: int, width: int, size: tuple[int, int], kept: int, margin: int = 0
    ) -> None:
        super().__init__(height, width)
        self.compute, self.size, self.kept, self.margin = compute, size, kept, margin
        self.blocks: OrderedDict[tuple[int, int], Tensor] = OrderedDict()

    def read(self, rows: range, cols: range) -> Tensor:
        if rows.start < -self.margin or rows.stop > self.height + self.margin:
            return self.folded(self.read, rows, cols)
        across = [piece for _, inside in runs(cols, self.width) for piece in runs(inside, self.size[1])]
        strips = [
            joined([crop(self._block(row, col), down, part) for col, part in across], dim=-1)
            for row, down in runs(moved(rows, self.margin), self.size[0])
        ]
        return joined(strips, dim=-2)

    def stack(self, row: int, col: int) -> range:
        """The rows of the blocks that are computed in one piece with this one."""
        return range(row, row + 1)

    def _block(self, row: int, col: int) -> Tensor:
        if (row, col) not in self.blocks:
            stack, (tall, wide) = self.stack(row, col), self.size
            rows = grown(range(self.height), self.margin)[stack.start * tall : stack.stop * tall]
            parts = self.compute(rows, range(self.width)[col * wide :][:wide]).split(tall, dim=-2)
            for each, part in zip(stack, parts, strict=True):
                self.blocks[each, col] = part.clone() if len(stack) > 1 else part  # a view would keep them all alive
        self.blocks.move_to_end((row, col))
        while len(self.blocks) > self.kept:
            self.blocks.popitem(last=False)
        return self.blocks[row, col]


class Foreseen(Blocked):
    """Low blocks, which follow a view's outline closely. Up to `stacked` that it needs share one margin of `source`."""

    def __init__(self, source: Panorama, size: tuple[int, int], kept: int, stacked: int) -> None:
        super().__init__(source.read, source.height, source.width, size, kept)
        self.stacked, self.needed = stacked, set[tuple[int, int]]()

    def expect(self, rays: Rays) -> None:
        """Say where the next reads will fall. That changes their cost, and not their result."""
        x, y, *_ = spots(rays, self.height, self.width)
        rows, cols = y.clamp(min=0) // self.size[0], x.clamp(min=0) // self.size[1]
        self.needed = set(zip(rows.long().tolist(), cols.long().tolist(), strict=True))

    def stack(self, row: int, col: int) -> range:
        def pending(other: int) -> bool:
            return (other, col) in self.needed and (other, col) not in self.blocks

        first, last = row, row
        while last - first + 1 < self.stacked and (pending(last + 1) or pending(first - 1)):
            first, last = (first, last + 1) if pending(last + 1) else (first - 1, last)
        return range(first, last + 1)


def resizer(enlarged: Panorama, lr: Panorama) -> Painter:
    """A painter for plain resizes of what was enlarged from `lr`, which it reads about `TILE` input pixels square.

    Each read serves whole tiles and has its own margin, so none is needed twice however large the picture.
    """
    latest = Remembered(enlarged)

    def paint(tile: Tile) -> Tensor:
        side = TILE << min(3, max(0, round(math.log2(tile.panel.box[2] / lr.height))))
        resized, rows, cols = as_resize(latest, tile.block(side))
        latest.read(*resized.behind(rows, cols))
        return resample(latest, tile)

    return paint
