"""Enlarging arrays and tensors, with every shipped model."""

import numpy as np
import oracles
import pytest
import torch

from spheresr_lib import ERP, CubeMap, Fisheye, InputError, Perspective, Scene, load_model, upscale
from spheresr_lib.weights import SHIPPED


@pytest.fixture(scope="module", params=["bicubic", *SHIPPED])
def model(request):
    return load_model(request.param)


def eight_bit(values):
    return np.round(128 + 100 * values).astype(np.uint8)


def test_there_is_no_seam_at_180_degrees(model):
    wave = np.tile(np.sin(4 * np.pi * oracles.grid(64, 32)[0])[..., None], 3)
    result = upscale(eight_bit(wave), 8, model=model).astype(int)
    assert np.abs(result[:, 0] - result[:, -1]).max() <= np.abs(np.diff(result, axis=1)).max()


@pytest.mark.parametrize("turn", [{"yaw": 180}, {"pitch": 90}, {"pitch": -90}])
def test_a_constant_stays_that_constant(model, turn):
    image = np.full((32, 64, 3), (200, 31, 90), np.uint8)
    assert (upscale(image, view=Perspective(width=65, height=65, fov=40, **turn), model=model) == image[0, 0]).all()


def test_the_top_row_closes_to_a_point(model):
    image = eight_bit(oracles.erp_directions(64, 32)[..., [0, 0, 0]])
    assert np.ptp(upscale(image, 8, model=model)[0], axis=0).max() <= 4  # planar bicubic: 8


def test_each_pixel_of_a_view_shows_its_direction(model):
    image = oracles.direction_colours(oracles.erp_directions(128, 64))
    view = upscale(image, view=Perspective(width=96, height=64, fov=60, yaw=40, pitch=25, roll=15), model=model)
    expected = oracles.perspective_directions(96, 64, 60) @ oracles.turn(40, 25, 15).T
    assert np.abs(view - oracles.direction_colours(expected)).max() < 0.012
    cube = upscale(image, view=CubeMap(width=384, height=64, layout="horizon"), model=model)
    assert np.abs(cube - oracles.direction_colours(np.hstack([*oracles.cube_directions(64).values()]))).max() < 0.012


def test_a_minified_view_is_antialiased(model):
    checker = (np.indices((512, 1024)).sum(0) % 2 * 255).astype(np.uint8)
    assert np.ptp(upscale(checker, view=Perspective(width=64, height=64), model=model)) <= 4


@pytest.mark.parametrize(("height", "scale"), [(1, 3), (2, 16), (5, 1), (13, 2.37), (31, 0.4), (9, 40)])
def test_any_size_and_any_scale_work(model, height, scale, rng):
    result = upscale(rng.integers(256, size=(height, 2 * height, 3), dtype=np.uint8), scale, model=model)
    assert result.shape == (round(height * scale), 2 * round(height * scale), 3)


def test_a_scale_of_one_changes_nothing(model, photograph):
    assert np.array_equal(upscale(photograph, 1, model=model), photograph)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1), (np.float64, 1), (np.float16, 1)])
def test_every_dtype_gives_the_same_picture_in_that_dtype(dtype, white, photograph):
    result = upscale((photograph / 255 * white).astype(dtype), 2)
    assert result.dtype == dtype
    assert np.abs(result.astype(float) / white * 255 - upscale(photograph, 2)).max() < 1


def test_a_tensor_gives_a_tensor_and_the_input_is_left_alone(photograph):
    tensor = torch.from_numpy(photograph / 255).float().permute(2, 0, 1)
    before, result = tensor.clone(), upscale(tensor, 2)
    assert torch.equal(tensor, before)
    assert np.array_equal(result.permute(1, 2, 0).numpy(), upscale(before.permute(1, 2, 0).numpy(), 2))


def test_flipped_and_read_only_arrays_work(photograph):
    flipped = photograph[:, ::-1, ::-1]
    flipped.flags.writeable = False
    assert np.array_equal(upscale(flipped, 2), upscale(flipped.copy(), 2))


def test_a_fisheye_is_blank_outside_its_disc(photograph):
    view = Fisheye(width=48, height=48)
    result = upscale(photograph, view=view)
    assert not result[~view.visible()].any()
    assert result[view.visible()].any(1).all()


def test_views_of_one_scene_share_the_encoding(photograph, monkeypatch):
    scene = Scene(photograph, "spheresr")
    first = scene.render(ERP(width=128, height=64))
    monkeypatch.setattr(scene.model, "encode", None)
    assert np.array_equal(scene.render(ERP(width=128, height=64)), first)


def test_each_eye_of_a_stereo_pair_is_its_own_sphere(photograph):
    eyes = photograph, 255 - photograph
    expected = np.vstack([upscale(eye, 2) for eye in eyes])
    assert np.array_equal(upscale(np.vstack(eyes), 2, stereo="top-bottom"), expected)


def test_hidden_colour_does_not_leak_through_alpha(model):
    image = np.full((32, 64, 4), 255, np.uint8)
    image[10:20, 20:40] = (0, 255, 0, 0)
    result = upscale(image, 4, model=model)
    assert (result[60, 120, 3], result[0, 0, 3]) == (0, 255)
    assert result[result[..., 3] > 0][:, :3].min() >= 253


def test_the_ends_of_a_partial_picture_do_not_meet_and_what_it_lacks_is_blank():
    image = np.zeros((16, 40, 3), np.uint8) + np.where(np.arange(40) < 20, 50, 200).astype(np.uint8)[:, None]
    result = upscale(image, 4, coverage=(225, 90))
    assert (result.shape, set(result[:, 0].ravel()), set(result[:, -1].ravel())) == ((64, 160, 3), {50}, {200})
    assert not upscale(image, view=Perspective(width=16, height=16, yaw=180, fov=60), coverage=(225, 90)).any()


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((16, 96, 3), np.uint8), {}, r"6\.00:1.*--coverage"),
        (np.zeros((64, 64, 3), np.uint8), {}, "--stereo top-bottom"),
        (np.zeros((3, 32, 64), np.uint8), {}, r"\(H, W, C\)"),
        (np.zeros((32, 64, 3), int), {}, "uint8, uint16 or float"),
        (np.full((32, 64, 3), 5000.0), {}, "HDR"),
        (np.full((32, 64, 3), np.nan), {}, "nan"),
        (np.zeros((32, 64, 3)), {"scale": 0}, "above 0"),
        (np.zeros((32, 64, 3)), {"scale": 1000}, "over the limit"),
        (np.zeros((32, 64, 3)), {"model": "sphere"}, "neither a model"),
        (np.zeros((32, 64, 3)), {"model": "edsr"}, "spheresr train edsr"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, cause):
    with pytest.raises(InputError, match=cause):
        upscale(image, **options)
