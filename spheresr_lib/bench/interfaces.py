"""Benchmarks of enlarging through Python, the command and a notebook."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from spheresr_lib.bench.peers import CASES, yardstick
from spheresr_lib.bench.timing import Figure, array, photograph, timed
from spheresr_lib.images.files import Picture, write_picture
from spheresr_lib.inference import upscale as enlarge
from spheresr_lib.storage import bundled
from spheresr_lib.weights import load_model


def _python(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)


@torch.no_grad()
def upscale() -> Iterator[Figure]:
    """Each shipped network through Python, and the default one through the command and the first notebook."""
    models = {name: load_model(name, "cpu") for name in ("bicubic", "fast", "spheresr", "launet")}
    for height, scale in CASES:
        calls = [partial(enlarge, array(height), scale, model=model) for model in models.values()]
        *times, plain = timed(*calls, partial(yardstick(), photograph(height)[None] / 255), seconds=15)
        for name, seconds in zip(models, times, strict=True):
            yield Figure(f"Python, {name}, {2 * height}x{height} x{scale}", "s", seconds, "yardstick", plain)
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.jpg"), Path(scratch, "out.jpg")
        command = partial(_python, "spheresr_lib", "upscale", source, target, "--overwrite", "--device", "cpu")
        for height, scale in ((128, 8), (1024, 2)):
            write_picture(source, Picture(array(height)))
            ours, theirs = timed(*(partial(command, "--scale", str(scale), "--model", m) for m in ("fast", "bicubic")))
            yield Figure(f"Command, fast, {2 * height}x{height} x{scale}", "s", ours, "bicubic", theirs)
        if find_spec("papermill") and (notebook := bundled("notebooks") / "00_start_here.ipynb").exists():
            run = partial(_python, "papermill", notebook, Path(scratch, "out.ipynb"), "-p", "output", scratch)
            ours, theirs = timed(*(partial(run, "-p", "model", name) for name in ("fast", "bicubic")))
            yield Figure("Notebook 00_start_here, fast", "s", ours, "bicubic", theirs)
