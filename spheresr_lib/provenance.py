"""What a recorded figure was measured with: the code's commit, the libraries and the hardware."""

import os
import platform
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from spheresr_lib.storage import PACKAGE


def environment(device: torch.device) -> dict[str, Any]:
    """Plain values to store beside a run's or a benchmark's results."""
    return {
        "commit": _commit(),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("spheresr", "torch", "numpy")},
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else _processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
    }


def _commit() -> str | None:
    if not ((PACKAGE.parent / ".git").exists() and shutil.which("git")):
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=PACKAGE, capture_output=True, text=True, check=False).stdout.strip()

    return git("rev-parse", "--short=10", "HEAD") + ("+changes" if git("status", "--porcelain", "--", "*.py") else "")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.processor() or platform.machine()
