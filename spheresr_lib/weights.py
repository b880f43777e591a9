"""Weight files: safetensors whose header holds a format version, a checksum and the model's architecture."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.models.catalog import CATALOG, build
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.storage import PACKAGE, write_atomically

FORMAT = 1
SHIPPED = ("fast", "fast-bicubic", "spheresr", "launet")
DEFAULT_MODEL = SHIPPED[0]


def save_tensors(path: Path, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    """Write tensors and a header of plain values, whole or not at all."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {**header, "format": FORMAT, "sha256": checksum(tensors)}
    write_atomically(path, safetensors.torch.save(tensors, {"spheresr": json.dumps(header)}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read what `save_tensors` wrote, if it is intact."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["spheresr"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        version, recorded = header["format"], header["sha256"]
    except (safetensors.SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a SphereSR weight file") from error
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads format {FORMAT}; upgrade SphereSR")
    if recorded != checksum(tensors):
        raise InputError(f"{path} is damaged: its checksum does not match")
    return tensors, header


def checksum(tensors: dict[str, Tensor]) -> str:
    """A hash of tensors' names and values."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].detach().cpu().numpy().tobytes())
    return digest.hexdigest()


def save_model(path: Path, model: Upscaler, training: dict[str, Any] | None = None) -> None:
    """Write a model with its architecture and, if given, the record of its training."""
    save_tensors(path, model.state_dict(), {"architecture": model.architecture._asdict(), "training": training})


def training_record(path: Path) -> dict[str, Any]:
    """How the weights in a file were trained: the recipe, learning curve, cost, commit, versions and hardware."""
    return load_tensors(path)[1].get("training") or {}


def shipped(name: str) -> Path:
    """Where the package keeps the weights of a model in `SHIPPED`."""
    return PACKAGE / "trained" / f"{name}.safetensors"


def load_model(model: str | Path | None = None, device: str | torch.device | None = None) -> Upscaler:
    """The default model, a shipped one by name, or a weight file. It goes to the GPU if there is one."""
    name = DEFAULT_MODEL if model is None else str(model)
    if name == "bicubic":
        return build(name)
    path = shipped(name) if name in SHIPPED else Path(name)
    if name in CATALOG and name not in SHIPPED:
        raise InputError(f"{name} comes without weights; run `spheresr train {name}`, and name the file that it writes")
    if not path.is_file():
        raise InputError(f"{name!r} is neither a model ({', '.join(SHIPPED)}, bicubic) nor a weight file")
    tensors, header = load_tensors(path)
    if "architecture" not in header:
        raise InputError(f"{path} is a checkpoint; a finished run writes weights.safetensors beside it")
    result = build(header["architecture"]["name"], **header["architecture"]["options"])
    try:
        result.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path} is damaged: its weights do not fit its architecture") from error
    return result.to(pick_device(device)).eval()


def pick_device(device: str | torch.device | None = None) -> torch.device:
    """The named device, if it works here; by default the GPU, if there is one."""
    if device is None and torch.cuda.is_available():
        device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # under torchrun, each process has its own
    try:
        return torch.empty(0, device=device or "cpu").device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {device!r} is not available here; try cpu") from error
