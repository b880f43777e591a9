"""Run groups of benchmarks, and keep their figures with the hardware and the commit."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from spheresr_lib.bench import interfaces, large, networks, tools
from spheresr_lib.bench.timing import Figure
from spheresr_lib.errors import InputError
from spheresr_lib.provenance import environment

GROUPS = {
    "conv": networks.conv,
    "render": networks.render,
    "upscale": interfaces.upscale,
    "large": large.large,
    "projections": tools.projections,
    "reproject": tools.reproject,
    "score": tools.score,
    "exits": networks.exits,
    "train": networks.train,
}


def measure(
    only: list[str] | None = None,
    say: Callable[[str], None] = print,
    groups: Mapping[str, Callable[[], Iterable[Figure]]] = GROUPS,
) -> dict[str, Any]:
    """The record of some groups, or all. Each figure is said as it comes."""
    if unknown := [name for name in only or () if name not in groups]:
        raise InputError(f"there is no group {unknown[0]!r}; choose from {', '.join(groups)}")
    setting, figures = environment(torch.device("cpu")), []
    say(f"{setting['hardware']}, {setting['threads']} threads, torch {torch.__version__}")
    say(f"{'':<61}{'ours':>9}  {'baseline':>8}  {'ratio':>7}")
    for name in only or groups:
        for figure in groups[name]():
            say(str(figure))
            known = {
                key: value for key, value in figure._asdict().items() if isinstance(value, str) or not math.isnan(value)
            }
            figures.append({"group": name} | known)
    return {"environment": setting, "figures": figures}
