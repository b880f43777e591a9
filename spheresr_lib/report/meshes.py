"""Drawings of the icosphere: as a solid, and as flat lattices of triangles."""

import math

import numpy as np
import torch
import trimesh
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.geometry.sphere import rotation


def as_trimesh(sphere: Icosphere) -> trimesh.Trimesh:
    """The mesh with outward normals, and its faces in the library's order: chart, row, column, up or down."""
    corners = torch.stack([sphere.corners(chart) for chart in sphere.charts()]).permute(0, 4, 5, 3, 1, 2)
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners.reshape(-1, 3, 3).numpy()))
    mesh.fix_normals()
    return mesh


def draw_solid(axes: Axes, mesh: trimesh.Trimesh, colours: ArrayLike, title: str = "", pitch: float = -30) -> None:
    """A convex mesh with an RGB colour per face, as seen from afar by a camera that is pitched by these degrees."""
    camera = rotation(160, pitch, 0).numpy()
    facing = -(mesh.face_normals @ camera)[:, 1]
    shaded = np.asarray(colours) * (0.7 + 0.3 * facing[:, None].clip(0, 1))
    draw_triangles(axes, (mesh.triangles @ camera)[facing > 0][..., ::2], shaded[facing > 0], title)


def lattice(rows: range, cols: range) -> np.ndarray:
    """The faces of some cells of a chart, laid flat with unit edges, (rows, cols, up or down, corner, xy)."""
    cells = np.stack(np.meshgrid(rows, cols, indexing="ij"), axis=-1)
    corners = cells[:, :, None, None] + np.array([[(0, 0), (1, 0), (0, 1)], [(1, 1), (0, 1), (1, 0)]])
    return corners @ np.array([[-0.5, -math.sqrt(3) / 2], [0.5, -math.sqrt(3) / 2]])


def draw_triangles(axes: Axes, corners: np.ndarray, colours: ArrayLike, title: str = "") -> None:
    """Flat triangles (..., 3, xy) in RGB colours (..., 3). They are outlined if there are few enough to tell apart."""
    triangles, fill = corners.reshape(-1, 3, 2), np.asarray(colours, float).reshape(-1, 3).clip(0, 1)
    edges = "0.25" if len(triangles) < 1000 else "face"
    axes.add_collection(PolyCollection(list(triangles), facecolors=fill, edgecolors=edges, linewidths=0.4))
    axes.set(aspect="equal", title=title)
    axes.margins(0.02)
    axes.set_axis_off()
