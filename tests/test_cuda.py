"""A GPU gives what a processor gives."""

import numpy as np
import pytest
import torch

from spheresr_lib import ERP, CubeMap, Fisheye, Perspective, load_model, upscale
from spheresr_lib.bench.timing import array
from spheresr_lib.datasets import Dataset
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.presets import PRESETS
from spheresr_lib.training import train
from spheresr_lib.weights import SHIPPED

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

VIEWS = [
    ERP(width=384, height=192),
    Perspective(width=120, height=90, pitch=80, yaw=180),
    Fisheye(width=128, height=128),
    CubeMap(width=192, height=128),
]


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("view", VIEWS, ids=lambda view: type(view).__name__)
def test_a_16_bit_picture_comes_out_alike(name, view):
    image = array(64).astype(np.uint16) * 257
    on_gpu, on_cpu = (upscale(image, view=view, model=load_model(name, device)) for device in ("cuda", "cpu"))
    assert np.abs(on_gpu.astype(int) - on_cpu).max() <= 4


@pytest.mark.parametrize("name", ["fast", "spheresr", "launet", "360-ss", "edsr"])
def test_a_resumed_training_has_the_same_loss(name, panoramas, tmp_path):
    recipe, losses = (PRESETS.get(name) or PROFILES["smoke"].recipe(name, 8)).changed(steps=2), []
    for device in ("cuda", "cpu"):
        train(recipe, Dataset(panoramas), tmp_path / device, device=device, minutes=0)
        losses.append(train(recipe, Dataset(panoramas), tmp_path / device, device=device)["curve"][-1]["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=0.05)
