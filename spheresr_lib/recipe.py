"""The description of a training: everything, apart from the data, that decides which weights come out."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from spheresr_lib.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A model, an objective and a schedule. All randomness comes from `seed` and the step's number.

    Attributes:
        model, options: A name in the model catalog, and arguments for its constructor.
        objective, sampling: The same for the objective.
        teachers: Trainings whose finished models the objective needs.
        steps, teraflops: The length, as optimiser steps or as a budget of compute. Exactly one is given.
        draws: Batches whose gradients are averaged in each step. Several processes share them out.
        schedule: "linear" warms up, holds, and falls to zero over the last 70%; "step" falls tenfold after 80%, as
            in SphereSR; "stairs" falls tenfold after each third, as in LAU-Net.
        scale: The scale that validation uses.
    """

    model: str
    options: dict[str, Any] = field(default_factory=dict)
    objective: str
    sampling: dict[str, Any] = field(default_factory=dict)
    teachers: tuple[Recipe, ...] = ()
    steps: int | None = None
    teraflops: float | None = None
    draws: int = 1
    optimizer: Literal["adam", "muon", "soap"] = "muon"
    lr: float = 2e-3
    weight_decay: float = 0
    schedule: Literal["linear", "step", "stairs"] = "linear"
    seed: int = 0
    scale: int = 8

    def __post_init__(self) -> None:
        if (self.steps is None) == (self.teraflops is None):
            raise InputError("a recipe gives either steps or teraflops")
        if not (self.steps or self.teraflops or 0) > 0 or self.draws < 1 or self.seed < 0 or not 0 < self.lr < math.inf:
            raise InputError(
                "a training needs at least one step and one draw, a positive rate, and a seed of 0 or more"
            )

    def rate(self, step: int, steps: int) -> float:
        """The learning rate at one of `steps` steps, as a share of `lr`."""
        progress = step / steps
        match self.schedule:
            case "linear":
                return min(1, (step + 1) / min(50, 1 + steps / 10), (1 - progress) / 0.7)
            case "step":
                return 1 if progress < 0.8 else 0.1
            case "stairs":
                return 0.1 ** int(3 * progress)

    def changed(self, **changes: Any) -> Recipe:
        """This recipe with some fields replaced, in its teachers' recipes too."""
        return replace(self, teachers=tuple(teacher.changed(**changes) for teacher in self.teachers), **changes)

    def described(self) -> dict[str, Any]:
        """The recipe as plain JSON values."""
        return json.loads(json.dumps(asdict(self)))
