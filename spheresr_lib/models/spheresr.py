"""SphereSR (Yoon et al., CVPR 2022): an EDSR body on the faces of an icosphere, and a continuous decoder."""

import math
from functools import lru_cache
from typing import Literal, cast

import torch
from torch import Tensor, nn

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.blocked import Blocked
from spheresr_lib.geometry.icosphere import Icosphere, Location, Window
from spheresr_lib.geometry.panorama import Panorama, joined, trimmed
from spheresr_lib.geometry.projections import Tile
from spheresr_lib.geometry.resample import TILE, Painter, resample, sample
from spheresr_lib.geometry.sphere import Rays
from spheresr_lib.layers.face_conv import FaceConv
from spheresr_lib.layers.ga_conv import GAConv
from spheresr_lib.layers.ico_shuffle import ShuffleDecoder
from spheresr_lib.layers.sliif import SLIIF, Decoder, Queries
from spheresr_lib.layers.sphere_phd import PHDConv
from spheresr_lib.layers.stem import Stem
from spheresr_lib.models.upscaler import Upscaler, emphasised, with_texture

BLOCK = 128  # cells along each side of the part of a chart that is encoded at once
BLOCKS_KEPT = 48
STEM_BLOCK, STEM_BLOCKS_KEPT = (272, 256), 128  # pixels of the stem's output
CHUNK = 8192  # queries decoded at once


class SphereSR(Upscaler):
    """The defaults are the paper's network.

    Args:
        width, blocks: Channels per face, and residual blocks.
        hidden, layers, octaves, ring: See `SLIIF`.
        level: The mesh level for an input 128 pixels high; it rises by one each time the input doubles.
        sharing: GA-Conv's weight sharing, or SpherePHD's.
        decoder: SLIIF, or `doublings` pixel shuffles.
        seams: "exchange" pads each chart with its neighbours' features before every layer. "halo" extends each chart
            once, with samples of the input, so that features never cross a seam and any window is encoded alone.
        stem_blocks, stem_width: The size of a `Stem`; the paper has none.
    """

    resize_tile = TILE  # larger tiles take the decoder out of the cache

    def __init__(
        self,
        width: int = 128,
        blocks: int = 16,
        hidden: int = 256,
        layers: int = 5,
        octaves: int = 4,
        ring: Literal["face", "vertex"] = "face",
        level: int = 6,
        sharing: Literal["aligned", "turned"] = "aligned",
        decoder: Literal["sliif", "shuffle"] = "sliif",
        doublings: int = 2,
        seams: Literal["exchange", "halo"] = "exchange",
        stem_blocks: int = 0,
        stem_width: int = 48,
        skip: bool = True,
    ) -> None:
        super().__init__(skip)
        self.level, self.halo = level, {"halo": True, "exchange": False}[seams]
        conv = {"aligned": GAConv, "turned": PHDConv}[sharing]
        self.stem = Stem(stem_width, stem_blocks, width // 2) if stem_blocks else None
        self.head: FaceConv = conv(width // 2 if stem_blocks else 3, width)
        self.blocks = nn.ModuleList(nn.ModuleList([conv(width, width), conv(width, width)]) for _ in range(blocks))
        self.tail: FaceConv = conv(width, width)
        self.margin = 2 * blocks + 3
        self.decoder: Decoder = (
            SLIIF(width, hidden, layers, octaves, ring) if decoder == "sliif" else ShuffleDecoder(width, doublings)
        )

    def mesh(self, height: int) -> Icosphere:
        """The mesh for an input of this height."""
        return Icosphere(max(0, self.level + round(math.log2(height / 128))))

    def pairs(self) -> list[list[FaceConv]]:
        """Each residual block's two convolutions."""
        return cast(list[list[FaceConv]], list(self.blocks))

    def source(self, lr: Panorama) -> Panorama:
        """What the faces are sampled from."""
        return self.stem(emphasised(lr)) if self.stem else emphasised(lr)

    def lift(self, lr: Panorama, window: Window, source: Panorama | None = None) -> Tensor:
        """The input on a window's faces, (batch, 2 * C, rows, cols). A caller may pass a `source` that it keeps."""
        faces = sample(source or self.source(lr), self.mesh(lr.height).faces(window), antialias=False)
        return faces.transpose(1, 2).flatten(1, 2).contiguous(memory_format=torch.channels_last)

    def encode(self, lr: Panorama, windows: list[Window], source: Panorama | None = None) -> Tensor:
        """Features of windows of one size, each with a border of one cell, (batch * windows, 2 * width, ...)."""
        exchange = not self.halo and windows == self.mesh(lr.height).charts()
        pad, lost = (charts.pad, 0) if exchange else (lambda x: x, 1)
        lifted = [self.lift(lr, window.grown(lost * self.margin), source) for window in windows]
        x = torch.stack(lifted, 1).flatten(0, 1) if len(lifted) > 1 else lifted[0]
        x = start = self.head(pad(x.contiguous(memory_format=torch.channels_last)))
        for first, second in self.pairs():
            x = second(pad(first(pad(x)).relu_())).add_(trimmed(x, 2 * lost))
        return pad(self.tail(pad(x)).add_(trimmed(start, lost * (self.margin - 2))))

    def painter(self, lr: Panorama) -> Painter:
        return SphereImage(self, lr).paint


def vertex_frames(sphere: Icosphere, windows: list[Window]) -> Tensor:
    """The axes at all the windows' vertices, in the order of `Decoder.joint_table`."""
    return torch.cat([sphere.frames(window).flatten(2) for window in windows], dim=2).float()


class SphereImage:
    """One panorama as a continuous image. Parts of the sphere are encoded when a ray first needs them."""

    def __init__(self, model: SphereSR, lr: Panorama) -> None:
        self.model, self.lr, self.base = model, lr, with_texture(lr)
        # Windows lie aslant on the ERP, so the rectangles behind them overlap several times.
        source = model.source(lr)
        self.source = Blocked(source.read, source.height, source.width, STEM_BLOCK, STEM_BLOCKS_KEPT, margin=3)
        coarse, finer = model.mesh(lr.height), model.decoder.refinement
        self.sphere = Icosphere(coarse.level + finer)
        rows, cols = (min(side, max(1, BLOCK >> finer)) if model.halo else side for side in (coarse.n, 2 * coarse.n))
        self.windows = [
            Window(chart.chart, chart.rows[top : top + rows], chart.cols[left : left + cols])
            for chart in coarse.charts()
            for top in chart.rows[::rows]
            for left in chart.cols[::cols]
        ]
        self.rows, self.cols = rows << finer, cols << finer
        self.encoded = lru_cache(maxsize=BLOCKS_KEPT)(self._encode)

    def _encode(self, *blocks: int) -> tuple[Tensor, Tensor]:
        windows = [self.windows[block] for block in blocks]
        frames = vertex_frames(self.sphere, [window.refined(self.model.decoder.refinement) for window in windows])
        return self.model.decoder.joint_table(self.model.encode(self.lr, windows, self.source), len(windows)), frames

    def queries(self, rays: Rays) -> tuple[Tensor, Queries]:
        """The table that rays (3, N) need, and the rays tied to its rows."""
        location = self.sphere.locate(rays.direction)
        chart, row, col = self._corners(location)
        down, across = self.sphere.n // self.rows, 2 * self.sphere.n // self.cols
        block_row, block_col = (row // self.rows).clamp_(max=down - 1), (col // self.cols).clamp_(max=across - 1)
        block = (chart * down + block_row) * across + block_col
        if self.model.halo:
            needed = torch.bincount(block.flatten(), minlength=len(self.windows)) > 0
            tables, frames = zip(*map(self.encoded, needed.nonzero().flatten().tolist()), strict=True)
            table, axes, block = joined(list(tables), 1), joined(list(frames), 2), (needed.cumsum(0) - 1)[block]
        else:
            table, axes = self.encoded(*range(len(self.windows)))
        vertex = (block * (self.rows + 1) + row - block_row * self.rows) * (self.cols + 1) + col - block_col * self.cols
        return table, Queries(rays, vertex, charts.ring_places(location), location.weights, axes)

    def _corners(self, location: Location) -> tuple[Tensor, Tensor, Tensor]:
        if self.model.decoder.follows_face:
            return location.chart, *location.corners()
        return charts.owned_corners(self.sphere, location)

    def decode(self, rays: Rays) -> Tensor:
        """The network's output for rays (3, N), (batch, 3, N)."""
        table, queries = self.queries(rays)
        starts = range(0, rays.direction.shape[1], CHUNK)
        return joined([self.decode_chunk(table, queries.part(slice(i, i + CHUNK))) for i in starts], dim=2)

    def decode_chunk(self, table: Tensor, queries: Queries) -> Tensor:
        """The same for as many queries as are decoded at once."""
        return self.model.decoder(table, queries)

    def paint(self, tile: Tile) -> Tensor:
        """A tile of any view. The network fades out from a magnification of 1.5 to 1, where it has nothing to add."""
        base, rays = resample(self.base, tile), tile.rays().flat()
        strength = (2 * (math.pi / self.lr.height / rays.size() - 1)).clamp_(0, 1).float()
        needed, shown = strength > 1e-6, tile.visible()
        if shown is not None:
            needed &= shown.flatten()
        if needed.all():
            output = self.decode(rays)
        else:
            output = base.new_zeros(len(base), 3, len(needed))
            if needed.any():
                output[..., needed] = self.decode(rays.take(needed)).to(base.dtype)
        return self.model.guarded(base.flatten(2), output, strength.to(base)).unflatten(2, base.shape[2:])
