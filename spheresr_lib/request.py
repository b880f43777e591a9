"""A view as the command line asks for it. Checking one needs no torch, so a bad option is refused at once."""

import math
from dataclasses import dataclass
from typing import Literal

from spheresr_lib.errors import InputError
from spheresr_lib.limits import check_fov, check_size, checked_scale

Kind = Literal["erp", "perspective", "fisheye", "dual-fisheye", "cubemap", "eac"]
LensName = Literal["equidistant", "equisolid", "stereographic", "orthographic"]
Layout = Literal["c3x2", "c6x1", "horizon", "dice", "files"]
Stereo = Literal["top-bottom", "left-right"]

DEFAULT_SCALE = 2
APPLIES_TO = {
    "fov": ("perspective", "fisheye", "dual-fisheye"),
    "lens": ("fisheye", "dual-fisheye"),
    "layout": ("cubemap",),
}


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
        if self.fov is not None:
            check_fov(self.fov, None if self.to == "perspective" else self.lens or "equidistant")
        if self.size is not None:
            if min(self.size) < 1:
                raise InputError("--size must be two positive whole numbers")
            check_size(*self.size, "--size")
