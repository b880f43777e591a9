"""Batches of patches for `Fast`, cut and reduced on the device in a few operations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.degrade import compressed, noisy
from spheresr_lib.geometry.panorama import cos_latitudes, from_float, to_float
from spheresr_lib.geometry.resample import cubic
from spheresr_lib.models.fast import LOOK, SCALE
from spheresr_lib.objectives.examples import ZONES, Examples, choice
from spheresr_lib.objectives.planar import BORDER

# The shares of mixed inputs that have each flaw. The first three exclude one another.
ALIASED, BLURRED, FISHEYE, NOISY, COMPRESSED = 0.2, 0.12, 0.06, 0.17, 0.25
REACH = 2  # input pixels that the benchmark's kernel takes in beyond a patch; a wider one is cut off there


class Batch(NamedTuple):
    """Inputs with `LOOK` pixels to spare, their rows' cosines of latitude, and the truth at x4 within `BORDER`."""

    inputs: Tensor
    cos_lat: Tensor
    truth: Tensor


class Places(NamedTuple):
    """For each patch: its panorama, and the corner of a pixel there that is its centre."""

    panorama: Tensor
    row: Tensor
    col: Tensor


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Each patch is mirrored either way at random, and has its channels shuffled.

    Attributes:
        scales: Reductions of the training pictures; each batch takes one at random.
        turned: The share of patches that are turned by any angle, which makes edges that the pictures lack.
        warp: Turned patches are also stretched along any axis and raised to a power, each by up to this factor.
        negative: The share whose brightness is inverted.
        mixed: Whether inputs have the flaws of real pictures, or all come from the benchmark's reduction.
    """

    scales: Sequence[float] = (4, 4, 4, 4, 4.2, 4.45, 4.7, 5, 5.3, 5.7, 6.1, 6.5, 7, 7.5, 8, 8)
    patch: int = 64
    batch: int = 96
    turned: float = 0.4
    warp: float = 1
    negative: float = 0.5
    mixed: bool = False

    def draw(self, examples: Examples, rng: np.random.Generator) -> Batch:
        """One batch."""
        scale, side, turned = float(rng.choice(self.scales)), self.patch + 2 * LOOK, round(self.turned * self.batch)
        places = places_for(examples, rng, self.batch)
        source = squares(examples.planes, places, 2 * math.ceil((side / 2 + REACH) * scale))
        latitudes = places.row[:, None] + _centres(side, scale, source.device)
        cos_lat = (latitudes * (math.pi / examples.height)).sin().abs()[:, None, :, None]
        if turned:
            source[:turned], cos_lat[:turned] = _turned(source[:turned], rng, self.warp), 1
        blurs = random_blurs(rng, cos_lat[:, 0, side // 2, 0].cpu().numpy()) if self.mixed else np.ones((2, 1))
        inputs = to_float(from_float(resampled(source, side, scale, blurs), torch.uint8))
        truth = resampled(source, (self.patch - 2 * BORDER) * SCALE, scale / SCALE, np.ones((2, 1))).clamp_(0, 1)
        inputs, cos_lat, truth = self._varied(Batch(inputs, cos_lat, truth), rng)
        return Batch(_spoilt(inputs, rng) if self.mixed else inputs, cos_lat, truth)

    def _varied(self, batch: Batch, rng: np.random.Generator) -> Batch:
        chances = np.array([0.5, 0.5, self.negative])[:, None, None, None, None]
        down, across, negative = torch.from_numpy(rng.random((3, self.batch, 1, 1, 1)) < chances).to(batch.truth.device)
        order = torch.from_numpy(rng.random((self.batch, 3, 1, 1)).argsort(1)).to(batch.truth.device)

        def varied(x: Tensor) -> Tensor:
            x = torch.where(down, x.flip(2), x)
            x = torch.where(across, x.flip(3), x).gather(1, order.expand_as(x))
            return torch.where(negative, 1 - x, x)

        return Batch(varied(batch.inputs), torch.where(down, batch.cos_lat.flip(2), batch.cos_lat), varied(batch.truth))


def places_for(examples: Examples, rng: np.random.Generator, count: int) -> Places:
    """Drawn by area and by the root of `Examples.interest`. With RMSE, that weighs all errors about alike."""
    weights = np.sqrt(examples.interest[:, 0]) * cos_latitudes(range(ZONES[0]), ZONES[0]).numpy()[..., None]
    row, index, col = np.unravel_index(choice(rng, weights, count), weights.shape)
    corners = (np.stack([row, col]) + rng.random((2, count))) * (examples.height / ZONES[0])
    return Places(*torch.from_numpy(np.vstack([index, corners.astype(np.int64)])).to(examples.planes.device))


def squares(planes: Tensor, places: Places, side: int) -> Tensor:
    """Squares of an even side from the padded panoramas, (patch, 3, side, side), as `Panorama.read` gives them."""
    height, width = planes.shape[2:]
    steps = torch.arange(-side // 2, side // 2, device=planes.device)
    rows = (places.row[:, None] + steps) % (2 * height)
    starts = (places.panorama[:, None] * height + rows.minimum(2 * height - 1 - rows)) * width
    cols = (places.col[:, None] + steps)[:, None]
    pixels = torch.where((rows >= height)[..., None], (cols + width // 2) % width, cols % width).add_(starts[..., None])
    return to_float(planes.flatten(1)[:, pixels].transpose(0, 1).contiguous())


def resampled(source: Tensor, side: int, step: float, blurs: np.ndarray) -> Tensor:
    """The middle of each square, as `Resized` gives it. `blurs` is (down and across, patch or 1)."""
    distances = _centres(side, step, source.device)[:, None] - _centres(source.shape[-1], 1, source.device)
    weights = cubic(distances / torch.from_numpy(blurs * step).to(source).clamp(min=1)[..., None, None, None])
    down, across = weights / weights.sum(-1, keepdim=True)
    return down @ (source.flatten(1, 2) @ across[:, 0].mT).unflatten(1, (3, -1))


def random_blurs(rng: np.random.Generator, cos_lat: np.ndarray) -> np.ndarray:
    """The width of each patch's kernel, down and across, where the benchmark's is 1."""
    count = len(cos_lat)
    aliased, blurred, plain = rng.uniform(-0.4, 0.9, count).clip(0), rng.uniform(1.05, 1.5, count), np.ones(count)
    # Lenses that look at the poles alias a little, and near the poles have fewer pixels across than the ERP.
    fisheye = 0.75 * plain, (0.75 / (np.arcsin(cos_lat) + 1e-6)).clip(max=4)
    kinds = np.array([(aliased, aliased), (blurred, blurred), fisheye, (plain, plain)])
    shares = np.array([ALIASED, BLURRED, FISHEYE, 1 - ALIASED - BLURRED - FISHEYE])
    return kinds[choice(rng, shares, count), :, np.arange(count)].T


def _centres(count: int, step: float, device: torch.device) -> Tensor:
    return (torch.arange(count, device=device) - (count - 1) / 2) * step


def _turns(rng: np.random.Generator, count: int) -> np.ndarray:
    angles = rng.uniform(0, 2 * math.pi, count)
    return np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)


def _turned(source: Tensor, rng: np.random.Generator, warp: float) -> Tensor:
    maps = _turns(rng, len(source))
    if warp != 1:
        maps[..., 0] *= warp ** rng.random((len(source), 1))  # read more widely, so that the truth stays sharp
        maps = maps @ _turns(rng, len(source))
        source = source ** torch.from_numpy(warp ** rng.uniform(-1, 1, (len(source), 3, 1, 1))).to(source)
    grid = F.affine_grid(F.pad(torch.from_numpy(maps), (0, 1)).to(source), list(source.shape), align_corners=False)
    return F.grid_sample(source, grid, "bicubic", "reflection", align_corners=False)


def _spoilt(inputs: Tensor, rng: np.random.Generator) -> Tensor:
    """Some patches get noise of one strength, and some are saved together, as one tall JPEG."""
    if chosen := np.flatnonzero(rng.random(len(inputs)) < NOISY).tolist():
        inputs[chosen] = noisy(inputs[chosen], rng.uniform(1, 9), rng, grey=rng.random() < 0.3)
    if chosen := np.flatnonzero(rng.random(len(inputs)) < COMPRESSED).tolist():
        tall = compressed(inputs[chosen].transpose(0, 1).flatten(1, 2)[None], int(rng.integers(55, 97)))
        inputs[chosen] = tall[0].unflatten(1, (len(chosen), -1)).transpose(0, 1)
    return inputs
