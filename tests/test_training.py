import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image

from spheresr_lib import InputError
from spheresr_lib.datasets import Dataset
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.recipe import Recipe
from spheresr_lib.training import CHECKPOINT, WEIGHTS, RunBusyError, train
from spheresr_lib.weights import load_tensors

TINY = Recipe(
    model="spheresr",
    options={"width": 8, "blocks": 1, "hidden": 16, "layers": 3, "seams": "halo", "stem_blocks": 1, "stem_width": 16},
    objective="sphere",
    sampling={"scales": (2, 4), "patch": 8, "batch": 2, "queries": 256, "jitter": 0.5},
    steps=6,
    scale=4,
)


def checksum(folder):
    return load_tensors(folder / WEIGHTS)[1]["sha256"]


@pytest.mark.parametrize("patch", [16, None])
def test_patches_and_the_whole_sphere_both_learn(patch, panoramas, tmp_path):
    options = TINY.options | ({} if patch else {"seams": "exchange"})
    sampling = {"scales": (4,), "patch": patch, "queries": 2048, "loss": "l2"}
    for path in panoramas.glob("*/*.png"):  # sharp edges, which even a tiny network soon learns to restore
        Image.fromarray(np.random.default_rng(0).random((8, 16)) < 0.5).resize((128, 64)).rotate(20).save(path)
    recipe = replace(TINY, options=options, sampling=sampling, steps=60, lr=5e-3)
    assert train(recipe, Dataset(panoramas), tmp_path / "run")["curve"][-1]["val_gain"] > 0.2


@pytest.mark.parametrize("recipe", [TINY, *(PROFILES["smoke"].recipe(name, 8) for name in ("launet", "360-ss"))])
def test_time_slices_end_with_the_same_weights(recipe, panoramas, tmp_path):
    recipe, data = replace(recipe, steps=4), Dataset(panoramas)
    whole = train(recipe, data, tmp_path / "whole", device="cpu")
    records = [train(recipe, data, tmp_path / "sliced", minutes=0, device="cpu") for _ in range(4)]
    assert [record["step"] for record in records] == [1, 2, 3, 4]
    assert (checksum(tmp_path / "sliced"), records[-1]["curve"]) == (checksum(tmp_path / "whole"), whole["curve"])
    train(replace(recipe, seed=1), data, tmp_path / "other")
    assert checksum(tmp_path / "other") != checksum(tmp_path / "whole")


def test_a_killed_run_ends_with_the_same_weights(panoramas, tmp_path):
    recipe, folder = replace(TINY, steps=60), tmp_path / "killed"
    code = f"""from spheresr_lib.training import *
train({recipe!r}, Dataset({str(panoramas)!r}), Path({str(folder)!r}), device="cpu", checkpoint_seconds=0)"""
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not (folder / CHECKPOINT).exists():
            time.sleep(0.005)
        process.kill()
    assert 0 < load_tensors(folder / CHECKPOINT)[1]["training"]["step"] < 60
    for each in (folder, tmp_path / "alone"):
        train(recipe, Dataset(panoramas), each, device="cpu")
    assert checksum(folder) == checksum(tmp_path / "alone")


def test_a_budget_in_flops_buys_fewer_steps_of_a_larger_network(panoramas, tmp_path):
    recipe = replace(TINY, steps=None, teraflops=0.1)
    small, large = (
        train(replace(recipe, options=TINY.options | {"width": w}), Dataset(panoramas), tmp_path / str(w), minutes=0)
        for w in (8, 32)
    )
    assert small["steps"] > 2 * large["steps"]
    assert (small["teraflops"], large["teraflops"]) == pytest.approx((0.1, 0.1), rel=0.01)


def test_a_run_is_not_resumed_from_something_else(panoramas, tmp_path):
    folder = tmp_path / "run"
    train(TINY, Dataset(panoramas), folder, minutes=0)
    saved = (folder / CHECKPOINT).read_bytes()
    with pytest.raises(InputError, match="another recipe"):
        train(replace(TINY, lr=1e-4), Dataset(panoramas), folder)
    with FileLock(folder / ".lock"), pytest.raises(RunBusyError):
        train(TINY, Dataset(panoramas), folder)
    (folder / CHECKPOINT).write_bytes(saved[:-4] + b"oops")
    with pytest.raises(InputError, match="damaged"):
        train(TINY, Dataset(panoramas), folder)
    (folder / CHECKPOINT).write_bytes(saved)
    next((panoramas / "train").iterdir()).unlink()
    with pytest.raises(InputError, match="pictures have changed"):
        train(TINY, Dataset(panoramas), folder)
    assert (folder / CHECKPOINT).read_bytes() == saved


def test_a_run_that_diverges_says_so(panoramas, tmp_path):
    with pytest.raises(InputError, match="lower learning rate"):
        train(replace(TINY, lr=1e12), Dataset(panoramas), tmp_path / "run")


def test_two_processes_under_torchrun_train_what_one_does(panoramas, tmp_path, command, torchrun):
    words = ["train", "srcnn", "--data", panoramas, "--steps", "2", "--draws", "2", "--device", "cpu", "--out"]
    torchrun(*words, tmp_path / "two")
    command(*words, tmp_path / "one")
    (two, header), (one, _) = (load_tensors(tmp_path / name / WEIGHTS) for name in ("two", "one"))
    assert header["training"]["environments"][0]["processes"] == 2
    # A step moves each weight by about 2e-3. A few gradients are so near zero that rounding decides their sign.
    assert torch.cat([(two[name] - one[name]).flatten() for name in one]).abs().median() < 2e-5
