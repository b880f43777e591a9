"""How a benchmark is timed, and what it reports."""

import math
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from spheresr_lib.datasets import load_rgb, samples
from spheresr_lib.geometry.panorama import Pixels, from_float
from spheresr_lib.geometry.resample import Resized


class Figure(NamedTuple):
    """One of our figures, beside a baseline's from the same run. Smaller is better."""

    case: str
    unit: str
    ours: float
    baseline: str = ""
    theirs: float = math.nan

    def __str__(self) -> str:
        beside = f"  {self.theirs:>8.4g}  {self.theirs / self.ours:>6.2f}x  {self.baseline}" if self.baseline else ""
        return f"{self.case:<58}{self.unit:<3}{self.ours:>9.4g}{beside}"


def timed(*contenders: Callable[[], Any], seconds: float = 3) -> list[float]:
    """Each one's median time. They take turns for about `seconds`; the first round is a warm-up, unless it is all."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while not rounds or time.perf_counter() < deadline:
        times = []
        for contender in contenders:
            started = time.perf_counter()
            contender()
            times.append(time.perf_counter() - started)
        rounds.append(times)
    return [median(times) for times in zip(*(rounds[1:] or rounds), strict=True)]


def alone(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    """Call a function in a fresh process. Returns its result, its seconds, and the process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watched, work, *arguments).result()


def _watched(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    started = time.perf_counter()
    result, status = work(*arguments), Path("/proc/self/status")
    seconds = time.perf_counter() - started
    # getrusage would report the parent's peak, which a child inherits. So the peak is known on Linux only.
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return result, seconds, int(peak[1]) * 1024 / 1e9 if peak else math.nan


def photograph(height: int) -> Tensor:
    """A bundled panorama at this height, as 8-bit (3, height, 2 * height)."""
    image = load_rgb(samples() / "courtyard.jpg")
    return from_float(Resized(Pixels(image[None]), height, 2 * height).whole()[0], image.dtype)


def array(height: int) -> np.ndarray:
    """That photograph as users hold one, (height, 2 * height, 3)."""
    return photograph(height).permute(1, 2, 0).contiguous().numpy()
