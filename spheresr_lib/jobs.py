"""From file to file and from folder to folder, with the metadata carried along."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.coverage import Coverage, CroppedERP
from spheresr_lib.geometry.cubes import EAC, LAYOUTS, CubeMap, layout_shape
from spheresr_lib.geometry.projections import ERP, DualFisheye, Fisheye, Perspective, Projection
from spheresr_lib.images.files import format_for, images_in, read_picture, write_picture
from spheresr_lib.images.gpano import retagged
from spheresr_lib.inference import Model, Scene
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.request import DEFAULT_SCALE, Request, Stereo
from spheresr_lib.storage import check_writable
from spheresr_lib.weights import load_model


def view_for(request: Request, scene: Scene) -> Projection:
    """The projection that a request means for one picture."""
    scale = request.scale or DEFAULT_SCALE
    options: dict[str, Any] = {"yaw": request.yaw, "pitch": request.pitch, "roll": request.roll}
    if request.to == "erp" and not any(options.values()):
        return scene.erp(*request.size) if request.size else scene.enlarged(scale)
    fov = (90 if request.to == "perspective" else 180) if request.fov is None else request.fov
    layout = "horizon" if request.layout == "files" else request.layout or "c3x2"
    rows, cols = layout_shape(layout)
    lens = {"fov": fov, "lens": request.lens or "equidistant"}
    # Each kind's class and options, and its usual shape in units of so many degrees.
    kinds: dict[str, tuple[type[Projection], dict[str, Any], float, float, float]] = {
        "erp": (ERP, {}, 2, 1, 180),
        "perspective": (Perspective, {"fov": fov}, 1, 9 / 16, fov),
        "fisheye": (Fisheye, lens, 1, 1, fov),
        "dual-fisheye": (DualFisheye, lens, 2, 1, fov),
        "cubemap": (CubeMap, {"layout": layout}, cols, rows, 90),
        "eac": (EAC, {}, 3, 2, 90),
    }
    kind, own, across, down, degrees = kinds[request.to]
    unit = max(2, round(scene.coverage.full_width * scale * degrees / 360))
    if request.layout == "files" and request.size:
        return kind(width=6 * request.size[0], height=request.size[1], **options, **own)
    width, height = request.size or (round(unit * across), round(unit * down))
    return kind(width=width, height=height, **options, **own)


def outputs_for(target: Path, view: Request | Projection | None) -> list[Path]:
    """The files that a job writes: `target`, or one per cube face, named by the face's letter."""
    if isinstance(view, Request) and view.layout == "files":
        return [target.with_stem(f"{target.stem}_{face}") for face in LAYOUTS["horizon"][0]]
    return [target]


def upscale_file(
    source: str | Path,
    target: str | Path,
    scale: float | None = None,
    *,
    view: Request | Projection | None = None,
    model: Model = None,
    coverage: tuple[float, float] | None = None,
    stereo: Stereo | None = None,
    strip_metadata: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> list[Path]:
    """`upscale` from one file to another, keeping depth, colour profile and metadata. Returns the files written.

    Everything that can be refused is refused before any computing.
    """
    source, target = Path(source), Path(target)
    if scale is not None and view is not None:
        raise InputError("give a scale or a view, not both: the view sets the size")
    view = view or Request(scale=scale)
    format_for(target)
    targets = outputs_for(target, view)
    for path in targets:
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the input; choose another name for the output")
        check_writable(path, overwrite)
    if stereo == "left-right" and len(targets) > 1:
        raise InputError("one file per face needs top-bottom stereo, or none")
    model = model if isinstance(model, Upscaler) else load_model(model)
    picture = read_picture(source)
    try:
        scene = Scene(picture.pixels, model, coverage, stereo, picture.gpano)
        view = view_for(view, scene) if isinstance(view, Request) else view
        picture = picture.stripped() if strip_metadata else picture
        tags = {}
        if isinstance(view, ERP) and not stereo:
            whole = Coverage(view.width, view.height, view.width, view.height)
            tags = retagged(picture.gpano, view.coverage if isinstance(view, CroppedERP) else whole, view.turn)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    width, height = scene.size_of(view)
    format_for(target, width // len(targets), height)
    for path, pixels in zip(targets, np.split(scene.render(view, progress), len(targets), axis=1), strict=True):
        write_picture(path, replace(picture, pixels=pixels, gpano=tags))
    return targets


@dataclass
class Summary:
    """What became of a folder's files."""

    written: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # already done
    ignored: list[Path] = field(default_factory=list)  # not named like an image
    failed: dict[Path, str] = field(default_factory=dict)


def upscale_folder(
    source: str | Path, target: str | Path, scale: float | None = None, *, model: Model = None, **options: Any
) -> Summary:
    """`upscale_file` for each image in a folder, under the same names. Results that exist are skipped.

    One file's failure does not stop the others. Under torchrun, each process takes its share of the files.
    """
    source, target = Path(source), Path(target)
    if target.exists() and (target.samefile(source) or not target.is_dir()):
        raise InputError(f"{target} must be a folder other than the input's")
    paths = images_in(source)
    if not paths:
        raise InputError(f"{source} holds no images")
    check_writable(target / paths[0].name, overwrite=True)
    model = model if isinstance(model, Upscaler) else load_model(model)
    others = set(source.iterdir()) - set(paths)
    summary = Summary(ignored=sorted(path for path in others if not path.name.startswith(".")))
    replacing: dict[str, Any] = options | {"overwrite": True}  # for a set of faces that was left incomplete
    share = paths[int(os.environ.get("RANK", 0)) :: int(os.environ.get("WORLD_SIZE", 1))]
    for path in tqdm(share, unit="file", disable=not options.get("progress")):
        outputs = outputs_for(target / path.name, options.get("view"))
        if all(output.exists() for output in outputs) and not options.get("overwrite"):
            summary.skipped.append(path)
            continue
        try:
            summary.written += upscale_file(path, target / path.name, scale, model=model, **replacing)
        except InputError as error:
            summary.failed[path] = str(error)
    return summary
