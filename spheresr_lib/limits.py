"""What is refused before any work is done. Nothing here needs torch, so the command line can refuse at once."""

from spheresr_lib.errors import InputError

MAX_SCALE = 1024
MAX_PIXELS = 32768 * 16384
WIDEST = {"equidistant": 360, "equisolid": 360, "stereographic": 359, "orthographic": 180}  # degrees, by lens


def checked_scale(scale: float) -> float:
    """The scale, if it is usable."""
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"the scale must be above 0 and at most {MAX_SCALE}, not {scale:g}")
    return scale


def check_size(width: float, height: float, what: str) -> None:
    """Refuse an image beyond the size limit."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{what} is {width:.0f}x{height:.0f}, over the limit of {MAX_PIXELS:,} pixels (32768x16384)")


def check_fov(fov: float, lens: str | None = None) -> None:
    """Refuse a field of view that a fisheye lens or, without one, a perspective view cannot show."""
    if lens is None:
        if not 0 < fov < 180:
            raise InputError(f"a perspective view's fov must be above 0 and below 180 degrees, not {fov:g}")
    elif lens not in WIDEST:
        raise InputError(f"unknown lens {lens!r}; choose from {', '.join(WIDEST)}")
    elif not 0 < fov <= WIDEST[lens]:
        raise InputError(f"the {lens} lens needs a fov above 0 and up to {WIDEST[lens]} degrees, not {fov:g}")
