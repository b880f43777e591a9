"""Commands for people with pictures."""

import json
import logging
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from spheresr_lib.errors import InputError
from spheresr_lib.request import Kind, Layout, LensName, Request, Stereo

ModelName = Annotated[str | None, Option(metavar="NAME|FILE", help="See `spheresr models`. [default: fast]")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda, cuda:1, ... [default: the GPU, if there is one]")
]
ChannelsName = Annotated[Literal["luma", "rgb"], Option(help="What is scored.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]

log = logging.getLogger(__name__)


def upscale(
    source: Annotated[Path, Argument(metavar="IN", help="An equirectangular image, or a folder of them.")],
    target: Annotated[Path, Argument(metavar="OUT", help="A .jpg, .png, .webp or .tif file, or a folder.")],
    model: ModelName = None,
    scale: Annotated[float | None, Option(help="Pixels per degree, over the input's. [default: 2]")] = None,
    to: Annotated[Kind, Option(help="The output's projection.")] = "erp",
    size: Annotated[str | None, Option(metavar="WxH", help="The output's size, in place of --scale.")] = None,
    yaw: Annotated[float, Option(help="Degrees to the right.")] = 0,
    pitch: Annotated[float, Option(help="Degrees up.")] = 0,
    roll: Annotated[float, Option(help="Degrees that the camera turns clockwise.")] = 0,
    fov: Annotated[float | None, Option(help="Degrees across. [default: 90 for perspective, 180 for fisheyes]")] = None,
    lens: Annotated[LensName | None, Option(help="A fisheye's law. [default: equidistant]")] = None,
    layout: Annotated[Layout | None, Option(help="A cube map's layout; `files` writes six. [default: c3x2]")] = None,
    coverage: Annotated[
        str | None, Option(metavar="HxV", help="Degrees that an untagged, partial input spans.")
    ] = None,
    stereo: Annotated[Stereo | None, Option(help="How the input packs two eyes.")] = None,
    strip_metadata: Annotated[bool, Option("--strip-metadata", help="Leave out camera, time and place.")] = False,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Enlarge a panorama, to any projection."""
    pixels = None if size is None else _pair(size, int, "--size", "1920x1080")
    view = Request(to=to, scale=scale, size=pixels, yaw=yaw, pitch=pitch, roll=roll, fov=fov, lens=lens, layout=layout)
    degrees = None if coverage is None else _pair(coverage, float, "--coverage", "360x60")
    if not source.exists():
        raise InputError(f"there is no file or folder {source}")
    if pixels and scale is not None:
        log.warning("--size sets the size, so --scale is not used")

    from spheresr_lib.jobs import upscale_file, upscale_folder
    from spheresr_lib.weights import load_model

    options: dict[str, Any] = {"view": view, "coverage": degrees, "stereo": stereo, "strip_metadata": strip_metadata}
    options |= {"model": load_model(model, device), "overwrite": overwrite, "progress": sys.stderr.isatty()}
    if not source.is_dir():
        print(*upscale_file(source, target, **options), sep="\n")
        return
    summary = upscale_folder(source, target, **options)
    for path in summary.ignored:
        log.warning("%s is not named like an image, and is left out", path)
    for message in summary.failed.values():
        log.error("%s", message)
    print(
        f"{len(summary.written)} written to {target}, {len(summary.skipped)} already done, {len(summary.failed)} failed"
    )
    raise Exit(1 if summary.failed else 0)


def score(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="The true panorama.")],
    image: Annotated[Path, Argument(metavar="IMAGE", help="The one to score, of the same size.")],
    as_json: Annotated[bool, Option("--json", help="Print the keys ws_psnr and ws_ssim.")] = False,
    channels: ChannelsName = "luma",
    flat: Annotated[bool, Option("--flat", help="Plain psnr and ssim, for images that are not whole spheres.")] = False,
) -> None:
    """WS-PSNR and WS-SSIM of a panorama against the truth."""
    from spheresr_lib import metrics
    from spheresr_lib.geometry.coverage import is_whole_sphere
    from spheresr_lib.images.channels import Channels
    from spheresr_lib.images.files import read_picture

    truth, other = (Channels(read_picture(path).pixels).pixels for path in (reference, image))
    _, height, width = truth.shape
    if not (flat or is_whole_sphere(width, height)) and other.shape[1:] == (height, width):
        raise InputError(f"{width}x{height} is not a whole sphere at 2:1; pass --flat for plain PSNR and SSIM")
    names = ("psnr", "ssim") if flat else ("ws_psnr", "ws_ssim")
    scores = {name: getattr(metrics, name)(truth, other, channels=channels) for name in names}
    if as_json:
        print(json.dumps(scores).replace("Infinity", "1e999"))  # valid JSON that reads back as infinity
    else:
        for name, value in scores.items():
            print(name.upper().replace("_", "-"), f"{value:.3f} dB" if "psnr" in name else f"{value:.4f}")


def models() -> None:
    """List the models, their sizes, and which come with weights."""
    import torch

    from spheresr_lib.models.catalog import CATALOG, build
    from spheresr_lib.weights import DEFAULT_MODEL, SHIPPED, load_model

    print(f"{'model':<14}{'parameters':>12}  weights")
    for name in dict.fromkeys([*SHIPPED, *CATALOG]):
        if name in (*SHIPPED, "bicubic"):
            model = load_model(name, "cpu")
            note = "needs none" if name == "bicubic" else "included" + ", the default" * (name == DEFAULT_MODEL)
        else:
            with torch.device("meta"):
                model, note = build(name), "none (the size is the published one, at x8)"
        print(f"{name:<14}{sum(weight.numel() for weight in model.parameters()):>12,}  {note}")


def _pair(text: str, kind: type, option: str, example: str) -> tuple[Any, Any]:
    try:
        first, second = map(kind, re.split("[xX\u00d7]", text))
    except ValueError:
        raise InputError(f"{option} takes two numbers, as in {example}, not {text!r}") from None
    return first, second
