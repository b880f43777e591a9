"""Find and load panoramas: our open set, the ODI-SR archive, or any folder."""

import copy
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from spheresr_lib.errors import InputError
from spheresr_lib.geometry.coverage import is_whole_sphere
from spheresr_lib.geometry.panorama import Pixels, from_float
from spheresr_lib.geometry.resample import Resized
from spheresr_lib.images.files import images_in, read_picture
from spheresr_lib.storage import bundled, data_folder

HR_HEIGHT = 1024
OPEN_SET = {split: split for split in ("train", "val", "test", "test_tripod", "test_field")}
ARCHIVE = {
    "train": "odisr/training/HR",
    "val": "odisr/validation/HR",
    "test_odisr": "odisr/testing/HR",
    "test_sun360": "sun_test/HR",
}


def samples() -> Path:
    """The folder of CC0 panoramas that comes with the package."""
    return bundled("data") / "samples"


def load_rgb(path: Path) -> Tensor:
    """An image as 8-bit RGB, (3, height, width)."""
    pixels = torch.from_numpy(read_picture(path).pixels).permute(2, 0, 1)
    rgb = pixels[:3] if len(pixels) >= 3 else pixels[:1].expand(3, -1, -1)
    if rgb.is_floating_point() and not 0 <= rgb.min() <= rgb.max() <= 1:
        raise InputError(f"{path} is an HDR image; tone-map it first")
    return (rgb if rgb.dtype == torch.uint8 else from_float(Pixels(rgb[None]).whole()[0], torch.uint8)).contiguous()


@dataclass(frozen=True)
class Split:
    """A named list of panoramas."""

    name: str
    paths: tuple[Path, ...]
    any_ratio: bool = False  # the archive holds a few whole spheres that are not 2:1
    max_height: int = HR_HEIGHT

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the files' contents, in order."""
        digests = (hashlib.sha256(path.read_bytes()).digest() for path in self.paths)
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16]

    def load(self, path: Path, height: int | None = None) -> Tensor:
        """One panorama at the given height or, by default, at its own but no more than `max_height`."""
        image = load_rgb(path)
        _, own_height, own_width = image.shape
        if not (self.any_ratio or is_whole_sphere(own_width, own_height)):
            raise InputError(f"{path} is {own_width}x{own_height}, but a whole panorama is twice as wide as it is high")
        height = height or (self.max_height if self.any_ratio else min(own_height, self.max_height))
        if (own_height, own_width) == (height, 2 * height):
            return image
        return from_float(Resized(Pixels(image[None]), height, 2 * height).whole()[0], torch.uint8)

    def load_all(self) -> list[Tensor]:
        """Every panorama, at the median of their heights."""
        images = [self.load(path) for path in self.paths]
        height = sorted(image.shape[1] for image in images)[len(images) // 2]
        return [i if i.shape[1] == height else self.load(p, height) for i, p in zip(images, self.paths, strict=True)]


class Dataset:
    """The splits under a folder.

    It may hold `train`, `val` and `test*` folders, or the ODI-SR archive, or just panoramas. Without a `val` folder,
    every tenth training file is held out. A plain folder is also the split `all`.
    """

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or data_folder())
        if not self.root.is_dir():
            raise InputError(
                f"there is no folder {self.root}; run `spheresr data`, or point SPHERESR_DATA at panoramas"
            )
        base = self.root / "lau_dataset" if (self.root / "lau_dataset").is_dir() else self.root
        archive = (base / "odisr").is_dir() or (base / "sun_test").is_dir()
        folders = {name: base / folder for name, folder in (ARCHIVE if archive else OPEN_SET).items()}
        found = {name: paths for name, folder in folders.items() if folder.is_dir() and (paths := images_in(folder))}
        if not found and (paths := images_in(base)):
            found = {"all": paths, "train": paths}
        if not found:
            raise InputError(f"{self.root} holds no panoramas")
        if "val" not in found and len(paths := found.get("train", [])) > 1:
            found |= {"val": paths[::10], "train": [path for i, path in enumerate(paths) if i % 10]}
        self.splits = {name: Split(name, tuple(paths), archive) for name, paths in found.items()}

    def __getitem__(self, name: str) -> Split:
        if name not in self.splits:
            raise InputError(f"{self.root} has no split {name!r}, only {', '.join(self.splits)}")
        return self.splits[name]

    def miniature(self, height: int) -> Dataset:
        """The same panoramas at a small height, with `val` as the only test split: enough to check wiring, no more."""
        result = copy.copy(self)
        sources = {"train": "train", "val": "val", "test": "val"}
        result.splits = {name: Split(name, self[source].paths, max_height=height) for name, source in sources.items()}
        return result

    def tests(self) -> list[Split]:
        """The splits for final figures."""
        return [split for name, split in self.splits.items() if name.startswith("test")] or [self["all"]]
