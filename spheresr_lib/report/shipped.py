"""The shipped models' recorded gains and times, and the ablations behind `fast`."""

from typing import Any

import pandas as pd

from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.design import SHARE, design_runs
from spheresr_lib.report.claims import interval
from spheresr_lib.report.results import Results, published, shipped_scores
from spheresr_lib.report.tables import Table
from spheresr_lib.storage import bundled, read_record
from spheresr_lib.weights import SHIPPED, shipped, training_record


def gains() -> pd.DataFrame:
    """Each shipped model's mean WS-PSNR gain over bicubic on the test sets, by reduction and scale."""
    means = shipped_scores().query("output == 'erp'").pivot_table("ws_psnr", ["reduction", "scale"], "model")
    return means[list(SHIPPED)].sub(means.bicubic, axis=0)


def stages() -> pd.DataFrame:
    """The learning curves of every stage of the two `fast` models, with the TFLOP spent since the first step."""
    first, clean, mixed, further = read_record(bundled("results") / "fast_stages.json")["stages"]
    records = {
        "stage 1": first,
        "stage 2, clean": clean,
        "stage 3, untied: fast-bicubic": training_record(shipped("fast-bicubic")),
        "stage 4, warped: not shipped": further,
        "stage 2, mixed": mixed,
        "stage 3, warped: fast": training_record(shipped("fast")),
    }

    def before(record: dict[str, Any]) -> float:
        earlier = [each for each in records.values() if each["recipe"] in record["recipe"]["teachers"]]
        return sum(before(each) + each["teraflops"] for each in earlier)

    return pd.DataFrame(
        {"stage": name, "teraflops": before(record) + record["teraflops"] * point["step"] / record["steps"]} | point
        for name, record in records.items()
        for point in record["curve"]
    )


def frontier(scale: int) -> pd.DataFrame:
    """The gain and the seconds of each shipped model and each peer. The two sets of `fast` weights take as long."""
    ours, peers = (pd.DataFrame(read_record(bundled("results") / f"{n}.json")["figures"]) for n in ("bench", "peers"))
    size = f"{2048 // scale}x{1024 // scale} x{scale}"
    times = {name: ours.set_index("case").ours[f"Python, {name.split('-')[0]}, {size}"] for name in SHIPPED}
    times |= peers[peers.case.str.endswith(size)].set_index("baseline").theirs.to_dict()
    theirs = published("peers").query("scale == @scale").set_index("peer").gain
    return pd.concat([gains().loc["bicubic", scale], theirs]).to_frame("gain").assign(seconds=pd.Series(times))


def design_table(results: Results) -> Table:
    """What undoing each of `fast`'s design choices costs on `val`, with 95% intervals over the images."""
    runs, rows = design_runs(results.profile), []
    scores = {label: results.scores(run.name.removesuffix("-x8"), Protocol()) for label, run in runs.items()}
    for label, run in runs.items():
        row: dict[str, Any] = {"run": label, "ours": "not run"}
        if (own := scores[label]) is not None and (designed := scores["as designed"]) is not None:
            change = interval(own.ws_psnr.unstack("seed"), designed.ws_psnr.unstack("seed"))
            row |= {"ours": results.source, "ours: val WS-PSNR": own.ws_psnr.mean()}
            row |= {f"ours: {name}, dB": value for name, value in zip(("change", "low", "high"), change, strict=True)}
            row["ours: core-seconds"] = results.cache.record(run)["cpu_seconds"]
        rows.append(row)
    about = dict(results.about) | {"budget": f"{SHARE:.0%} of {results.about['budget']}"}
    return Table("fast_ablations", "The design of fast, at x8", pd.DataFrame(rows), about)
