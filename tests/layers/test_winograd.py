from functools import partial

import pytest
import torch
import torch.nn.functional as F

from spheresr_lib.cost import counted
from spheresr_lib.layers.winograd import wide_conv, winograd_conv


@pytest.mark.parametrize("shape", [(3, 3), (6, 10), (9, 16), (40, 130)])
def test_winograd_equals_the_direct_convolution(shape):
    x, kernel, bias = torch.randn(2, 5, *shape), torch.randn(7, 5, 3, 3), torch.randn(7)
    torch.testing.assert_close(winograd_conv(x, kernel, bias), F.conv2d(x, kernel, bias), atol=2e-4, rtol=0)


@pytest.mark.parametrize("shape", [(3, 3), (6, 10), (8, 14), (80, 130)])
@pytest.mark.parametrize("gradients", [False, True])
def test_a_pointwise_step_on_the_tiles_equals_one_on_the_image(shape, gradients):
    x, kernel, bias, gated = (
        torch.randn(2, 5, *shape),
        torch.randn(8, 5, 3, 3) / 7,
        torch.randn(8),
        partial(F.glu, dim=1),
    )
    with torch.set_grad_enabled(gradients):
        ours = winograd_conv(x, kernel, bias, gated)
    torch.testing.assert_close(ours, gated(F.conv2d(x, kernel, bias)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", [(3, 3), (6, 10), (8, 14), (9, 16)])
def test_winograds_gradients_equal_the_direct_convolutions(shape):
    inputs = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in ((2, 5, *shape), (7, 5, 3, 3), 7)]
    ours, direct = winograd_conv(*inputs), F.conv2d(*inputs)
    slope = torch.randn_like(direct)
    torch.testing.assert_close(ours, direct)
    torch.testing.assert_close(torch.autograd.grad(ours, inputs, slope), torch.autograd.grad(direct, inputs, slope))


def test_work_is_counted_as_direct_convolutions():
    x, kernel = torch.randn(1, 5, 10, 10), torch.randn(7, 5, 3, 3)
    assert counted(lambda: wide_conv(x, kernel, torch.zeros(7)))[1] == 2 * 8 * 8 * kernel.numel()
