import numpy as np
import pytest
import torch
import torch.nn.functional as F

from spheresr_lib import ERP
from spheresr_lib.cost import counted
from spheresr_lib.exits import learned_depths, plans
from spheresr_lib.geometry.panorama import Pixels, grown, trimmed
from spheresr_lib.layers.bands import band_of, band_shares
from spheresr_lib.models.catalog import build
from spheresr_lib.models.launet import exit_tail
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.latitude import PolicyObjective, exit_rewards

SIZE = {"width": 8, "blocks": 1, "depth": 2}


@pytest.mark.parametrize("bands", [4, 12])
def test_bands_overlap_and_their_shares_add_up_to_one(bands):
    shares = band_shares(range(-8, 1032), 1024, bands)
    torch.testing.assert_close(shares.sum(0), torch.ones(1040))
    assert shares.diff(dim=1).abs().max() < 0.06  # a ramp over 3 degrees
    assert torch.equal(shares.argmax(0), band_of(range(-8, 1032), 1024, bands))


def test_an_exit_tail_starts_as_bicubic():
    image = torch.rand(1, 3, 8, 8)
    expected = F.interpolate(image, scale_factor=4, mode="bicubic")
    torch.testing.assert_close(trimmed(exit_tail(4)(image), 8), trimmed(expected, 8))


@pytest.mark.parametrize("scale", [8, 16])
@torch.no_grad()
def test_early_exit_equals_computing_everything_and_blending(scale):
    model, lr = build("launet", scale=scale, **SIZE), Pixels(torch.rand(1, 3, 48, 96))
    for name, weight in model.named_parameters():
        if "gate" in name:  # attention pools over whatever rows are computed
            weight.zero_()
    model.plan = torch.tensor([1, 1, 2, 3, 1, 3, model.doublings, 2, 1, 2, 2, 1])
    rows, cols = range(48), range(8)
    levels = model.pyramid(model.input_for(lr, grown(rows, model.margin), grown(cols, model.margin)))
    finals = [trimmed(tail(image), model.margin * scale) for tail, image in zip(model.tails, levels, strict=True)]
    shares = band_shares(range(48 * scale), 48 * scale, 12)
    expected = sum(finals[depth - 1] * share[:, None] for depth, share in zip(model.plan, shares, strict=True))
    (trace,) = model.trace(lr, rows, cols)
    assert torch.equal(trace.depths, model.plan)
    assert (trace.output - expected).abs().max() * model.gain < 0.5 / 255


@torch.no_grad()
def test_a_band_that_exits_costs_nothing_afterwards():
    model, lr, flops = build("launet", **SIZE), torch.rand(1, 3, 128, 256), []
    for plan in ([1] * 12, [1] * 4 + [3] * 4 + [1] * 4, [3] * 12):
        model.plan = torch.tensor(plan)
        flops.append(counted(lambda: model(lr, ERP(width=64, height=32)))[1])
    assert flops[0] < 0.2 * flops[2]
    assert flops[1] < 0.5 * flops[2]


def test_the_reward_forgives_errors_near_the_poles_and_pays_more_for_earlier_exits():
    rewards = exit_rewards(torch.ones(3, 1, 12), alpha=2, gamma=0.5)[:, 0]
    torch.testing.assert_close(
        rewards, torch.tensor([[2.0], [1], [0]]) - torch.linspace(82.5, -82.5, 12).deg2rad().cos()
    )


@pytest.mark.parametrize(("alpha", "depth"), [(1e6, 1), (1e-3, 3)])
def test_reinforce_learns_to_exit_only_when_it_pays(alpha, depth, photograph):
    trained, model = build("launet", **SIZE, bands=2), build("launet", **SIZE, bands=2)
    for tail in trained.tails[:-1]:
        torch.nn.init.constant_(tail[0].bias, 2)  # an exit spoils the picture
    image = torch.from_numpy(photograph).permute(2, 0, 1)
    objective, examples = PolicyObjective(model, trained, patch=6, batch=4, alpha=alpha), Examples([image])
    optimizer = torch.optim.Adam(model.evaluators.parameters(), 0.01)
    for step in range(25):
        optimizer.zero_grad()
        objective(examples, np.random.default_rng(step), 0).backward()
        optimizer.step()
    assert learned_depths(model, image[:, ::8, ::8]).tolist() == [depth] * 2
    assert torch.equal(model.head.weight, trained.head.weight)


@torch.no_grad()
def test_the_blind_policies_do_the_learned_policys_work():
    model, inputs = build("launet", **SIZE), [torch.rand(3, 48, 16)] * 4
    torch.nn.init.normal_(model.evaluators.readout)
    learned = learned_depths(model, inputs[0])
    assert len(learned.unique()) > 1

    def work(depths):
        return sum(counted(lambda: learned_depths(model, inputs[0]))[1] for model.plan in depths)

    blind = {exits: plans(model, inputs, exits) for exits in ("random", "latitude", "off")}
    assert work(blind["random"]) == pytest.approx(work([learned] * 4), rel=0.04)
    assert work(blind["latitude"]) == pytest.approx(work([learned] * 4), rel=0.04)
    assert work(blind["off"]) > 1.2 * work([learned] * 4)
    fixed = blind["latitude"][0]
    assert fixed[:6].diff().min() >= 0 >= fixed[6:].diff().max()
