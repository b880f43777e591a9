"""What users install works away from the checkout. The dependencies are this environment's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from spheresr_lib import upscale

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_upscales_and_reports(way, tmp_path, photograph):
    if way == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, package], check=True)
    Image.fromarray(photograph).save(tmp_path / "in.png")
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}

    subprocess.run([site / "bin" / "spheresr", "upscale", "in.png", "out.png"], check=True, **away)
    assert np.array_equal(Image.open(tmp_path / "out.png"), upscale(photograph))
    code = "from spheresr_lib.datasets import samples; print(samples())"
    samples = Path(subprocess.check_output([sys.executable, "-c", code], **away).strip())
    assert samples.is_relative_to(site)
    assert (samples / "city.jpg").is_file()
    assert (samples.parent / "manifest.csv").is_file()
    if way == "wheel":
        subprocess.run([site / "bin" / "spheresr", "reports", "--only", "fast"], check=True, **away)
        assert set(pd.read_csv(tmp_path / "reports/small/tables/fast_ablations.csv").ours) == {"recorded"}
