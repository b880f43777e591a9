"""Recorded scores and published figures, as data frames. Nothing here trains or scores."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from spheresr_lib.errors import InputError
from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.paper.tables import declared
from spheresr_lib.runs import RunCache
from spheresr_lib.storage import bundled

SETTINGS = {
    "smoke": ("the bundled samples, reduced", "two steps a run: a check of the wiring, not evidence"),
    "small": ("the open set, not ODI-SR", f"{PROFILES['small'].teraflops:g} TFLOP a run, on narrowed networks"),
    "paper": ("ODI-SR and SUN360", "the published sizes and schedules"),
}


def published(name: str) -> pd.DataFrame:
    """One of the tables in `data/published`."""
    return pd.read_csv(bundled("data") / "published" / f"{name}.csv")


def shipped_scores() -> pd.DataFrame:
    """The test scores of the shipped models and of bicubic, a row per image, as `spheresr evaluate` wrote them."""
    rows = pd.concat(pd.read_csv(path) for path in sorted(bundled("results").glob("*.csv")))
    return rows.drop_duplicates(["model", "split", "name", "scale", "reduction", "channels", "output"])


class Results:
    """What is on record for one profile. A run that is not finished has no scores, and is noted in `missing`.

    Args:
        runs: The run cache; by default the profile's own, in the working folder or else beside the package.
        source: How the tables are to describe the scores.
    """

    def __init__(self, profile: str = "small", runs: str | Path = "", source: str = "recorded") -> None:
        if profile not in PROFILES:
            raise InputError(f"there is no profile {profile!r}; choose from {', '.join(PROFILES)}")
        self.profile, self.source, self.missing = PROFILES[profile], source, set[str]()
        self.runs, self.cache = declared(self.profile), RunCache(Path(runs or self.profile.recorded()))
        self.about = dict(zip(("profile", "data", "budget"), (profile, *SETTINGS[profile]), strict=True))

    @cached_property
    def shipped(self) -> pd.DataFrame:
        """`shipped_scores` under the benchmark protocol."""
        return shipped_scores().query("reduction == 'bicubic' and channels == 'luma'")

    def scores(self, method: str, protocol: Protocol) -> pd.DataFrame | None:
        """A method's scores by seed, split and image. It is a run's name without its scale, or "shipped NAME"."""
        benchmark = self.profile.name == "small" and protocol.reduction == "bicubic"
        if method.startswith("shipped ") or (method == "bicubic" and benchmark):
            wanted = [method.removeprefix("shipped "), protocol.scale, protocol.output]
            rows = self.shipped[(self.shipped[["model", "scale", "output"]] == wanted).all(axis=1)]
            return rows.assign(seed=0).set_index(["seed", "split", "name"]) if len(rows) else None
        runs = [run for run in self.runs.values() if protocol in run.protocols]
        named = [run for run in runs if run.name.split("-seed")[0] == f"{method}-x{protocol.scale:g}"]
        runs = runs[:1] if method == "bicubic" else named  # bicubic is scored beside each run
        done = [run for run in runs if self.cache.finished(run)]
        self.missing |= {run.name for run in runs if run not in done}
        frames = {
            (run.recipe.seed, split): pd.DataFrame(
                self.cache.scores(None if method == "bicubic" else run, split, protocol)
            ).T
            for run in done
            for split in self.cache.splits_of(run)
        }
        return pd.concat(frames, names=["seed", "split", "name"]) if frames else None

    def mean(self, method: str, protocol: Protocol, metric: str) -> float:
        """A score's mean over all test images and seeds; NaN if none is on record."""
        scores = self.scores(method, protocol)
        return float("nan") if scores is None else float(scores[metric].mean())

    def to_do(self) -> str:
        """What was asked for and is not on record, with the command that trains it."""
        if not self.missing:
            return "Every run that this notebook needs is on record."
        command = f"spheresr train {min(self.missing)} --profile {self.profile.name}"
        return f"Runs that are not on record: {len(self.missing)}. The first needs: {command}"
