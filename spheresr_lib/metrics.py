"""PSNR and SSIM, plain and weighted to the sphere. Images are (channels, height, width), integer or float in [0, 1].

Scores use BT.601 luma unless `channels="rgb"`, and crop no border. The WS scores equal the NTIRE 2023 scorer's.
"""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.panorama import trimmed

Channels = Literal["luma", "rgb"]

LUMA = (65.481, 128.553, 24.966)
WINDOW, SIGMA = 11, 1.5
STRIP = 128  # rows scored at once, to stay in the cache


def planes(image: Tensor, channels: Channels = "luma") -> Tensor:
    """The planes that are scored, on the scale 0 to 255 and not rounded. Grey counts as RGB; alpha is ignored."""
    rgb = (image[:3] if len(image) >= 3 else image[:1].expand(3, -1, -1)).float()
    white = 1 if image.is_floating_point() else torch.iinfo(image.dtype).max
    if channels == "rgb":
        return rgb * (255 / white)
    red, green, blue = (share / white for share in LUMA)
    return (rgb[0] * red).add_(rgb[1], alpha=green).add_(rgb[2], alpha=blue).add_(16)[None]


def latitude_weights(rows: int) -> Tensor:
    """The cosine of each ERP row's latitude, (rows, 1)."""
    return ((torch.arange(rows, dtype=torch.float64) + 0.5 - rows / 2) * (math.pi / rows)).cos()[:, None]


def psnr(reference: Tensor, image: Tensor, weights: Tensor | None = None, channels: Channels = "luma") -> float:
    """PSNR in dB; infinite for equal images. `weights`, or a mask, broadcast to (height, width)."""
    _check(reference, image, 1)
    strips = zip(reference.split(STRIP, 1), image.split(STRIP, 1), strict=True)
    error = _mean([(planes(a, channels) - planes(b, channels)).square_().mean(0) for a, b in strips], weights)
    return 10 * math.log10(255**2 / error) if error else math.inf


def ssim(reference: Tensor, image: Tensor, weights: Tensor | None = None, channels: Channels = "luma") -> float:
    """SSIM with a Gaussian window, over the pixels whose window lies inside the image."""
    _check(reference, image, WINDOW)
    if weights is not None:
        weights = trimmed(weights.expand(image.shape[1:]), WINDOW // 2)
    return _mean(_ssim_strips(reference, image, channels), weights)


def ws_psnr(reference: Tensor, image: Tensor, channels: Channels = "luma") -> float:
    """PSNR of ERP images, with each pixel weighted by its area on the sphere."""
    return psnr(reference, image, latitude_weights(image.shape[1]), channels)


def ws_ssim(reference: Tensor, image: Tensor, channels: Channels = "luma") -> float:
    """SSIM of ERP images. By the field's custom, the weights are those of a sphere as high as the SSIM map."""
    _check(reference, image, WINDOW)
    return _mean(_ssim_strips(reference, image, channels), latitude_weights(image.shape[1] - WINDOW + 1))


def ssim_map(x: Tensor, y: Tensor) -> Tensor:
    """The local SSIM of planes (count, height, width) on the scale 0 to 255, wherever the window fits."""
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    # Moments of the sum and the difference give the same SSIM, and lose less to rounding in float32.
    total, difference = x + y - 255, x - y
    moments = torch.stack([total, difference, total * total, difference * difference], dim=1)
    with torch.autocast(x.device.type, enabled=False):
        s, d, ss, dd = _windowed(moments).unbind(1)
    mean_s, mean_d = (s + 255).square_().add_(2 * c1), d * d
    var_s, var_d = ss.addcmul(s, s, value=-1).add_(2 * c2), dd - mean_d
    return (mean_s - mean_d).mul_(var_s - var_d).div_(mean_s.add_(mean_d).mul_(var_s.add_(var_d)))


def _windowed(images: Tensor) -> Tensor:
    """Gaussian means: down by a banded product, then across with the rows as channels, which vectorises well."""
    window = torch.exp(-((torch.arange(WINDOW) - WINDOW // 2) ** 2) / (2 * SIGMA**2))
    window, height = (window / window.sum()).to(images), images.shape[2]
    rows = height - WINDOW + 1
    band = F.pad(window, (0, rows)).repeat(rows)[: rows * height].view(rows, height)
    down = (images.mT @ band.T).flatten(0, 1)[:, None].permute(0, 3, 1, 2)
    return F.conv2d(down, window.repeat(rows, 1, 1, 1), groups=rows)[:, :, 0].unflatten(0, images.shape[:2])


def _ssim_strips(reference: Tensor, image: Tensor, channels: Channels) -> list[Tensor]:
    strips = (slice(top, top + STRIP + WINDOW - 1) for top in range(0, image.shape[1] - WINDOW + 1, STRIP))
    return [ssim_map(planes(reference[:, rows], channels), planes(image[:, rows], channels)).mean(0) for rows in strips]


def _mean(strips: list[Tensor], weights: Tensor | None) -> float:
    weights = torch.ones(1, 1) if weights is None else torch.atleast_2d(weights)
    if weights.shape[1] == 1:
        strips = [values.mean(1, keepdim=True) for values in strips]
    weights = weights.to(strips[0]).expand(sum(map(len, strips)), strips[0].shape[1])
    pairs = list(zip(strips, weights.split(STRIP), strict=True))
    return sum(float((values * w).sum()) for values, w in pairs) / sum(float(w.sum()) for _, w in pairs)


def _check(reference: Tensor, image: Tensor, smallest: int) -> None:
    (h, w), (other_h, other_w) = reference.shape[1:], image.shape[1:]
    if (h, w) != (other_h, other_w):
        raise InputError(f"the sizes differ: the reference is {w}x{h} and the image is {other_w}x{other_h}")
    if min(h, w) < smallest:
        raise InputError(f"{w}x{h} is too small to score: each side needs {smallest} pixels")
