"""The `spheresr` command. Its modules import torch only inside a command, so help and refusals are quick."""

import logging
import sys

import typer

from spheresr_lib.cli import pictures, research
from spheresr_lib.errors import InputError

app = typer.Typer(help="360° image super-resolution to any projection.", add_completion=False, rich_markup_mode=None)
for command in (pictures.upscale, pictures.score, pictures.models):
    app.command()(command)
for command in (research.data, research.train, research.evaluate, research.queue, research.reports, research.bench):
    app.command()(command)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. What the user can put right is one line, not a traceback."""
    try:
        return typer.main.get_command(app).main(arguments or ["--help"], "spheresr", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except InputError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    except MemoryError:
        message, status = "there is not enough memory; ask for a smaller result", 1
    print("spheresr:", *message.split("\n"), file=sys.stderr)
    return status


def main() -> None:
    """The console script."""
    logging.basicConfig(format="spheresr: %(message)s")
    logging.getLogger("pyvips").setLevel(logging.ERROR)
    sys.exit(run(sys.argv[1:]))
