"""The papers' claims, each as a difference in PSNR between two runs, and the verdict that our interval gives."""

import math
from statistics import fmean, variance
from typing import Any, NamedTuple

import pandas as pd
from scipy import stats

from spheresr_lib.evaluation import Output, Protocol
from spheresr_lib.report.results import Results, published
from spheresr_lib.report.tables import Table


class Claim(NamedTuple):
    """That the run `better` scores above the run `worse`."""

    text: str
    better: str
    worse: str
    scale: int = 8
    output: Output = "erp"


PLAIN = "spheresr-no-feature-loss"
CLAIMS = (
    Claim("SphereSR beats LAU-Net at x8", "spheresr", "launet"),
    Claim("SphereSR beats LAU-Net at x16", "spheresr", "launet", 16),
    Claim("SphereSR beats RCAN at x8", "spheresr", "rcan"),
    Claim("SphereSR beats EDSR, whose body it has", "spheresr", "edsr"),
    Claim("SphereSR beats LAU-Net in perspective views", "spheresr", "launet", output="perspective"),
    Claim("SphereSR beats RCAN in fisheye views", "spheresr", "rcan", output="fisheye"),
    Claim("GA-Conv beats SpherePHD's weight sharing", PLAIN, "spheresr-no-ga-conv"),
    Claim("SLIIF beats a pixel shuffle", PLAIN, "spheresr-no-sliif"),
    Claim("SLIIF beats a pixel shuffle in perspective views", "spheresr", "spheresr-no-sliif", output="perspective"),
    Claim("The feature loss helps", "spheresr", PLAIN),
    Claim("Level 5 suits x8 better than level 6", "spheresr-level5", "spheresr-level6"),
    Claim("LAU-Net beats EBRN at x8", "launet", "ebrn"),
    Claim("LAU-Net beats RCAN at x16", "launet", "rcan", 16),
    Claim("LAU-Net beats 360-SS", "launet", "360-ss"),
    Claim("Four dense blocks beat one", "launet-blocks4", "launet-blocks1"),
    Claim("Twelve bands beat four", "launet", "launet-bands4"),
    Claim("The latitude-weighted loss beats L1", "launet", "launet-l1"),
    Claim("The latitude-weighted loss beats L2", "launet", "launet-l2"),
)


def interval(better: pd.DataFrame, worse: pd.DataFrame) -> tuple[float, float, float]:
    """The mean difference of two tables of scores (image, seed), and the ends of its 95% interval.

    Images are paired. Each side's seeds add the variance of their mean, with Welch's degrees of freedom. With one seed,
    the interval covers the choice of images only. With one image, it is unbounded.
    """
    by_image = better.mean(axis=1) - worse.mean(axis=1)
    effect = float(by_image.mean())
    if len(by_image) < 2:
        return effect, -math.inf, math.inf
    parts = [(each.sem() ** 2, len(each) - 1) for each in (by_image, better.mean(), worse.mean()) if len(each) > 1]
    total = sum(part for part, _ in parts)
    if not total:
        return effect, effect, effect
    half = stats.t.ppf(0.975, total**2 / sum(part**2 / freedom for part, freedom in parts)) * math.sqrt(total)
    return effect, effect - half, effect + half


def verdict(low: float, high: float) -> str:
    """What an interval says of the claim that its effect is positive."""
    return "holds" if low > 0 else "reversed" if high < 0 else "undecided at this budget"


def ledger(results: Results) -> Table:
    """Every claim, with its published effect on ODI-SR and ours on all test images."""
    papers, rows = published("scores").query("data == 'ODI-SR'").set_index(["run", "output"]).psnr, []
    for text, *methods, scale, output in CLAIMS:
        theirs = [papers.get((f"{method}-x{scale}", output), math.nan) for method in methods]
        row: dict[str, Any] = {"claim": text, "published: effect, dB": theirs[0] - theirs[1], "verdict": "not run"}
        better, worse = (results.scores(method, Protocol(scale, output=output)) for method in methods)
        if better is not None and worse is not None:
            sides = [each["ws_psnr" if output == "erp" else "psnr"].unstack("seed") for each in (better, worse)]
            effect, low, high = interval(*sides)
            row |= {"ours: effect, dB": effect, "ours: low, dB": low, "ours: high, dB": high}
            row |= {"seeds": str(min(side.shape[1] for side in sides)), "verdict": verdict(low, high)}
        rows.append(row)
    ours = [f"ours: {name}, dB" for name in ("effect", "low", "high")]
    frame = pd.DataFrame(rows, columns=["claim", "published: effect, dB", *ours, "seeds", "verdict"])
    return Table("claims", f"The papers' claims, with 95% intervals from {results.source} scores", frame, results.about)


def seed_spread(results: Results) -> str:
    """How much a run's mean WS-PSNR at x8 moves with its seed, pooled over the runs that have several."""
    methods = {run.name.split("-x8-seed")[0] for run in results.runs.values() if "-x8-seed" in run.name}
    found = (results.scores(method, Protocol()) for method in sorted(methods))
    means = {tuple(scores.ws_psnr.groupby("seed").mean()) for scores in found if scores is not None}  # some share runs
    variances = [variance(each) for each in means if len(each) > 1]
    if not variances:
        return "No run has several seeds on record."
    deviation = math.sqrt(fmean(variances))
    return f"Between seeds, a score has a deviation of {deviation:.3f} dB, pooled over {len(variances)} recipes."
