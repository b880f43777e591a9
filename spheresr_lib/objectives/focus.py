"""Where a network has most to learn: the places where a finished one gains most over bicubic.

Detail alone is a poorer guide. Leaves and gravel are full of it, and no network restores them.
"""

import copy

import numpy as np
import torch
import torch.nn.functional as F

from spheresr_lib.degrade import reduced
from spheresr_lib.geometry.panorama import Pixels, cos_latitudes
from spheresr_lib.geometry.resample import Resized
from spheresr_lib.models.fast import SCALE, YCBCR, Fast
from spheresr_lib.objectives.examples import ZONES, Examples, both_ways_up

FLOOR = 0.03  # of a zone's remaining error, which counts as gain too, so that no zone is left out


@torch.no_grad()
def focused(examples: Examples, guide: Fast) -> Examples:
    """The same panoramas. A zone's interest is the error that `guide` removes there at x8, over its panorama's."""
    height, area, maps = max(1, round(examples.height / 8)), cos_latitudes(range(ZONES[0]), ZONES[0]), []
    for image in examples.at(height * SCALE):
        hr = Pixels(image[None], guide.device)
        lr = Pixels(reduced(hr, height, 2 * height).whole())
        errors = torch.cat([Resized(lr, hr.height, hr.width).whole(), guide.enlarged(lr).whole()]) - hr.whole()
        luma = torch.tensordot(YCBCR[0].to(errors), errors, dims=([0], [1]))
        before, after = F.adaptive_avg_pool2d(luma.square(), ZONES).cpu().double() + 1e-9
        maps.append((((before - after).clamp(min=0) + FLOOR * after) / (after * area).mean()).numpy())
    result = copy.copy(examples)
    result.interest = both_ways_up(np.stack(maps, axis=1))
    return result
