"""Conventions: X is right, Y is forward, Z is up. Vectors are float64, with their three components first."""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Rays(NamedTuple):
    """Unit directions and the two sides of each pixel's footprint on the sphere, all of shape (3, *query)."""

    direction: Tensor
    side_x: Tensor  # one pixel to the right
    side_y: Tensor  # one pixel up

    def turned(self, matrix: Tensor) -> Rays:
        """The same rays after a rotation."""
        return Rays(*(torch.tensordot(matrix, part, dims=1) for part in self))

    def flat(self) -> Rays:
        """The same rays with one query axis."""
        return Rays(*(part.flatten(1) for part in self))

    def take(self, index: Tensor | slice) -> Rays:
        """Some of the rays, by index, mask or slice."""
        return Rays(*(part[:, index] for part in self))

    def solid_angle(self) -> Tensor:
        """The area of each footprint, in steradians."""
        return dot(self.direction, cross(self.side_x, self.side_y)).abs()

    def size(self) -> Tensor:
        """The longer side of each footprint, in radians."""
        return torch.maximum(dot(self.side_x, self.side_x), dot(self.side_y, self.side_y)).sqrt()


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Dot product over the first axis."""
    return (a[0] * b[0]).addcmul_(a[1], b[1]).addcmul_(a[2], b[2])


def cross(a: Tensor, b: Tensor) -> Tensor:
    """Cross product over the first axis."""
    return torch.linalg.cross(a, b, dim=0)


def unit(vectors: Tensor) -> Tensor:
    """Vectors scaled to length one."""
    return vectors / dot(vectors, vectors).sqrt()


def vector(x: Tensor | float, y: Tensor | float, z: Tensor | float) -> Tensor:
    """Three components, broadcast and stacked."""
    return torch.stack(torch.broadcast_tensors(*(torch.as_tensor(part, dtype=torch.float64) for part in (x, y, z))))


def from_lonlat(lon: Tensor, lat: Tensor) -> Tensor:
    """The direction at a longitude and latitude in radians."""
    return vector(lat.cos() * lon.sin(), lat.cos() * lon.cos(), lat.sin())


def to_lonlat(direction: Tensor) -> tuple[Tensor, Tensor]:
    """Longitude in [-pi, pi] and latitude in [-pi/2, pi/2]."""
    x, y, z = direction
    return torch.atan2(x, y), torch.atan2(z, torch.hypot(x, y))


def rotation(yaw: float, pitch: float, roll: float) -> Tensor:
    """Camera to world, Rz(-yaw) Rx(pitch) Ry(roll), in degrees. Positive is right, up, and camera clockwise."""
    (cy, sy), (cp, sp), (cr, sr) = ((math.cos(a), math.sin(a)) for a in map(math.radians, (yaw, pitch, roll)))
    about_z, about_x, about_y = torch.tensor(
        [
            [[cy, sy, 0], [-sy, cy, 0], [0, 0, 1]],
            [[1, 0, 0], [0, cp, -sp], [0, sp, cp]],
            [[cr, 0, sr], [0, 1, 0], [-sr, 0, cr]],
        ],
        dtype=torch.float64,
    )
    return about_z @ about_x @ about_y


def angles(matrix: Tensor) -> tuple[float, float, float]:
    """Yaw, pitch and roll of a rotation, in degrees. Straight up or down, the roll is folded into the yaw."""
    m = matrix.tolist()
    level = math.hypot(m[0][1], m[1][1])
    if level < 1e-9:
        yaw, roll = math.atan2(-m[1][0], m[0][0]), 0.0
    else:
        yaw, roll = math.atan2(m[0][1], m[1][1]), math.atan2(-m[2][0], m[2][2])
    return math.degrees(yaw), math.degrees(math.atan2(m[2][1], level)), math.degrees(roll)
