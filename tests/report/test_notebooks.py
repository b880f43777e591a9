"""What nbval and papermill let through by themselves."""

import io
import re
import subprocess
import sys

import nbformat
import pytest
from PIL import Image

from spheresr_lib.report.driver import defaults, notebooks
from spheresr_lib.report.explorer import HEIGHTS, WIDTH, Explorer


@pytest.mark.parametrize("path", notebooks(), ids=lambda path: path.stem)
def test_a_notebook_has_parameters_and_stored_outputs(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert notebook.metadata.kernelspec.name == "python3"
    assert code[0].metadata.tags == ["parameters"]
    assert {type(value) for value in defaults(path).values()} <= {str, int, float}  # the types that --set can read
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("image/jpeg" in output.get("data", {}) for cell in code for output in cell.outputs)
    assert not any(output.get("name") == "stderr" for cell in code for output in cell.outputs)


def test_a_changed_score_fails_nbval(tmp_path):
    (path,) = notebooks(["start_here"])
    text, changes = re.subn(r'("erp +)\d\d\.\d\d', r"\g<1>33.00", path.read_text("utf-8"))
    assert changes == 1
    (tmp_path / path.name).write_text(text, "utf-8")
    options = "--nbval", "--nbval-current-env", "--nbval-sanitize-with", path.with_name("sanitize.cfg")
    result = subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True)
    assert " 1 failed" in result.stdout
    assert "33.00" in result.stdout


def test_the_explorer_answers_each_state_with_its_frame(photograph):
    explorer = Explorer(photograph, ["launet"])
    for to, height in HEIGHTS.items():
        explorer.state = explorer.state | {"to": to, "pitch": 90}
        assert explorer.frame["state"] == explorer.state
        assert Image.open(io.BytesIO(explorer.frame["jpeg"])).size == (2 * WIDTH, height)
    assert list(HEIGHTS) == explorer.choices["to"]
