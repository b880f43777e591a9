"""Training a fixed-scale network on patches, with the loss that its paper uses."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from torch import Tensor

from spheresr_lib.degrade import Reduction, locally_reduced, reduced
from spheresr_lib.geometry.cubes import FACES
from spheresr_lib.geometry.panorama import Panorama, Remembered, around, grown, trimmed
from spheresr_lib.geometry.projections import ERP, Perspective, Projection
from spheresr_lib.geometry.resample import Resized, Viewed
from spheresr_lib.geometry.sphere import rotation
from spheresr_lib.models.fixed_scale import FixedScale, scaled
from spheresr_lib.objectives.examples import Examples, Pair, Spot
from spheresr_lib.objectives.objective import Objective, distance

Grid = Literal["erp", "cube"]

BORDER = 2  # input pixels at a patch's edge, which lack context and are not scored


class Patch(NamedTuple):
    """A rectangle of a pair's input."""

    pair: Pair
    rows: range
    cols: range

    def at(self, panorama: Panorama, scale: int) -> Tensor:
        """The same rectangle of either panorama, resampled to `scale` times the input's size."""
        resized = Resized(panorama, self.pair.lr.height * scale, self.pair.lr.width * scale)
        return resized.read(scaled(self.rows, scale), scaled(self.cols, scale))


class PlanarObjective(Objective):
    """Square patches of `patch` input pixels, drawn from the ERP or from a cube's faces."""

    model: FixedScale

    def __init__(
        self, model: FixedScale, patch: int = 48, batch: int = 16, grid: Grid = "erp", reduction: Reduction = "bicubic"
    ) -> None:
        super().__init__()
        self.model, self.patch, self.batch, self.grid, self.reduction = model, patch, batch, grid, reduction

    def draw(self, examples: Examples, rng: np.random.Generator) -> Patch:
        """This step's patches."""
        height = examples.height // self.model.scale
        spot = examples.spot(rng)
        hr = examples.draw(rng, self.batch, height, height * self.model.scale, spot).hr
        pair = Pair(hr, Remembered(locally_reduced(hr, height, 2 * height, self.reduction)))
        pair, _, (row, col) = on_grid(pair, spot, self.grid)
        rows, cols = around(row, self.patch), around(col, self.patch)
        pair.lr.read(grown(rows, 3), grown(cols, 3))  # computed once; the reads below lie within it
        return Patch(pair, rows, cols)

    def images(self, patch: Patch) -> list[tuple[Tensor, Tensor]]:
        """The network's image and the truth, for each level that it is trained at."""
        results = []
        for output in self.model.pyramid(self.model.input_for(patch.pair.lr, patch.rows, patch.cols)):
            scale = output.shape[-1] // len(patch.cols)
            inner = Patch(patch.pair, grown(patch.rows, -BORDER), grown(patch.cols, -BORDER))
            image = self.model.compose(inner.at(patch.pair.lr, scale), trimmed(output, BORDER * scale))
            results.append((image, inner.at(patch.pair.hr, scale)))
        return results

    def forward(self, examples: Examples, rng: np.random.Generator, progress: float) -> Tensor:
        losses = [distance(image - truth, self.model.loss) for image, truth in self.images(self.draw(examples, rng))]
        return sum(losses[1:], losses[0])


def on_grid(pair: Pair, spot: Spot, grid: Grid) -> tuple[Pair, Projection, tuple[int, int]]:
    """A pair on the ERP, or on the cube face that holds a spot; its reduction's projection; and the spot's pixel."""
    height, width = pair.lr.height, pair.lr.width
    if grid == "erp":
        return pair, ERP(width=width, height=height), (int(spot.y * height), int(spot.x * width))
    seen = {turn: rotation(*turn, 0).T @ spot.direction()[:, 0] for turn in FACES.values()}
    yaw, pitch = max(seen, key=lambda turn: float(seen[turn][1]))
    x, y, z = seen[yaw, pitch].tolist()
    side = max(1, width // 4)
    view, large = Perspective(width=side, height=side, yaw=yaw, pitch=pitch), side * round(pair.hr.height / height)
    hr = Remembered(Viewed(pair.hr, replace(view, width=large, height=large)), wraps=False)
    pixel = int((1 - z / y) * side / 2), int((1 + x / y) * side / 2)
    return Pair(hr, Remembered(reduced(hr, side, side), wraps=False)), view, pixel
