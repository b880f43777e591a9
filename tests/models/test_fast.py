from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from spheresr_lib import ERP, Perspective, Scene, load_model
from spheresr_lib.bench.timing import photograph
from spheresr_lib.cost import counted
from spheresr_lib.datasets import Dataset
from spheresr_lib.geometry import blocked
from spheresr_lib.geometry.panorama import Pixels, grown, trimmed
from spheresr_lib.geometry.resample import reproject
from spheresr_lib.metrics import psnr
from spheresr_lib.models import canvas, fast
from spheresr_lib.models.catalog import build
from spheresr_lib.objectives.fast import FastObjective
from spheresr_lib.presets import PRESETS
from spheresr_lib.training import WEIGHTS, train


@pytest.fixture
def model():
    model = build("fast", width=8, blocks=2).eval()
    torch.nn.init.normal_(model.last.weight, std=0.2)
    return model


@pytest.mark.parametrize("view", [ERP(width=130, height=65), Perspective(width=60, height=50, pitch=70, yaw=180)])
@torch.no_grad()
def test_blocks_give_what_one_pass_of_direct_convolutions_gives(view, model, monkeypatch):
    lr = torch.rand(1, 3, 20, 40)
    FastObjective(model)  # ties the weights, so that the rows beyond a pole come out as the mirror of those before it
    monkeypatch.setattr(canvas, "BLOCK", (12, 36))
    monkeypatch.setattr(canvas, "POLAR", 1)
    monkeypatch.setattr(blocked, "TILE", 8)
    monkeypatch.setattr(fast, "NARROWEST", 3)
    image = model(lr, view, tile_size=23)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    whole = model.enlarge(Pixels(lr).whole(model.margin), fast.cos_latitudes(grown(range(20), model.margin), 20))
    torch.testing.assert_close(image, reproject(Pixels(whole), view), atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_view_of_a_pole_from_fewer_columns_costs_less_and_looks_the_same(monkeypatch):
    model, lr = load_model("fast", "cpu"), photograph(256)[None]
    render = partial(model, lr, Perspective(width=120, height=120, fov=40, pitch=-90))
    monkeypatch.setattr(canvas, "BLOCK", (16, 1024))
    thinned, work = counted(render)
    monkeypatch.setattr(canvas, "POLAR", 1)
    full, full_work = counted(render)
    assert psnr(full[0], thinned[0]) > 50
    assert work < full_work


@torch.no_grad()
def test_turning_the_panorama_turns_the_result(model):
    lr, view = torch.rand(1, 3, 16, 32), ERP(width=64, height=32)
    torch.testing.assert_close(model(lr.roll(5, 3), view), model(lr, view).roll(10, 3), atol=1e-4, rtol=0)


@torch.no_grad()
def test_with_no_detail_added_it_is_bicubic_and_training_sees_what_inference_does(model):
    lr, cos_lat = torch.rand(1, 3, 24, 24), torch.rand(24, 1)
    inner = trimmed(model.enlarge(lr, cos_lat, padding=1), fast.SCALE * (model.margin - fast.LOOK))
    torch.testing.assert_close(inner, model.enlarge(lr, cos_lat), atol=1e-4, rtol=0)
    model.last.weight.zero_()
    view = ERP(width=96, height=96)
    torch.testing.assert_close(model(lr, view), build("bicubic")(lr, view))


@pytest.mark.parametrize("move", [lambda x: x.flip(2), lambda x: x.flip(3), lambda x: x.mT])
@pytest.mark.parametrize("symmetric", [True, False])
def test_tied_weights_treat_a_mirrored_picture_alike(move, symmetric, model):
    FastObjective(model, symmetric=symmetric)
    lr, equator = torch.rand(1, 3, 18, 18), torch.ones(18, 1)
    assert torch.allclose(model.enlarge(move(lr), equator), move(model.enlarge(lr, equator)), atol=1e-4) == symmetric


def test_a_narrow_view_computes_little_and_a_second_one_nothing(model):
    scene = Scene(np.zeros((1024, 2048, 3), np.uint8), model)
    view = Perspective(width=160, height=90, fov=10, yaw=180, pitch=10)
    first, second = (counted(lambda yaw=yaw: scene.render(replace(view, yaw=yaw)))[1] for yaw in (180, 182))
    per_pixel = 2 * sum(weight.numel() for weight in model.parameters())
    assert second == 0 < first < per_pixel * 1024 * 2048 / 10


def test_the_mixed_recipe_goes_on_from_stage_to_stage(panoramas, tmp_path):
    recipe, data = PRESETS["fast"].changed(options={"width": 8, "blocks": 1}, steps=3), Dataset(panoramas)
    train(recipe, data, tmp_path / "whole", device="cpu")
    records = [train(recipe, data, tmp_path / "sliced", minutes=0, device="cpu") for _ in range(7)]
    stops = [(0, 1), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2), (2, 3)]
    assert [(r["recipe"]["seed"], r["step"]) for r in records] == stops
    whole, sliced, start = (
        load_model(tmp_path / n / WEIGHTS).first.weight for n in ("whole", "sliced", "whole/teacher1")
    )
    assert torch.equal(whole, sliced)
    assert 0 < (whole - start).abs().mean() < start.abs().mean() / 3
