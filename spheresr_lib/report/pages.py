"""Executed notebooks as HTML that reads offline, and the index and summary that lead to them."""

import html
import re
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbconvert.preprocessors import ExtractOutputPreprocessor
from pygments.formatters import HtmlFormatter

STYLE = """
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif; color: #222 }
pre { margin: .5rem 0; padding: .6rem; overflow-x: auto; font-size: 13px }
.highlight { background: #f6f6f6 } .prompt, .anchor-link { display: none } img { max-width: 100% }
.output_html { overflow-x: auto } table { border-collapse: collapse; margin: 1rem 0; font-size: 13px }
caption { text-align: left; padding-bottom: .4rem } td { white-space: nowrap }
th, td { padding: .2rem .5rem; border-bottom: 1px solid #ddd; text-align: left }
"""


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers draw without a script."""

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)


def _markdown(source: str, **options: Any) -> str:
    return MarkdownWithMath(_Renderer(**options)).render(source)


def _page(title: str, body: str) -> bytes:
    style = HtmlFormatter().get_style_defs(".highlight") + STYLE
    head = f'<meta charset="utf-8"><title>{html.escape(title)}</title><style>{style}</style>'
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}</body></html>\n'.encode()


def notebook_files(executed: Path) -> dict[str, bytes]:
    """A notebook's page and figures, by their paths within a report."""
    exporter = HTMLExporter(template_name="basic", filters={"markdown2html": _markdown})
    exporter.log.setLevel("ERROR")  # it warns of each figure that has no alternative text
    exporter.register_preprocessor(ExtractOutputPreprocessor(), enabled=True)
    notebook = nbformat.read(executed, 4)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = re.sub(r'"/.*/', '".../', cell.source)  # a page names files, but not where they were
    body, resources = exporter.from_notebook_node(
        notebook, {"unique_key": executed.stem, "output_files_dir": "figures"}
    )
    page = _page(executed.stem, '<p><a href="index.html">All reports</a></p>' + body)
    return resources["outputs"] | {f"{executed.stem}.html": page}


def front_files(folder: Path, about: dict[str, str], titles: dict[str, str]) -> dict[str, bytes]:
    """The index and the Markdown summary of whichever pages and tables a folder holds."""
    title = f"SphereSR reports: the {about['profile']} profile"
    lines = [f"# {title}", f"Data: {about['data']}. Budget: {about['budget']}."]
    if (claims := folder / "tables" / "claims.csv").exists():
        counts = pd.read_csv(claims).verdict.value_counts()
        lines += ["## Findings", "; ".join(f"{verdict}: {count}" for verdict, count in counts.items()) + "."]
        lines.append(claims.with_suffix(".md").read_text("utf-8"))
    pages = [f"- [{text}]({name}.html)" for name, text in titles.items() if (folder / f"{name}.html").exists()]
    tables = [
        f"- `{path.stem}`: " + ", ".join(f"[{kind}](tables/{path.stem}.{kind})" for kind in ("md", "csv", "tex"))
        for path in sorted(folder.glob("tables/*.csv"))
    ]
    lines += ["## Notebooks", "\n".join(pages), *(["## Tables", "\n".join(tables)] if tables else [])]
    summary = "\n\n".join(lines) + "\n"
    return {"README.md": summary.encode(), "index.html": _page(title, _markdown(summary, exclude_anchor_links=True))}
