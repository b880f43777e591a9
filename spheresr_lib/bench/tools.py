"""Benchmarks of reprojecting and scoring, beside the tools that people use for them."""

import itertools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import numpy as np
import torch

from spheresr_lib import metrics
from spheresr_lib.bench.timing import Figure, array, photograph, timed
from spheresr_lib.geometry.projections import Perspective
from spheresr_lib.images.files import Picture, write_picture
from spheresr_lib.inference import upscale
from spheresr_lib.jobs import upscale_file
from spheresr_lib.request import Kind, Request
from spheresr_lib.weights import load_model

# Each projection's size, and its name and options in ffmpeg's v360.
V360 = {
    "erp": ((2048, 1024), "e"),
    "perspective": ((1920, 1080), "flat:h_fov=90:v_fov=58.7"),
    "fisheye": ((1440, 1440), "fisheye:h_fov=180:v_fov=180"),
    "dual-fisheye": ((2048, 1024), "dfisheye:h_fov=180:v_fov=180"),
    "cubemap": ((1728, 1152), "c3x2"),
    "eac": ((1728, 1152), "eac"),
}


def projections() -> Iterator[Figure]:
    """A file to each projection, turned: by bicubic beside ffmpeg if it is installed, and by `fast`."""
    peer, models = "ffmpeg v360" if shutil.which("ffmpeg") else "", [load_model(m, "cpu") for m in ("fast", "bicubic")]
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.jpg"), Path(scratch, "out.jpg")
        write_picture(source, Picture(array(512)))
        for kind in get_args(Kind):
            (width, height), name = V360[kind]
            view = Request(to=kind, size=(width, height), yaw=40, pitch=20)
            calls = [partial(upscale_file, source, target, view=view, model=m, overwrite=True) for m in models]
            v360 = f"v360=e:{name}:interp=cubic:w={width}:h={height}:yaw=40:pitch=20"
            ffmpeg = partial(
                subprocess.run, ["ffmpeg", "-y", "-v", "error", "-i", source, "-vf", v360, target], check=True
            )
            fast, *bicubic = timed(*calls, *[ffmpeg] * bool(peer))
            yield Figure(f"File of 1024x512 to {kind} of {width}x{height}, bicubic", "s", bicubic[0], peer, bicubic[-1])
            yield Figure("  by fast", "s", fast)


def reproject() -> Iterator[Figure]:
    """Bicubic views in a new direction each time, beside py360convert if it is installed."""
    model, yaws = load_model("bicubic"), itertools.count(0, 37.3)

    def ours(image: np.ndarray, side: int) -> None:
        upscale(image, view=Perspective(width=side, height=side, yaw=next(yaws), pitch=20), model=model)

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
