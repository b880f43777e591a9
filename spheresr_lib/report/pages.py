"""Executed notebooks as HTML that reads offline."""

import html
import re
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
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
caption { text-align: left; padding-bottom: .4rem } math { font-size: 1.1em }
th, td { padding: .2rem .4rem; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
#T_launet_table2 td { white-space: nowrap }
"""


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers draw without a script."""

    def block_math(self, body: str) -> str:
        return _spaced(convert(body, display="block"))

    def inline_math(self, body: str) -> str:
        return _spaced(convert(body))


def _spaced(mathml: str) -> str:
    return re.sub("<mi>(sin|cos|tan|log)</mi>", r'<mo lspace=".17em" rspace=".17em">\1</mo>', mathml)


def from_markdown(source: str, **options: Any) -> str:
    """Markdown with formulas, as HTML."""
    return MarkdownWithMath(_Renderer(**options)).render(source)


def page(title: str, body: str) -> bytes:
    """A whole HTML file, with its style."""
    style = HtmlFormatter().get_style_defs(".highlight") + STYLE
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{html.escape(title)}</title><style>{style}</style>"
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}</body></html>\n'.encode()


def opening(notebook: Path) -> tuple[str, str]:
    """A notebook's title, and the question that it answers."""
    title, question = nbformat.read(notebook, 4).cells[0].source.split("\n\n")[:2]
    return title.lstrip("# "), question.strip("*")


def notebook_files(executed: Path) -> dict[str, bytes]:
    """A notebook's page and its numbered figures, by their paths within a report."""
    exporter = HTMLExporter(template_name="basic", filters={"markdown2html": from_markdown})
    exporter.log.setLevel("ERROR")  # it warns of each figure that has no alternative text
    exporter.register_preprocessor(ExtractOutputPreprocessor(), enabled=True)
    notebook, numbers = nbformat.read(executed, 4), count(1)
    notebook.cells = [cell for cell in notebook.cells if "parameters" not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = re.sub(r'"/.*/', '".../', cell.source)  # a page names files, but not where they were
        for output in (output for output in cell.get("outputs", ()) if "image/jpeg" in output.get("data", ())):
            output.metadata.filename = f"{executed.stem}_{next(numbers)}"
    body, resources = exporter.from_notebook_node(notebook, {"output_files_dir": "figures"})
    back = '<p><a href="index.html">All reports</a></p>'
    return resources["outputs"] | {f"{executed.stem}.html": page(opening(executed)[0], back + body + back)}
