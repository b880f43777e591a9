"""The two tables of costs. They need no training, so they use the published sizes under every profile."""

from functools import partial
from typing import Any, cast

import pandas as pd
import torch

from spheresr_lib.bench.networks import chart_conv, stack_activations
from spheresr_lib.bench.timing import timed
from spheresr_lib.cost import counted
from spheresr_lib.layers.sphere_phd import call_table_conv
from spheresr_lib.models.catalog import build
from spheresr_lib.models.fixed_scale import FixedScale
from spheresr_lib.report.results import published
from spheresr_lib.report.scores import label
from spheresr_lib.report.tables import Table

ABOUT = {"profile": "any", "data": "none", "budget": "untrained, at the published sizes"}


def million_parameters(model: str, **options: Any) -> float:
    """The size of a network, without building its weights."""
    with torch.device("meta"):
        return sum(weight.numel() for weight in build(model, **options).parameters()) / 1e6


@torch.no_grad()
def launet_table2(height: int = 16) -> Table:
    """Parameters, FLOPs and time at x8, with LAU-Net's exits off.

    Each network runs on an input of this height. Its FLOPs grow with the pixels, and are scaled to 256x128.
    """
    rows, x = [], torch.rand(1, 3, height, 2 * height)
    for theirs in published("launet_table2").to_dict("records"):
        run = partial(cast(FixedScale, build(theirs["model"])).eval().network, x)
        rows.append(
            {
                "method": label(theirs["model"]),
                "ours": "computed now",
                "ours: million parameters": million_parameters(theirs["model"]),
                "ours: billion multiply-adds": counted(run)[1] / 2e9 * (128 / height) ** 2,
                f"ours: {2 * height}x{height} input, processor time": timed(run, seconds=0)[0],
                "published: million parameters": theirs["million_parameters"],
                "published: billion FLOPs": theirs["gigaflops"],
                "published: time": theirs["seconds"],
            }
        )
    return Table("launet_table2", "LAU-Net Table 2: the cost of x8 to 2048x1024", pd.DataFrame(rows), ABOUT)


def spheresr_table4() -> Table:
    """What 16 layers of 32 channels keep for the backward pass."""
    theirs = published("spheresr_table4")
    rows = pd.DataFrame({"level": theirs.level, "ours": "computed now"})
    for name, convolve in (("call table", call_table_conv), ("charts", chart_conv)):
        rows[f"ours: {name}, MB"] = [round(stack_activations(convolve, level) / 1e6) for level in theirs.level]
    rows["ours: ratio"] = rows["ours: call table, MB"] / rows["ours: charts, MB"]
    rows["published: call table, MB"], rows["published: charts, MB"] = theirs.call_table_mb, theirs.charts_mb
    rows["published: ratio"] = theirs.call_table_mb / theirs.charts_mb
    return Table("spheresr_table4", "SphereSR Table 4: activation memory", rows, ABOUT)
