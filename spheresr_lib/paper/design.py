"""The short runs behind the design of `fast`. Each undoes one choice, and all are scored on `val`."""

from dataclasses import replace
from typing import Any

from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.profiles import Profile
from spheresr_lib.presets import FAST_START
from spheresr_lib.runs import Run

SHARE = 1 / 4  # of the profile's budget
SIZE = {"width": 32, "blocks": 5}
# By label: the run's name, and how its recipe differs.
CHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    "as designed": ("fast", {}),
    "another seed": ("fast-again", {"seed": 1}),
    "no tied weights": ("fast-untied", {"sampling": {"symmetric": False}}),
    "no contrast normalisation": ("fast-unnormalised", {"options": SIZE | {"normalised": False}}),
    "RMSE from the start": ("fast-rmse", {"sampling": {"finish": 0}}),
    "Muon in place of SOAP": ("fast-muon", {"optimizer": "muon"}),
    "Adam in place of SOAP": ("fast-adam", {"optimizer": "adam", "lr": 3e-3}),
}


def design_runs(profile: Profile) -> dict[str, Run]:
    """The runs by label. The `paper` profile has none."""
    if profile.teraflops is None:
        return {}
    length: dict[str, Any] = (
        {"steps": None, "teraflops": profile.teraflops * SHARE} if profile.teraflops else {"steps": 2}
    )
    recipe = replace(FAST_START, options=SIZE, lr=1.2e-2, **length)
    return {
        label: Run(f"{name}-x8", replace(recipe, **changes), (Protocol(),), scored_on="val")
        for label, (name, changes) in CHANGES.items()
    }
