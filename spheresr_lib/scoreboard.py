"""Several models' scores, image by image: as rows, as a summary, and as a CSV file."""

import csv
import io
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from tqdm import tqdm

from spheresr_lib.datasets import Split
from spheresr_lib.evaluation import Protocol, evaluate
from spheresr_lib.exits import Exits
from spheresr_lib.models.launet import LAUNet
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.storage import FORMAT, write_atomically
from spheresr_lib.weights import checksum

Row = dict[str, Any]


def score_rows(
    models: dict[str, Upscaler], splits: list[Split], protocols: list[Protocol], exits: bool = False
) -> list[Row]:
    """A row for each protocol, model and image. With `exits`, a LAU-Net has one for each exit policy."""
    cases = [
        (split, replace(protocol, exits=policy), f"{name}, exits {policy}" if policy else name, model)
        for protocol, split, (name, model) in product(dict.fromkeys(protocols), splits, models.items())
        for policy in (get_args(Exits) if exits and isinstance(model, LAUNet) else [None])
    ]
    rows = []
    with tqdm(total=sum(len(split.paths) for split, *_ in cases), leave=False, disable=None) as bar:
        for split, protocol, name, model in cases:
            head = {"format": FORMAT, "model": name, "weights": checksum(model.state_dict())[:12], "split": split.name}
            about = {key: getattr(protocol, key) for key in ("scale", "reduction", "channels", "output")}
            for image, scores in evaluate(model, split, protocol):
                rows.append(head | {"name": image} | about | scores)
                bar.update()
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
    for key in groups:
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
    columns = max(rows, key=len).keys()
    csv.writer(text, lineterminator="\n").writerows([columns, *([cell(row.get(c)) for c in columns] for row in rows)])
    write_atomically(path, text.getvalue().encode(errors="surrogateescape"))
