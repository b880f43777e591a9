"""Where the package's own files are, and how it writes new ones: whole or not at all."""

import os
from pathlib import Path

from spheresr_lib.errors import InputError

PACKAGE = Path(__file__).parent


def bundled(name: str) -> Path:
    """The project's folder of this name, which is inside the package in a wheel and beside it in a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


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
        if os.path.exists(partial):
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
