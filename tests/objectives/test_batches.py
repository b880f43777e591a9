import numpy as np
import pytest
import torch

from spheresr_lib.bench.timing import photograph
from spheresr_lib.geometry.panorama import Pixels, around, trimmed
from spheresr_lib.geometry.resample import Resized
from spheresr_lib.models.fast import LOOK, SCALE
from spheresr_lib.objectives.batches import Places, Sampler, resampled, squares
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.planar import BORDER


@pytest.mark.parametrize("side", [6, 40])
def test_squares_continue_over_the_poles_and_the_seam(side):
    images = torch.randint(256, (2, 3, 8, 16), dtype=torch.uint8)
    places = [(0, 0, 0), (1, 7, 15), (1, 4, 8)]
    cut = squares(Examples(list(images)).planes, Places(*torch.tensor(places).T), side)
    for square, (index, row, col) in zip(cut, places, strict=True):
        assert torch.equal(square, Pixels(images).read(around(row, side), around(col, side))[index])


@pytest.mark.parametrize("step", [1, 2.5, 4, 8])
def test_each_square_is_reduced_as_a_panorama_is(step):
    source, blurs, size = torch.rand(3, 3, 160, 160), np.array([[1, 0, 0.75], [1, 0, 1.5]]), round(160 / step)
    for ours, square, blur in zip(resampled(source, 8, step, blurs), source, blurs.T, strict=True):
        middle = around(size // 2, 8)
        torch.testing.assert_close(ours, Resized(Pixels(square[None]), size, size, tuple(blur)).read(middle, middle)[0])


@pytest.mark.parametrize("scale", [4, 6.2])
@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("warp", [1, 1.5])
def test_an_input_is_the_reduction_of_its_truth_unless_it_has_a_flaw(scale, mixed, warp):
    sampler = Sampler(scales=[scale], patch=16, batch=40, turned=0.5, warp=warp, negative=0.5, mixed=mixed)
    inputs, _, truth = sampler.draw(Examples([photograph(128)]), np.random.default_rng(0))
    expected = resampled(truth, 8, SCALE, np.ones((2, 1))).clamp(0, 1)
    errors = (trimmed(inputs, LOOK + BORDER + 2) - expected).square().mean((1, 2, 3)).sqrt() * 255
    assert 0.25 < (errors > 0.6).float().mean() < 0.75 if mixed else errors.max() < 0.6


def test_a_patch_knows_the_latitudes_of_its_rows():
    brightness = ((torch.arange(256) + 0.5) * torch.pi / 256).sin() * 255
    examples = Examples([brightness.round().byte()[:, None].expand(3, 256, 512)])
    inputs, cos_lat, _ = Sampler(scales=[4], patch=16, batch=20, turned=0, negative=0).draw(
        examples, np.random.default_rng(0)
    )
    torch.testing.assert_close(inputs, cos_lat.expand_as(inputs), atol=0.015, rtol=0)
    assert cos_lat.min() < 0.2
