"""Tables that say where their figures come from, and the files that they are saved as."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from nbconvert.filters import escape_latex

from spheresr_lib.storage import FORMAT, write_atomically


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
        """The rows as they are printed. A deviation joins its mean, and an interval's ends join each other.

        A scale or an output that all rows share is left to the title.
        """
        text = pd.DataFrame({name: [_printed(str(name), v) for v in column] for name, column in self.rows.items()})
        for name in text.filter(regex=" SD$"):
            text[name.removesuffix(" SD")] += text.pop(name).map(lambda spread: spread and f" ±{spread}")
        if "ours: high, dB" in text:
            text["ours: low, dB"] += text.pop("ours: high, dB").map(lambda high: high and f" to {high}")
        shared = [name for name in ("scale", "output") if name in text and text[name].nunique() == 1]
        return text.drop(columns=shared).rename(columns={"ours: low, dB": "ours: 95% interval, dB"})

    def _repr_html_(self) -> str:
        return self._styled("html").set_caption(self.caption).to_html(table_uuid=self.name)

    def _styled(self, escape: str) -> Any:
        text = self.text()
        text.columns = pd.MultiIndex.from_tuples(map(_heading, text.columns))
        return text.style.hide().format(escape=escape).format_index(escape=escape, axis=1)

    def _markdown(self) -> str:
        text = self.text().rename(
            columns=lambda name: re.sub(r"[|<*`[\\]", r"\\\g<0>", name)
        )  # splits are named by users
        return f"{self.caption}\n\n{text.to_markdown(index=False, disable_numparse=True)}\n"

    def _latex(self) -> str:
        text = self._styled("latex").to_latex(caption=escape_latex(self.caption), hrules=True, multicol_align="l")
        return re.sub(r"(?s)\\begin\{tabular}.*\\end\{tabular}", r"\\resizebox{\\linewidth}{!}{\g<0>}", text)

    def saved(self, output: str | Path) -> Table:
        """The table itself, after writing it to `output`/tables as CSV, Markdown and LaTeX, if there is an `output`."""
        csv = self.rows.assign(**self.about, format=FORMAT).to_csv(index=False, float_format="%.6g")
        for suffix, text in {"csv": csv, "md": self._markdown(), "tex": self._latex()}.items() if output else ():
            write_atomically(Path(output, "tables", f"{self.name}.{suffix}"), text.encode())
        return self


def _heading(column: str) -> tuple[str, str]:
    """A column's name on two lines: whose figures they are and on which pictures, then what they measure."""
    parts = re.fullmatch(r"(.*: .*) (\S*(?:PSNR|SSIM))", column) or re.fullmatch(r"(ours|published): (.*)", column)
    return (parts[1], parts[2]) if parts else ("", column)


def _printed(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column.endswith("time"):
        return f"{value:.3f} s"
    if column.endswith("dB"):
        return f"{value:+.2f}" if column.startswith("published") else f"{value:+.3f}"
    return f"{value:.4f}" if "SSIM" in column else f"{value:.2f}"
