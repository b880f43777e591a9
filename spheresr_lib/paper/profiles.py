"""Three sizes for the same list of runs: `smoke` checks the wiring, `small` fits two cores, `paper` is as published."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spheresr_lib.datasets import Dataset, samples
from spheresr_lib.errors import InputError
from spheresr_lib.paper.narrowing import FACTORS, SMALL, narrowed, narrowed_width
from spheresr_lib.presets import PRESETS
from spheresr_lib.recipe import Recipe
from spheresr_lib.storage import bundled

OBJECTIVES = {"spheresr": "sphere", "launet": "latitude", "360-ss": "adversarial"}
TRIAL_SHARE = 1 / 10  # of the budget, for each learning rate that is tried
ODI_SR_IMAGES = 750


@dataclass(frozen=True)
class Profile:
    """A budget that every method gets alike.

    Attributes:
        teraflops: The compute of each training; None for the published schedules.
        rates: The learning rates that each method tries.
        seeds: Repeats of each ablation at x8.
    """

    name: str
    teraflops: float | None
    rates: tuple[float, ...] = ()
    seeds: int = 1

    def recipe(self, model: str, scale: int, factor: float | None = None) -> Recipe:
        """A method's training at one scale. `factor` replaces the one that the narrowing rule gives."""
        if self.teraflops is None:
            return published(model, scale)
        smoke = self.name == "smoke"
        factor = factor or (FACTORS[-1] if smoke else SMALL[model][scale])
        options: dict[str, Any] = narrowed(model, factor) | (
            {"seams": "halo"} if model == "spheresr" else {"scale": scale}
        )
        patch, batch = (8, 1) if smoke else (16 if scale == 16 else 24, 8)
        sampling: dict[str, Any] = {"patch": patch, "batch": batch}
        if model == "spheresr":
            sampling |= {"scales": (scale,), "patch": patch * 4 // 3, "queries": 2 * patch**2}
        elif model == "launet":
            sampling["batch"] = 1 if smoke else scale // 8  # about as many pixels as the square patches hold
        elif model == "360-ss":
            sampling["critic_width"] = narrowed_width(64, factor)
        length: dict[str, Any] = {"steps": 2} if smoke else {"teraflops": self.teraflops}
        objective = OBJECTIVES.get(model, "planar")
        return Recipe(model=model, options=options, objective=objective, sampling=sampling, scale=scale, **length)

    def trials(self, recipe: Recipe) -> tuple[Recipe, ...]:
        """The short search for a learning rate."""
        teraflops = recipe.teraflops and recipe.teraflops * TRIAL_SHARE
        return tuple(replace(recipe, teraflops=teraflops, lr=rate) for rate in self.rates)

    def dataset(self, folder: Path | None = None) -> Dataset:
        """The panoramas to train and score on. `smoke` uses the bundled ones, reduced."""
        if self.name == "smoke" and folder is None:
            return Dataset(samples()).miniature(64)
        data = Dataset(folder)
        if self.name == "paper" and "test_odisr" not in data.splits:
            raise InputError(f"the paper profile needs the ODI-SR archive, and {data.root} is not it; see docs/data.md")
        return data

    def folder(self) -> Path:
        """Where the profile's runs are, unless a caller says otherwise."""
        return Path("runs") / self.name

    def recorded(self) -> Path:
        """That folder or, if there is none, the records of this profile that come with the package."""
        own = bundled("runs") / self.name
        return own if own.is_dir() and not self.folder().is_dir() else self.folder()


def published(model: str, scale: int) -> Recipe:
    """The published size and schedule. Neither paper says how it trained its baselines, so they all get EDSR's."""
    adam = Recipe(
        model=model, objective="planar", steps=300_000, optimizer="adam", lr=1e-4, schedule="step", scale=scale
    )
    if model == "spheresr":
        recipe = PRESETS["spheresr-paper"]
        options = {"level": level_option({8: 5, 16: 6}[scale], scale)}
        return replace(recipe, options=options, sampling={"scales": (scale,)}, scale=scale)
    adam = replace(adam, options={"scale": scale}, objective=OBJECTIVES.get(model, "planar"), draws=4)
    if model == "launet":  # 300 epochs of eight strips an image in batches of four, the first 50 without exits
        sampling = {"patch": 256 // scale, "batch": 1, "first_stage": 1 / 6}
        return replace(adam, sampling=sampling, steps=300 * ODI_SR_IMAGES * 8 // 4, schedule="stairs")
    return replace(adam, sampling={"patch": min(48, 384 // scale), "batch": 4})


def level_option(level: int, scale: int) -> int:
    """The `level` option that puts a 2048x1024 panorama's reduction on this mesh level."""
    return level + scale.bit_length() - 4


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("smoke", 0, rates=(1e-3, 2e-3), seeds=1),
        Profile("small", 16, rates=(3e-3, 6e-3, 1.2e-2), seeds=3),
        Profile("paper", None, seeds=3),
    )
}


def recipe_named(name: str) -> Recipe:
    """A preset, or a baseline as the `small` profile trains it at x8 (x4, for the two that only Fig. 3 needs)."""
    if name in PRESETS:
        return PRESETS[name]
    if name not in SMALL:
        raise InputError(f"there is no recipe {name!r}; choose from {', '.join(PRESETS | SMALL)}")
    return PROFILES["small"].recipe(name, 8 if 8 in SMALL[name] else 4)
