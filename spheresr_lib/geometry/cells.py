"""Sphere-oriented cell decoding (SphereSR Sec. 3.2): pixel footprints in closed form, and the cell they give.

(a, b) is a point of the image, each coordinate in [-1, 1], with b upward. Each `*_rays` function returns the direction
d(a, b) with its two partial derivatives; a projection scales those by its pixel size to get the footprint's sides.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from spheresr_lib.geometry.sphere import Rays, from_lonlat, vector


class Lens(NamedTuple):
    """A fisheye law: the image radius is proportional to g(t), where t is the angle from the axis."""

    g: Callable[[Tensor], Tensor]
    inverse: Callable[[Tensor], Tensor]
    slope: Callable[[Tensor], Tensor]


LENSES = {
    "equidistant": Lens(lambda t: t, lambda r: r, torch.ones_like),
    "equisolid": Lens(lambda t: (t / 2).sin(), lambda r: 2 * r.asin(), lambda t: (t / 2).cos() / 2),
    "stereographic": Lens(lambda t: (t / 2).tan(), lambda r: 2 * r.atan(), lambda t: 1 / (1 + t.cos())),
    "orthographic": Lens(torch.sin, torch.asin, torch.cos),
}


def erp_rays(a: Tensor, b: Tensor) -> Rays:
    """lon = pi a and lat = pi b / 2, so dd/da = pi cos(lat) east and dd/db = (pi / 2) north."""
    lon, lat = math.pi * a, math.pi / 2 * b
    eastward = math.pi * lat.cos()
    return Rays(
        from_lonlat(lon, lat),
        vector(eastward * lon.cos(), -eastward * lon.sin(), 0),
        math.pi / 2 * from_lonlat(lon, lat + math.pi / 2),
    )


def perspective_rays(a: Tensor, b: Tensor, half_width: float, half_height: float) -> Rays:
    """d = p / |p| for p = (a half_width, 1, b half_height), so dd = (dp - d (d . dp)) / |p|."""
    u, v = a * half_width, b * half_height
    y = (1 + u * u + v * v).rsqrt()
    direction = vector(u * y, y, v * y)
    along_x, along_z = -direction * direction[0], -direction * direction[2]
    along_x[0] += 1
    along_z[2] += 1
    return Rays(direction, along_x * (half_width * y), along_z * (half_height * y))


def fisheye_rays(a: Tensor, b: Tensor, fov: float, lens: Lens) -> Rays:
    """g(t) = r g(fov / 2). A radial step turns d by g(fov / 2) / g'(t); a step round the circle, by sin(t) / r."""
    a, b = torch.broadcast_tensors(a, b)
    phi, r = torch.atan2(b, a), torch.hypot(a, b).clamp(1e-12, 1)
    cos, sin = phi.cos(), phi.sin()
    rim = lens.g(torch.tensor(math.radians(fov) / 2, dtype=torch.float64))
    t = lens.inverse(r * rim)
    # At its widest, a lens has g' = 0 on the rim; the floor keeps those footprints finite.
    radial = vector(t.cos() * cos, -t.sin(), t.cos() * sin) * (rim / lens.slope(t).clamp(min=1e-2))
    circular = vector(-sin, 0, cos) * (t.sin() / r)
    direction = vector(t.sin() * cos, t.cos(), t.sin() * sin)
    return Rays(direction, radial * cos - circular * sin, radial * sin + circular * cos)


def equivalent_cell(side_x: Tensor, side_y: Tensor) -> Tensor:
    """The sides (c_x, c_y) of the upright rectangle that stands for a footprint (SphereSR Eq. 3).

    The footprint's sides, (2, *query) in the frame (n1, n2), are the columns of a matrix J. The rectangle has the
    footprint's area, c_x c_y = |det J|, and the aspect c_x / c_y = |row 1| / |row 2|, which comes within a few per cent
    of the largest overlap.
    """
    area = (side_x[0] * side_y[1] - side_x[1] * side_y[0]).abs()
    rows = (side_x * side_x + side_y * side_y).sqrt()
    return rows * (area / (rows[0] * rows[1]).clamp(min=1e-30)).sqrt()
