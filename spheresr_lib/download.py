"""Rebuild the open panorama set from its manifest."""

import csv
import io
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pooch
from PIL import Image
from tqdm import tqdm

from spheresr_lib.errors import InputError
from spheresr_lib.storage import bundled, write_atomically

SIZE = (2048, 1024)
COLUMNS = ("split", "name", "url", "sha256")


def read_manifest(path: Path | None = None) -> list[dict[str, str]]:
    """The rows of a manifest; by default, of ours."""
    path = path or bundled("data") / "manifest.csv"
    try:
        reader = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")), restval="", skipinitialspace=True)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if missing := [column for column in COLUMNS if column not in reader.fieldnames]:
        raise InputError(f"{path} needs a comma-separated header with the columns {', '.join(missing)}")
    rows = []
    for entry in reader:
        row = {key: value.strip() for key, value in entry.items() if key}
        if any(row.values()):
            if not all(re.fullmatch(r"\w[\w .()-]*", row[column]) for column in ("split", "name")):
                raise InputError(f"{path}, line {reader.line_num}: the split and the name must be plain file names")
            rows.append(row)
    return rows


def download(folder: Path, manifest: Path | None = None, splits: list[str] | None = None) -> tuple[int, dict[str, str]]:
    """Fetch, check and reduce each panorama that `folder` lacks. Returns how many it now has, and why others failed."""
    rows = read_manifest(manifest)
    if unknown := set(splits or ()) - {row["split"] for row in rows}:
        raise InputError(f"the manifest has no split {', '.join(sorted(unknown))}")
    rows = [row for row in rows if not splits or row["split"] in splits]
    pooch.get_logger().setLevel("WARNING")
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(
            tqdm(pool.map(lambda row: _fetch(row, folder), rows), total=len(rows), unit="file", disable=None)
        )
    failed = {f"{row['split']}/{row['name']}": why for row, why in zip(rows, outcomes, strict=True) if why}
    return len(rows) - len(failed), failed


def _fetch(row: dict[str, str], folder: Path) -> str | None:
    target = folder / row["split"] / f"{row['name']}.jpg"
    if target.exists():
        return None
    try:
        with tempfile.TemporaryDirectory() as scratch:
            original = pooch.retrieve(row["url"], f"sha256:{row['sha256']}", fname="original", path=scratch)
            with Image.open(original) as image:
                small = image.convert("RGB").resize(SIZE, Image.Resampling.LANCZOS)
        encoded = io.BytesIO()
        small.save(encoded, "JPEG", quality=88 if row["split"] == "train" else 92, subsampling=0)
        write_atomically(target, encoded.getvalue())
    except (OSError, ValueError) as error:
        return "its checksum is not the manifest's" if "SHA256 hash" in str(error) else str(error).splitlines()[0]
    return None
