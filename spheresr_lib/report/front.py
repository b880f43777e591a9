"""A report's index and its Markdown summary. They are worked out from whichever pages and tables its folder holds."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from spheresr_lib.report.pages import from_markdown, opening, page
from spheresr_lib.report.scores import gains_over_bicubic

CAVEATS = {
    "smoke": "**These figures are not evidence.** They only show that everything runs.",
    "small": "**These are not ODI-SR figures.** Every method has the same short training, which favours those that "
    "learn fast. A claim that is reversed here may still hold at the published size.",
    "paper": "Neither paper says how it trained its baselines, so they all have EDSR's schedule.",
}
FORMS = {"Markdown": "md", "CSV": "csv", "LaTeX": "tex"}


def front_files(folder: Path, about: Mapping[str, str], notebooks: Sequence[Path]) -> dict[str, bytes]:
    """`index.html` and `README.md`."""
    title = f"SphereSR reports: the {about['profile']} profile"
    parts = [f"# {title}", f"Data: {about['data']}. Budget: {about['budget']}.", CAVEATS[about["profile"]]]
    parts += [*_ranking(folder), *_claims(folder), *_reductions(folder), *_tables(folder), *_pages(folder, notebooks)]
    summary = "\n\n".join(parts) + "\n"
    return {"README.md": summary.encode(), "index.html": page(title, from_markdown(summary, exclude_anchor_links=True))}


def _ranking(folder: Path) -> Iterator[str]:
    if not (path := folder / "tables" / "spheresr_table1.csv").exists():
        return
    gains, lines = gains_over_bicubic(pd.read_csv(path)).dropna(), []
    for scale, part in gains.groupby("scale", sort=False):
        ours, theirs = (part[side].droplevel("scale").sort_values(ascending=False) for side in ("ours", "published"))
        places = [
            f"{name} is number {ours.index.get_loc(name) + 1} ({ours[name]:+.2f} dB), "
            f"and number {theirs.index.get_loc(name) + 1} as published."
            for name in ("SphereSR", "LAU-Net")
            if name in ours
        ]
        best = (
            f"- **{scale}:** {ours.index[0]} gains most over bicubic of {len(ours)} methods ({ours.iloc[0]:+.2f} dB)."
        )
        lines.append(" ".join([best, *places]))
    yield "## The methods, with equal training"
    yield "\n".join(lines) or "None is on record."
    yield "![Each method's gain over bicubic, ours beside the published one](figures/09_spheresr_tables_1.jpg)"


def _claims(folder: Path) -> Iterator[str]:
    if (path := folder / "tables" / "claims.csv").exists():
        verdicts = pd.read_csv(path).verdict
        counts = ", ".join(f"**{verdict}** for {count}" for verdict, count in verdicts.value_counts().items())
        yield from ("## The papers' claims", f"Of {len(verdicts)} claims, the verdict is {counts}.")
        yield path.with_suffix(".md").read_text("utf-8").strip()


def _reductions(folder: Path) -> Iterator[str]:
    if (path := folder / "tables" / "reductions.md").exists():
        yield "## How the input is made can outweigh the method"
        yield "The nearest reduction shifts the picture. Bicubic keeps that shift, and a network learns to undo it."
        yield path.read_text("utf-8").strip()


def _tables(folder: Path) -> Iterator[str]:
    lines = [
        f"- {path.read_text('utf-8').split('. Profile:')[0]}: "
        + ", ".join(f"[{form}](tables/{path.stem}.{suffix})" for form, suffix in FORMS.items())
        for path in sorted(
            folder.glob("tables/*.md"), key=lambda path: ("spheresr" not in path.stem, "table" not in path.stem, path)
        )
    ]
    yield from ("## Tables", "\n".join(lines)) if lines else ()


def _pages(folder: Path, notebooks: Sequence[Path]) -> Iterator[str]:
    held = {path.stem: opening(path) for path in notebooks if (folder / f"{path.stem}.html").exists()}
    lines = [f"| [{title}]({name}.html) | {question} |" for name, (title, question) in held.items()]
    yield from ("## Notebooks", "\n".join(["| Page | Question |", "|---|---|", *lines]))
