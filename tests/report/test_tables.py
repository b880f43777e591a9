import pandas as pd
import pytest

from spheresr_lib.report.results import Results
from spheresr_lib.report.scores import exits_table, gains_over_bicubic, reductions_table
from spheresr_lib.report.tables import Table


def test_deviations_and_intervals_are_printed_beside_their_figures():
    rows = {
        "scale": "x8",
        "ours: val WS-PSNR": [25.0, None],
        "ours: val WS-PSNR SD": [2.0, None],
        "ours: low, dB": [-0.01, None],
        "ours: high, dB": [0.2, None],
    }
    text = Table("t", "T", pd.DataFrame(rows), {}).text()
    assert text.to_dict("list") == {
        "ours: val WS-PSNR": ["25.00 ±2.00", ""],
        "ours: 95% interval, dB": ["-0.010 to +0.200", ""],
    }


def test_a_splits_name_and_a_caption_stay_text_in_every_form(tmp_path):
    table = Table("t", "T", pd.DataFrame({"ours: test_<b>|& WS-PSNR": [25.0]}), {"budget": "25% of it"}).saved(tmp_path)
    assert "test_&lt;b&gt;|&amp;" in table._repr_html_()
    assert r"test_\<b>\|&" in (tmp_path / "tables" / "t.md").read_text()
    latex = (tmp_path / "tables" / "t.tex").read_text()
    assert r"test\_<b>|\&" in latex
    assert r"25\% of it" in latex


def test_a_gain_is_over_the_bicubic_row_of_its_own_scale():
    rows = {
        "scale": ["x8", "x8", "x16", "x16"],
        "method": ["Bicubic", "RCAN"] * 2,
        "ours: a WS-PSNR": [25, 26, 23, 23.2],
        "ours: b WS-PSNR": [24, 27, 22, 22.4],
        "published: ODI-SR WS-PSNR": [19, 24, 17, 21],
    }
    gains = gains_over_bicubic(pd.DataFrame(rows))
    assert gains.loc["x8", "RCAN"].tolist() == pytest.approx([2, 5])
    assert gains.loc["x16", "RCAN"].tolist() == pytest.approx([0.3, 4])


def test_the_recorded_exits_trade_work_for_quality_and_beat_chance():
    rows = exits_table(Results("small")).rows
    work = rows["ours: learned work"]
    assert work.is_monotonic_decreasing
    assert work.nunique() == len(rows)
    for blind in ("latitude", "random"):
        assert (rows[f"ours: {blind} work"] - work).abs().max() < 0.01
    assert (rows["ours: learned, dB"] >= rows["ours: random, dB"]).all()


def test_the_recorded_gains_are_as_the_protocol_notebook_says():
    clean, aliased, shifted = reductions_table(Results("small")).rows["ours: gain, dB"]
    assert aliased < clean < shifted / 3
