"""Benchmarks of the papers' claims about cost, and of training."""

import copy
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from spheresr_lib.bench.literal import literal_render
from spheresr_lib.bench.timing import Figure, alone, photograph, timed
from spheresr_lib.cost import activation_bytes
from spheresr_lib.datasets import load_rgb, samples
from spheresr_lib.degrade import reduce
from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.geometry.projections import ERP
from spheresr_lib.layers.face_conv import FaceConv
from spheresr_lib.layers.ga_conv import GAConv
from spheresr_lib.layers.sphere_phd import call_table_conv
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.models.spheresr import SphereSR
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.presets import FAST_START, LAUNET_PYRAMID, PRESETS
from spheresr_lib.training import Trainer
from spheresr_lib.weights import load_model

BENCHMARK = ERP(width=2048, height=1024)


def chart_conv(layer: FaceConv, features: Tensor) -> Tensor:
    """A face convolution as we compute it, padding included."""
    return layer(charts.pad(features))


def random_features(level: int, channels: int) -> Tensor:
    """Features of one whole sphere."""
    n = Icosphere(level).n
    return charts.as_charts(torch.randn(1, Icosphere(level).face_count, channels), n, 2 * n)


def stack_activations(convolve: Callable[[FaceConv, Tensor], Tensor], level: int) -> int:
    """The bytes that SphereSR's Table 4 network, 16 layers of 32 channels, keeps for its backward pass."""

    def forward() -> None:
        x = random_features(level, 32)
        for _ in range(16):
            x = convolve(GAConv(32, 32), x).relu_()

    return activation_bytes(forward)


def conv() -> Iterator[Figure]:
    """GA-Conv against the call table."""
    for channels in (32, 64, 128):
        inputs = GAConv(channels, channels), random_features(6, channels)
        with torch.no_grad():
            ours, theirs = timed(partial(chart_conv, *inputs), partial(call_table_conv, *inputs))
        yield Figure(
            f"GA-Conv with padding, level 6, {channels} channels", "ms", 1e3 * ours, "call table", 1e3 * theirs
        )
    ours, theirs = (stack_activations(convolve, 7) / 1e9 for convolve in (chart_conv, call_table_conv))
    yield Figure("Activations of 16 layers, level 7, 32 channels", "GB", ours, "call table", theirs)


@torch.no_grad()
def _paper_render(literal: bool) -> np.ndarray:
    torch.manual_seed(0)
    model, lr = SphereSR(skip=False).eval(), photograph(128)[None]
    return (literal_render(model, lr, BENCHMARK) if literal else model(lr, BENCHMARK)).numpy()


def render() -> Iterator[Figure]:
    """The paper's SphereSR in float32 against its literal form, each in a fresh process."""
    (ours, our_seconds, our_peak), (theirs, seconds, peak) = alone(_paper_render, False), alone(_paper_render, True)
    yield Figure("Paper-size SphereSR, 256x128 to 2048x1024", "s", our_seconds, "literal form", seconds)
    yield Figure("  peak memory", "GB", our_peak, "literal form", peak)
    yield Figure("  largest difference between the two, where white is 1", "", float(np.abs(ours - theirs).max()))


@torch.no_grad()
def exits() -> Iterator[Figure]:
    """The shipped LAU-Net with its learned exits, and with none."""
    learned = load_model("launet", "cpu")
    assert isinstance(learned, LAUNet)
    off = copy.copy(learned)
    off.plan = torch.full((off.bands,), off.doublings)
    inputs = [reduce(load_rgb(path)[None], 4) for path in sorted(samples().glob("*.jpg"))]

    def enlarge(model: LAUNet) -> None:
        for lr in inputs:
            model(lr, BENCHMARK)

    ours, theirs = (t / len(inputs) for t in timed(partial(enlarge, learned), partial(enlarge, off), seconds=15))
    yield Figure("launet, 256x128 to 2048x1024, mean of the samples", "s", ours, "exits off", theirs)


def train() -> Iterator[Figure]:
    """A step of each shipped network's recipe."""
    examples = Examples([photograph(1024)])
    for recipe in (FAST_START, PRESETS["spheresr"], LAUNET_PYRAMID):
        trainer = Trainer(recipe)
        trainer.record["steps"] = recipe.steps
        yield Figure(
            f"A training step of {recipe.model}", "ms", 1e3 * timed(partial(trainer.step, examples), seconds=5)[0]
        )
