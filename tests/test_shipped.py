"""The shipped weights, their recipes, and the scores that are on record for them."""

import pytest

from spheresr_lib import load_model
from spheresr_lib.datasets import Dataset
from spheresr_lib.evaluation import Protocol, score_panorama
from spheresr_lib.presets import PRESETS
from spheresr_lib.report.results import shipped_scores
from spheresr_lib.report.shipped import gains, stages
from spheresr_lib.storage import data_folder
from spheresr_lib.weights import SHIPPED, checksum, shipped, training_record


@pytest.fixture(scope="module")
def scores():
    return shipped_scores().query("reduction == 'bicubic' and output == 'erp'")


@pytest.mark.parametrize("name", SHIPPED)
def test_the_weights_come_from_their_preset_and_the_scores_from_the_weights(name):
    record, rows = training_record(shipped(name)), shipped_scores()
    assert record["recipe"] == PRESETS[name].described()
    assert record["step"] == record["steps"]
    assert set(rows.weights[rows.model.str.split(",").str[0] == name]) == {checksum(load_model(name).state_dict())[:12]}


def test_each_recorded_stage_of_fast_goes_on_from_the_one_before():
    work = stages().groupby("stage", sort=False).teraflops
    starts, ends = work.min().to_numpy(), work.max().to_numpy()
    before = ends[[0, 1, 2, 0, 4]]
    assert (before < starts[1:]).all()
    assert (starts[1:] - before < (ends[1:] - before) / 4).all()


@pytest.mark.skipif(not (data_folder() / "test_field").is_dir(), reason="needs the open set: run `spheresr data`")
@pytest.mark.parametrize("name", SHIPPED)
def test_recorded_scores_come_out_again(name, scores):
    data = Dataset()
    for row in scores[scores.model == name].sample(2, random_state=0).itertuples():
        hr = data[row.split].load(data.root / row.split / f"{row.name}.jpg")
        again = score_panorama(load_model(name), hr, Protocol(row.scale))
        assert again["ws_psnr"] == pytest.approx(row.ws_psnr, abs=0.002)


@pytest.mark.parametrize(("name", "least"), [("spheresr", 0.9), ("launet", 1.0), ("fast-bicubic", 1.18)])
def test_the_gain_over_bicubic_holds_at_each_scale_and_near_the_seams(name, least, scores):
    means = scores.groupby(["model", "scale"]).mean(numeric_only=True)
    gain = (means.loc[name] - means.loc["bicubic"]).loc[[4, 8, 16]]
    assert gain.ws_psnr[8] >= least
    assert (gain.ws_psnr[[4, 16]] > 0.5).all()
    assert (gain.ws_psnr_seams >= 0.8 * gain.ws_psnr_elsewhere).all()


def test_the_default_gains_on_every_kind_of_input():
    gain = gains().fast
    least = {"bicubic": 1.3, "noisy": 1.0, "aliased": 0.7, "jpeg": 0.6}
    assert all(gain[reduction, 4] >= figure for reduction, figure in least.items())
    assert (gain["bicubic"][[1.5, 2, 3, 8, 16]] > 0).all()
