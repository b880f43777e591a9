"""The one rule by which every network is made small enough for a budget."""

import inspect

from spheresr_lib.models.catalog import CATALOG

FACTORS = (1, 3 / 4, 1 / 2, 3 / 8, 1 / 4, 3 / 16, 1 / 8, 1 / 16)
WIDTHS = ("width", "hidden")
DEPTHS = {"blocks": 2, "depth": 3, "layers": 3}  # the fewest that leave every network its shape
MIN_STEPS = 800

# By scale, the largest factor at which the `small` budget buys `MIN_STEPS` steps. MemNet at x16 misses that at any.
SMALL: dict[str, dict[int, float]] = {
    "srcnn": {8: 1 / 4, 16: 3 / 16},
    "vdsr": {8: 1 / 4, 16: 3 / 16},
    "lapsrn": {8: 3 / 8, 16: 1 / 4},
    "memnet": {8: 1 / 8, 16: 1 / 16},
    "msrn": {8: 1 / 4, 16: 1 / 4},
    "edsr": {4: 3 / 16, 8: 1 / 16, 16: 1 / 16},
    "d-dbpn": {8: 1 / 4, 16: 1 / 4},
    "rcan": {4: 3 / 8, 8: 1 / 4, 16: 1 / 4},
    "ebrn": {4: 1 / 4, 8: 3 / 16, 16: 1 / 8},
    "360-ss": {8: 3 / 16, 16: 1 / 8},
    "launet": {8: 3 / 8, 16: 1 / 8},
    "spheresr": {8: 3 / 16, 16: 1 / 4},
    "srresnet": {4: 1 / 2},
    "srdensenet": {4: 3 / 8},
}


def narrowed(model: str, factor: float) -> dict[str, int]:
    """The published widths and depths times one factor. Widths are multiples of 4, and at least 8."""
    published = {name: value.default for name, value in inspect.signature(CATALOG[model]).parameters.items()}
    widths = {name: narrowed_width(published[name], factor) for name in WIDTHS if name in published}
    return widths | {name: max(n, round(published[name] * factor)) for name, n in DEPTHS.items() if name in published}


def narrowed_width(width: int, factor: float) -> int:
    """One width times the factor."""
    return max(8, 4 * round(width * factor / 4))
