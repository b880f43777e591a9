"""SphereSR's multi-scale loss (Eq. 6), on the whole sphere as in the paper, or on patches of a chart."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere, Location, Window
from spheresr_lib.geometry.resample import sample
from spheresr_lib.geometry.sphere import Rays, cross, dot, unit, vector
from spheresr_lib.layers.sliif import Queries
from spheresr_lib.models.spheresr import SphereSR, vertex_frames
from spheresr_lib.objectives.examples import Examples, Pair, Spot
from spheresr_lib.objectives.objective import Objective, distance

FOCUSED = 0.75  # the share of the steps after `focus` that take the benchmark's reduction


class Encoded(NamedTuple):
    """One step's panoramas, and their features on some windows."""

    pair: Pair
    spot: Spot
    windows: list[Window]
    features: Tensor


class SphereObjective(Objective):
    """Compare the decoded image with the truth at random rays, whose cells come from many output sizes.

    Args:
        scales: The reductions to learn from; each step takes one at random.
        patch: Cells along each side of the window that a step encodes; None for the whole sphere.
        batch, queries: Panoramas per step, and rays per panorama.
        truth: The largest magnification whose detail is asked for. Finer detail is mostly noise to the gradient.
        jitter: The share of steps whose input size is off the scale by up to half an octave, as users' inputs are.
        aliased: The share of steps whose input is reduced with too narrow a kernel, as some users' inputs are.
        focus: From this share of the training on, most steps reduce by exactly the last of the scales, with the
            benchmark's kernel. A small network that must serve every kind of input is weaker on the usual one.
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
        truth: int = 16,
        jitter: float = 0,
        aliased: float = 0,
        focus: float = 1,
        loss: str = "l1",
    ) -> None:
        super().__init__()
        self.model, self.scales, self.patch, self.batch, self.queries = model, scales, patch, batch, queries
        self.truth, self.jitter, self.aliased, self.focus, self.loss = truth, jitter, aliased, focus, loss

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        return self.pixel_loss(self.encode(examples, rng, progress), rng)

    def draw(self, examples: Examples, rng: np.random.Generator, progress: float) -> tuple[Pair, Spot]:
        """This step's panoramas, and the place on them to train at."""
        scale, spot = int(rng.choice(self.scales)), examples.spot(rng)
        octaves = rng.uniform(-0.5, 0.5) if rng.random() < self.jitter else 0
        blur = rng.uniform(0.2, 0.9) if rng.random() < self.aliased else 1
        if progress >= self.focus and rng.random() < FOCUSED:
            scale, octaves, blur = self.scales[-1], 0, 1
        lr_height = max(1, round(examples.height / scale * 2**octaves))
        hr_height = min(examples.height, examples.height * self.truth // scale)
        return examples.draw(rng, self.batch, lr_height, hr_height, spot if self.patch else None, blur), spot

    def encode(self, examples: Examples, rng: np.random.Generator, progress: float) -> Encoded:
        """Draw this step's panoramas and windows, and encode them."""
        pair, spot = self.draw(examples, rng, progress)
        sphere = self.model.mesh(pair.lr.height)
        windows = [window_around(sphere, spot, self.patch)] if self.patch else sphere.charts()
        return Encoded(pair, spot, windows, self.model.encode(pair.lr, windows))

    def pixel_loss(self, encoded: Encoded, rng: np.random.Generator) -> Tensor:
        """The first term of Eq. 6."""
        (hr, lr), finer = encoded.pair, self.model.decoder.refinement
        # Cells of every magnification from 1.4 to 16, but mostly the large ones, whose truth holds the most detail.
        sizes = torch.from_numpy(math.pi / lr.height / 2 ** rng.triangular(0.5, 3, 4, self.queries))
        sphere = Icosphere(self.model.mesh(lr.height).level + finer)
        queries = random_queries(sphere, [window.refined(finer) for window in encoded.windows], sizes, rng)
        output = self.model.decoder(self.model.decoder.joint_table(encoded.features, len(encoded.windows)), queries)
        return distance(self.model.compose(sample(lr, queries.rays), output) - sample(hr, queries.rays), self.loss)


def window_around(sphere: Icosphere, spot: Spot, size: int) -> Window:
    """A square of cells round a spot, pushed back into its chart where it would overhang."""
    face = sphere.locate(spot.direction())
    spans = []
    for middle, side in ((face.row, sphere.n), (face.col, 2 * sphere.n)):
        length = min(size, side)
        start = int((middle - length // 2).clamp(0, side - length))
        spans.append(range(start, start + length))
    return Window(int(face.chart), *spans)


def random_queries(sphere: Icosphere, windows: list[Window], sizes: Tensor, rng: np.random.Generator) -> Queries:
    """Rays through random points of random faces, which weighs the loss by area. Half have an ERP pixel's footprint
    of the given size; the others have a square one at any angle, as in the middle of a perspective or fisheye view."""
    count, rows, cols = len(sizes), len(windows[0].rows), len(windows[0].cols)
    window, row, col, down = (torch.from_numpy(rng.integers(end, size=count)) for end in (len(windows), rows, cols, 2))
    location = Location(window, row, col, down, torch.from_numpy(rng.dirichlet((1, 1, 1), count).T))
    points = torch.cat([sphere.vertices(window).flatten(1) for window in windows], dim=1)
    direction = unit((points[:, _vertices(windows, location)] * location.weights).sum(1))

    parallel = vector(direction[1], -direction[0], 0)  # east, of length cos(lat)
    east = unit(parallel)
    north = cross(direction, east)
    square = torch.from_numpy(rng.random(count) < 0.5)
    angle = torch.from_numpy(rng.uniform(0, math.pi, count)) * square
    side_x = (east * angle.cos() + north * angle.sin()) * torch.where(square, 1, dot(parallel, east))
    rays = Rays(direction, side_x * sizes, (north * angle.cos() - east * angle.sin()) * sizes)
    return queries_at(sphere, windows, location, rays)


def queries_at(sphere: Icosphere, windows: list[Window], location: Location, rays: Rays) -> Queries:
    """Rays tied to the table of some windows. `location` counts charts, rows and columns within those windows."""
    places, frames = charts.ring_places(location), vertex_frames(sphere, windows)
    return Queries(rays, _vertices(windows, location), places, location.weights, frames)


def _vertices(windows: list[Window], location: Location) -> Tensor:
    row, col = location.corners()
    return (location.chart * (len(windows[0].rows) + 1) + row) * (len(windows[0].cols) + 1) + col
