from dataclasses import replace

import pytest
import torch

from spheresr_lib.bench.timing import photograph
from spheresr_lib.models.catalog import build
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.paper.narrowing import FACTORS, MIN_STEPS, SMALL
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.paper.tables import declared
from spheresr_lib.training import Trainer

RUNS = {name: declared(profile) for name, profile in PROFILES.items()}


@pytest.fixture(scope="module")
def examples():
    return Examples([photograph(1024)])


@pytest.mark.parametrize("model", SMALL)
def test_each_small_network_is_the_largest_that_gets_enough_steps(model, examples):
    small, scale = PROFILES["small"], 8 if 8 in SMALL[model] else 4
    index = FACTORS.index(SMALL[model][scale])
    costs = [Trainer(small.recipe(model, scale, FACTORS[i])).cost(examples, 1) for i in (index, index - 1)]
    assert costs[0] <= small.teraflops * 1e12 / MIN_STEPS < costs[1]


def test_every_small_run_has_the_same_budget_search_and_help():
    runs = [run for run in RUNS["small"].values() if run.recipe.objective not in ("policy", "fast")]
    settings = {(r.recipe.teraflops, r.recipe.optimizer, r.recipe.schedule, r.recipe.options.get("skip")) for r in runs}
    assert len(settings) == 1
    assert len({tuple((trial.lr, trial.teraflops) for trial in run.trials) for run in runs}) == 1


def test_ablations_at_x8_have_three_seeds():
    for name in ("spheresr", "spheresr-no-sliif", "spheresr-level5", "launet", "launet-bands4", "launet-l2"):
        assert [RUNS["small"][f"{name}-x8{end}"].recipe.seed for end in ("", "-seed1", "-seed2")] == [0, 1, 2]


@pytest.mark.parametrize(("scale", "level"), [(8, 5), (8, 6), (16, 5), (16, 6)])
def test_the_level_runs_use_the_level_that_they_name(scale, level):
    for runs in RUNS.values():
        with torch.device("meta"):
            model = build("spheresr", **runs[f"spheresr-level{level}-x{scale}"].recipe.options)
        assert model.mesh(1024 // scale).level == level


@pytest.mark.parametrize("model", SMALL)
def test_each_published_size_takes_a_step(model):
    run = RUNS["paper"].get(f"{model}-x8") or RUNS["paper"][f"{model}-x4"]
    few = {"queries": 64} if model == "spheresr" else {"patch": 8 if model == "360-ss" else 5, "batch": 1}
    teachers = [build("edsr", width=8, blocks=1) for _ in run.teachers]
    trainer = Trainer(replace(run.recipe, sampling=run.recipe.sampling | few, draws=1), teachers)
    trainer.record |= {"step": run.recipe.steps // 2, "steps": run.recipe.steps}
    first = next(trainer.objective.model.parameters())
    before = first.clone()
    assert 0 < trainer.step(Examples([photograph(64)])) < 1000
    assert not torch.equal(first, before)
