import numpy as np
import pytest
import torch

from spheresr_lib import ERP
from spheresr_lib.bench.timing import photograph
from spheresr_lib.degrade import reduce
from spheresr_lib.geometry.icosphere import Icosphere, Window
from spheresr_lib.geometry.panorama import Pixels
from spheresr_lib.models.catalog import build
from spheresr_lib.models.spheresr import SphereImage
from spheresr_lib.objectives.catalog import build_objective
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.objectives.features import feature_mask, queries_within
from spheresr_lib.objectives.sphere import random_queries

SPHERE = {"width": 8, "blocks": 1, "hidden": 16, "layers": 3}


@pytest.fixture(scope="module")
def examples():
    return Examples([photograph(128)])


def test_training_inputs_are_the_protocols_reduction(examples, rng):
    pair = examples.draw(rng, 4, 32, 128)
    assert (pair.lr.whole() * 255 - reduce(pair.hr.whole(), 4)).abs().max() < 1e-3
    assert len(pair.hr.whole().flatten(1).unique(dim=0)) == 4


@pytest.mark.parametrize("reduction", ["bicubic", "aliased", "nearest"])
def test_planar_patches_have_the_reduction_that_they_are_scored_on(reduction, examples, rng):
    objective = build_objective("planar", build("srcnn", scale=4, width=8), patch=12, batch=2, reduction=reduction)
    pair, rows, cols = objective.draw(examples, rng)
    expected = Pixels(reduce(pair.hr.whole(), 4, reduction))
    inside = range(max(0, rows.start), min(32, rows.stop))
    torch.testing.assert_close(pair.lr.read(inside, cols), expected.read(inside, cols))


@pytest.mark.parametrize("window", [None, Window(2, range(3, 9), range(20, 26))])
@torch.no_grad()
def test_training_queries_see_the_image_that_inference_renders(window, rng):
    model, lr = build("spheresr", **SPHERE, seams="halo" if window else "exchange"), Pixels(torch.rand(2, 3, 32, 64))
    windows = [window] if window else model.mesh(32).charts()
    queries = random_queries(model.mesh(32), windows, torch.full((300,), 0.02), rng)
    trained = model.decoder(model.decoder.joint_table(model.encode(lr, windows), len(windows)), queries)
    torch.testing.assert_close(trained, SphereImage(model, lr).decode(queries.rays), atol=1e-5, rtol=0)


def test_a_teachers_pixels_count_only_inside_the_window():
    sphere, view, window = Icosphere(2), ERP(width=512, height=256), Window(1, range(1, 3), range(2, 5))
    a, b, c = sphere.corners(window)
    area = torch.linalg.cross(b - a, c - a, dim=0).norm(dim=0).sum() / 2
    inside = queries_within(sphere, [window], view.rays().flat())[1]
    assert float(view.weights().flatten()[inside].sum()) == pytest.approx(float(area), rel=0.04)
    assert queries_within(sphere, sphere.charts(), view.rays().flat())[1].all()


def test_the_feature_mask_trusts_accurate_places_and_active_channels():
    mask = feature_mask(torch.tensor([1.0, 3.0]).view(1, 2, 1, 1).expand(1, 2, 1, 2), torch.tensor([[[[0.1, 0.5]]]]))
    assert (mask[..., 0] > mask[..., 1]).all()
    torch.testing.assert_close(mask[:, 1], 3 * mask[:, 0])


@pytest.mark.parametrize("patch", [8, None])
def test_the_feature_loss_starts_after_a_fifth_and_trains_only_the_student(patch, examples):
    teachers = [build("edsr", width=8, blocks=1) for _ in range(2)]
    objective = build_objective("features", build("spheresr", **SPHERE), teachers, patch=patch, queries=64)
    early, late = (objective(examples, np.random.default_rng(0), progress) for progress in (0.19, 0.21))
    assert late > early
    (late - early).backward()
    assert objective.model.head.weight.grad.abs().max() > 1e-6
    assert all(head.last.weight.grad.any() for head in objective.heads.values())
    assert all(weight.grad is None for weight in objective.teachers.parameters())


@pytest.mark.parametrize(("progress", "whole"), [(0, False), (1, True)])
def test_the_stem_trains_alone_at_first_and_through_the_decoder_later(progress, whole, examples, rng):
    model = build("spheresr", **SPHERE, seams="halo", stem_blocks=1, stem_width=8)
    build_objective("stem", model, square=8, whole=1, patch=8, queries=64)(examples, rng, progress).backward()
    assert model.stem.first.weight.grad.any()
    assert (model.decoder.last.weight.grad is not None) == whole


def test_after_the_focus_most_inputs_have_the_last_scale(examples, rng):
    objective = build_objective("sphere", build("spheresr", **SPHERE), scales=(4, 8), jitter=0.5, focus=0.5)
    early, late = (np.mean([objective.draw(examples, rng, p)[0].lr.height == 16 for _ in range(200)]) for p in (0, 0.5))
    assert early < 0.4 < 0.7 < late < 1


def test_the_critic_and_the_generator_both_get_gradients(examples, rng):
    objective = build_objective("adversarial", build("360-ss", width=8, blocks=1), patch=8, batch=2, critic_width=8)
    objective(examples, rng, 0).backward()
    assert next(objective.critic.parameters()).grad.any()
    assert next(objective.model.parameters()).grad.any()
