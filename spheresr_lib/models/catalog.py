"""Every architecture, by name. A constructor's defaults are the published settings."""

import inspect
from collections.abc import Callable
from typing import Any

from spheresr_lib.errors import InputError
from spheresr_lib.models.baselines import (
    dbpn,
    ebrn,
    edsr,
    lapsrn,
    memnet,
    msrn,
    rcan,
    srcnn,
    srdensenet,
    srresnet,
    ss360,
    vdsr,
)
from spheresr_lib.models.fast import Fast
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.models.spheresr import SphereSR
from spheresr_lib.models.upscaler import Architecture, Upscaler

CATALOG: dict[str, Callable[..., Upscaler]] = {
    "bicubic": Upscaler,
    "fast": Fast,
    "spheresr": SphereSR,
    "launet": LAUNet,
    "srcnn": srcnn.SRCNN,
    "vdsr": vdsr.VDSR,
    "lapsrn": lapsrn.LapSRN,
    "memnet": memnet.MemNet,
    "msrn": msrn.MSRN,
    "edsr": edsr.EDSR,
    "d-dbpn": dbpn.DBPN,
    "rcan": rcan.RCAN,
    "ebrn": ebrn.EBRN,
    "360-ss": ss360.SS360,
    "srresnet": srresnet.SRResNet,
    "srdensenet": srdensenet.SRDenseNet,
}


def build(name: str, **options: Any) -> Upscaler:
    """An untrained model that knows its own architecture."""
    if name not in CATALOG:
        raise InputError(f"unknown architecture {name!r}; choose from {', '.join(CATALOG)}")
    defaults = {key: parameter.default for key, parameter in inspect.signature(CATALOG[name]).parameters.items()}
    if unknown := options.keys() - defaults.keys():
        raise InputError(f"{name} has no option {', '.join(sorted(unknown))}; it has {', '.join(defaults)}")
    model = CATALOG[name](**options)
    model.architecture = Architecture(name, defaults | options)
    return model
