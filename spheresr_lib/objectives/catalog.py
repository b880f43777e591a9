"""Every objective, by name."""

from collections.abc import Callable, Sequence
from typing import Any

from spheresr_lib.models.upscaler import Upscaler
from spheresr_lib.objectives.adversarial import AdversarialObjective
from spheresr_lib.objectives.fast import BulkObjective, FastObjective
from spheresr_lib.objectives.features import FeatureObjective
from spheresr_lib.objectives.latitude import LatitudeObjective, PolicyObjective
from spheresr_lib.objectives.objective import Objective
from spheresr_lib.objectives.planar import PlanarObjective
from spheresr_lib.objectives.sphere import SphereObjective
from spheresr_lib.objectives.stem import StemObjective

OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "sphere": SphereObjective,
    "stem": StemObjective,
    "features": FeatureObjective,
    "latitude": LatitudeObjective,
    "policy": PolicyObjective,
    "fast": FastObjective,
    "bulk": BulkObjective,
    "planar": PlanarObjective,
    "adversarial": AdversarialObjective,
}


def build_objective(name: str, model: Upscaler, teachers: Sequence[Upscaler] = (), **sampling: Any) -> Objective:
    """An objective for a model, with the finished models that it learns from."""
    return OBJECTIVES[name](model, *teachers, **sampling)
