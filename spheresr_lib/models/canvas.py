"""Views of a panorama through a network with a bounded receptive field, which runs only on what they show."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from spheresr_lib.geometry.blocked import Foreseen, resizer
from spheresr_lib.geometry.panorama import Panorama
from spheresr_lib.geometry.projections import Projection, Tile
from spheresr_lib.geometry.resample import Resized, is_resize, sample, spots
from spheresr_lib.geometry.sphere import Rays

BLOCK, BLOCKS_KEPT, STACKED = (128, 1024), 160, 8  # in enlarged pixels, for views that turn or bend
SPARSE = 16  # a view's pixels between the rays that tell which blocks it needs
POLAR = math.sin(math.radians(60))  # beyond this latitude, two columns together are no wider than a row


class Canvas:
    """Paints tiles from `enlarged(lr)`, and keeps what later tiles and views may need.

    Near a pole, one pixel of a view can span many of the input's columns. Where it spans two or more, it is painted
    from an input with half as many.
    """

    def __init__(self, enlarged: Callable[[Panorama], Panorama], lr: Panorama) -> None:
        self.lr, self.resize = lr, resizer(enlarged(lr), lr)
        thinned = Resized(lr, lr.height, 2 * math.ceil(lr.width / 4))
        self.sources = [Foreseen(enlarged(each), BLOCK, BLOCKS_KEPT, STACKED) for each in (lr, thinned)]
        self.view: Projection | None = None

    def paint(self, tile: Tile) -> Tensor:
        """A tile of any view."""
        if is_resize(tile.view):
            return self.resize(tile)
        if tile.view != self.view:
            self._expect(tile.view)
        rays = tile.rays()
        masks = self._served(rays.flat())
        if masks[0].all():
            return sample(self.sources[0], rays)
        pairs = zip(self.sources, masks, strict=True)
        parts = torch.cat([sample(source, rays.flat().take(mask)) for source, mask in pairs if mask.any()], dim=2)
        order = torch.cat([mask.nonzero()[:, 0] for mask in masks]).to(parts.device)
        return parts.index_copy(2, order, parts).unflatten(2, rays.direction.shape[1:])

    def _served(self, rays: Rays) -> tuple[Tensor, Tensor]:
        """Which rays the input serves, and which the thinned one."""
        thin = rays.direction[2].abs() > POLAR
        if thin.any():
            thin &= spots(rays, self.lr.height, self.lr.width).span_x >= 2
        return ~thin, thin

    def _expect(self, view: Projection) -> None:
        tiles = (Tile(view, panel, panel.rows[::SPARSE], panel.cols[::SPARSE]) for panel in view.panels())
        self.view, rays = view, Rays(*torch.cat([torch.stack(tile.rays().flat()) for tile in tiles], dim=2))
        for source, mask in zip(self.sources, self._served(rays), strict=True):
            source.expect(rays.take(mask))
