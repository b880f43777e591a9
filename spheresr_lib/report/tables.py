"""Tables that say where their figures come from, and the files that they are saved as."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from spheresr_lib.evaluation import Protocol
from spheresr_lib.report.results import Results, published
from spheresr_lib.storage import FORMAT, write_atomically
from spheresr_lib.weights import SHIPPED

LABELS = {"bicubic": "Bicubic", "lapsrn": "LapSRN", "memnet": "MemNet", "launet": "LAU-Net", "spheresr": "SphereSR"}
LABELS |= {"srresnet": "SRResNet", "srdensenet": "SRDenseNet", "spheresr-no-sliif": "SphereSR without SLIIF"}
LABELS |= {"fast": "fast", "fast-bicubic": "fast-bicubic"}
LABELS |= {f"shipped {name}": f"{LABELS[name]}, shipped (longer trained)" for name in SHIPPED}


def label(method: str) -> str:
    """A method's name as the papers print it."""
    return LABELS.get(method, method.upper())


@dataclass(frozen=True, repr=False)
class Table:
    """Rows under a title. `about` names their profile, data and budget."""

    name: str
    title: str
    rows: pd.DataFrame
    about: Mapping[str, str]

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def caption(self) -> str:
        """The title and the setting."""
        return f"{self.title}. " + " ".join(f"{key.capitalize()}: {value}." for key, value in self.about.items())

    def text(self) -> pd.DataFrame:
        """The rows as they are printed."""
        return pd.DataFrame({name: [_printed(str(name), v) for v in column] for name, column in self.rows.items()})

    def _repr_html_(self) -> str:
        return self._styled("html").set_caption(self.caption).to_html(table_uuid=self.name)

    def _styled(self, escape: str) -> Any:
        return self.text().style.hide().format(escape=escape).format_index(escape=escape, axis=1)

    def saved(self, output: str | Path) -> "Table":
        """The table itself, after writing it to `output`/tables as CSV, Markdown and LaTeX, if there is an `output`."""
        texts = {
            "csv": self.rows.assign(**self.about, format=FORMAT).to_csv(index=False, float_format="%.6g"),
            "md": f"{self.caption}\n\n{self.text().to_markdown(index=False, disable_numparse=True)}\n",
            "tex": self._styled("latex").to_latex(caption=self.caption, hrules=True),
        }
        for suffix, text in texts.items() if output else ():
            write_atomically(Path(output, "tables", f"{self.name}.{suffix}"), text.encode())
        return self


def _printed(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column.endswith("time"):
        return f"{value:.3f} s"
    return f"{value:.4f}" if "SSIM" in column else f"{value:.3f}" if "dB" in column else f"{value:.2f}"


def score_table(
    results: Results,
    name: str,
    title: str,
    methods: Sequence[str] | Mapping[str, str],
    protocols: Sequence[Protocol],
    spread: bool = False,
) -> Table:
    """Methods' mean scores by test set, beside the published ones; with `spread`, their deviations over images too.

    `methods` may map each to its label. Shipped models are shown only where they saw the same data.
    """
    labels = methods if isinstance(methods, Mapping) else {method: label(method) for method in methods}
    ours, theirs, papers = [], [], published("scores")
    for protocol in protocols:
        prefix = "ws_" * (protocol.output == "erp")
        metrics = {metric: (prefix + metric).upper().replace("_", "-") for metric in ("psnr", "ssim")}
        for method in (m for m in labels if results.profile.name == "small" or not m.startswith("shipped ")):
            scores = results.scores(method, protocol)
            row: dict[str, Any] = {"scale": f"x{protocol.scale:g}", "output": protocol.output, "method": labels[method]}
            row["ours"] = (
                "not run" if scores is None else "recorded" if method.startswith("shipped ") else results.source
            )
            for split, part in () if scores is None else scores.groupby("split"):
                row["seeds"] = str(part.index.get_level_values("seed").nunique())
                for metric, heading in metrics.items():
                    values = part[prefix + metric].groupby("name").mean()
                    row[f"ours: {split} {heading}"] = values.mean()
                    row |= {f"ours: {split} {heading} SD": values.std()} if spread else {}
            found = papers[(papers.run == f"{method}-x{protocol.scale:g}") & (papers.output == protocol.output)]
            ours.append(row)
            theirs.append(
                {
                    f"published: {entry['data']} {heading}{suffix}": entry[metric + column]
                    for entry in found.to_dict("records")
                    for metric, heading in metrics.items()
                    for column, suffix in (("", ""), ("_sd", " SD"))[: 1 + spread]
                }
            )
    return Table(name, title, pd.concat([pd.DataFrame(ours), pd.DataFrame(theirs)], axis=1), results.about)
