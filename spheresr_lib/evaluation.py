"""The scoring protocol: reduce each panorama, enlarge it, round to 8 bits, and compare."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, islice
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from spheresr_lib import metrics
from spheresr_lib.cost import counted
from spheresr_lib.datasets import Split
from spheresr_lib.degrade import Reduction, reduce
from spheresr_lib.errors import InputError
from spheresr_lib.exits import Exits, plans
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.geometry.panorama import Pixels, from_float
from spheresr_lib.geometry.projections import ERP, Fisheye, Perspective, Projection, Tile
from spheresr_lib.geometry.resample import assemble, reproject
from spheresr_lib.geometry.sphere import cross, dot, unit
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.models.upscaler import Upscaler, inferring

Output = Literal["erp", "perspective", "fisheye"]

BATCH_PIXELS = 4 * 2048 * 1024
SEAM_DEGREES = 2
BANDS = 5  # of latitude, as in LAU-Net's Fig. 3


@dataclass(frozen=True)
class Protocol:
    """How a model is scored. The defaults are the benchmark's."""

    scale: float = 8
    reduction: Reduction = "bicubic"
    channels: metrics.Channels = "luma"
    output: Output = "erp"
    exits: Exits | None = None  # for LAU-Net: score under this policy, and count the work

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", float(self.scale))  # 8 and 8.0 are one key in the run cache


def table_views(output: Output, height: int = 1024) -> list[Projection]:
    """The five seeded views of SphereSR's Table 2, spread evenly over the sphere, for a panorama of this height."""
    rng = np.random.default_rng(0)
    turns = [(rng.uniform(-180, 180), math.degrees(math.asin(rng.uniform(-1, 1)))) for _ in range(5)]
    if output == "perspective":
        return [
            Perspective(width=height // 2, height=height // 2, fov=90, yaw=yaw, pitch=pitch) for yaw, pitch in turns
        ]
    return [Fisheye(width=height, height=height, fov=180, yaw=yaw, pitch=pitch) for yaw, pitch in turns]


@cache
def near_polar_seams(height: int, width: int) -> Tensor:
    """The ERP pixels within `SEAM_DEGREES` of the ten edges where two charts meet turned by 60 degrees."""
    direction = ERP(width=width, height=height).rays().direction
    near = torch.zeros(height, width, dtype=torch.bool)
    for chart in Icosphere(0).charts():
        grid = Icosphere(0).vertices(chart)[..., None, None]
        for start, end in ((grid[:, 0, 0], grid[:, 1, 0]), (grid[:, 1, 2], grid[:, 1, 1])):
            normal = unit(cross(start, end))
            between = (dot(direction, cross(normal, start)) >= 0) & (dot(direction, cross(end, normal)) >= 0)
            near |= between & (dot(direction, normal).abs() < math.sin(math.radians(SEAM_DEGREES)))
    return near


@inferring()
def score_panorama(model: Upscaler, hr: Tensor, protocol: Protocol = Protocol()) -> dict[str, float]:
    """One panorama's scores: for other outputs than the ERP, those of `score_views`.

    For an ERP: WS-PSNR and WS-SSIM, WS-PSNR near the polar chart seams and away from them, and PSNR by band of latitude
    from north to south.
    """
    if protocol.output != "erp":
        return score_views(model, hr[None], protocol)[0]
    (_, height, width), channels = hr.shape, protocol.channels
    render = partial(model, reduce(hr[None], protocol.scale, protocol.reduction), ERP(width=width, height=height))
    output, flops = counted(render) if protocol.exits else (render(), None)
    image = from_float(output[0], torch.uint8).cpu()
    weights, near = metrics.latitude_weights(height), near_polar_seams(height, width)
    scores = {
        "ws_psnr": metrics.ws_psnr(hr, image, channels),
        "ws_ssim": metrics.ws_ssim(hr, image, channels),
        "ws_psnr_seams": metrics.psnr(hr, image, weights * near, channels),
        "ws_psnr_elsewhere": metrics.psnr(hr, image, weights * ~near, channels),
    }
    for band, (truth, part) in enumerate(zip(hr.tensor_split(BANDS, 1), image.tensor_split(BANDS, 1), strict=True)):
        scores[f"psnr_band{band + 1}"] = metrics.psnr(truth, part, None, channels)
    return scores if flops is None else scores | {"gigaflops": flops / 1e9}


@inferring()
def score_views(model: Upscaler, hr: Tensor, protocol: Protocol) -> list[dict[str, float]]:
    """For each of a batch of panoramas, the mean PSNR and SSIM over `table_views`, against the truth's same views."""
    lr = Pixels(torch.cat([reduce(one, protocol.scale, protocol.reduction) for one in hr.split(1)]), model.device)
    paint, each = model.painter(lr), []
    for view in table_views(protocol.output, hr.shape[2]):
        truths, images = (
            from_float(x, torch.uint8).cpu() for x in (reproject(Pixels(hr), view), assemble(view, paint))
        )
        rest = view.visible(), protocol.channels
        each.append([(metrics.psnr(*p, *rest), metrics.ssim(*p, *rest)) for p in zip(truths, images, strict=True)])
    return [{"psnr": psnr, "ssim": ssim} for psnr, ssim in np.mean(each, axis=0).tolist()]


def evaluate(model: Upscaler, split: Split, protocol: Protocol = Protocol()) -> Iterator[tuple[str, dict[str, float]]]:
    """Each panorama's name and scores."""
    if protocol.exits is None and protocol.output == "erp":
        for path in split.paths:
            yield path.stem, score_panorama(model, split.load(path), protocol)
        return
    if protocol.exits is None:
        # Most of a view's cost is its geometry, which the panoramas of a batch share.
        for shape, alike in groupby(((path.stem, split.load(path)) for path in split.paths), lambda x: x[1].shape):
            while batch := dict(islice(alike, max(1, BATCH_PIXELS // shape[1:].numel()))):
                yield from zip(batch, score_views(model, torch.stack(list(batch.values())), protocol), strict=True)
        return
    if not isinstance(model, LAUNet):
        raise InputError("only LAU-Net has exits")
    inputs = [reduce(split.load(path)[None], protocol.scale, protocol.reduction)[0] for path in split.paths]
    planned = copy.copy(model)
    for path, planned.plan in zip(split.paths, plans(model, inputs, protocol.exits), strict=True):
        yield path.stem, score_panorama(planned, split.load(path), protocol)


class Validation:
    """A quick measure for learning curves: the mean PSNR gain over bicubic, on one fixed tile of each panorama."""

    def __init__(self, images: list[Tensor], scale: float) -> None:
        _, height, width = images[0].shape
        view, side = ERP(width=width, height=height), max(1, height // 3)
        self.cases = []
        for index, hr in enumerate(images):
            # 60 x 60 degrees, going round the sphere and up and down from one panorama to the next.
            top, left = (1 + index % 3) * side // 2, index % 5 * side
            tile = Tile(view, view.panels()[0], range(top, top + side), range(left, left + side))
            self.cases.append((reduce(hr[None], scale), tile, tile.of(hr)))
        self.bicubic = self.psnr(Upscaler())

    @inferring()
    def psnr(self, model: Upscaler) -> float:
        """A model's mean PSNR on the tiles, each counting for no more than 60 dB."""
        images = [
            from_float(model.painter(Pixels(lr, model.device))(tile)[0], torch.uint8) for lr, tile, _ in self.cases
        ]
        return float(
            np.mean([min(60, metrics.psnr(case[2], i.cpu())) for case, i in zip(self.cases, images, strict=True)])
        )

    def gain(self, model: Upscaler) -> float:
        """A model's gain in dB."""
        return self.psnr(model) - self.bicubic
