"""A view as the command line asks for it. Checking one needs no torch, so a bad option is refused at once."""

import math
from dataclasses import dataclass
from typing import Literal

from spheresr_lib.errors import InputError

Kind = Literal["erp", "perspective", "fisheye", "dual-fisheye", "cubemap", "eac"]
LensName = Literal["equidistant", "equisolid", "stereographic", "orthographic"]
Layout = Literal["c3x2", "c6x1", "horizon", "dice", "files"]
Stereo = Literal["top-bottom", "left-right"]

DEFAULT_SCALE = 2
MAX_SCALE = 1024
APPLIES_TO = {
    "fov": ("perspective", "fisheye", "dual-fisheye"),
    "lens": ("fisheye", "dual-fisheye"),
    "layout": ("cubemap",),
}


def checked_scale(scale: float) -> float:
    """The scale, if it is usable."""
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"the scale must be above 0 and at most {MAX_SCALE}, not {scale:g}")
    return scale


@dataclass(frozen=True, kw_only=True)
class Request:
    """A projection whose size may be left open: it then has `scale` times the input's pixels per degree."""

    to: Kind = "erp"
    scale: float | None = None
    size: tuple[int, int] | None = None
    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    fov: float | None = None
    lens: LensName | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        if self.scale is not None:
            checked_scale(self.scale)
        for name in ("yaw", "pitch", "roll", "fov"):
            if not math.isfinite(getattr(self, name) or 0):
                raise InputError(f"--{name} must be a finite number of degrees")
        for name, kinds in APPLIES_TO.items():
            if getattr(self, name) is not None and self.to not in kinds:
                raise InputError(f"--{name} needs --to {' or '.join(kinds)}")
