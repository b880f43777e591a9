import pytest
import torch
import torch.nn.functional as F

from spheresr_lib.bench.networks import chart_conv, random_features, stack_activations
from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.layers.face_conv import tap_offsets
from spheresr_lib.layers.ga_conv import GAConv
from spheresr_lib.layers.ico_shuffle import ico_shuffle
from spheresr_lib.layers.sphere_phd import PHDConv, call_table_conv


def test_the_two_kernels_are_the_papers():
    layer = GAConv(1, 1).double()
    w = dict(enumerate(layer.weight.flatten().tolist(), start=1))
    q = {index: value / 4 for index, value in w.items()}
    up = [
        [0, w[2] + q[3], w[8] + q[10]],
        [0, w[5] + q[3] + q[10], 0],
        [w[1] + q[3], w[7], w[13] + q[10]],
        [w[4] + q[3] + q[9], w[11] + q[9] + q[10], 0],
        [w[6] + q[9], w[12] + q[9], 0],
    ]
    down = [
        [0, w[2] + q[5], w[8] + q[5]],
        [0, w[3] + q[4] + q[5], w[10] + q[5] + q[11]],
        [w[1] + q[4], w[7], w[13] + q[11]],
        [0, w[9] + q[4] + q[11], 0],
        [w[6] + q[4], w[12] + q[11], 0],
    ]
    assert len(w) == 13
    torch.testing.assert_close(layer.kernels()[:, 0, 0], torch.tensor([up, down], dtype=torch.float64))


@pytest.mark.parametrize(("kind", "sign"), [(GAConv, 1), (PHDConv, -1)])
def test_a_ramp_looks_the_same_to_aligned_kernels_and_opposite_to_turned_ones(kind, sign):
    ramp = tap_offsets() @ torch.tensor([0.3, -0.8], dtype=torch.float64)
    up, down = (kind(1, 1).double().kernels()[:, 0, 0] * ramp).sum((1, 2)).tolist()
    assert abs(up) > 1e-3
    assert up == pytest.approx(sign * down)


@pytest.mark.parametrize("kind", [GAConv, PHDConv])
@pytest.mark.parametrize("level", [0, 1, 3])
def test_values_and_gradients_equal_the_call_tables(kind, level):
    layer = kind(3, 4).double()
    torch.nn.init.normal_(layer.bias)
    x = torch.cat([random_features(level, 3), random_features(level, 3)]).double().requires_grad_()
    fast, slow = chart_conv(layer, x), call_table_conv(layer, x)
    torch.testing.assert_close(fast, slow)
    probe = torch.randn_like(fast)
    torch.testing.assert_close(*(torch.autograd.grad(y, [x, layer.weight, layer.bias], probe) for y in (fast, slow)))


def test_the_layer_is_two_strided_5x3_convolutions():
    layer, x = GAConv(2, 3).double(), charts.pad(random_features(2, 2).double())
    rows, result = charts.as_rows(x), charts.as_rows(layer(x))
    for down, kernel in enumerate(layer.kernels()):
        torch.testing.assert_close(result[:, :, down::2], F.conv2d(rows[:, :, down:], kernel, stride=(2, 1)))


def test_charts_keep_far_fewer_activations_than_the_call_table():
    assert stack_activations(call_table_conv, 4) > 3.5 * stack_activations(chart_conv, 4)


def test_the_shuffle_puts_each_faces_four_children_inside_it():
    coarse, fine = Icosphere(1), Icosphere(2)
    parents = torch.arange(coarse.face_count)[None, :, None].expand(-1, -1, 4)
    children = charts.as_faces(ico_shuffle(charts.as_charts(parents, 2, 4))).flatten()
    centres = torch.cat([fine.faces(chart).direction.permute(0, 2, 3, 1).flatten(1) for chart in fine.charts()], 1)
    found = coarse.locate(centres)
    assert torch.equal(children, ((found.chart * 2 + found.row) * 4 + found.col) * 2 + found.down)
