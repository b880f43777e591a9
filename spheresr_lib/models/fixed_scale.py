"""Networks on the ERP grid that enlarge by one scale. Other sizes and projections are resampled from their result."""

from abc import ABC, abstractmethod

from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.blocked import Blocked, resizer
from spheresr_lib.geometry.panorama import Panorama, Reader, covering, grown, trimmed, uncovered
from spheresr_lib.geometry.resample import Painter, Resized, is_resize, resample
from spheresr_lib.models.upscaler import DETAIL_GAIN, Upscaler, emphasised, with_texture

BLOCK = (1024, 2048)  # output pixels that are computed at once: a whole benchmark picture
BLOCKS_KEPT = 6


class FixedScale(Upscaler, ABC):
    """A planar network. It is given the input with `margin` pixels of spherical padding, which are cut off after."""

    margin = 10
    on_bicubic = False  # whether the network's input is enlarged first
    loss = "l1"  # the one that its paper trains with

    def __init__(self, scale: int, skip: bool) -> None:
        super().__init__(skip)
        if scale not in (2, 4, 8, 16):
            raise InputError(f"a fixed-scale network enlarges by 2, 4, 8 or 16, not {scale}")
        self.scale, self.doublings = scale, scale.bit_length() - 1

    @abstractmethod
    def network(self, x: Tensor) -> Tensor:
        """An `input_for` to the output for the same rectangle."""

    def pyramid(self, x: Tensor) -> list[Tensor]:
        """Every output that is trained, smallest first. Within two input pixels of the edge, it may be wrong."""
        return [self.network(x)]

    def first_image(self, x: Tensor) -> Tensor:
        """Where an image pyramid starts: at the input or, with the skip, at nothing added to bicubic."""
        return x * 0 if self.skip else x / DETAIL_GAIN

    def input_for(self, lr: Panorama, rows: range, cols: range) -> Tensor:
        """What the network is shown of a rectangle of `lr`."""
        scale = self.scale if self.on_bicubic else 1
        source = Resized(emphasised(lr), lr.height * scale, lr.width * scale)
        return (
            source.read(scaled(rows, scale), scaled(cols, scale)).permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
        )

    def output_for(self, lr: Panorama, rows: range, cols: range) -> Tensor:
        """The network's output for a rectangle of `lr`."""
        x = self.input_for(lr, grown(rows, self.margin), grown(cols, self.margin))
        return trimmed(self.network(x), self.margin * self.scale)

    def painter(self, lr: Panorama) -> Painter:
        def output(rows: range, cols: range) -> Tensor:
            whole = self.output_for(lr, covering(rows, self.scale), covering(cols, self.scale))
            return uncovered(whole, rows, cols, self.scale)

        blocks = Blocked(output, lr.height * self.scale, lr.width * self.scale, BLOCK, BLOCKS_KEPT)
        shared, resize = Enlarged(self, lr, blocks.read), resizer(Enlarged(self, lr, output), lr)
        large = blocks.height * blocks.width > BLOCKS_KEPT * BLOCK[0] * BLOCK[1]
        return lambda tile: resize(tile) if large and is_resize(tile.view) else resample(shared, tile)


class Enlarged(Panorama):
    """A fixed-scale network's result, from a reader of its output."""

    def __init__(self, model: FixedScale, lr: Panorama, output: Reader) -> None:
        super().__init__(lr.height * model.scale, lr.width * model.scale)
        self.model, self.base, self.output = model, Resized(with_texture(lr), self.height, self.width), output

    def read(self, rows: range, cols: range) -> Tensor:
        inside = rows.start >= 0 and rows.stop <= self.height
        output = self.output(rows, cols) if inside else self.folded(self.output, rows, cols)
        return self.model.guarded(self.base.read(rows, cols), output)


def scaled(span: range, scale: int) -> range:
    """The same span on a grid that is `scale` times finer."""
    return range(span.start * scale, span.stop * scale)
