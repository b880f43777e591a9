"""Every run that a table or figure needs, declared once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from spheresr_lib.degrade import Reduction
from spheresr_lib.errors import InputError
from spheresr_lib.evaluation import Protocol
from spheresr_lib.exits import Exits
from spheresr_lib.paper.design import design_runs
from spheresr_lib.paper.profiles import Profile, level_option
from spheresr_lib.runs import Run

BASELINES = ("srcnn", "vdsr", "lapsrn", "memnet", "msrn", "edsr", "d-dbpn", "rcan", "ebrn", "360-ss")
BY_LATITUDE = ("srresnet", "edsr", "srdensenet", "rcan", "ebrn")  # LAU-Net's Fig. 3, at x4
IN_VIEWS = (
    "srcnn",
    "edsr",
    "d-dbpn",
    "rcan",
    "360-ss",
    "launet",
    "spheresr",
    "spheresr-no-sliif",
)  # SphereSR's Table 2
FLAWED: tuple[Reduction, ...] = ("aliased", "nearest")  # reductions that might explain the papers' low bicubic row
ALPHAS = (0.1, 0.5, 2, 8, 32)
POLICY_SHARE = 1 / 4  # of the budget, for the evaluators of each alpha


def declared(profile: Profile) -> dict[str, Run]:
    """A profile's runs by name, each method's first. Runs that come to the same recipe share a folder."""
    runs = [run for scale in (8, 16) for run in (*_methods(profile, scale), *_spheresr(profile, scale))]
    runs += [_method(profile, model, 4) for model in BY_LATITUDE]
    runs += [
        *_launet_ablations(profile),
        *_alpha_sweep(profile),
        *_flawed_inputs(profile),
        *design_runs(profile).values(),
    ]
    return {run.name: _with_views(run) for run in sorted(runs, key=lambda run: run.recipe.seed)}


def named(profile: Profile, names: list[str]) -> list[Run]:
    """Some of a profile's runs; all, for no names."""
    runs = declared(profile)
    if unknown := [name for name in names if name not in runs]:
        raise InputError(f"there is no run {unknown[0]!r}; see `spheresr queue --profile {profile.name} --list`")
    return [runs[name] for name in names or runs]


def _method(profile: Profile, model: str, scale: int) -> Run:
    recipe = profile.recipe(model, scale)
    return Run(f"{model}-x{scale}", recipe, (Protocol(scale),), trials=profile.trials(recipe))


def _methods(profile: Profile, scale: int) -> list[Run]:
    return [_method(profile, model, scale) for model in (*BASELINES, "launet")]


def _variant(run: Run, label: str, sampling: dict[str, Any] | None = None, **options: Any) -> Run:
    """A run with some settings changed. It keeps the method's learning rate."""
    recipe = run.recipe
    recipe = replace(recipe, options=recipe.options | options, sampling=recipe.sampling | (sampling or {}))
    return replace(run, name=f"{recipe.model}-{label}-x{recipe.scale}", recipe=recipe)


def _seeded(profile: Profile, runs: list[Run]) -> Iterator[Run]:
    for run in runs:
        yield run
        for seed in range(1, profile.seeds if run.recipe.scale == 8 else 1):
            yield replace(run, name=f"{run.name}-seed{seed}", recipe=replace(run.recipe, seed=seed))


def _spheresr(profile: Profile, scale: int) -> Iterator[Run]:
    """Table 3's four models, the last of which is SphereSR itself, and the two mesh levels."""
    plain, erp = _method(profile, "spheresr", scale), _method(profile, "edsr", scale)
    cube = replace(_variant(erp, "cube", {"grid": "cube"}), protocols=())
    yield cube
    yield from _seeded(
        profile,
        [
            replace(plain, recipe=replace(plain.recipe, objective="features"), teachers=(erp, cube)),
            _variant(plain, "no-ga-conv", sharing="turned"),
            _variant(plain, "no-sliif", decoder="shuffle"),
            _variant(plain, "no-feature-loss"),
            *(_level(plain, level) for level in (5, 6)),
        ],
    )


def _level(run: Run, level: int) -> Run:
    option = level_option(level, run.recipe.scale)
    same = option == run.recipe.options.get("level", 6)
    return _variant(run, f"level{level}") if same else _variant(run, f"level{level}", level=option)


def _launet_ablations(profile: Profile) -> Iterator[Run]:
    """Tables 3, 4 and 5."""
    run = _method(profile, "launet", 8)
    return _seeded(
        profile,
        [
            replace(run, protocols=(*run.protocols, Protocol(exits="learned"), Protocol(exits="off"))),
            *(_variant(run, f"blocks{blocks}", blocks=blocks) for blocks in range(1, 6)),
            *(_variant(run, f"bands{bands}", bands=bands) for bands in (4, 8)),
            *(_variant(run, loss, {"loss": loss, "weighted": False}) for loss in ("l1", "l2")),
        ],
    )


def _alpha_sweep(profile: Profile) -> Iterator[Run]:
    """New evaluators on LAU-Net's finished pyramid for each alpha, scored beside two blind policies of equal work."""
    trained = _method(profile, "launet", 8)
    protocols = tuple(Protocol(exits=exits) for exits in get_args(Exits) if exits != "off")
    recipe = trained.recipe
    recipe = replace(
        recipe,
        objective="policy",
        sampling={name: recipe.sampling[name] for name in ("patch", "batch")},
        steps=recipe.steps and max(1, round(recipe.steps * POLICY_SHARE)),
        teraflops=recipe.teraflops and recipe.teraflops * POLICY_SHARE,
    )
    for alpha in ALPHAS:
        yield _variant(Run("", recipe, protocols, (trained,)), f"alpha{alpha:g}", {"alpha": alpha})


def _flawed_inputs(profile: Profile) -> Iterator[Run]:
    """MSRN, the quickest of the strong baselines to train, on other reductions than the benchmark's."""
    for reduction in FLAWED:
        run = _variant(_method(profile, "msrn", 8), reduction, {"reduction": reduction})
        yield replace(run, protocols=(Protocol(reduction=reduction),))


def _with_views(run: Run) -> Run:
    if run.name not in {f"{name}-x8" for name in IN_VIEWS}:
        return run
    return replace(run, protocols=(*run.protocols, Protocol(output="perspective"), Protocol(output="fisheye")))
