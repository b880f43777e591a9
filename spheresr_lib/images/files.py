"""Read and write image files with their depth, colour profile and metadata intact."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyvips

from spheresr_lib.errors import InputError
from spheresr_lib.images import xmp
from spheresr_lib.limits import check_size
from spheresr_lib.storage import write_atomically

JPEG_XMP_BYTES = 60000
PROFILE = "icc-profile-data"

log = logging.getLogger(__name__)


class Format(NamedTuple):
    """What a file type can hold, and how we save it."""

    name: str
    max_side: int
    depths: tuple[str, ...]  # deepest last
    options: dict[str, Any]


JPEG = Format("JPEG", 65500, ("uint8",), {"Q": 95, "subsample_mode": "off"})
TIFF = Format("TIFF", 10**7, ("uint8", "uint16", "float32"), {"compression": "deflate"})
FORMATS = {
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".png": Format("PNG", 10**7, ("uint8", "uint16"), {"compression": 3, "filter": "sub"}),
    ".webp": Format("WebP", 16383, ("uint8",), {"Q": 95}),
    ".tif": TIFF,
    ".tiff": TIFF,
}


@dataclass(frozen=True)
class Picture:
    """Upright pixels (height, width, 1 to 4 channels), and what the file said about them."""

    pixels: np.ndarray
    gpano: dict[str, str] = field(default_factory=dict)
    other_xmp: str = field(default_factory=lambda: xmp.split(b"")[1])
    fields: dict[str, bytes] = field(default_factory=dict)  # EXIF, IPTC and the colour profile

    def stripped(self) -> Picture:
        """Without anything about the camera, time, place or author. The colour profile stays: the pixels need it."""
        return Picture(self.pixels, fields={name: value for name, value in self.fields.items() if name == PROFILE})


def images_in(folder: Path) -> list[Path]:
    """The image files in a folder, by name. Hidden files, such as the ones that macOS adds, do not count."""
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in FORMATS and p.is_file() and p.name[0] != ".")


def format_for(path: Path, width: int = 1, height: int = 1) -> Format:
    """The format that a name asks for, if it can hold an image of this size."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}")
    kind = FORMATS[path.suffix.lower()]
    if max(width, height) > kind.max_side:
        raise InputError(
            f"{path}: {kind.name} holds {kind.max_side} pixels a side, not {width}x{height}; use PNG or TIFF"
        )
    return kind


def read_picture(path: Path) -> Picture:
    """Read an image by its content, whatever its name."""
    try:
        image = pyvips.Image.new_from_buffer(path.read_bytes(), "", fail_on="truncated")
        check_size(image.width, image.height, str(path))
        if image.coding == "rad":
            raise InputError(f"{path} is an HDR image; tone-map it first")
        if image.interpretation == "cmyk":
            image = image.icc_transform("srgb")
        elif image.interpretation in ("lab", "labs", "labq"):
            image = image.colourspace("srgb")
        image = image.autorot()
        names = image.get_fields()
        tags, rest = xmp.split(image.get("xmp-data") if "xmp-data" in names else b"")
        fields = {name: image.get(name) for name in (PROFILE, "exif-data", "iptc-data") if name in names}
        return Picture(image.numpy().reshape(image.height, image.width, image.bands), tags, rest, fields)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except pyvips.Error as error:
        cause = (error.detail.strip() or error.message).splitlines()[-1].split(": ")[-1].replace("buffer", "it")
        raise InputError(f"{path} is damaged or is not an image ({cause})") from error


def write_picture(path: Path, picture: Picture) -> None:
    """Write a picture whole or not at all, and say what the format could not hold."""
    height, width, bands = picture.pixels.shape
    kind = format_for(path, width, height)
    image = pyvips.Image.new_from_array(picture.pixels)
    depth = picture.pixels.dtype.name
    if depth not in kind.depths:
        log.warning("%s: %s cannot hold %s pixels, so they are rounded to %s", path, kind.name, depth, kind.depths[-1])
        image = image * (_white(kind.depths[-1]) / _white(depth)) + 0.5
        depth = kind.depths[-1]
        image = image.cast({"uint8": "uchar", "uint16": "ushort"}[depth])
    spaces = {"uint8": ("b-w", "srgb"), "uint16": ("grey16", "rgb16"), "float32": ("multiband", "scrgb")}
    image = image.copy(interpretation=spaces[depth][bands > 2])
    if kind is JPEG and bands % 2 == 0:
        log.warning("%s: JPEG has no transparency, so the picture is flattened on white", path)
        image = image.flatten(background=255).copy()
    if kind is TIFF and "exif-data" in picture.fields:
        log.warning("%s: the EXIF data is not kept in a TIFF", path)
    if kind is JPEG and len(xmp.join(picture.gpano, picture.other_xmp)) > JPEG_XMP_BYTES:
        log.warning("%s: the XMP metadata is too large for JPEG, so only its GPano tags are kept", path)
        picture = replace(picture, other_xmp=picture.stripped().other_xmp)
    for name, value in (picture.fields | {"xmp-data": xmp.join(picture.gpano, picture.other_xmp)}).items():
        image.set_type(pyvips.GValue.blob_type, name, value)
    # libvips unpacks the EXIF block into fields, and packs those that are left when it saves.
    for name in image.get_fields():
        if name == "jpeg-thumbnail-data" or name.startswith("exif-ifd1-"):
            image.remove(name)
    image.set_type(pyvips.GValue.gint_type, "orientation", 1)
    write_atomically(path, image.write_to_buffer(path.suffix.lower(), **kind.options))


def _white(depth: str) -> int:
    return 1 if depth.startswith("float") else np.iinfo(depth).max
