"""Enlarge a panorama that is in memory or in a file, to any view."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.coverage import Coverage, CroppedERP, Extended, is_whole_sphere
from spheresr_lib.geometry.panorama import Panorama, Pixels
from spheresr_lib.geometry.projections import ERP, Projection
from spheresr_lib.geometry.resample import TILE, is_resize
from spheresr_lib.images.channels import Channels
from spheresr_lib.images.files import read_picture
from spheresr_lib.images.gpano import tagged_coverage
from spheresr_lib.limits import check_size, checked_scale
from spheresr_lib.models.upscaler import Upscaler, inferring
from spheresr_lib.request import DEFAULT_SCALE, Stereo
from spheresr_lib.weights import load_model

Image = str | Path | np.ndarray | Tensor
Model = Upscaler | str | Path | None

EYE_AXIS = {None: 1, "top-bottom": 1, "left-right": 2}

log = logging.getLogger(__name__)


class Scene:
    """A panorama and a model. Views that are rendered from one scene share the network's work.

    Args:
        image: An equirectangular picture: a path, an array (H, W, C) or a tensor (C, H, W).
        model: A loaded model, or what `load_model` takes.
        coverage: The degrees across and down that the picture spans, if it is not the whole sphere at 2:1.
        stereo: How two eyes are packed. Each is its own sphere, and results are packed the same way.
        gpano: Tags that came with the pixels. A file's own are used when `image` is a path.
    """

    def __init__(
        self,
        image: Image,
        model: Model = None,
        coverage: tuple[float, float] | None = None,
        stereo: Stereo | None = None,
        gpano: dict[str, str] | None = None,
    ) -> None:
        if isinstance(image, str | Path):
            picture = read_picture(Path(image))
            image, gpano = picture.pixels, picture.gpano
        if stereo not in EYE_AXIS:
            raise InputError(f"stereo must be top-bottom or left-right, not {stereo!r}")
        self.image, self.channels, self.axis, self.eyes = image, Channels(image), EYE_AXIS[stereo], 2 if stereo else 1
        if self.channels.pixels.shape[self.axis] % self.eyes:
            raise InputError(f"a {stereo} stereo pair needs an even number of pixels to share between its eyes")
        eyes = self.channels.pixels.chunk(self.eyes, self.axis)
        self.coverage = _coverage(eyes[0].shape[2], eyes[0].shape[1], coverage, gpano or {})
        self.model = model if isinstance(model, Upscaler) else load_model(model)
        pictures: list[Panorama] = [Pixels(eye[None], self.model.device) for eye in eyes]
        if not self.coverage.whole:
            pictures = [Extended(picture, self.coverage) for picture in pictures]
        self.enlarging = [self.channels.painter(picture, self.model.painter) for picture in pictures]
        self.reducing = [self.channels.painter(picture, Upscaler().painter) for picture in pictures]

    def erp(self, width: int, height: int) -> ERP:
        """The view that shows the picture's own part of the sphere at another size."""
        if self.coverage.whole:
            return ERP(width=width, height=height)
        return CroppedERP(width=width, height=height, coverage=self.coverage.resized(width, height))

    def enlarged(self, scale: float) -> ERP:
        """The view that shows the picture `scale` times larger."""
        width, height = (side * checked_scale(scale) for side in self.coverage[:2])
        check_size(width, height, "the result")
        rows = max(1, round(height))
        return self.erp(2 * rows if self.coverage.width == 2 * self.coverage.height else max(1, round(width)), rows)

    def size_of(self, view: Projection) -> tuple[int, int]:
        """The width and height of a view's result, with both eyes if there are two."""
        return view.width * (self.eyes if self.axis == 2 else 1), view.height * (self.eyes if self.axis == 1 else 1)

    @inferring()
    def render(self, view: Projection, progress: bool = False) -> Any:
        """A view, of the same kind and type as the image. Whatever the view or the picture does not cover is zero."""
        if not isinstance(view, Projection):
            raise InputError(f"a view is a projection, such as Perspective(width=640, height=480), not {view!r}")
        width, height = self.size_of(view)
        check_size(width, height, "the result")
        source = self.channels.pixels
        result = torch.zeros(height, width, len(source), dtype=source.dtype, device=source.device)
        finest, coarsest = (size * self.coverage.full_height / math.pi for size in view.pixel_sizes())
        painters = self.enlarging if finest < 1 - 1e-6 else self.reducing
        largest = self.model.resize_tile if is_resize(view) and coarsest < 2 / 3 else TILE
        # A tile of a view that minifies reads a larger part of the picture, so it is kept smaller.
        tiles = list(view.tiles(min(largest, max(32, int(4 * TILE / coarsest)))))
        partial = not self.coverage.whole and not isinstance(view, CroppedERP)
        with tqdm(total=len(tiles) * self.eyes, unit="tile", delay=1, leave=False, disable=not progress) as bar:
            for paint, eye in zip(painters, result.permute(2, 0, 1).chunk(self.eyes, self.axis), strict=True):
                for tile in tiles:
                    shown = tile.visible()
                    if partial:
                        shown = self.coverage.sees(tile.rays()) & (True if shown is None else shown)
                    if shown is None or shown.any():
                        pixels = paint(tile)[0]
                        tile.of(eye).copy_(self.channels.stored(pixels if shown is None else pixels * shown.to(pixels)))
                    bar.update()
        if isinstance(self.image, Tensor):
            return result.permute(2, 0, 1)
        return result.numpy().reshape(height, width, *self.image.shape[2:]).astype(self.image.dtype, copy=False)


def upscale(
    image: Image,
    scale: float | None = None,
    *,
    view: Projection | None = None,
    model: Model = None,
    coverage: tuple[float, float] | None = None,
    stereo: Stereo | None = None,
    progress: bool = False,
) -> Any:
    """Enlarge a panorama by `scale` (2 by default), or render a `view` of it. See `Scene` for the other arguments.

    A tensor gives a tensor, and an array or a path gives an array, of the same dtype and channels.
    """
    if scale is not None and view is not None:
        log.warning("the view sets the size, so the scale of %g is not used", checked_scale(scale))
    scene = Scene(image, model, coverage, stereo)
    return scene.render(view or scene.enlarged(DEFAULT_SCALE if scale is None else scale), progress)


def _coverage(width: int, height: int, degrees: tuple[float, float] | None, tags: dict[str, str]) -> Coverage:
    if degrees is not None:
        return Coverage.centred(width, height, *degrees)
    if tagged := tagged_coverage(tags, width, height):
        return tagged
    if is_whole_sphere(width, height):
        return Coverage(width, height, width, height)
    packing = {1: "top-bottom", 4: "left-right"}.get(width / height)  # type: ignore[call-overload]
    stereo = f"if it is a stereo pair, pass --stereo {packing}; if not, " if packing else ""
    example = f"360x{360 * height / width:.0f}" if width > 2 * height else "360x180"
    raise InputError(
        f"{width}x{height} has the ratio {width / height:.2f}:1, but a whole sphere is 2:1; "
        f"{stereo}state the degrees it spans, as in --coverage {example}"
    )
