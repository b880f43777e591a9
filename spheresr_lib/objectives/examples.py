"""Training pairs, made afresh at each step. Every model draws from here, so all see the same data."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spheresr_lib.degrade import reduced
from spheresr_lib.geometry.panorama import Panorama, Pixels, Remembered, from_float, moved
from spheresr_lib.geometry.resample import Resized


class Pair(NamedTuple):
    """A batch of panoramas and their reductions. Only the parts that are read are computed."""

    hr: Panorama
    lr: Panorama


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

    def draw(self, rng: np.random.Generator, batch: int, lr_height: int, hr_height: int, blur: float = 1) -> Pair:
        """Random panoramas, each turned about the vertical, perhaps mirrored either way, with its channels shuffled."""
        images = self.at(hr_height)
        hr = Remembered(_Augmented([images[i] for i in rng.integers(len(images), size=batch)], rng, self.device))
        return Pair(hr, Remembered(reduced(hr, lr_height, 2 * lr_height, blur)))


class _Augmented(Panorama):
    def __init__(self, images: list[Tensor], rng: np.random.Generator, device: torch.device | None) -> None:
        super().__init__(*images[0].shape[1:])
        self.images = [Pixels(image[None], device) for image in images]
        self.turns = rng.integers(self.width, size=len(images)).tolist()
        self.mirrors = [[axis for axis in (2, 3) if rng.random() < 0.5] for _ in images]
        self.channels = [rng.permutation(3).tolist() for _ in images]

    def read(self, rows: range, cols: range) -> Tensor:
        crops = []
        for image, turn, axes, channels in zip(self.images, self.turns, self.mirrors, self.channels, strict=True):
            down = range(self.height - rows.stop, self.height - rows.start) if 2 in axes else rows
            across = range(-cols.stop, -cols.start) if 3 in axes else cols
            pixels = image.read(down, moved(across, turn))
            crops += (pixels.flip(axes) if axes else pixels)[0].unbind()
            crops[-3:] = [crops[channel - 3] for channel in channels]
        return torch.stack(crops).unflatten(0, (-1, 3))
