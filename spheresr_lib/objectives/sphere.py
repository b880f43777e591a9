"""SphereSR's multi-scale loss (Eq. 6), on the whole sphere as in the paper, or on patches of a chart."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import CHARTS, Icosphere, Location, Window
from spheresr_lib.geometry.resample import sample
from spheresr_lib.geometry.sphere import Rays, cross, dot, unit, vector
from spheresr_lib.layers.sliif import Queries
from spheresr_lib.models.spheresr import SphereSR, vertex_frames
from spheresr_lib.objectives.examples import Examples, Pair
from spheresr_lib.objectives.objective import Objective, distance


class SphereObjective(Objective):
    """Compare the decoded image with the truth at random rays, whose cells come from many output sizes.

    Args:
        scales: The reductions to learn from; each step takes one at random.
        patch: Cells along each side of the window that a step encodes; None for the whole sphere.
        batch, queries: Panoramas per step, and rays per panorama.
        jitter: The share of steps whose input size is off the scale by up to half an octave, as users' inputs are.
        loss: See `distance`.
    """

    model: SphereSR

    def __init__(
        self,
        model: SphereSR,
        scales: Sequence[int] = (8,),
        patch: int | None = None,
        batch: int = 1,
        queries: int = 65536,
        jitter: float = 0,
        loss: str = "l1",
    ) -> None:
        super().__init__()
        self.model, self.scales, self.patch, self.batch = model, scales, patch, batch
        self.queries, self.jitter, self.loss = queries, jitter, loss

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        pair = self.draw(examples, rng)
        sphere, finer = self.model.mesh(pair.lr.height), self.model.decoder.refinement
        windows = sphere.charts() if self.patch is None else [random_window(sphere, self.patch, rng)]
        features = self.model.encode(pair.lr, windows)
        # Cells of every magnification from 1.4 to 16, but mostly the large ones, whose truth holds the most detail.
        sizes = math.pi / pair.lr.height / 2 ** rng.triangular(0.5, 3, 4, self.queries)
        refined = [window.refined(finer) for window in windows]
        queries = random_queries(Icosphere(sphere.level + finer), refined, torch.from_numpy(sizes), rng)
        output = self.model.decoder(self.model.table(features, windows), queries)
        error = self.model.compose(sample(pair.lr, queries.rays), output) - sample(pair.hr, queries.rays)
        return distance(error, self.loss)

    def draw(self, examples: Examples, rng: np.random.Generator) -> Pair:
        """This step's panoramas."""
        scale = int(rng.choice(self.scales))
        octaves = rng.uniform(-0.5, 0.5) if rng.random() < self.jitter else 0
        lr_height = max(1, round(examples.height / scale * 2**octaves))
        # A patch takes its truth at four times the input's size: finer detail cannot be predicted, and is slow to crop.
        hr_height = examples.height if self.patch is None else min(examples.height, examples.height * 4 // scale)
        return examples.draw(rng, self.batch, lr_height, hr_height)


def random_window(sphere: Icosphere, size: int, rng: np.random.Generator) -> Window:
    """A square of cells inside a chart, pushed back in where it would overhang, so that edges get their share."""
    spans = []
    for side in (sphere.n, 2 * sphere.n):
        length = min(size, side)
        start = int(np.clip(rng.integers(side + 1) - length // 2, 0, side - length))
        spans.append(range(start, start + length))
    return Window(int(rng.integers(CHARTS)), *spans)


def random_queries(sphere: Icosphere, windows: list[Window], sizes: Tensor, rng: np.random.Generator) -> Queries:
    """Rays through random points of random faces, which weighs the loss by area. Half have an ERP pixel's footprint
    of the given size; the others have a square one at any angle, as in the middle of a perspective or fisheye view."""
    count, rows, cols = len(sizes), len(windows[0].rows), len(windows[0].cols)
    window, row, col, down = (torch.from_numpy(rng.integers(end, size=count)) for end in (len(windows), rows, cols, 2))
    location = Location(window, row, col, down, torch.from_numpy(rng.dirichlet((1, 1, 1), count).T))
    corner_row, corner_col = location.corners()
    vertex = (window * (rows + 1) + corner_row) * (cols + 1) + corner_col
    points = torch.cat([sphere.vertices(window).flatten(1) for window in windows], dim=1)
    direction = unit((points[:, vertex] * location.weights).sum(1))

    parallel = vector(direction[1], -direction[0], 0)  # east, of length cos(lat)
    east = unit(parallel)
    north = cross(direction, east)
    square = torch.from_numpy(rng.random(count) < 0.5)
    angle = torch.from_numpy(rng.uniform(0, math.pi, count)) * square
    side_x = (east * angle.cos() + north * angle.sin()) * torch.where(square, 1, dot(parallel, east))
    rays = Rays(direction, side_x * sizes, (north * angle.cos() - east * angle.sin()) * sizes)
    return Queries(rays, vertex, charts.ring_places(location), location.weights, vertex_frames(sphere, windows))
