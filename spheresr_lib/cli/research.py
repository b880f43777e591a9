"""Commands for people who train and measure."""

import logging
import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from spheresr_lib.cli.pictures import ChannelsName, Device, Overwrite
from spheresr_lib.errors import InputError
from spheresr_lib.storage import check_writable, write_record

ProfileName = Literal["smoke", "small", "paper"]
Data = Annotated[Path | None, Option(metavar="DIR", help="Panoramas. [default: $SPHERESR_DATA, or data/panoramas]")]
Minutes = Annotated[float | None, Option(min=0, help="Save and stop after this long; the same command goes on.")]

log = logging.getLogger(__name__)


def data(
    folder: Annotated[
        Path | None, Argument(help="Where to put it. [default: $SPHERESR_DATA, or data/panoramas]")
    ] = None,
    split: Annotated[list[str] | None, Option(metavar="NAME", help="Only this split; may be repeated.")] = None,
    manifest: Annotated[Path | None, Option(metavar="CSV", help="Another list of panoramas than ours.")] = None,
) -> None:
    """Download the open panorama set. Run it again to fetch what is still missing."""
    from spheresr_lib.download import download
    from spheresr_lib.storage import data_folder

    folder = folder or data_folder()
    count, failed = download(folder, manifest, split)
    for name, why in failed.items():
        log.error("%s failed: %s", name, why)
    print(f"{count} panoramas in {folder}, {len(failed)} failed")
    raise Exit(1 if failed else 0)


def train(
    name: Annotated[
        str, Argument(help="A shipped model, spheresr-paper, a baseline, or a run of --profile.")
    ] = "spheresr",
    data: Data = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: runs/NAME, or runs/PROFILE]")] = None,
    profile: Annotated[ProfileName | None, Option(help="Train and score one of this profile's runs.")] = None,
    minutes: Minutes = None,
    steps: Annotated[int | None, Option(min=1, help="In place of the recipe's length.")] = None,
    lr: Annotated[float | None, Option(help="In place of the recipe's learning rate.")] = None,
    seed: Annotated[int | None, Option(min=0, help="In place of the recipe's seed.")] = None,
    draws: Annotated[int | None, Option(min=1, help="Batches a step, which torchrun's processes share.")] = None,
    device: Device = None,
) -> None:
    """Train a model from scratch. Under torchrun, the processes train it together."""
    changes = {k: v for k, v in {"steps": steps, "lr": lr, "seed": seed, "draws": draws}.items() if v is not None}
    if profile and changes:
        raise InputError(f"a profile's runs are fixed, so --{next(iter(changes))} does not go with --profile")

    from spheresr_lib import training
    from spheresr_lib.datasets import Dataset
    from spheresr_lib.distributed import process_group, rank
    from spheresr_lib.paper.profiles import PROFILES, recipe_named
    from spheresr_lib.paper.tables import named
    from spheresr_lib.runs import OutOfTimeError, RunCache

    minutes = math.inf if minutes is None else minutes
    with process_group(device):
        if profile:
            chosen = PROFILES[profile]
            (run,) = named(chosen, [name])
            cache = RunCache(out or chosen.folder(), chosen.dataset(data), minutes=minutes, device=device)
            try:
                cache.finish(run)
                message = f"{name} is finished, in {cache.folder(cache.recipe(run))}"
            except OutOfTimeError:
                message = f"{name} is saved, unfinished; run the same command to go on"
        else:
            recipe = recipe_named(name).changed(**changes, **({"teraflops": None} if steps else {}))
            folder = out or Path("runs") / name
            record = training.train(recipe, Dataset(data), folder, minutes=minutes, device=device)
            message = f"saved at step {record['step']} of {record['steps']}; run the same command to go on"
            if record["step"] == record["steps"] and rank() == 0:
                gain = record["curve"][-1]["val_gain"]
                message = f"{gain:+.2f} dB over bicubic on validation tiles; use --model {folder / training.WEIGHTS}"
        if rank() == 0:
            print(message)


def evaluate(
    model: Annotated[list[str] | None, Option(metavar="NAME|FILE", help="May be repeated. [default: fast]")] = None,
    data: Data = None,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="May be repeated. [default: the test splits]")
    ] = None,
    scale: Annotated[list[float] | None, Option(min=1, help="May be repeated. [default: 8]")] = None,
    reduction: Annotated[
        Literal["bicubic", "fisheye", "aliased", "nearest", "noisy", "jpeg"], Option(help="How inputs are made.")
    ] = "bicubic",
    channels: ChannelsName = "luma",
    to: Annotated[Literal["erp", "perspective", "fisheye"], Option(help="The projection that is scored.")] = "erp",
    exits: Annotated[bool, Option("--exits", help="Score LAU-Net under each exit policy, and count its work.")] = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each image's scores here.")] = None,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Score models on a data set by the benchmark protocol, beside bicubic."""
    if csv:
        check_writable(csv, overwrite)

    from spheresr_lib import scoreboard
    from spheresr_lib.datasets import Dataset
    from spheresr_lib.evaluation import Protocol
    from spheresr_lib.weights import DEFAULT_MODEL, load_model

    dataset = Dataset(data)
    splits = [dataset[name] for name in split] if split else dataset.tests()
    loaded = {name: load_model(name, device) for name in ("bicubic", *(model or [DEFAULT_MODEL]))}
    protocols = [Protocol(each, reduction, channels, to) for each in scale or [8]]
    rows = scoreboard.score_rows(loaded, splits, protocols, exits)
    print(scoreboard.summary(rows))
    if csv:
        scoreboard.write_csv(csv, rows)


def queue(
    names: Annotated[list[str] | None, Argument(help="Some runs. [default: all]")] = None,
    profile: Annotated[ProfileName, Option(help="The sizes and budget.")] = "small",
    data: Data = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run cache. [default: runs/PROFILE]")] = None,
    minutes: Minutes = None,
    only_list: Annotated[bool, Option("--list", help="Only say which runs are finished.")] = False,
    device: Device = None,
) -> None:
    """Train and score the runs behind the papers' tables. Several workers may share one cache."""
    from spheresr_lib.paper.profiles import PROFILES
    from spheresr_lib.paper.tables import named
    from spheresr_lib.runs import OutOfTimeError, RunCache

    chosen = PROFILES[profile]
    runs, root = named(chosen, names or []), out or chosen.folder()
    if only_list:
        for run in runs:
            print(f"{run.name:<36}{'finished' if RunCache(root).finished(run) else 'to do'}")
        return
    cache = RunCache(root, chosen.dataset(data), minutes=math.inf if minutes is None else minutes, device=device)
    try:
        cache.work_through(runs, lambda run: print(run.name, "is finished", flush=True))
    except OutOfTimeError:
        print("the time is up, and the work is saved; run the same command to go on")


def reports(
    profile: Annotated[ProfileName, Option(help="Whose runs the tables show.")] = "small",
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="A notebook, or its number; may be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: reports/PROFILE]")] = None,
    runs: Annotated[Path | None, Option(metavar="DIR", help="The run cache. [default: runs/PROFILE]")] = None,
    setting: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A notebook's parameter.")] = None,
    recompute: Annotated[bool, Option("--recompute", help="Train and score every run afresh first.")] = False,
) -> None:
    """Run the notebooks, and write their pages and tables."""
    pairs = [text.partition("=") for text in setting or ()]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("--set takes NAME=VALUE, as in --set sample=city")
    try:
        from spheresr_lib.report.driver import regenerate
    except ModuleNotFoundError as error:
        raise InputError(f"reports need {error.name}; install SphereSR with its `notebooks` extra") from error

    folder = out or Path("reports") / profile
    regenerate(profile, folder, only or (), {name: value for name, _, value in pairs}, runs, recompute)
    print(folder / "index.html")


def bench(
    only: Annotated[list[str] | None, Option(metavar="GROUP", help="May be repeated. [default: all]")] = None,
    as_json: Annotated[Path | None, Option("--json", metavar="FILE", help="Record the figures here.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Time our code beside baselines.

    The groups are conv, render, upscale, large, projections, reproject, score, exits and train.
    All run on the processor.
    """
    if as_json:
        check_writable(as_json, overwrite)

    from spheresr_lib.bench.groups import measure

    record = measure(only, lambda line: print(line, flush=True))
    if as_json:
        write_record(as_json, record)
