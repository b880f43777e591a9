"""Pictures that hold only a rectangle of the sphere's ERP."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import Panorama
from spheresr_lib.geometry.projections import ERP, Panel
from spheresr_lib.geometry.resample import spots
from spheresr_lib.geometry.sphere import Rays


def is_whole_sphere(width: int, height: int) -> bool:
    """Whether a size is 2:1, give or take the pixel or two that rounding leaves."""
    return abs(width - 2 * height) <= min(2, max(1, height // 16))


class Coverage(NamedTuple):
    """A picture's size, and its place within the ERP of the whole sphere, in pixels. It may span the seam."""

    width: int
    height: int
    full_width: int
    full_height: int
    left: int = 0
    top: int = 0

    @classmethod
    def centred(cls, width: int, height: int, across: float, down: float) -> Coverage:
        """A picture that spans these degrees, about the forward direction."""
        if not (1 <= across <= 360 and 1 <= down <= 180):
            raise InputError(f"the coverage must be from 1x1 to 360x180 degrees, not {across:g}x{down:g}")
        full_width, full_height = round(width * 360 / across), round(height * 180 / down)
        return cls(width, height, full_width, full_height, (full_width - width) // 2, (full_height - height) // 2)

    @property
    def whole(self) -> bool:
        """Whether the picture is the whole sphere, from seam to seam."""
        return (self.width, self.height, self.left) == (self.full_width, self.full_height, 0)

    def resized(self, width: int, height: int) -> Coverage:
        """The same part of the sphere, for the picture at another size."""
        x, y = width / self.width, height / self.height
        full_height = round(self.full_height * y)
        top = min(round(self.top * y), full_height - height)
        return Coverage(width, height, round(self.full_width * x), full_height, round(self.left * x), top)

    def sees(self, rays: Rays) -> Tensor:
        """Which rays fall on the picture."""
        x, y, _, _ = spots(rays, self.full_height, self.full_width)
        x, y = (x + 0.5 - self.left) % self.full_width, y + 0.5 - self.top
        return (x <= self.width) & (y >= 0) & (y <= self.height)


@dataclass(frozen=True, kw_only=True)
class CroppedERP(ERP):
    """The view that shows just what a `Coverage` holds."""

    coverage: Coverage

    def panels(self) -> list[Panel]:
        part = self.coverage
        return [
            Panel(range(self.height), range(self.width), (-part.top, -part.left, part.full_height, part.full_width))
        ]


class Extended(Panorama):
    """A partial picture as a whole sphere: each edge is repeated outward, so its two ends do not meet."""

    def __init__(self, picture: Panorama, coverage: Coverage) -> None:
        super().__init__(coverage.full_height, coverage.full_width)
        self.picture, self.coverage = picture, coverage

    def _inside(self, rows: range, cols: range) -> Tensor:
        part, gap = self.coverage, (self.width - self.coverage.width) // 2
        y = (torch.arange(rows.start, rows.stop) - part.top).clamp(0, part.height - 1)
        x = ((torch.arange(cols.start, cols.stop) - part.left + gap) % self.width - gap).clamp(0, part.width - 1)
        pixels = self.picture.read(*(range(int(index.min()), int(index.max()) + 1) for index in (y, x)))
        return pixels[..., y - y.min(), :][..., x - x.min()]

    def read(self, rows: range, cols: range) -> Tensor:
        return self.folded(self._inside, rows, cols)
