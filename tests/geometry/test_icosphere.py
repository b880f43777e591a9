import numpy as np
import pytest
import torch
import trimesh
from oracles import face_neighbours

from spheresr_lib.geometry import charts
from spheresr_lib.geometry.icosphere import Icosphere, Window
from spheresr_lib.layers.sphere_phd import call_table


def triangles(sphere):
    """(face, corner, xyz), in the library's order of faces."""
    return torch.cat([sphere.corners(chart).permute(3, 4, 2, 0, 1).flatten(0, 2) for chart in sphere.charts()])


def mesh_of(sphere):
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles(sphere).numpy()))


@pytest.mark.parametrize("level", range(5))
def test_the_mesh_is_closed_and_its_faces_have_trimeshs_areas(level):
    ours, theirs = mesh_of(Icosphere(level)), trimesh.creation.icosphere(level)
    assert ours.is_watertight
    assert ours.is_winding_consistent
    assert (len(ours.vertices), len(ours.faces)) == (len(theirs.vertices), Icosphere(level).face_count)
    np.testing.assert_allclose(np.sort(ours.area_faces), np.sort(theirs.area_faces), rtol=1e-9)


def test_a_window_has_the_same_vertices_as_its_chart():
    sphere = Icosphere(4)
    whole = sphere.vertices(sphere.charts()[3])
    torch.testing.assert_close(sphere.vertices(Window(3, range(3, 8), range(13, 30))), whole[:, 3:9, 13:31])


@pytest.mark.parametrize("level", [0, 1, 3, 6])
def test_location_is_exact_also_on_and_beside_vertices(level):
    sphere = Icosphere(level)
    corners = triangles(sphere)
    vertices = corners[torch.randint(len(corners), (500,)), 0]
    noise = torch.randn(500, 3, dtype=torch.float64)
    directions = torch.cat([noise, vertices, vertices + 1e-7 * noise, triangles(Icosphere(0)).flatten(0, 1)])
    directions /= directions.norm(dim=1, keepdim=True)
    found = sphere.locate(directions.T)
    face = ((found.chart * sphere.n + found.row) * 2 * sphere.n + found.col) * 2 + found.down
    weights = torch.linalg.solve(corners[face].mT, directions)
    assert weights.min() > -1e-9
    torch.testing.assert_close(found.weights.T, weights / weights.sum(1, keepdim=True))


@pytest.mark.parametrize("level", [1, 2, 3])
def test_padding_gives_each_kernel_the_faces_within_two_edges_on_the_mesh(level):
    near = face_neighbours(mesh_of(Icosphere(level)).faces)
    table = call_table(Icosphere(level)).transpose(0, 1).flatten(0, 1).tolist()
    expected = [[face, *ring, *(f for f in near[ring].ravel() if f != face)] for face, ring in enumerate(near)]
    odd = [(taps, faces) for taps, faces in zip(table, expected, strict=True) if sorted(taps) != sorted(faces)]
    # Beside the ten five-face vertices off the poles, the face that the padding repeats stands in for a neighbour.
    assert len(odd) == 2 * 10
    assert all(set(taps) < set(faces) and len(set(taps)) == 9 for taps, faces in odd)


def test_a_vertex_has_one_name_from_every_side():
    sphere = Icosphere(2)
    centres = torch.nn.functional.normalize(triangles(sphere).sum(1), dim=1)
    location = sphere.locate(centres.T)
    chart, row, col = charts.owned_corners(sphere, location)
    points = torch.stack([sphere.vertices(window) for window in sphere.charts()])[chart, :, row, col]
    torch.testing.assert_close(points.transpose(0, 1), triangles(sphere))
    assert len(torch.stack([chart, row, col]).flatten(1).T.unique(dim=0)) == 10 * 4**2 + 2


def test_padding_that_was_first_used_in_inference_still_trains():
    charts.padded_faces.cache_clear()
    with torch.inference_mode():
        charts.pad(torch.zeros(5, 2, 4, 8))
    features = torch.ones(5, 2, 4, 8, requires_grad=True)
    charts.pad(features).sum().backward()
    assert features.grad.sum() == 5 * 2 * 6 * 10
