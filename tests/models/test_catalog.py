import pytest
import torch

from spheresr_lib import ERP, InputError, Perspective, load_model
from spheresr_lib.cost import counted
from spheresr_lib.geometry import blocked
from spheresr_lib.models import fixed_scale
from spheresr_lib.models.catalog import CATALOG, build
from spheresr_lib.paper.narrowing import narrowed
from spheresr_lib.weights import save_model

# Millions at x8. docs/decisions.md says why EBRN, 360-SS and LAU-Net differ from LAU-Net's Table 2.
PUBLISHED = {
    "srcnn": 0.069,
    "vdsr": 0.67,
    "lapsrn": 1.31,
    "memnet": 0.68,
    "msrn": 6.23,
    "edsr": 45.45,
    "d-dbpn": 23.21,
    "rcan": 15.74,
    "ebrn": 13.9,
    "360-ss": 0.88,
    "srresnet": 1.70,
    "srdensenet": 3.26,
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_defaults_have_the_published_number_of_parameters(name):
    with torch.device("meta"):
        assert sum(weight.numel() for weight in build(name).parameters()) == pytest.approx(PUBLISHED[name] * 1e6, 0.01)


@pytest.mark.parametrize("name", CATALOG)
@torch.no_grad()
def test_every_model_keeps_the_contract(name, tmp_path):
    model, lr = build(name, **narrowed(name, 1 / 16)).eval(), torch.rand(2, 3, 7, 14)
    for view in (ERP(width=112, height=56), ERP(width=37, height=19), Perspective(width=30, height=20, pitch=90)):
        image = model(lr, view)
        assert image.shape == (2, 3, view.height, view.width)
        assert image.isfinite().all()
        torch.testing.assert_close(model(lr[1:], view, tile_size=16), image[1:], atol=1e-4, rtol=0)
    assert (name == "bicubic") == torch.allclose(image, build("bicubic")(lr, view), atol=1e-6)
    torch.testing.assert_close(model(torch.full_like(lr, 0.3), view), torch.full_like(image, 0.3))
    save_model(tmp_path / "model.safetensors", model)
    assert torch.equal(load_model(tmp_path / "model.safetensors", "cpu")(lr, view), image)


@torch.no_grad()
def test_a_planar_network_has_no_seam_at_180_degrees_or_between_blocks(monkeypatch):
    model, lr, view = build("edsr", scale=2, width=8, blocks=2), torch.rand(1, 3, 16, 32), ERP(width=64, height=32)
    whole = model(lr, view)
    torch.testing.assert_close(model(lr.roll(5, 3), view), whole.roll(10, 3))
    monkeypatch.setattr(fixed_scale, "BLOCK", (12, 24))
    torch.testing.assert_close(model(lr, view), whole)


@torch.no_grad()
def test_a_picture_too_large_for_the_kept_blocks_is_computed_about_once(monkeypatch):
    model, lr, view = build("edsr", scale=4, width=8, blocks=2), torch.rand(1, 3, 128, 256), ERP(width=512, height=256)
    whole, once = counted(lambda: model(lr, view))
    monkeypatch.setattr(fixed_scale, "BLOCK", (128, 256))
    monkeypatch.setattr(blocked, "TILE", 64)
    image, work = counted(lambda: model(lr, view, tile_size=64))
    torch.testing.assert_close(image, whole)
    assert work < 2.5 * once  # the margins of such small reads double the work


def test_a_wrong_name_or_option_is_refused():
    with pytest.raises(InputError, match="unknown architecture"):
        build("esrgan")
    with pytest.raises(InputError, match="no option colour"):
        build("edsr", colour=1)
