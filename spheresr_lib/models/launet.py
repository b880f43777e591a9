"""LAU-Net (Deng et al., CVPR 2021): a pyramid that doubles the size at each level, which easy latitudes leave early."""

from typing import Any, NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spheresr_lib.geometry.panorama import Panorama, grown, trimmed
from spheresr_lib.layers.bands import Evaluators, band_of, band_shares, true_runs
from spheresr_lib.layers.blocks import ChannelAttention, Fused, Residual, Shuffle, bilinear_deconv, conv, dense
from spheresr_lib.layers.folding import folded
from spheresr_lib.models.fixed_scale import FixedScale, scaled

CONTEXT = 1  # input rows that are computed beyond a kept band's overlap


class Level(nn.Module):
    """A CAD-net, then the sub-pixel convolution that doubles its features and the image (Eqs. 2 and 5)."""

    def __init__(self, width: int, next_width: int, blocks: int, depth: int, growth: int) -> None:
        super().__init__()

        def block() -> nn.Module:
            return Residual(
                dense(width, growth, depth), conv(width + growth * depth, width, 1), ChannelAttention(width)
            )

        self.cad = Residual(Fused(width, [block() for _ in range(blocks)]))
        self.subpixel = nn.Sequential(conv(width, 4 * next_width), Shuffle())
        self.detail, self.enlarge = conv(next_width, 3), bilinear_deconv()

    def forward(self, features: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.subpixel(self.cad(features))
        return features, self.enlarge(image) + self.detail(features)

    def image_only(self, features: Tensor, image: Tensor) -> Tensor:
        """The image of `forward`, for training a last level, whose features nothing takes."""
        return self.enlarge(image) + folded(nn.Sequential(self.subpixel, self.detail), self.cad(features))


def exit_tail(scale: int) -> nn.Sequential:
    """The sub-pixel convolution that takes an exited band to full size. It starts as bicubic interpolation."""
    layer, impulses = conv(3, 3 * scale * scale, 5), torch.eye(25).view(25, 1, 5, 5)
    taps = trimmed(F.interpolate(impulses, scale_factor=scale, mode="bicubic"), 2 * scale).flatten(1).T
    weight = (taps[:, None, None] * torch.eye(3)[..., None]).reshape(layer.weight.shape)
    layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})
    return nn.Sequential(layer, Shuffle(scale))


class Trace(NamedTuple):
    """What one pass produced."""

    output: Tensor
    depths: Tensor  # how many levels each band went through; 0 for a band outside the rectangle


class LAUNet(FixedScale):
    """The defaults are the paper's, with the sizes that it omits taken from its released test code.

    Args:
        width, blocks: Channels and dense blocks of the first level.
        depth, growth: Layers in a dense block, and the channels that each adds.
        bands: K, the number of latitude bands and of evaluators.
        taper: The factor on width, blocks and growth from each level to the next.

    `plan`, if set, replaces the evaluators: it says how many levels each band is to go through.
    """

    def __init__(
        self,
        scale: int = 8,
        width: int = 64,
        blocks: int = 4,
        depth: int = 8,
        growth: int = 8,
        bands: int = 12,
        taper: float = 1,
        skip: bool = True,
    ) -> None:
        super().__init__(scale, skip)
        sizes = [max(8, round(width * taper ** min(j, self.doublings - 1))) for j in range(self.doublings + 1)]
        self.bands, self.head = bands, conv(3, width)
        self.levels = nn.ModuleList(
            Level(
                sizes[j],
                sizes[j + 1],
                max(1, round(blocks * taper**j)),
                depth,
                max(min(8, growth), round(growth * taper**j)),
            )
            for j in range(self.doublings)
        )
        self.tails = nn.ModuleList([*(exit_tail(scale >> j) for j in range(1, self.doublings)), nn.Identity()])
        self.evaluators = Evaluators(bands)
        self.plan: Tensor | None = None

    def pyramid(self, x: Tensor) -> list[Tensor]:
        features, images = self.head(x), [self.first_image(x)]
        *earlier, last = cast(list[Level], self.levels)
        for level in earlier:
            features, image = level(features, images[-1])
            images.append(image)
        return [*images[1:], last.image_only(features, images[-1])]

    def network(self, x: Tensor) -> Tensor:
        features, image = self.head(x), self.first_image(x)
        for level in self.levels:
            features, image = level(features, image)
        return image

    def output_for(self, lr: Panorama, rows: range, cols: range) -> Tensor:
        return torch.cat([trace.output for trace in self.trace(lr, rows, cols)])

    def trace(self, lr: Panorama, rows: range, cols: range) -> list[Trace]:
        """Run a rectangle of each picture with early exits. Rows that have exited are not computed again."""
        rows = grown(rows, self.margin)
        inputs = self.input_for(lr, rows, grown(cols, self.margin))
        traces = [self._descend(x, rows, lr.height) for x in inputs.split(1)]
        return [Trace(trimmed(output, self.margin * self.scale), depths) for output, depths in traces]

    def _descend(self, x: Tensor, rows: range, height: int) -> Trace:
        band, planned = band_of(rows, height, self.bands), self.plan
        shares = band_shares(scaled(rows, self.scale), height * self.scale, self.bands)
        live = torch.bincount(band, minlength=self.bands) > 0
        # A band outside the rectangle can overlap into it; the nearest band inside stands in for it.
        shares = torch.zeros_like(shares).index_add_(0, torch.arange(self.bands).clamp(band[0], band[-1]), shares)
        depths = torch.zeros(self.bands, dtype=torch.long)
        output = x.new_zeros(1, *(side * self.scale for side in x.shape[2:]), 3).permute(0, 3, 1, 2)
        pieces: list[Any] = [(range(len(rows)), self.head(x), self.first_image(x))]  # input rows, features and image
        for j, (level, tail) in enumerate(zip(self.levels, self.tails, strict=True), start=1):
            depths += live
            pieces = [(span, *level(features, image)) for span, features, image in pieces]
            if j == self.doublings:
                leaving = live
            elif planned is not None:
                leaving = live & (planned <= j)
            else:
                image = torch.cat([image for _, _, image in pieces], dim=2)
                image_band = torch.cat([band[span.start : span.stop] for span, _, _ in pieces]).repeat_interleave(
                    1 << j
                )
                logits = self.evaluators(image, image_band, live.nonzero().flatten())
                leaving = live.masked_scatter(live, logits[0].cpu() > 0)
            live = live & ~leaving
            share = shares[leaving].sum(0).to(output)
            for span, (image,) in self._cut(pieces, shares[leaving], j, slice(1, None)):
                rows_out = slice(span.start * self.scale, span.stop * self.scale)
                output[:, :, rows_out].addcmul_(tail(image), share[rows_out, None])
            pieces = [(span, *parts) for span, parts in self._cut(pieces, shares[live], j, slice(None))]
            if not pieces:
                break
        return Trace(output, depths)

    def rows_computed(self, plan: Tensor, height: int) -> Tensor:
        """How many input rows of a whole panorama each level, and then each tail, computes under a plan."""
        shares = band_shares(scaled(grown(range(height), self.margin), self.scale), height * self.scale, self.bands)
        levels = range(1, self.doublings + 1)
        served = [plan >= j for j in levels] + [plan == j for j in levels]
        return torch.stack([self._needed(shares[bands]).sum() for bands in served])

    def _needed(self, shares: Tensor) -> Tensor:
        """Which input rows the bands with these shares need."""
        needed = F.max_pool1d(shares.sum(0)[None], self.scale)
        return F.max_pool1d(needed, 2 * CONTEXT + 1, stride=1, padding=CONTEXT)[0] > 0

    def _cut(self, pieces: list, shares: Tensor, level: int, which: slice) -> list[tuple[range, list[Tensor]]]:
        """The parts of `pieces` that bands with these shares need."""
        needed = self._needed(shares)
        return [
            (span[run.start : run.stop], [part[:, :, run.start << level : run.stop << level] for part in parts[which]])
            for span, *parts in pieces
            for run in true_runs(needed[span.start : span.stop])
        ]
