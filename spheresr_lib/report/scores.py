"""The papers' tables of scores, ours beside theirs, and the names that methods have there."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.tables import ALPHAS, FLAWED
from spheresr_lib.report.results import Results, published
from spheresr_lib.report.tables import Table
from spheresr_lib.weights import SHIPPED

LABELS = {"bicubic": "Bicubic", "lapsrn": "LapSRN", "memnet": "MemNet", "launet": "LAU-Net", "spheresr": "SphereSR"}
LABELS |= {"srresnet": "SRResNet", "srdensenet": "SRDenseNet", "spheresr-no-sliif": "SphereSR without SLIIF"}
LABELS |= {"fast": "fast", "fast-bicubic": "fast-bicubic"}
LABELS |= {f"shipped {name}": f"{LABELS[name]}, shipped (longer trained)" for name in SHIPPED}


def label(method: str) -> str:
    """A method's name as the papers print it."""
    return LABELS.get(method, method.upper())


def score_table(
    results: Results,
    name: str,
    title: str,
    methods: Sequence[str] | Mapping[str, str],
    protocols: Sequence[Protocol],
    spread: bool = False,
) -> Table:
    """Methods' mean scores by test set, beside the published ones; with `spread`, their deviations over images too.

    `methods` may map each to its label. Shipped models are shown only where they saw the same data.
    """
    labels = methods if isinstance(methods, Mapping) else {method: label(method) for method in methods}
    ours, theirs, papers = [], [], published("scores")
    for protocol in protocols:
        prefix = "ws_" * (protocol.output == "erp")
        metrics = {metric: (prefix + metric).upper().replace("_", "-") for metric in ("psnr", "ssim")}
        for method in (m for m in labels if results.profile.name == "small" or not m.startswith("shipped ")):
            scores = results.scores(method, protocol)
            row: dict[str, Any] = {"scale": f"x{protocol.scale:g}", "output": protocol.output, "method": labels[method]}
            row["ours"] = (
                "not run" if scores is None else "recorded" if method.startswith("shipped ") else results.source
            )
            for split, part in () if scores is None else scores.groupby("split"):
                row["seeds"] = str(part.index.get_level_values("seed").nunique())
                for metric, heading in metrics.items():
                    values = part[prefix + metric].groupby("name").mean()
                    row[f"ours: {split} {heading}"] = values.mean()
                    row |= {f"ours: {split} {heading} SD": values.std()} if spread else {}
            found = papers[(papers.run == f"{method}-x{protocol.scale:g}") & (papers.output == protocol.output)]
            ours.append(row)
            theirs.append(
                {
                    f"published: {entry['data']} {heading}{suffix}": entry[metric + column]
                    for entry in found.to_dict("records")
                    for metric, heading in metrics.items()
                    for column, suffix in (("", ""), ("_sd", " SD"))[: 1 + spread]
                }
            )
    return Table(name, title, pd.concat([pd.DataFrame(ours), pd.DataFrame(theirs)], axis=1), results.about)


def gains_over_bicubic(rows: pd.DataFrame) -> pd.DataFrame:
    """From a `score_table` of the ERP, each gain by scale and method: ours on all test sets, and ODI-SR's."""
    rows = rows.set_index(["scale", "method"])
    ours = rows.filter(regex="^ours: .* WS-PSNR$").mean(axis=1)
    scores = pd.DataFrame({"ours": ours, "published": rows["published: ODI-SR WS-PSNR"]})
    return scores.sub(scores.xs("Bicubic", level="method"), level="scale").drop("Bicubic", level="method")


def reductions_table(results: Results) -> Table:
    """What MSRN gains at x8 on the reduction that it was trained on, beside its published gain."""
    papers = published("scores").query("data == 'ODI-SR' and output == 'erp'").set_index("run").psnr
    rows = []
    for reduction in ("bicubic", *FLAWED):
        methods = "bicubic", "msrn" if reduction == "bicubic" else f"msrn-{reduction}"
        plain, network = (results.mean(method, Protocol(reduction=reduction), "ws_psnr") for method in methods)
        row: dict[str, Any] = {"reduction": reduction, "ours": "not run" if pd.isna(network) else results.source}
        row |= {"ours: bicubic WS-PSNR": plain, "ours: MSRN WS-PSNR": network, "ours: gain, dB": network - plain}
        rows.append(row | {"published: gain on ODI-SR, dB": papers["msrn-x8"] - papers["bicubic-x8"]})
    return Table("reductions", "MSRN at x8, trained on each reduction", pd.DataFrame(rows), results.about)


def exits_table(results: Results) -> Table:
    """For each alpha and policy, the share of the FLOPs and the change in WS-PSNR, against no exits."""
    whole, rows = results.scores("launet", Protocol(exits="off")), []
    for alpha in ALPHAS:
        row: dict[str, Any] = {"alpha": f"{alpha:g}"}
        for exits in ("learned", "latitude", "random"):
            scores = results.scores(f"launet-alpha{alpha:g}", Protocol(exits=exits))
            work = change = math.nan
            if scores is not None and whole is not None:
                off = whole.loc[scores.index]  # the seed whose pyramid this is
                work, change = scores.gigaflops.sum() / off.gigaflops.sum(), (scores.ws_psnr - off.ws_psnr).mean()
            row["ours"] = "not run" if math.isnan(work) else results.source
            row |= {f"ours: {exits} work": work, f"ours: {exits}, dB": change}
        rows.append(row)
    return Table("launet_exits", "LAU-Net's exits at x8, against none", pd.DataFrame(rows), results.about)
