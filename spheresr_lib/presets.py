"""The recipes that `spheresr train` knows by name: those of the shipped weights, and the papers' own."""

from dataclasses import replace

from spheresr_lib.recipe import Recipe

FAST_START = Recipe(model="fast", objective="fast", steps=21000, optimizer="soap", lr=6e-3, weight_decay=0.05)
FAST_TIED = replace(
    FAST_START,
    objective="bulk",
    sampling={"patch": 36, "batch": 10, "symmetric": True, "turned": 0.2, "negative": 0},
    teachers=(FAST_START,),
    steps=13500,
    lr=3e-3,
    weight_decay=0.03,
    seed=1,
)
FAST_MIXED = replace(FAST_TIED, sampling=FAST_TIED.sampling | {"mixed": True}, steps=12000)
LAUNET_PYRAMID = Recipe(
    model="launet",
    options={"width": 64, "blocks": 5, "depth": 2, "growth": 32, "taper": 0.25},
    objective="latitude",
    sampling={"patch": 24, "batch": 2, "squares": 6, "loss": "rmse", "first_stage": 0.85, "alpha": 1.5},
    steps=17000,
    lr=1.5e-3,
    weight_decay=0.05,
)

PRESETS = {
    "fast": replace(
        FAST_MIXED,
        sampling=FAST_MIXED.sampling | {"turned": 0.4, "warp": 1.5, "negative": 0.25},
        teachers=(FAST_MIXED,),
        steps=6000,
        draws=2,
        lr=2e-3,
        seed=2,
    ),
    "fast-bicubic": replace(
        FAST_TIED,
        sampling={"patch": 38, "batch": 8, "turned": 0.2, "negative": 0},
        teachers=(FAST_TIED,),
        steps=13000,
        draws=2,
        lr=5e-4,
        weight_decay=0.02,
        seed=2,
    ),
    "spheresr": Recipe(
        model="spheresr",
        options={
            "width": 24,
            "blocks": 2,
            "hidden": 64,
            "layers": 3,
            "octaves": 2,
            "ring": "vertex",
            "seams": "halo",
            "stem_blocks": 4,
            "stem_width": 48,
        },
        objective="stem",
        sampling={
            "scales": (4, 8),
            "truth": 4,
            "jitter": 0.3,
            "aliased": 0.06,
            "focus": 0.42,
            "loss": "rmse",
            "patch": 40,
            "batch": 3,
            "queries": 6144,
        },
        steps=26000,
        lr=1.5e-3,
        weight_decay=0.05,
    ),
    # The whole sphere in every step, for 500 epochs of ODI-SR's 750 images.
    "spheresr-paper": Recipe(
        model="spheresr", objective="sphere", steps=500 * 750, optimizer="adam", lr=1e-4, schedule="step"
    ),
    # New evaluators on the finished pyramid: those that grew up with it seldom dare an exit.
    "launet": replace(
        LAUNET_PYRAMID,
        objective="policy",
        sampling={"patch": 24, "batch": 1, "alpha": 0.8},
        teachers=(LAUNET_PYRAMID,),
        steps=1500,
        lr=6e-3,
    ),
}
