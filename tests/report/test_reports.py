import re
import shutil

import pandas as pd
import pytest

from spheresr_lib import cli
from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.paper.tables import declared
from spheresr_lib.runs import RunCache
from spheresr_lib.storage import write_atomically, write_record

RUNS = declared(PROFILES["smoke"])
TABLES = [*(f"spheresr_table{n}" for n in range(1, 5)), *(f"launet_table{n}" for n in range(1, 6)), "claims"]


@pytest.fixture(scope="module")
def runs(torchrun, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    torchrun("queue", "--profile", "smoke", "--out", folder, "--device", "cpu")
    return folder


def test_two_workers_share_the_whole_smoke_profile(runs, command):
    lines = command("queue", "--profile", "smoke", "--out", runs, "--list")[1].splitlines()
    assert [line.split() for line in lines] == [[name, "finished"] for name in RUNS]


@pytest.fixture(scope="module")
def report(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    words = "reports --profile smoke --only 09 --only launet_tables --only 13_claims --set timed_height=2"
    assert cli.run([*words.split(), "--runs", str(runs), "--out", str(folder)]) == 0
    return folder


def test_every_table_is_written_and_says_that_it_is_not_evidence(report):
    for name in TABLES:
        rows = pd.read_csv(report / "tables" / f"{name}.csv")
        assert "not run" not in rows.to_numpy()
        assert any(column.startswith("published: ") for column in rows)
        for suffix in ("csv", "md", "tex"):
            text = (report / "tables" / f"{name}.{suffix}").read_text("utf-8")
            assert ("untrained" if name in ("spheresr_table4", "launet_table2") else "not evidence") in text


def test_a_table_has_the_recorded_score_beside_the_published_one(report, runs):
    row = pd.read_csv(report / "tables" / "spheresr_table1.csv").set_index(["scale", "method"]).loc["x16", "RCAN"]
    (scores,) = RunCache(runs).scores(RUNS["rcan-x16"], "test", Protocol(16)).values()
    assert row["ours: test WS-PSNR"] == pytest.approx(scores["ws_psnr"], abs=1e-3)
    assert row["published: ODI-SR WS-PSNR"] == 21.94


def test_pages_read_offline_and_show_no_local_path(report, runs):
    pages = {path.name: path.read_text("utf-8") for path in report.glob("*.html")}
    assert len(pages) == 4
    assert "<math" in pages["10_launet_tables.html"]
    for text in pages.values():
        assert "<script" not in text
        assert str(runs) not in text
        for link in re.findall(r'(?:src|href)="([^"#]+)"', text):
            assert (report / link).is_file()


def test_the_summary_gives_the_findings_and_warns_against_them(report):
    summary = (report / "README.md").read_text("utf-8")
    rows = pd.read_csv(report / "tables" / "spheresr_table1.csv").query("scale == 'x8' and method != 'Bicubic'")
    assert f"**x8:** {rows.method[rows['ours: test WS-PSNR'].idxmax()]} gains most" in summary
    assert "Of 18 claims" in summary
    assert summary.index("not evidence") < summary.index("gains most")


def test_recomputing_scores_the_runs_that_are_missing_and_says_so(runs, command, tmp_path):
    copy = shutil.copytree(runs, tmp_path / "runs")
    shutil.rmtree(RunCache(copy).folder(RunCache(copy).recipe(RUNS["launet-l2-x8"])))
    write_record(tmp_path / "report" / "report.json", {"profile": "smoke"})
    write_atomically(tmp_path / "report" / "figures" / "13_claims_9.jpg", b"from an earlier report")
    words = "--profile", "smoke", "--recompute", "--only", "claims", "--runs", copy, "--out", tmp_path / "report"
    assert command("reports", *words)[0] == 0
    assert [path.name for path in tmp_path.glob("report/figures/*")] == ["13_claims_1.jpg"]
    text = (tmp_path / "report" / "tables" / "claims.md").read_text("utf-8")
    assert "recomputed scores" in text
    assert "not run" not in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--profile smoke --only 01 --set sample=gone", "01_projections failed in cell"),
        ("--profile smoke --only 01 --set smaple=city", "no parameter 'smaple'"),
        ("--profile smoke --only 05 --set points=many", "points takes a value such as"),
        ("--profile smoke --set sample", "NAME=VALUE"),
        ("--profile smoke --only 99", "no notebook '99'"),
        ("--profile small", "other than the small reports"),
    ],
)
def test_a_failure_leaves_the_last_good_reports(words, cause, report, command):
    before = {path: path.read_bytes() for path in report.rglob("*.*")}
    status, _, message = command("reports", *words.split(), "--out", report)
    assert status != 0
    assert cause in message
    assert {path: path.read_bytes() for path in report.rglob("*.*")} == before


def test_a_folder_of_other_files_is_left_alone(command, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "choose another folder" in command("reports", "--out", tmp_path)[2]
    assert (tmp_path / "README.md").read_text() == "mine"
