"""Run the notebooks through papermill. A report's folder changes only when all of them have succeeded."""

import ast
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import papermill
from traitlets.config import Config

from spheresr_lib.errors import InputError
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.paper.tables import declared
from spheresr_lib.report.front import front_files
from spheresr_lib.report.pages import notebook_files
from spheresr_lib.report.results import Results
from spheresr_lib.runs import RunCache
from spheresr_lib.storage import bundled, check_writable, read_record, write_atomically, write_record

RECORD = "report.json"
KERNEL = Config({"KernelManager": {"transport_encryption": "auto"}})  # a kernel without it prints a warning
OWN = {"profile", "runs", "source", "output"}  # the parameters that the driver sets
PATHS = ("data", "model", "panorama")  # those that may name a file, from the caller's working folder


def notebooks(only: Sequence[str] = ()) -> list[Path]:
    """The notebooks in reading order, or those named by their number, their words or both."""
    names = {path: {path.stem, *path.stem.split("_", 1)} for path in sorted(bundled("notebooks").glob("*.ipynb"))}
    if unknown := set(only).difference(*names.values()):
        raise InputError(f"there is no notebook {min(unknown)!r}; choose from {', '.join(p.stem for p in names)}")
    return [path for path in names if not only or names[path] & set(only)]


def defaults(notebook: Path) -> dict[str, Any]:
    """The values in a notebook's `parameters` cell."""
    return {name: ast.literal_eval(each["default"]) for name, each in papermill.inspect_notebook(notebook).items()}


def parameters(chosen: Sequence[Path], settings: Mapping[str, str]) -> dict[Path, dict[str, Any]]:
    """Each notebook's parameters, with settings read as the type of their defaults. papermill would accept any."""
    result = {path: defaults(path) for path in chosen}
    known = set().union(*result.values()) - OWN
    if unknown := settings.keys() - known:
        raise InputError(f"these notebooks have no parameter {min(unknown)!r}, only: {', '.join(sorted(known))}")
    for values in result.values():
        for name in values.keys() & settings.keys():
            try:
                values[name] = type(values[name])(settings[name])
            except ValueError:
                raise InputError(f"{name} takes a value such as {values[name]}, not {settings[name]!r}") from None
    return result


def regenerate(
    profile: str,
    folder: Path,
    only: Sequence[str] = (),
    settings: Mapping[str, str] = {},
    runs: Path | None = None,
    recompute: bool = False,
    say: Callable[[str], None] = print,
) -> None:
    """Write a profile's reports. With `recompute`, and always for `smoke`, the runs are trained and scored first."""
    chosen, sizes = parameters(notebooks(only), settings), PROFILES[profile]
    check_writable(folder / RECORD, overwrite=True)
    held = read_record(folder / RECORD)["profile"] if (folder / RECORD).exists() else None
    if held != profile and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds something other than the {profile} reports; choose another folder")
    runs = runs or (sizes.folder().with_name(f"{profile}-recomputed") if recompute else sizes.recorded())
    if (recompute or profile == "smoke") and any("profile" in values for values in chosen.values()):
        say(f"training and scoring the {profile} runs in {runs}")
        RunCache(runs, sizes.dataset()).work_through(declared(sizes).values())
    own = {"profile": profile, "runs": str(runs.absolute()), "source": "recomputed" if recompute else "recorded"}
    files: dict[str, bytes] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path, values in chosen.items():
            say(f"running {path.stem}")
            files |= _executed(path, values, own, Path(scratch))
    write_record(folder / RECORD, {"profile": profile})
    for name, content in files.items():
        write_atomically(folder / name, content)
    for figure in (figure for path in chosen for figure in folder.glob(f"figures/{path.stem}_[0-9]*.jpg")):
        if f"figures/{figure.name}" not in files:
            figure.unlink()
    for name, content in front_files(folder, Results(profile, runs).about, notebooks()).items():
        write_atomically(folder / name, content)


def _executed(notebook: Path, values: dict[str, Any], own: dict[str, str], scratch: Path) -> dict[str, bytes]:
    """The report's files that one notebook makes. It runs in `scratch`, so its outputs show no local path."""
    own = own | {"output": "output"}
    given = {name: own.get(name, value) for name, value in values.items()}
    paths = {name: Path(given[name]) for name in PATHS if given.get(name)}
    given |= {name: str(path.absolute()) for name, path in paths.items() if path.exists()}
    try:
        papermill.execute_notebook(
            notebook, scratch / notebook.name, given, progress_bar=False, cwd=str(scratch), config=KERNEL
        )
    except papermill.PapermillExecutionError as error:
        raise InputError(f"{notebook.stem} failed in cell {error.exec_count}: {error.ename}: {error.evalue}") from error
    tables = {f"tables/{path.name}": path.read_bytes() for path in scratch.glob("output/tables/*")}
    return tables | notebook_files(scratch / notebook.name)
