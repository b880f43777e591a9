"""360° image super-resolution to any projection. Names load on first use, so that the command starts without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spheresr_lib.errors import InputError
    from spheresr_lib.geometry.cubes import EAC, CubeMap
    from spheresr_lib.geometry.projections import ERP, DualFisheye, Fisheye, Perspective
    from spheresr_lib.inference import Scene, upscale
    from spheresr_lib.jobs import upscale_file, upscale_folder
    from spheresr_lib.weights import load_model

_HOMES = {
    "errors": ("InputError",),
    "geometry.cubes": ("CubeMap", "EAC"),
    "geometry.projections": ("DualFisheye", "ERP", "Fisheye", "Perspective"),
    "inference": ("Scene", "upscale"),
    "jobs": ("upscale_file", "upscale_folder"),
    "weights": ("load_model",),
}
__all__ = [
    "EAC",
    "ERP",
    "CubeMap",
    "DualFisheye",
    "Fisheye",
    "InputError",
    "Perspective",
    "Scene",
    "load_model",
    "upscale",
    "upscale_file",
    "upscale_folder",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
