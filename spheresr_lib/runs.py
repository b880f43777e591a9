"""The run cache. A run's folder is keyed by its recipe and its data; its scores, by their weights and protocol."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import Any

from filelock import FileLock, Timeout

from spheresr_lib.datasets import Dataset
from spheresr_lib.distributed import rank
from spheresr_lib.errors import InputError
from spheresr_lib.evaluation import Protocol, evaluate
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.provenance import environment
from spheresr_lib.recipe import Recipe
from spheresr_lib.storage import read_record, write_record
from spheresr_lib.training import WEIGHTS, RunBusyError, train
from spheresr_lib.weights import checksum, load_model, training_record

RECORD = "run.json"
VALIDATIONS = 4
RATE_SHARE = 1 / 2  # of the best trial's rate: a longer training does best at a lower one
TIE = 0.01  # dB. Of the trials that end this near the best, the middle rate counts as best
Scores = dict[str, dict[str, float]]  # by image, then by metric


class OutOfTimeError(Exception):
    """The time slice ended. The run in hand is saved, and goes on from there next time."""


class NotRecordedError(InputError):
    """A cache without pictures was asked for something that it does not hold."""


@dataclass(frozen=True)
class Run:
    """A named training, and how it is scored.

    Attributes:
        teachers: Runs whose finished models the objective needs.
        trials: Short trainings. The one that ends best on `val` sets the run's learning rate.
        scored_on: How the names of its splits begin.
    """

    name: str
    recipe: Recipe
    protocols: tuple[Protocol, ...] = ()
    teachers: tuple[Run, ...] = ()
    trials: tuple[Recipe, ...] = ()
    scored_on: str = "test"


class RunCache:
    """Records, weights and scores under one folder. Recorded results can be read with no data and no weights.

    Args:
        data: The panoramas. They must be the ones that the folder was started with.
            Without them the cache is only read, and a missing run is an error.
        minutes: The time slice, after which `OutOfTimeError` is raised.
    """

    def __init__(
        self,
        root: Path,
        data: Dataset | None = None,
        *,
        minutes: float = math.inf,
        device: str | None = None,
    ) -> None:
        self.root, self.data, self.device = root, data, device
        self.deadline, index = time.monotonic() + 60 * minutes, root / "data.json"
        own = {name: split.fingerprint for name, split in data.splits.items()} if data else {}
        self.splits: dict[str, str] = read_record(index)["splits"] if index.exists() else {}
        if changed := [name for name in own if self.splits.get(name, own[name]) != own[name]]:
            raise InputError(
                f"the pictures of {', '.join(changed)} are not those that the runs in {root} were made with; "
                "restore them, or choose another folder for the runs"
            )
        if own.keys() - self.splits.keys():
            write_record(index, {"splits": self.splits | own})
        self.splits |= own

    def folder(self, recipe: Recipe) -> Path:
        """Where a recipe's files are."""
        return self.root / f"{recipe.model}-x{recipe.scale}-{_key(recipe.described(), self.splits.get('train'))}"

    def recipe(self, run: Run) -> Recipe:
        """A run's recipe with its learning rate chosen and its teachers filled in."""
        recipe = replace(run.recipe, teachers=tuple(map(self.recipe, run.teachers)))
        if not run.trials:
            return recipe
        gains = [self._record(run.name, trial, validations=1)["curve"][-1]["val_gain"] for trial in run.trials]
        best = [trial.lr for trial, gain in zip(run.trials, gains, strict=True) if gain >= max(gains) - TIE]
        return replace(recipe, lr=median_low(best) * RATE_SHARE)

    def record(self, run: Run) -> dict[str, Any]:
        """A finished run's recipe, learning curve, cost, commit, versions and hardware."""
        return self._record(run.name, self.recipe(run))

    def model(self, run: Run) -> Upscaler:
        """A finished run's model."""
        return self._model(run.name, self.recipe(run))

    def scores(self, run: Run | None, split: str, protocol: Protocol) -> Scores:
        """A run's scores, or bicubic's for None. They are computed only if none are recorded."""
        if split not in self.splits:
            raise InputError(f"the runs in {self.root} have no split {split!r}")
        folder = self.folder(self.recipe(run)) if run else self.root / "bicubic"

        def place() -> tuple[Path, dict[str, Any]]:
            weights = self.record(run)["weights"] if run else None
            about = {"weights": weights, "split": split, "data": self.splits[split], "protocol": asdict(protocol)}
            return folder / f"{split}-{_key(about)}.json", about

        if not place()[0].exists():
            if self.data is None:
                raise NotRecordedError(f"{folder} has no scores on {split} for {protocol}; they need the pictures")
            self._minutes_left()
            model = self.model(run) if run else load_model("bicubic")
            path, about = place()  # training anew gives other weights
            found = evaluate(model, self.data[split], protocol)
            images = {name: {metric: round(value, 5) for metric, value in row.items()} for name, row in found}
            write_record(path, about | {"environment": environment(model.device), "images": images})
        return read_record(place()[0])["images"]

    def splits_of(self, run: Run) -> list[str]:
        """The splits that a run is scored on."""
        return [name for name in self.splits if name.startswith(run.scored_on)]

    def finish(self, run: Run) -> None:
        """Train a run and score it, with bicubic beside it, on each of its splits."""
        weights = self.record(run)["weights"]
        for protocol in run.protocols if rank() == 0 else ():
            for split in self.splits_of(run):
                self.scores(run, split, protocol)
                self.scores(None, split, replace(protocol, exits=None))
        if self.record(run)["weights"] != weights:  # a missing score had it trained again, which outdates the others
            self.finish(run)

    def finished(self, run: Run) -> bool:
        """Whether a run and all its scores are on record. A damaged record is an error."""
        try:
            RunCache(self.root).finish(run)
        except NotRecordedError:
            return False
        return True

    def work_through(self, runs: Iterable[Run], done: Callable[[Run], None] = lambda _: None) -> None:
        """Finish every run. Any number of workers may do this at once: each takes what no other holds."""
        waiting = list(runs)
        while waiting:
            busy = []
            for run in waiting:
                try:
                    with FileLock(self.root / f".{run.name}.lock", timeout=0):
                        self.finish(run)
                    done(run)
                except Timeout, RunBusyError:
                    busy.append(run)
            if len(busy) == len(waiting):
                time.sleep(min(1, 60 * self._minutes_left()))
            waiting = busy

    def _record(self, name: str, recipe: Recipe, validations: int = VALIDATIONS) -> dict[str, Any]:
        if not (self.folder(recipe) / RECORD).exists():
            self._model(name, recipe, validations)
        return read_record(self.folder(recipe) / RECORD)

    def _model(self, name: str, recipe: Recipe, validations: int = VALIDATIONS) -> Upscaler:
        folder = self.folder(recipe)
        if not (folder / WEIGHTS).exists():
            if self.data is None:
                raise NotRecordedError(f"{name} is not trained in {self.root}, and training it needs the pictures")
            teachers = [self._model(name, teacher) for teacher in recipe.teachers]
            record = train(
                recipe,
                self.data,
                folder,
                minutes=self._minutes_left(),
                device=self.device,
                teachers=teachers,
                validations=validations,
            )
            if record["step"] < record["steps"]:
                raise OutOfTimeError
        model = load_model(folder / WEIGHTS, self.device)
        weights = checksum(model.state_dict())
        if not (folder / RECORD).exists() or read_record(folder / RECORD)["weights"] != weights:
            write_record(folder / RECORD, {"weights": weights} | training_record(folder / WEIGHTS))
        return model

    def _minutes_left(self) -> float:
        if time.monotonic() >= self.deadline:
            raise OutOfTimeError
        return (self.deadline - time.monotonic()) / 60


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
