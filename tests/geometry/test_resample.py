import io

import numpy as np
import oracles
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from spheresr_lib import EAC, ERP, CubeMap, DualFisheye, Perspective
from spheresr_lib.degrade import reduce
from spheresr_lib.geometry import resample
from spheresr_lib.geometry.blocked import Blocked, Foreseen
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.geometry.panorama import Filtered, Pixels, trimmed
from spheresr_lib.geometry.resample import Resized, reproject, sample


def batch(array):
    return torch.from_numpy(array).permute(2, 0, 1)[None]


def test_padding_wraps_and_continues_over_the_poles(rng):
    image = rng.random((8, 16, 3))
    assert torch.equal(Pixels(batch(image)).whole(5), batch(oracles.padded(image, 5)))


def test_reading_through_blocks_gives_the_same_pixels_and_computes_each_once(rng):
    source, computed = Pixels(torch.rand(2, 3, 11, 22)), []
    blocked = Blocked(lambda *spans: computed.append(spans) or source.read(*spans), 11, 22, (4, 5), 99, margin=3)
    for _ in range(50):
        rows, cols = (range(*sorted(rng.choice(span, 2, replace=False))) for span in (range(-9, 20), range(-30, 50)))
        assert torch.equal(blocked.read(rows, cols), source.read(rows, cols))
    assert sum(len(rows) * len(cols) for rows, cols in computed) == 17 * 22


def test_foreseen_blocks_are_computed_together_and_give_the_same_pixels():
    pixels, computed = Pixels(torch.rand(1, 3, 64, 128)), []
    source = Filtered(pixels, lambda x, rows: computed.append(len(rows)) or x)
    foreseen, rays = Foreseen(source, (4, 128), 99, stacked=5), Perspective(width=40, height=40, fov=70).rays().flat()
    foreseen.expect(rays)
    assert torch.equal(foreseen.read(range(33, 35), range(60, 70)), pixels.read(range(33, 35), range(60, 70)))
    assert computed == [20]
    assert torch.equal(foreseen.whole(3), pixels.whole(3))
    assert sum(computed) == 64


@pytest.mark.parametrize("scale", [1 / 4, 1 / 2, 1.5, 3, 10])
def test_resizing_is_torchs_bicubic_on_the_padded_image(scale, rng):
    image = rng.random((32, 64, 3))
    expected = F.interpolate(batch(oracles.padded(image, 8)), scale_factor=scale, mode="bicubic", antialias=True)
    ours = Resized(Pixels(batch(image)), round(32 * scale), round(64 * scale)).whole()
    torch.testing.assert_close(ours, trimmed(expected, round(8 * scale)))


@pytest.mark.parametrize("height", [8, 13, 32, 50])
def test_sampling_by_rays_equals_the_separable_path(height, rng):
    source = Pixels(batch(rng.random((32, 64, 3))))
    by_rays = sample(source, ERP(width=2 * height, height=height).rays())
    torch.testing.assert_close(by_rays, Resized(source, height, 2 * height).whole())


@pytest.mark.parametrize(
    "view",
    [
        Perspective(width=65, height=65, pitch=90, fov=30),
        Perspective(width=64, height=48, yaw=180, roll=20),
        ERP(width=200, height=100, pitch=70),
        DualFisheye(width=200, height=100),
        CubeMap(width=192, height=128),
        EAC(width=192, height=128),
    ],
    ids=repr,
)
def test_every_pixel_shows_its_own_direction_across_the_seam_and_the_poles(view):
    image = reproject(Pixels(batch(oracles.erp_directions(128, 64))), view)[0]
    assert (image - view.rays().direction)[:, view.visible()].abs().max() < 4e-3


@pytest.mark.parametrize("pitch", [0, 50, 90])
def test_a_view_that_minifies_is_antialiased(pitch):
    checker = (torch.arange(512)[:, None] + torch.arange(1024)).remainder(2).float()[None, None]
    assert (reproject(Pixels(checker), Perspective(width=64, height=64, pitch=pitch)) - 0.5).abs().max() < 0.02


def test_a_view_of_the_pole_is_the_same_when_it_is_read_in_parts(monkeypatch):
    source, view = Pixels(torch.rand(2, 3, 32, 64)), Perspective(width=30, height=20, pitch=80)
    whole = reproject(source, view)
    monkeypatch.setattr(resample, "PIXELS_AT_ONCE", 500)
    torch.testing.assert_close(reproject(source, view), whole)


@pytest.mark.parametrize("scale", [2, 4, 3.2])
def test_the_nearest_reduction_is_torchs(scale, photograph):
    hr = batch(photograph)
    assert torch.equal(reduce(hr, scale, "nearest"), F.interpolate(hr, (round(32 / scale), round(64 / scale))))


def test_noise_and_jpeg_spoil_the_bicubic_reduction_as_stated(photograph):
    hr = batch(photograph // 2 + 64)
    clean, noisy, jpeg = (reduce(hr, 1, kind)[0].permute(1, 2, 0).numpy() for kind in ("bicubic", "noisy", "jpeg"))
    assert np.std(noisy - clean.astype(int)) == pytest.approx(5, abs=0.15)
    Image.fromarray(clean).save(file := io.BytesIO(), "JPEG", quality=75)
    assert np.abs(np.array(Image.open(file), int) - jpeg).mean() < 0.3 * np.abs(clean.astype(int) - jpeg).mean()


def test_faces_take_the_colour_of_their_centres():
    for chart in Icosphere(4).charts():
        faces = Icosphere(4).faces(chart)
        assert (sample(Pixels(batch(oracles.erp_directions(128, 64))), faces)[0] - faces.direction).abs().max() < 2e-3


def test_the_fisheye_reduction_keeps_places_and_blurs_the_poles_along_their_rows(rng):
    smooth = reduce(batch(oracles.direction_colours(oracles.erp_directions(256, 128))), 4, "fisheye")
    assert (smooth / 255 - batch(oracles.direction_colours(oracles.erp_directions(64, 32)))).abs().max() < 0.01
    stripes = batch(np.tile(0.5 + 0.4 * np.sin(np.arange(256) * np.pi / 16)[:, None], (128, 1, 3)))
    spread = {kind: reduce(stripes, 4, kind)[0, 0].float().std(1) for kind in ("bicubic", "fisheye")}
    assert spread["fisheye"][0] < 0.1 * spread["bicubic"][0]
    assert spread["fisheye"][16] > 0.8 * spread["bicubic"][16]
