"""SphereSR's feature loss (Sec. 3.3): the sphere's features should hold what planar teachers have learned."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.icosphere import Icosphere, Window
from spheresr_lib.geometry.panorama import around, grown, trimmed
from spheresr_lib.geometry.projections import Tile
from spheresr_lib.geometry.sphere import Rays
from spheresr_lib.layers.folding import folded
from spheresr_lib.layers.sliif import SLIIF, Queries
from spheresr_lib.models.baselines.edsr import EDSR
from spheresr_lib.models.spheresr import SphereSR
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.planar import BORDER, Grid, Patch, on_grid
from spheresr_lib.objectives.sphere import Encoded, SphereObjective, queries_at

WEIGHT, START = 0.3, 0.2  # lambda, and the share of the training that runs without it
PIXELS_PER_CELL = 0.7  # along one side, at the default mesh level


class FeatureObjective(SphereObjective):
    """The multi-scale loss, plus a masked distance to two frozen EDSRs' features: one on the ERP, one on a cube face.

    Each teacher has a SLIIF head of its own, which turns the sphere's features into the teacher's, pixel by pixel.
    """

    def __init__(self, model: SphereSR, erp: EDSR, cube: EDSR, **sampling: Any) -> None:
        super().__init__(model, **sampling)
        self.teachers = nn.ModuleDict({"erp": erp, "cube": cube}).requires_grad_(False)
        options = model.architecture.options
        shape = options["width"], options["hidden"], 2, options["octaves"], options["ring"]
        self.heads = nn.ModuleDict(
            {
                grid: SLIIF(*shape, teacher.architecture.options["width"])
                for grid, teacher in (("erp", erp), ("cube", cube))
            }
        )

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        encoded = self.encode(examples, rng, progress)
        loss = self.pixel_loss(encoded, rng)
        if progress < START:
            return loss
        return loss + WEIGHT * (self.feature_loss(encoded, "erp") + self.feature_loss(encoded, "cube"))

    def feature_loss(self, encoded: Encoded, grid: Grid) -> Tensor:
        """L_feat for one teacher, on the part of its grid that this step has encoded."""
        teacher, head = self.teachers[grid], self.heads[grid]
        assert isinstance(teacher, EDSR)
        assert isinstance(head, SLIIF)
        pair, view, middle = on_grid(encoded.pair, encoded.spot, grid)
        rows, cols = range(view.height), range(view.width)
        if self.patch:
            rows, cols = (around(place, round(self.patch * PIXELS_PER_CELL)) for place in middle)
        with torch.no_grad():
            features = teacher.features(teacher.input_for(pair.lr, grown(rows, BORDER), grown(cols, BORDER)))
            patch, output = Patch(pair, rows, cols), trimmed(folded(teacher.tail, features), BORDER * teacher.scale)
            error = teacher.compose(patch.at(pair.lr, teacher.scale), output) - patch.at(pair.hr, teacher.scale)
            target = trimmed(features, BORDER).float()
            mask = feature_mask(target, F.avg_pool2d(error.abs().mean(1, keepdim=True), teacher.scale))
        rays = Tile(view, view.panels()[0], rows, cols).rays().flat()
        queries, inside = queries_within(self.model.mesh(encoded.pair.lr.height), encoded.windows, rays)
        converted = head(head.joint_table(encoded.features, len(encoded.windows)), queries)
        each = ((converted - target.flatten(2)).abs() * mask.flatten(2)).mean((0, 1))
        # The gain puts features in the image's units, as it does the teacher's output.
        return teacher.gain * (each * inside.to(each)).sum() / inside.sum().clamp(min=1)


def feature_mask(features: Tensor, error: Tensor) -> Tensor:
    """A spatial map, high where the teacher's error is low, times a channel vector of pooled features; mean 1."""
    spatial = torch.exp(-error / (error.mean((2, 3), keepdim=True) + 1e-6))
    mask = spatial * features.abs().mean((2, 3), keepdim=True)
    return mask / (mask.mean((1, 2, 3), keepdim=True) + 1e-12)


def queries_within(sphere: Icosphere, windows: list[Window], rays: Rays) -> tuple[Queries, Tensor]:
    """Rays (3, N) tied to one window or to the five charts, and which of them really fall there."""
    face, (chart, rows, cols) = sphere.locate(rays.direction), windows[0]
    place = torch.stack([face.chart - chart, face.row - rows.start, face.col - cols.start])
    held = place.clamp(min=0).minimum(torch.tensor([[len(windows)], [len(rows)], [len(cols)]]) - 1)
    location = face._replace(chart=held[0], row=held[1], col=held[2])
    return queries_at(sphere, windows, location, rays), (held == place).all(0)
