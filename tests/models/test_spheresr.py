import pytest
import torch

from spheresr_lib import ERP, Fisheye, Perspective, load_model
from spheresr_lib.bench.literal import literal_render
from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere
from spheresr_lib.geometry.panorama import Pixels
from spheresr_lib.geometry.sphere import Rays, cross, unit, vector
from spheresr_lib.layers import sliif
from spheresr_lib.models import spheresr
from spheresr_lib.models.catalog import build

SMALL = {"width": 8, "blocks": 1, "hidden": 16, "layers": 3, "skip": False}


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.mark.parametrize("options", [{}, {"ring": "vertex"}, {"sharing": "turned"}, {"width": 32}])
def test_the_fast_form_equals_the_literal_one(options):
    model, lr = build("spheresr", **SMALL | options), torch.rand(2, 3, 16, 32)
    for view in (ERP(width=96, height=48), Fisheye(width=48, height=48, pitch=80)):
        torch.testing.assert_close(model(lr, view), literal_render(model, lr, view), atol=1e-5, rtol=0)


def test_a_ring_holds_the_faces_round_its_vertex_clockwise():
    sphere = Icosphere(2)
    centres = torch.stack([sphere.faces(chart).direction for chart in sphere.charts()]).transpose(1, 2).flatten(1, 2)
    ring = sliif.rings(charts.pad(centres)).flatten(0, 1)
    vertex = torch.cat([sphere.vertices(chart).flatten(1) for chart in sphere.charts()], 1).T[:, None]
    assert (ring - vertex).norm(dim=2).max() < 0.2  # the next faces out are 0.3 away
    turning = (torch.linalg.cross(ring - vertex, ring.roll(-1, 1) - vertex) * vertex).sum(2)
    assert turning.min() > -1e-12
    assert (turning > 1e-3).sum(1).min() == 5  # at the twelve vertices where one face repeats


def jumps(model):
    """The largest change of the network's output over a tiny step at every edge and vertex, and the output's spread."""
    image = spheresr.SphereImage(model.double(), Pixels(torch.rand(1, 3, 8, 16, dtype=torch.float64)))
    a, b, c = torch.cat([image.sphere.corners(chart).flatten(2) for chart in image.sphere.charts()], 2)
    points = unit(torch.cat([a, a + 2 * b, b + 2 * c, c + 2 * a], 1))
    outputs = []
    for _ in range(4):
        direction = unit(points + 1e-8 * torch.randn_like(points))
        side = unit(cross(points, vector(0.3, 0.5, 0.8)[:, None]))
        outputs.append(image.decode(Rays(direction, 0.05 * side, 0.05 * cross(side, points))))
    outputs = torch.stack(outputs)
    return (outputs.amax(0) - outputs.amin(0)).max(), outputs.std(-1).mean()


@pytest.mark.parametrize("seams", ["exchange", "halo"])
@pytest.mark.parametrize("options", [{"ring": "vertex"}, {"decoder": "shuffle"}])
def test_the_image_is_continuous_across_faces_charts_and_five_face_vertices(seams, options, monkeypatch):
    monkeypatch.setattr(spheresr, "BLOCK", 2)
    jump, spread = jumps(build("spheresr", **SMALL, **options, seams=seams))
    assert jump < 1e-3 * spread


def test_the_shipped_image_is_continuous():
    jump, spread = jumps(load_model("spheresr", "cpu"))
    assert jump < 1e-3 * spread


def test_the_papers_ring_order_is_not_continuous():
    jump, spread = jumps(build("spheresr", **SMALL, ring="face"))
    assert jump > 0.1 * spread


@pytest.mark.parametrize("name", ["spheresr", "paper"])
def test_the_image_does_not_depend_on_chunks_tiles_or_blocks(name, monkeypatch):
    model = load_model(name, "cpu") if name == "spheresr" else build("spheresr", **SMALL)
    lr, view = torch.rand(1, 3, 32, 64), ERP(width=160, height=80, pitch=20)
    whole = model(lr, view)
    monkeypatch.setattr(spheresr, "CHUNK", 333)
    monkeypatch.setattr(spheresr, "BLOCK", 8)
    monkeypatch.setattr(sliif, "CACHED", 10000)
    torch.testing.assert_close(model(lr, view, tile_size=37), whole, atol=2e-5, rtol=0)


def test_the_cell_reaches_the_decoder():
    image = spheresr.SphereImage(build("spheresr", **SMALL), Pixels(torch.rand(1, 3, 16, 32)))
    rays = Perspective(width=16, height=16).rays().flat()
    assert (image.decode(rays) - image.decode(rays._replace(side_x=rays.side_x / 4))).abs().max() > 1e-3


def test_a_narrow_view_encodes_only_the_part_behind_it():
    image = spheresr.SphereImage(load_model("spheresr", "cpu"), Pixels(torch.rand(1, 3, 1024, 2048)))
    image.paint(next(Perspective(width=64, height=64, fov=3, yaw=40).tiles()))
    assert 1 <= image.encoded.cache_info().misses <= 4 < len(image.windows)
