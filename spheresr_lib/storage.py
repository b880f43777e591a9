"""Where the package's own files are, and how it writes new ones: whole or not at all."""

import json
import os
from pathlib import Path
from typing import Any

from spheresr_lib.errors import InputError

PACKAGE = Path(__file__).parent
FORMAT = 1  # of records and score tables; weight files have a version of their own


def bundled(name: str) -> Path:
    """The project's folder of this name, which is inside the package in a wheel and beside it in a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def data_folder() -> Path:
    """Where the panoramas are, unless a caller says otherwise."""
    return Path(os.environ.get("SPHERESR_DATA") or "data/panoramas")


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write plain values as JSON, with a format version."""
    write_atomically(path, (json.dumps({"format": FORMAT} | record, indent=1) + "\n").encode())


def read_record(path: Path) -> dict[str, Any]:
    """Read what `write_record` wrote."""
    try:
        record = json.loads(path.read_bytes())
        version = record.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged; restore it, or delete it to have it made again") from error
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads format {FORMAT}; upgrade SphereSR")
    return record


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a kill or a full disk leaves either the old one or the new one."""
    partial = path.with_name(f".{path.name[:48]}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if os.path.exists(partial):  # noqa: PTH110 (the Path method raises for a name that is too long)
            partial.unlink()


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that could not or should not be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass --overwrite")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")
