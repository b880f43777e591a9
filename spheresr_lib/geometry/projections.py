"""Projections: which direction each pixel of an image shows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import torch
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry import cells
from spheresr_lib.geometry.panorama import covering, moved
from spheresr_lib.geometry.sphere import Rays, rotation
from spheresr_lib.limits import check_fov


class Panel(NamedTuple):
    """A part of an image that one camera fills: all of it, one lens of two, or one face of a cube."""

    rows: range
    cols: range
    box: tuple[float, float, float, float]  # top, left, height and width of the square [-1, 1]^2, in pixels
    turn: tuple[float, float, float] = (0, 0, 0)  # the camera's yaw, pitch and roll


@dataclass(frozen=True, kw_only=True)
class Projection(ABC):
    """An image size and orientation (in degrees). A subclass gives `camera`, and `panels` if it has several."""

    width: int
    height: int
    yaw: float = 0
    pitch: float = 0
    roll: float = 0

    def __post_init__(self) -> None:
        if not all(isinstance(side, Integral) and side > 0 for side in (self.width, self.height)):
            raise InputError(f"the size must be two positive whole numbers, not {self.width}x{self.height}")
        if not all(map(math.isfinite, self.turn)):
            raise InputError(f"yaw, pitch and roll must be finite, not {self.turn}")
        if not all(panel.rows and panel.cols and min(panel.box[2:]) > 0 for panel in self.panels()):
            raise InputError(f"{self.width}x{self.height} is too small for {type(self).__name__}")

    @property
    def turn(self) -> tuple[float, float, float]:
        """Yaw, pitch and roll."""
        return self.yaw, self.pitch, self.roll

    @abstractmethod
    def camera(self, a: Tensor, b: Tensor) -> Rays:
        """The direction in the camera's frame at the point (a, b) of a panel, and its derivatives by a and by b."""

    def shows(self, a: Tensor, b: Tensor) -> Tensor | None:
        """Which points of a panel belong to the picture; None if all do."""
        return None

    def panels(self) -> list[Panel]:
        """The image's cameras."""
        return [self.grid_panel(0, 0, 1, 1)]

    def grid_panel(
        self, row: int, col: int, rows: int, cols: int, turn: tuple[float, float, float] = (0, 0, 0)
    ) -> Panel:
        """One cell of the image, divided evenly into rows and columns."""
        height, width = self.height / rows, self.width / cols
        return Panel(
            range(round(row * height), round((row + 1) * height)),
            range(round(col * width), round((col + 1) * width)),
            (row * height, col * width, height, width),
            turn,
        )

    def tiles(self, size: int | None = None) -> Iterator[Tile]:
        """Tiles that cover every panel, at most `size` pixels a side, in an order that keeps neighbours together."""
        for panel in self.panels():
            yield from Tile(self, panel, panel.rows, panel.cols).split(size or max(self.width, self.height))

    def pixel_sizes(self) -> tuple[float, float]:
        """About the smallest and the largest of the pixels' longer sides, in radians."""
        points, (_, _, height, width) = torch.linspace(-0.99, 0.99, 9, dtype=torch.float64), self.panels()[0].box
        direction, by_a, by_b = self.camera(points[None], points[:, None])
        sizes = Rays(direction, by_a * (2 / width), by_b * (2 / height)).size()
        return float(sizes.min()), float(sizes.max())

    def rays(self) -> Rays:
        """Every pixel's ray, (3, height, width). Pixels outside all panels hold zeros."""
        whole = torch.zeros(3, 3, self.height, self.width, dtype=torch.float64)
        for tile in self.tiles():
            tile.of(whole).copy_(torch.stack(tile.rays()))
        return Rays(*whole)

    def visible(self) -> Tensor:
        """Which pixels belong to the picture, (height, width)."""
        whole = torch.zeros(self.height, self.width, dtype=torch.bool)
        for tile in self.tiles():
            shown = tile.visible()
            tile.of(whole)[...] = True if shown is None else shown
        return whole

    def weights(self) -> Tensor:
        """The solid angle that each pixel shows, (height, width): the weights of the WS metrics."""
        return self.rays().solid_angle() * self.visible()


@dataclass(frozen=True)
class Tile:
    """A rectangle of pixels within one panel of a view."""

    view: Projection
    panel: Panel
    rows: range
    cols: range

    def split(self, size: int) -> Iterator[Tile]:
        """Cut the longer side, at `size` times a power of two, until no side is longer than `size`."""
        axis, span = ("rows", self.rows) if len(self.rows) >= len(self.cols) else ("cols", self.cols)
        if len(span) <= size:
            yield self
            return
        middle = size << ((len(span) - 1) // size).bit_length() - 1
        for half in (span[:middle], span[middle:]):
            yield from (replace(self, rows=half) if axis == "rows" else replace(self, cols=half)).split(size)

    def block(self, size: int) -> Tile:
        """This tile, grown to the squares of `size` that it touches in its panel."""

        def squared(span: range, whole: range) -> range:
            squares = covering(moved(span, -whole.start), size)
            return whole[squares.start * size : squares.stop * size]

        return replace(self, rows=squared(self.rows, self.panel.rows), cols=squared(self.cols, self.panel.cols))

    def of(self, image: Tensor) -> Tensor:
        """This tile's part of an image of shape (..., height, width), as a view."""
        return image[..., self.rows.start : self.rows.stop, self.cols.start : self.cols.stop]

    def points(self) -> tuple[Tensor, Tensor]:
        """The pixel centres' a, as a row, and b, as a column."""
        top, left, height, width = self.panel.box
        y, x = (torch.arange(r.start, r.stop, r.step, dtype=torch.float64) + 0.5 for r in (self.rows, self.cols))
        return (2 * (x - left) / width - 1)[None], (1 - 2 * (y - top) / height)[:, None]

    def rays(self) -> Rays:
        """The pixels' rays in the world's frame, (3, rows, cols)."""
        direction, by_a, by_b = self.view.camera(*self.points())
        rays = Rays(direction, by_a * (2 / self.panel.box[3]), by_b * (2 / self.panel.box[2]))
        if any(self.view.turn) or any(self.panel.turn):
            return rays.turned(rotation(*self.view.turn) @ rotation(*self.panel.turn))
        return rays

    def visible(self) -> Tensor | None:
        """Which pixels belong to the picture; None if all do."""
        return self.view.shows(*self.points())


@dataclass(frozen=True, kw_only=True)
class ERP(Projection):
    """Equirectangular: longitude across, latitude up."""

    def camera(self, a: Tensor, b: Tensor) -> Rays:
        return cells.erp_rays(a, b)


@dataclass(frozen=True, kw_only=True)
class Perspective(Projection):
    """A flat view with square pixels. `fov` is horizontal, from edge to edge."""

    fov: float = 90

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fov(self.fov)

    def camera(self, a: Tensor, b: Tensor) -> Rays:
        half_width = math.tan(math.radians(self.fov) / 2)
        return cells.perspective_rays(a, b, half_width, half_width * self.height / self.width)


@dataclass(frozen=True, kw_only=True)
class Fisheye(Projection):
    """A circular fisheye that touches all four edges; `fov` spans its diameter."""

    fov: float = 180
    lens: str = "equidistant"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fov(self.fov, self.lens)

    def camera(self, a: Tensor, b: Tensor) -> Rays:
        return cells.fisheye_rays(a, b, self.fov, cells.LENSES[self.lens])

    def shows(self, a: Tensor, b: Tensor) -> Tensor:
        return a * a + b * b <= 1


@dataclass(frozen=True, kw_only=True)
class DualFisheye(Fisheye):
    """The back view on the left and the front view on the right."""

    def panels(self) -> list[Panel]:
        return [self.grid_panel(0, 0, 1, 2, (180, 0, 0)), self.grid_panel(0, 1, 1, 2)]
