"""Benchmarks of what users call: enlarging, reprojecting and scoring."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spheresr_lib import metrics
from spheresr_lib.bench.timing import Figure, alone, photograph, timed
from spheresr_lib.geometry.projections import Perspective
from spheresr_lib.images.files import Picture, write_picture
from spheresr_lib.inference import upscale as enlarge
from spheresr_lib.jobs import upscale_file
from spheresr_lib.layers.blocks import conv
from spheresr_lib.storage import bundled
from spheresr_lib.weights import load_model


def array(height: int) -> np.ndarray:
    """A photograph as users hold one, (height, 2 * height, 3)."""
    return photograph(height).permute(1, 2, 0).contiguous().numpy()


def yardstick() -> nn.Sequential:
    """A plain x4 network of 22 convolutions, 52 wide, which takes about three quarters of RLFN's time."""
    body = (part for _ in range(20) for part in (conv(52, 52), nn.LeakyReLU()))
    return nn.Sequential(conv(3, 52), nn.LeakyReLU(), *body, conv(52, 48), nn.PixelShuffle(4))


def _python(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)


@torch.no_grad()
def upscale() -> Iterator[Figure]:
    """Each shipped model through Python, and the default one through the command and the first notebook."""
    models = {name: load_model(name, "cpu") for name in ("bicubic", "spheresr", "launet")}
    for height, scale in ((128, 8), (256, 4)):
        calls = [partial(enlarge, array(height), scale, model=model) for model in models.values()]
        *times, plain = timed(*calls, partial(yardstick(), photograph(height)[None] / 255), seconds=12)
        for name, seconds in zip(models, times, strict=True):
            yield Figure(f"Python, {name}, {2 * height}x{height} x{scale}", "s", seconds, "yardstick", plain)
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.jpg"), Path(scratch, "out.jpg")
        command = partial(_python, "spheresr_lib", "upscale", source, target, "--overwrite", "--device", "cpu")
        view = ("--to", "perspective", "--size", "1920x1080", "--fov", "30", "--yaw", "180")
        for height, label, words in ((128, "x8", ("--scale", "8")), (1024, "x2", ()), (4096, "to a 30° view", view)):
            write_picture(source, Picture(array(height)))
            ours, theirs = timed(partial(command, *words), partial(command, *words, "--model", "bicubic"))
            yield Figure(f"Command, spheresr, {2 * height}x{height} {label}", "s", ours, "bicubic", theirs)
        job = partial(upscale_file, view=Perspective(width=1920, height=1080, fov=30, yaw=180), overwrite=True)
        yield Figure("  peak memory", "GB", alone(job, source, target)[2])
        if find_spec("papermill") and (notebook := bundled("notebooks") / "00_start_here.ipynb").exists():
            run = partial(_python, "papermill", notebook, Path(scratch, "out.ipynb"), "-p", "output", scratch)
            ours, theirs = timed(run, partial(run, "-p", "model", "bicubic"))
            yield Figure("Notebook 00_start_here, spheresr", "s", ours, "bicubic", theirs)


def reproject() -> Iterator[Figure]:
    """Bicubic views in a new direction each time, beside py360convert if it is installed."""
    model, yaws = load_model("bicubic"), itertools.count(0, 37.3)

    def ours(image: np.ndarray, side: int) -> None:
        enlarge(image, view=Perspective(width=side, height=side, yaw=next(yaws), pitch=20), model=model)

    def theirs(image: np.ndarray, side: int) -> None:
        import py360convert

        py360convert.e2p(image, 90, next(yaws) % 360 - 180, 20, (side, side), mode="bicubic")

    peer = "py360convert" + " with OpenCV" * bool(find_spec("cv2")) if find_spec("py360convert") else ""
    for height, side in ((512, 512), (2048, 2048)):
        times = timed(*(partial(f, array(height), side) for f in ((ours, theirs) if peer else (ours,))))
        case = f"Bicubic view of {side}x{side} from {2 * height}x{height}"
        yield Figure(case, "ms", 1e3 * times[0], peer, 1e3 * times[-1])


def score() -> Iterator[Figure]:
    """WS-PSNR and WS-SSIM, beside scikit-image's unweighted pair if it is installed."""

    def ours(a: torch.Tensor, b: torch.Tensor) -> None:
        metrics.ws_psnr(a, b), metrics.ws_ssim(a, b)

    def theirs(a: torch.Tensor, b: torch.Tensor) -> None:
        from skimage.metrics import peak_signal_noise_ratio, structural_similarity

        x, y = (metrics.planes(image)[0].numpy() for image in (a, b))
        peak_signal_noise_ratio(x, y, data_range=255)
        structural_similarity(x, y, data_range=255, gaussian_weights=True, use_sample_covariance=False)

    peer = "scikit-image" if find_spec("skimage") else ""
    for height in (256, 2048):
        pair = photograph(height), photograph(height).roll(1, 2)
        times = timed(*(partial(f, *pair) for f in ((ours, theirs) if peer else (ours,))))
        yield Figure(f"WS-PSNR and WS-SSIM, {2 * height}x{height}", "ms", 1e3 * times[0], peer, 1e3 * times[-1])
