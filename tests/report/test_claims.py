import numpy as np
import pandas as pd
import pytest
from scipy import stats

from spheresr_lib.report.claims import interval, ledger, seed_spread, verdict
from spheresr_lib.report.results import Results


def test_with_one_seed_the_interval_is_the_paired_t_tests(rng):
    better, worse = rng.normal(25, 3, (20, 1)) + rng.normal(0, 0.1, (2, 20, 1))
    expected = stats.ttest_rel(better[:, 0], worse[:, 0]).confidence_interval()
    assert interval(pd.DataFrame(better), pd.DataFrame(worse))[1:] == pytest.approx(expected)


def test_the_interval_covers_the_truth_when_seeds_vary_more_than_images(rng):
    covered = []
    for _ in range(300):
        scores = rng.normal(25, 3, (32, 1)) + rng.normal(0, 0.05, (2, 32, 1)) + rng.normal(0, 0.05, (2, 1, 3))
        _, low, high = interval(pd.DataFrame(scores[0] + 0.1), pd.DataFrame(scores[1]))
        covered.append(low < 0.1 < high)
    assert 0.92 < np.mean(covered) < 0.99


def test_the_verdict_follows_the_interval():
    assert [verdict(0.01, 1), verdict(-1, -0.01), verdict(-0.01, 1)] == [
        "holds",
        "reversed",
        "undecided at this budget",
    ]


def test_under_the_paper_profile_a_missing_run_gives_its_command(tmp_path):
    results = Results("paper", tmp_path)
    rows = ledger(results).rows.set_index("claim")
    assert set(rows.verdict) == {"not run"}
    assert rows["published: effect, dB"]["GA-Conv beats SpherePHD's weight sharing"] == pytest.approx(0.14)
    assert results.to_do().endswith("spheresr train 360-ss-x8 --profile paper")
    assert not list(tmp_path.iterdir())


def test_the_seeds_spread_is_pooled_over_recipes_and_counts_a_shared_run_once(tmp_path, monkeypatch):
    results = Results("small", tmp_path)
    assert seed_spread(results).startswith("No run")
    known = {"launet": [25.0, 25.1, 25.2], "launet-blocks2": [25.0, 25.1, 25.2], "spheresr": [24.0, 24.7, 25.4]}
    frames = {name: pd.DataFrame({"ws_psnr": each}).rename_axis("seed") for name, each in known.items()}
    monkeypatch.setattr(results, "scores", lambda method, _: frames.get(method))
    assert "0.500 dB, pooled over 2 recipes" in seed_spread(results)
