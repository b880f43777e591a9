import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from spheresr_lib import cli
from spheresr_lib.datasets import samples


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def photograph():
    """A real panorama of 64x32."""
    return np.array(Image.open(samples() / "courtyard.jpg").resize((64, 32), Image.Resampling.LANCZOS))


@pytest.fixture
def panoramas(tmp_path):
    """A data folder with small pictures in train, val and test."""
    for split, path in zip(("train", "train", "val", "test"), sorted(samples().glob("*.jpg")), strict=True):
        (tmp_path / "data" / split).mkdir(parents=True, exist_ok=True)
        Image.open(path).resize((128, 64), Image.Resampling.LANCZOS).save(
            tmp_path / "data" / split / f"{path.stem}.png"
        )
    return tmp_path / "data"


@pytest.fixture
def command(capsys, caplog):
    """Runs `spheresr ...` in this process. Returns its status, its output, and its messages."""

    def run(*words):
        caplog.clear()
        status = cli.run([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, out, err + "".join(f"{r.getMessage()}\n" for r in caplog.records if "spheresr" in r.name)

    return run


@pytest.fixture(scope="session")
def torchrun():
    """Runs `spheresr ...` as two processes that meet on loopback. Returns their output."""

    def run(*words):
        launch = "-m torch.distributed.run --nproc-per-node 2 --local-addr 127.0.0.1 --rdzv-backend c10d"
        launch += " --rdzv-endpoint 127.0.0.1:0 -m spheresr_lib"
        loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        return subprocess.check_output([sys.executable, *launch.split(), *map(str, words)], env=loopback, text=True)

    return run
