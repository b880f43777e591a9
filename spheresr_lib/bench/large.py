"""Benchmarks on pictures as large as cameras make. Each job runs in a fresh process."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spheresr_lib.bench.timing import Figure, alone, array
from spheresr_lib.geometry.projections import Perspective
from spheresr_lib.images.files import Picture, write_picture
from spheresr_lib.jobs import upscale_file
from spheresr_lib.weights import load_model


def _job(source: Path, target: Path, model: str = "fast", view: Perspective | None = None) -> None:
    upscale_file(source, target, view=view, model=load_model(model, "cpu"), overwrite=True)


def large() -> Iterator[Figure]:
    """File to file: the whole at x2, and narrow views beside enlarging the whole and then converting it."""
    with tempfile.TemporaryDirectory() as scratch:
        source, whole, target = (Path(scratch, f"{name}.jpg") for name in ("in", "whole", "view"))
        rates = []
        for model, height in (("spheresr", 1024), ("launet", 1024), ("fast", 1024), ("fast", 4096)):
            write_picture(source, Picture(array(height)))
            _, enlarging, peak = alone(_job, source, whole, model)
            rates.append(1e6 * enlarging / (2 * height**2))
            yield Figure(f"{model}, {2 * height}x{height} to {4 * height}x{2 * height}", "s", enlarging)
            yield Figure("  peak memory", "GB", peak)
        yield Figure("  per input pixel", "µs", rates[-1], "from 2048x1024", rates[-2])
        view = partial(Perspective, width=1920, height=1080, fov=30)
        for place, turned in (("across the seam", view(yaw=180)), ("at the pole", view(pitch=90))):
            _, seconds, peak = alone(_job, source, target, "fast", turned)
            both = enlarging + alone(_job, whole, target, "bicubic", turned)[1]
            yield Figure(f"fast, 8192x4096 to a 30° view {place}", "s", seconds, "the whole, then the view", both)
            yield Figure("  peak memory", "GB", peak)
