"""SphereSR computed as the paper describes it: a call table in every layer, and the whole MLP for every query.

It is the baseline of the render benchmark, and the oracle that the tests hold the fast form to.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.panorama import Pixels
from spheresr_lib.geometry.projections import Projection
from spheresr_lib.geometry.resample import assemble
from spheresr_lib.layers.sliif import SLIIF, Queries, rings
from spheresr_lib.layers.sphere_phd import call_table_conv
from spheresr_lib.models.spheresr import SphereImage, SphereSR, vertex_frames


class LiteralImage(SphereImage):
    """Shares the geometry, the tiles and the chunks of the fast form, so that only the network's work differs."""

    def _encode(self, *blocks: int) -> tuple[Tensor, Tensor]:
        model = self.model
        x = start = call_table_conv(
            model.head, torch.stack([model.lift(self.lr, w) for w in self.windows], 1).flatten(0, 1)
        )
        for first, second in model.pairs():
            x = x + call_table_conv(second, call_table_conv(first, x).relu())
        faces = rings(charts.pad(start + call_table_conv(model.tail, x)))
        return faces.unflatten(0, (-1, charts.CHARTS)).flatten(1, 2), vertex_frames(self.sphere, self.windows)

    def decode_chunk(self, table: Tensor, queries: Queries) -> Tensor:
        decoder = self.model.decoder
        assert isinstance(decoder, SLIIF)
        ring = 6 * queries.vertex[..., None] + (queries.place[..., None] * decoder.follows_face + torch.arange(6)) % 6
        features = table.flatten(1, 2).index_select(1, ring.flatten()).view(len(table), ring[..., 0].numel(), -1)
        x = torch.cat([features, decoder.position(queries).to(features).expand(len(table), -1, -1)], dim=2)
        x = F.linear(x, torch.cat([decoder.from_ring.weight, decoder.from_position.weight], 1), decoder.from_ring.bias)
        for layer in (*decoder.hidden, decoder.last):
            x = layer(x.relu())
        return (x.unflatten(1, (3, -1)) * queries.weights[..., None].to(x)).sum(1).mT


def literal_render(model: SphereSR, lr: Tensor, view: Projection) -> Tensor:
    """`model(lr, view)` for a model that exchanges features across seams, as the paper's does."""
    return assemble(view, LiteralImage(model, Pixels(lr)).paint)
