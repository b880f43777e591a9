"""Training pairs, made afresh at each step. Every model draws from here, so all see the same data."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.degrade import reduced
from spheresr_lib.geometry.panorama import Panorama, Pixels, Remembered, around, from_float, moved
from spheresr_lib.geometry.resample import Blur, Resized
from spheresr_lib.geometry.sphere import from_lonlat

ZONES = (16, 32)  # rows and columns of the map of where each panorama has detail


class Pair(NamedTuple):
    """A batch of panoramas and their reductions. Only the parts that are read are computed."""

    hr: Panorama
    lr: Panorama


class Spot(NamedTuple):
    """A place on an ERP, as shares of its height and width."""

    y: float
    x: float

    def square(self, panorama: Panorama, side: int) -> tuple[range, range]:
        """The rows and columns of a square of a panorama's pixels about this place."""
        return around(int(self.y * panorama.height), side), around(int(self.x * panorama.width), side)

    def direction(self) -> Tensor:
        """The same place as a direction, (3, 1)."""
        return from_lonlat(*torch.tensor([[2 * self.x - 1], [0.5 - self.y]], dtype=torch.float64) * math.pi)


class Examples:
    """Panoramas of one size, as 8-bit (3, H, 2H) tensors, to draw augmented pairs from."""

    def __init__(self, images: list[Tensor], device: torch.device | None = None) -> None:
        self.height, self.device = images[0].shape[1], device
        self.sizes = {self.height: images}

    def at(self, height: int) -> list[Tensor]:
        """All the panoramas, reduced once to this height."""
        if height not in self.sizes:
            copies = (Resized(Pixels(image[None]), height, 2 * height).whole()[0] for image in self.sizes[self.height])
            self.sizes[height] = [from_float(copy, torch.uint8) for copy in copies]
        return self.sizes[height]

    @cached_property
    def interest(self) -> np.ndarray:
        """How much each zone has to teach, (row, upside down or not, panorama, column).

        It is the zone's mean squared detail over its panorama's. Most of a panorama is sky, wall and ground that
        bicubic already gets right; PSNR is won in the rest.
        """
        maps = []
        for image in self.at(max(ZONES[0], self.height // 4)):
            grey = Pixels(image[None]).whole(1).mean(1, keepdim=True)
            detail = (
                F.adaptive_avg_pool2d((grey[..., 1:-1, 1:-1] - F.avg_pool2d(grey, 3, 1)).square(), ZONES)[0, 0] + 1e-7
            )
            maps.append((detail / detail.mean()).double().numpy())
        upright = np.stack(maps, axis=1)
        return np.stack([upright, upright[::-1]], axis=1)

    @cached_property
    def planes(self) -> Tensor:
        """Every panorama on the device, (3, panorama, H, 2H)."""
        return torch.stack(self.at(self.height), dim=1).to(self.device)

    def spot(self, rng: np.random.Generator) -> Spot:
        """A place to train on, drawn by area and by how much the panoramas have to teach at its latitude."""
        edges = np.cos(np.linspace(0, math.pi, ZONES[0] + 1))
        row = choice(rng, -np.diff(edges) * self.interest.sum((1, 2, 3)), 1)[0]
        return Spot(math.acos(rng.uniform(edges[row + 1], edges[row])) / math.pi, rng.random())

    def draw(
        self,
        rng: np.random.Generator,
        batch: int,
        lr_height: int,
        hr_height: int,
        spot: Spot | None = None,
        blur: Blur = 1,
    ) -> Pair:
        """Random panoramas, each turned about the vertical, perhaps mirrored either way, with its channels shuffled.

        With a `spot`, they are chosen and turned so that it tends to show detail. Without one, all are as likely.
        """
        weights = self.interest[int(spot.y * ZONES[0])] if spot else np.ones_like(self.interest[0])
        crops = []
        for upside_down, index, col in zip(*np.unravel_index(choice(rng, weights, batch), weights.shape), strict=True):
            mirrored = rng.random() < 0.5
            turn = (col + rng.random()) / ZONES[1] + (spot.x if spot else 0) * (1 if mirrored else -1)
            image = Pixels(self.at(hr_height)[index][None], self.device)
            crops.append(
                _Copy(image, round(turn * image.width), bool(upside_down), mirrored, rng.permutation(3).tolist())
            )
        hr = Remembered(_Batch(crops))
        return Pair(hr, Remembered(reduced(hr, lr_height, 2 * lr_height, blur)))


def choice(rng: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    """Flat indices into `weights`, drawn in proportion to them."""
    return rng.choice(weights.size, count, p=weights.ravel() / weights.sum())


class _Copy(NamedTuple):
    image: Panorama
    turn: int
    upside_down: bool
    mirrored: bool
    channels: list[int]

    def planes(self, rows: range, cols: range) -> list[Tensor]:
        down = range(self.image.height - rows.stop, self.image.height - rows.start) if self.upside_down else rows
        across = range(-cols.stop, -cols.start) if self.mirrored else cols
        pixels = self.image.read(down, moved(across, self.turn))[0].flip([1] * self.upside_down + [2] * self.mirrored)
        return [pixels[channel] for channel in self.channels]


class _Batch(Panorama):
    def __init__(self, copies: list[_Copy]) -> None:
        super().__init__(copies[0].image.height, copies[0].image.width)
        self.copies = copies

    def read(self, rows: range, cols: range) -> Tensor:
        return torch.stack([plane for copy in self.copies for plane in copy.planes(rows, cols)]).unflatten(0, (-1, 3))
