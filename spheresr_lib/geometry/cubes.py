"""Projections made of six cube faces."""

import math
from dataclasses import dataclass

from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry import cells
from spheresr_lib.geometry.projections import Panel, Projection
from spheresr_lib.geometry.sphere import Rays

FACES = {"F": (0, 0), "R": (90, 0), "B": (180, 0), "L": (-90, 0), "U": (0, 90), "D": (0, -90)}  # yaw, pitch
LAYOUTS = {
    "c3x2": ("RLU", "DFB"),
    "c6x1": ("RLUDFB",),
    "horizon": ("FRBLUD",),
    "dice": (".U..", "LFRB", ".D.."),
}


def layout_shape(layout: str) -> tuple[int, int]:
    """The rows and columns of faces in a named layout."""
    if layout not in LAYOUTS:
        raise InputError(f"unknown layout {layout!r}; choose from {', '.join(LAYOUTS)}")
    return len(LAYOUTS[layout]), len(LAYOUTS[layout][0])


@dataclass(frozen=True, kw_only=True)
class CubeMap(Projection):
    """Six flat views of 90 degrees, arranged by a layout's name."""

    layout: str = "c3x2"

    def camera(self, a: Tensor, b: Tensor) -> Rays:
        return cells.perspective_rays(a, b, 1, 1)

    def panels(self) -> list[Panel]:
        shape = layout_shape(self.layout)
        return [
            self.grid_panel(row, col, *shape, (*FACES[face], 0))
            for row, faces in enumerate(LAYOUTS[self.layout])
            for col, face in enumerate(faces)
            if face in FACES
        ]


@dataclass(frozen=True, kw_only=True)
class EAC(Projection):
    """The equi-angular cube map: two strips of three faces, each with a border of `padding` pixels, as in ffmpeg."""

    padding: int = 2

    def camera(self, a: Tensor, b: Tensor) -> Rays:
        (u, by_a), (v, by_b) = _equi_angular(a), _equi_angular(b)
        direction, by_u, by_v = cells.perspective_rays(u, v, 1, 1)
        return Rays(direction, by_u * by_a, by_v * by_b)

    def panels(self) -> list[Panel]:
        height, width = self.height / 2 - 2 * self.padding, (self.width - 2 * self.padding) / 3
        row_edges = [0, round(self.height / 2), self.height]
        col_edges = [0, round(self.padding + width), round(self.padding + 2 * width), self.width]
        return [
            Panel(
                range(row_edges[row], row_edges[row + 1]),
                range(col_edges[col], col_edges[col + 1]),
                (row * self.height / 2 + self.padding, self.padding + col * width, height, width),
                (*FACES[face], row * (-90 if face == "B" else 90)),
            )
            for row, faces in enumerate(("LFR", "DBU"))
            for col, face in enumerate(faces)
        ]


def _equi_angular(a: Tensor) -> tuple[Tensor, Tensor]:
    """A coordinate on the flat face, and its derivative. The border is not warped."""
    u, inside = (math.pi / 4 * a).tan(), a.abs() < 1
    return u.where(inside, a), (math.pi / 4 * (1 + u * u)).where(inside, 1)
