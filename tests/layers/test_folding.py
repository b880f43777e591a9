import pytest
import torch

from spheresr_lib.cost import counted
from spheresr_lib.geometry.panorama import trimmed
from spheresr_lib.layers.folding import REACH
from spheresr_lib.models.catalog import build
from spheresr_lib.paper.narrowing import narrowed


@pytest.mark.parametrize(("name", "scale"), [("edsr", 2), ("edsr", 16), ("rcan", 8), ("msrn", 4), ("launet", 8)])
def test_training_through_a_folded_tail_equals_the_layers_one_by_one(name, scale):
    torch.manual_seed(0)
    model = build(name, scale=scale, **narrowed(name, 1 / 16) | {"width": 8}).double()
    x = torch.randn(2, 3, 15, 16, dtype=torch.float64)
    ours, literal = model.pyramid(x)[-1], model.network(x)
    assert not torch.allclose(ours, literal), "the edges show that the tail was folded"
    ours, literal = (trimmed(image, REACH * scale) for image in (ours, literal))
    torch.testing.assert_close(ours, literal)
    slope, weights = torch.randn_like(ours), list(model.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(image, weights, slope, materialize_grads=True) for image in (ours, literal))
    )
    assert counted(lambda: model.pyramid(x))[1] == counted(lambda: model.network(x))[1]
