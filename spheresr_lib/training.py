"""The one trainer. Stopped at any moment and started again, it ends with the weights of a run that was left alone."""

import copy
import math
import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from filelock import FileLock, Timeout
from torch import Tensor, nn
from tqdm import tqdm

from spheresr_lib.cost import counted
from spheresr_lib.datasets import Dataset, Split
from spheresr_lib.distributed import agreed, rank, world_size
from spheresr_lib.errors import InputError
from spheresr_lib.evaluation import Validation
from spheresr_lib.models.catalog import build
from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.objectives.catalog import build_objective
from spheresr_lib.objectives.examples import Examples
from spheresr_lib.optimizer import optimizers
from spheresr_lib.provenance import environment
from spheresr_lib.recipe import Recipe
from spheresr_lib.storage import check_writable
from spheresr_lib.weights import load_model, load_tensors, pick_device, save_model, save_tensors

CHECKPOINT, WEIGHTS = "checkpoint.safetensors", "weights.safetensors"
VALIDATION_IMAGES = 16
PROBES = 10


class RunBusyError(InputError):
    """Another process is training in this folder."""


def train(
    recipe: Recipe,
    data: Dataset,
    folder: Path,
    *,
    minutes: float = math.inf,
    device: str | None = None,
    teachers: Sequence[Upscaler] = (),
    validations: int = 8,
    checkpoint_seconds: float = 60,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Train in `folder`, going on from its checkpoint, until the recipe is done or `minutes` have passed.

    Returns the run's record. Its `step` equals its `steps` once `weights.safetensors` has been written.
    Unless finished `teachers` are given, the recipe's are trained first, in folders within this one.
    Its learning curve has `validations` points.
    Unless `progress` says otherwise, there is a progress bar only on a terminal.
    """
    deadline = time.monotonic() + 60 * minutes
    check_writable(folder / WEIGHTS, overwrite=True)
    identity = {"recipe": recipe.described(), "data": data["train"].fingerprint}
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0) if rank() == 0 else nullcontext()
    except Timeout as error:
        raise RunBusyError(f"another process is training in {folder}") from error
    with lock:
        if (folder / WEIGHTS).exists():
            return _read(folder / WEIGHTS, identity)[1]
        saved = _read(folder / CHECKPOINT, identity) if (folder / CHECKPOINT).exists() else None
        for number, earlier in enumerate(recipe.teachers[len(teachers) :], start=1):
            place, left = folder / f"teacher{number}", (deadline - time.monotonic()) / 60
            record = train(earlier, data, place, minutes=left, device=device, progress=progress)
            if record["step"] < record["steps"]:
                return record
            teachers = [*teachers, load_model(place / WEIGHTS, device)]
        trainer = Trainer(recipe, teachers, pick_device(device))
        trainer.record |= identity
        if saved:
            trainer.restore(*saved)
        trainer.run(data, folder, deadline, validations, checkpoint_seconds, progress)
        agreed(True, trainer.device)  # no process goes on before the files are written
        return trainer.record


class Trainer:
    """An objective, its optimisers and the record of its progress."""

    def __init__(self, recipe: Recipe, teachers: Sequence[Upscaler] = (), device: torch.device | None = None) -> None:
        self.recipe, self.device = recipe, device or torch.device("cpu")
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if recipe.draws % world_size():
            raise InputError(
                f"{world_size()} processes cannot share {recipe.draws} draws a step; pass --draws {world_size()}"
            )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            model = build(recipe.model, **recipe.options)
            self.objective = build_objective(recipe.objective, model, teachers, **recipe.sampling).to(self.device)
        weights: list[Tensor] = [weight for weight in self.objective.parameters() if weight.requires_grad]
        self.optimizers = optimizers(recipe.optimizer, weights, recipe.lr, recipe.weight_decay)
        self.replica: nn.Module = self.objective
        if world_size() > 1:
            self.replica = nn.parallel.DistributedDataParallel(self.objective, find_unused_parameters=True)
        self.half = bfloat16_pays(self.device)
        self.record: dict[str, Any] = {"step": 0, "seconds": 0.0, "cpu_seconds": 0.0, "curve": [], "recent": [0.0, 0]}

    def cost(self, examples: Examples, probes: int = PROBES) -> float:
        """The FLOPs of a step, with teachers and critics, averaged over a few steps spread through the training."""
        objective = copy.deepcopy(self.objective)

        def work() -> None:
            for index in range(probes):
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half):
                    loss = objective(examples, np.random.default_rng(index), (index + 0.5) / probes)
                loss.backward()

        return counted(work)[1] * self.recipe.draws / probes

    def plan(self, examples: Examples) -> None:
        """Record how many steps to take, and what they cost."""
        per_step = self.cost(examples, min(PROBES, self.recipe.steps or PROBES))
        steps = self.recipe.steps or max(1, round((self.recipe.teraflops or 0) * 1e12 / per_step))
        self.record |= {"steps": steps, "teraflops": steps * per_step / 1e12}

    def step(self, examples: Examples) -> float:
        """Take the next optimiser step, and return its loss."""
        recipe, step, steps = self.recipe, self.record["step"], self.record["steps"]
        draws, total = range(rank(), recipe.draws, world_size()), torch.zeros((), device=self.device)
        for draw in draws:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half):
                loss = self.replica(examples, np.random.default_rng([recipe.seed, step, draw]), step / steps)
            (loss / len(draws)).backward()
            total += loss.detach() / len(draws)
        if world_size() > 1:
            dist.all_reduce(total.div_(world_size()))
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * recipe.rate(step, steps)
            optimizer.step()
            optimizer.zero_grad()
        if not total.isfinite():  # asked last, since the answer waits for a GPU
            raise InputError(f"the loss is not finite at step {step}; train again with a lower learning rate")
        self.record["step"] += 1
        return float(total)

    def run(
        self,
        data: Dataset,
        folder: Path,
        deadline: float,
        validations: int,
        checkpoint_seconds: float,
        progress: bool | None,
    ) -> None:
        """Step, validate and save until the recipe is done or the deadline has passed."""
        examples = _examples(data["train"], data["train"].fingerprint, self.device)
        val = data["val"]
        if "steps" not in self.record:
            self.plan(examples)
        record, steps, leads = self.record, self.record["steps"], rank() == 0
        validation = Validation(
            [val.load(path, examples.height) for path in val.paths[:VALIDATION_IMAGES]], self.recipe.scale
        )
        setting = environment(self.device) | {"processes": world_size(), "bfloat16": self.half}
        if setting not in record.setdefault("environments", []):
            record["environments"].append(setting)
        saved_at = time.monotonic()
        shown = leads and (sys.stderr.isatty() if progress is None else progress)
        with tqdm(total=steps, initial=record["step"], desc=self.recipe.model, disable=not shown) as bar:
            while record["step"] < steps:
                started, cpu_started = time.monotonic(), time.process_time()
                record["recent"] = [record["recent"][0] + self.step(examples), record["recent"][1] + 1]
                record["seconds"] += time.monotonic() - started
                record["cpu_seconds"] += (time.process_time() - cpu_started) * world_size()  # all work alike
                bar.update()
                if leads and record["step"] * validations % steps < validations:
                    bar.set_postfix(self._validate(validation))
                stop = agreed(time.monotonic() >= deadline, self.device)
                if leads and (stop or time.monotonic() - saved_at >= checkpoint_seconds):
                    save_tensors(folder / CHECKPOINT, self.state(), {"training": record})
                    saved_at = time.monotonic()
                if stop and record["step"] < steps:
                    return
        del record["recent"]
        if leads:
            save_model(folder / WEIGHTS, self.objective.model, record)
            (folder / CHECKPOINT).unlink(missing_ok=True)

    def _validate(self, validation: Validation) -> dict[str, float]:
        (total, count), self.record["recent"] = self.record["recent"], [0.0, 0]
        point = {"loss": total / count, "val_gain": validation.gain(self.objective.model.eval())}
        self.objective.model.train()
        self.record["curve"].append({"step": self.record["step"]} | point)
        return point

    def state(self) -> dict[str, Tensor]:
        """Every tensor that the next step depends on."""
        tensors = {f"objective/{name}": tensor for name, tensor in self.objective.state_dict().items()}
        for number, optimizer in enumerate(self.optimizers):
            for weight, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{weight}/{name}": tensor for name, tensor in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
        """Go back to a saved `state`."""
        parts: dict[str, Any] = {}
        for key, tensor in tensors.items():
            *path, name = key.split("/")
            place = parts
            for word in path:
                place = place.setdefault(int(word) if word.isdigit() else word, {})  # type: ignore[arg-type]
            place[name] = tensor
        self.objective.load_state_dict(parts["objective"])
        for number, optimizer in enumerate(self.optimizers):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": parts.get(number, {})})  # type: ignore[call-overload]
        self.record = record


def bfloat16_pays(device: torch.device) -> bool:
    """Whether the hardware has instructions for bfloat16; without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@lru_cache(maxsize=1)
def _examples(split: Split, fingerprint: str, device: torch.device) -> Examples:
    """Kept from one run of a queue to the next, for as long as the files are the same."""
    return Examples(split.load_all(), device)


def _read(path: Path, identity: dict[str, Any]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    tensors, header = load_tensors(path)
    record = header.get("training") or {}
    if record.get("recipe") != identity["recipe"]:
        raise InputError(f"{path.parent} holds a run of another recipe; choose another folder")
    if record["data"] != identity["data"]:
        raise InputError(
            f"the training pictures have changed since the run in {path.parent} began; choose another folder"
        )
    return tensors, record
