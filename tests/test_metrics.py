import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from spheresr_lib import InputError, load_model, metrics
from spheresr_lib.datasets import Dataset
from spheresr_lib.evaluation import Protocol, near_polar_seams, score_panorama
from spheresr_lib.storage import data_folder

WANG = {"data_range": 255, "gaussian_weights": True, "use_sample_covariance": False}


@pytest.fixture
def pair(photograph, rng):
    a = np.tile(photograph, (5, 5, 1))  # taller than one strip
    noise = rng.normal(size=a.shape) * np.linspace(1, 30, len(a))[:, None, None]
    return a, (a + noise).clip(0, 255).astype(np.uint8)


def tensors(pair):
    return [torch.from_numpy(image).permute(2, 0, 1) for image in pair]


def test_the_plain_metrics_are_scikit_images(pair):
    luma = [rgb2ycbcr(image)[..., 0] for image in pair]
    assert metrics.psnr(*tensors(pair)) == pytest.approx(peak_signal_noise_ratio(*luma, data_range=255), abs=1e-4)
    assert metrics.ssim(*tensors(pair)) == pytest.approx(structural_similarity(*luma, **WANG), abs=1e-5)
    assert metrics.psnr(*tensors(pair), channels="rgb") == pytest.approx(peak_signal_noise_ratio(*pair), abs=1e-4)
    expected = structural_similarity(*pair, channel_axis=2, **WANG)
    assert metrics.ssim(*tensors(pair), channels="rgb") == pytest.approx(expected, abs=1e-5)


def test_the_weighted_metrics_weigh_rows_by_the_cosine_of_their_latitude(pair):
    def weighted(values):
        rows = len(values)
        return np.average(values.mean(1), weights=np.cos((np.arange(rows) + 0.5 - rows / 2) * np.pi / rows))

    x, y = (rgb2ycbcr(image)[..., 0] for image in pair)
    assert metrics.ws_psnr(*tensors(pair)) == pytest.approx(10 * np.log10(255**2 / weighted((x - y) ** 2)), abs=1e-4)
    expected = weighted(structural_similarity(x, y, full=True, **WANG)[1][5:-5, 5:-5])
    assert metrics.ws_ssim(*tensors(pair)) == pytest.approx(expected, abs=1e-5)


def test_equal_images_score_perfectly_and_unequal_sizes_are_refused(pair):
    a, _ = tensors(pair)
    assert (metrics.ws_psnr(a, a), metrics.ws_ssim(a, a)) == (np.inf, pytest.approx(1))
    with pytest.raises(InputError, match="sizes differ"):
        metrics.ws_psnr(a, a[:, 1:])


def test_the_seam_mask_follows_five_meridians_from_each_pole():
    near = near_polar_seams(180, 360)
    assert not near[70:110].any()
    assert near[45].nonzero().flatten().add(0.5 - 180 + 3).remainder(72).max() < 6
    assert near[135].nonzero().flatten().add(0.5 - 180 - 36 + 3).remainder(72).max() < 6
    assert near[45].sum() == near[134].sum() == 30


@pytest.mark.skipif(not (data_folder() / "test_field").is_dir(), reason="needs the open set: run `spheresr data`")
def test_bicubic_reaches_the_scores_that_an_independent_scorer_gave():
    data, model = Dataset(), load_model("bicubic")
    with (Path(__file__).parent / "data" / "bicubic_scores.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["scale"] != "2"]
    assert len(rows) == 32 * 3
    for row in rows:
        hr = data[row["split"]].load(data.root / row["split"] / f"{row['name']}.jpg")
        scores = score_panorama(model, hr, Protocol(int(row["scale"])))
        assert scores["ws_psnr"] == pytest.approx(float(row["ws_psnr"]), abs=0.005)
        if row["ws_ssim"]:
            assert scores["ws_ssim"] == pytest.approx(float(row["ws_ssim"]), abs=0.0002)
