"""One style for every figure, and sheets of pictures."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import set_matplotlib_formats
from torch import Tensor

WIDTH = 10  # inches
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)  # Okabe and Ito's, safe for colour-blindness

Picture = np.ndarray | Tensor


def use_style() -> None:
    """Set the style. Notebooks store their figures as JPEG, at a fifth of PNG's size."""
    plt.rcParams.update(
        {
            "figure.figsize": (WIDTH, 3.6),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "font.size": 10,
            "axes.titlesize": 10,
            "axes.prop_cycle": plt.cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "text.parse_math": False,  # titles may hold users' file names
        }
    )
    set_matplotlib_formats("jpeg", pil_kwargs={"quality": 88, "subsampling": 0})


def legend_or_gap(axes: Axes) -> None:
    """Give a plot its legend or, if none of its runs is on record, say so in place of empty scales."""
    if np.isfinite(axes.dataLim.extents).all():
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.text(0.5, 0.5, "not run", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])


def as_array(picture: Picture) -> np.ndarray:
    """An array (H, W, C) as it is, or a tensor (C, H, W) as one."""
    return picture.permute(1, 2, 0).cpu().numpy() if isinstance(picture, Tensor) else picture


def draw(axes: Axes, picture: Picture, title: str = "") -> None:
    """One picture, without axes."""
    pixels = as_array(picture)
    axes.imshow(pixels.clip(0, 1) if pixels.dtype.kind == "f" else pixels)
    axes.set_title(title)
    axes.set_axis_off()


def sheet(*rows: Mapping[str, Picture]) -> Figure:
    """Rows of pictures under their titles. Each row fills the figure's width, with all its pictures equally high."""
    ratios = [[as_array(picture).shape[1] / len(as_array(picture)) for picture in row.values()] for row in rows]
    heights = [WIDTH / sum(row) + 0.25 for row in ratios]
    figure = plt.figure(figsize=(WIDTH, sum(heights)))
    strips = figure.subfigures(len(rows), 1, height_ratios=heights, squeeze=False)[:, 0]
    for strip, row, widths in zip(strips, rows, ratios, strict=True):
        places = strip.subplots(1, len(row), width_ratios=widths, squeeze=False)[0]
        for axes, (title, picture) in zip(places, row.items(), strict=True):
            draw(axes, picture, title)
    return figure
