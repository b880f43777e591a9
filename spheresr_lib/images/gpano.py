"""What GPano tags say about a picture's place on the sphere, and what they must say after it is changed."""

import math

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.coverage import Coverage
from spheresr_lib.geometry.sphere import angles, rotation

AREA = (
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
    "FullPanoWidthPixels",
    "FullPanoHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
)
POSE = ("PoseHeadingDegrees", "PosePitchDegrees", "PoseRollDegrees")
INTERIOR = ("LargestValidInteriorRectLeft", "LargestValidInteriorRectTop")
INTERIOR_SIZE = ("LargestValidInteriorRectWidth", "LargestValidInteriorRectHeight")


def tagged_coverage(tags: dict[str, str], width: int, height: int) -> Coverage | None:
    """The coverage that tags give a picture of this size, which may have been resized since it was tagged.

    None if there are no such tags, or if they describe a picture of another shape.
    """
    if tags.get("ProjectionType", "equirectangular").lower() != "equirectangular":
        raise InputError(f"its tags say the projection is {tags['ProjectionType']}; only equirectangular input is read")
    if not all(name in tags for name in AREA[:3]):
        return None
    w, h, full_w = (round(_number(tags, name)) for name in AREA[:3])
    full_h = round(_number(tags, AREA[3], full_w / 2))
    left, top = round(_number(tags, AREA[4], (full_w - w) / 2)), round(_number(tags, AREA[5], (full_h - h) / 2))
    if not (0 < w <= full_w and 0 < h <= full_h) or abs(height * w / width - h) > max(w / width, 0.01 * h):
        return None
    return Coverage(w, h, full_w, full_h, left % full_w, min(max(top, 0), full_h - h)).resized(width, height)


def retagged(tags: dict[str, str], coverage: Coverage, turn: tuple[float, float, float]) -> dict[str, str]:
    """The tags of an ERP that was made from a tagged or untagged one, and turned by yaw, pitch and roll."""
    result = {name: value for name, value in tags.items() if name not in INTERIOR + INTERIOR_SIZE}
    result |= {"ProjectionType": "equirectangular", "UsePanoramaViewer": "True"}
    result |= dict(zip(AREA, map(str, coverage), strict=True))
    if any(turn) and any(name in tags for name in POSE):
        heading, pitch, roll = angles(rotation(*(_number(tags, name) for name in POSE)) @ rotation(*turn))
        pose = round(heading, 4) % 360, round(pitch, 4), round(roll, 4)
        result |= {name: f"{angle + 0.0:.4f}" for name, angle in zip(POSE, pose, strict=True)}
    return result


def _number(tags: dict[str, str], name: str, default: float = 0) -> float:
    try:
        value = float(tags.get(name) or default)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"its tag GPano:{name} is {tags[name]!r}, which is not a number")
    return value
