"""Several models' scores, image by image: as rows, as a summary, and as a CSV file."""

import csv
import io
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm import tqdm

from spheresr_lib.datasets import Split
from spheresr_lib.evaluation import Protocol, score_panorama
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.storage import FORMAT, write_atomically
from spheresr_lib.weights import checksum

Row = dict[str, Any]


def score_rows(models: dict[str, Upscaler], splits: list[Split], protocols: list[Protocol]) -> list[Row]:
    """A row for each image, protocol and model."""
    rows, weights = [], {name: checksum(model.state_dict())[:12] for name, model in models.items()}
    images = [(split, path) for split in splits for path in split.paths]
    for split, path in tqdm(images, leave=False, disable=None):
        hr = split.load(path)
        for protocol in protocols:
            about = {name: getattr(protocol, name) for name in ("scale", "reduction", "channels", "output")}
            for name, model in models.items():
                head = {
                    "format": FORMAT,
                    "model": name,
                    "weights": weights[name],
                    "split": split.name,
                    "name": path.stem,
                }
                rows.append(head | about | score_panorama(model, hr, protocol))
    return rows


def summary(rows: list[Row]) -> str:
    """Each model's means by scale and split, with its gain over the rows of "bicubic"."""
    groups, prefix = defaultdict(list), "ws_" * ("ws_psnr" in rows[0])
    for row in rows:
        groups[row["scale"], row["split"], row["model"]].append(row)
    psnr, ssim = (
        {key: fmean(row[prefix + m] for row in group) for key, group in groups.items()} for m in ("psnr", "ssim")
    )
    label = prefix.upper().replace("_", "-")
    lines = [f"{'scale':<7}{'split':<14}{'images':>6}{label + 'PSNR':>9}{'gain':>8}{label + 'SSIM':>9}  model"]
    for key in sorted(groups, key=lambda key: key[0]):
        scale, split, model = key
        gain = psnr[key] - psnr[scale, split, "bicubic"]
        lines.append(
            f"x{scale:<6g}{split:<14}{len(groups[key]):>6}{psnr[key]:>9.3f}{gain:>+8.3f}{ssim[key]:>9.4f}  {model}"
        )
    return "\n".join(lines)


def write_csv(path: Path, rows: list[Row]) -> None:
    """Write the rows. A name that a spreadsheet would take for a formula gets an apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")):
            return "'" + value
        return round(value, 5) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([rows[0].keys(), *(map(cell, row.values()) for row in rows)])
    write_atomically(path, text.getvalue().encode(errors="surrogateescape"))
