"""How a low-resolution input is made from a panorama."""

import math
from typing import Literal

import numpy as np
import pyvips
import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import Filtered, Panorama, Pixels, from_float, to_float
from spheresr_lib.geometry.projections import ERP, Fisheye
from spheresr_lib.geometry.resample import Blur, Resized, reproject
from spheresr_lib.geometry.sphere import rotation

Reduction = Literal["bicubic", "fisheye", "aliased", "nearest", "noisy", "jpeg"]

SIGMA, QUALITY = 5, 75  # of the "noisy" and "jpeg" reductions

# OSRT's two lenses look at the poles. Each spans 225 degrees, and 1.875 times the ERP's height in pixels.
LENS_FOV, LENS_SIZE = 225, 1.875


def reduced(hr: Panorama, height: int, width: int, blur: Blur = 1) -> Panorama:
    """The bicubic reduction of the padded ERP, rounded to 8 bits. It is fully antialiased at a `blur` of 1."""
    return Filtered(Resized(hr, height, width, blur), lambda pixels, _: to_float(from_float(pixels, torch.uint8)))


def locally_reduced(hr: Panorama, height: int, width: int, reduction: Reduction) -> Panorama:
    """The "bicubic", "aliased" or "nearest" reduction. These can be computed a patch at a time."""
    if reduction not in ("bicubic", "aliased", "nearest"):
        raise InputError(f"patches take the bicubic, aliased or nearest reduction, not {reduction!r}")
    if reduction == "nearest":
        return _Nearest(hr, height, width)
    return reduced(hr, height, width, 0 if reduction == "aliased" else 1)


class _Nearest(Panorama):
    def __init__(self, hr: Panorama, height: int, width: int) -> None:
        super().__init__(height, width)
        self.hr = hr

    def read(self, rows: range, cols: range) -> Tensor:
        down = [row * self.hr.height // self.height for row in rows]
        across = [col * self.hr.width // self.width for col in cols]
        pixels = self.hr.read(range(down[0], down[-1] + 1), range(across[0], across[-1] + 1))
        return pixels[..., [row - down[0] for row in down], :][..., [col - across[0] for col in across]]


def reduce(hr: Tensor, scale: float, reduction: Reduction = "bicubic") -> Tensor:
    """Panoramas (batch, 3, H, W) to 8-bit inputs that are `scale` times smaller.

    "bicubic" is the benchmark protocol, "aliased" is the same kernel without antialiasing, and "fisheye" is OSRT's
    (Yu et al., CVPR 2023): the reduction happens in the two fisheye images that a camera would record.
    "nearest" keeps the top left pixel of each block, as torch does, which also shifts the picture.
    "noisy" and "jpeg" spoil the bicubic reduction afterwards.
    """
    if not 1 <= scale <= hr.shape[-2]:
        raise InputError(f"the scale of a reduction must be from 1 to the image's height, not {scale:g}")
    height, width = (round(side / scale) for side in hr.shape[-2:])
    if reduction == "fisheye":
        return from_float(_through_fisheyes(Pixels(hr), ERP(width=width, height=height)), torch.uint8)
    lr = locally_reduced(Pixels(hr), height, width, "bicubic" if reduction in ("noisy", "jpeg") else reduction).whole()
    if reduction == "noisy":
        lr = noisy(lr, SIGMA, np.random.default_rng(0))
    return from_float(compressed(lr, QUALITY) if reduction == "jpeg" else lr, torch.uint8)


def noisy(pixels: Tensor, sigma: float, rng: np.random.Generator, grey: bool = False) -> Tensor:
    """RGB images with Gaussian noise of `sigma` 8-bit levels, rounded to 8 bits. Grey noise has no colour."""
    noise = rng.normal(0, sigma / 255, pixels[:, : 1 if grey else 3].shape)
    return to_float(from_float(pixels + torch.from_numpy(noise).to(pixels), torch.uint8))


def compressed(pixels: Tensor, quality: int) -> Tensor:
    """RGB images after saving as JPEG. Below a quality of 90, the colour is subsampled."""
    images = (pyvips.Image.new_from_array(x.numpy()) for x in from_float(pixels, torch.uint8).permute(0, 2, 3, 1).cpu())
    decoded = [pyvips.Image.jpegload_buffer(image.jpegsave_buffer(Q=quality)).numpy() for image in images]
    return to_float(torch.from_numpy(np.stack(decoded))).permute(0, 3, 1, 2).to(pixels)


def _through_fisheyes(hr: Panorama, small: ERP) -> Tensor:
    directions, halves = small.rays().direction, []
    size, small_size = round(hr.height * LENS_SIZE), int(small.height * LENS_SIZE)
    for pitch, part in zip((90, -90), directions.tensor_split(2, dim=1), strict=True):
        lens = reproject(hr, Fisheye(width=size, height=size, fov=LENS_FOV, pitch=pitch))
        lens = F.interpolate(lens, (small_size, small_size), mode="bicubic", antialias=True)
        x, y, z = torch.tensordot(rotation(0, pitch, 0).T, part, dims=1)
        off_axis = torch.hypot(x, z)
        grid = (
            torch.stack([x, -z], dim=-1) * (torch.atan2(off_axis, y) / off_axis / math.radians(LENS_FOV / 2))[..., None]
        )
        halves.append(F.grid_sample(lens, grid.to(lens).expand(len(lens), -1, -1, -1), "bilinear", align_corners=False))
    return torch.cat(halves, dim=-2)
