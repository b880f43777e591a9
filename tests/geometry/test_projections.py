import shutil
import subprocess

import numpy as np
import oracles
import py360convert
import pytest
import torch

from spheresr_lib import EAC, ERP, CubeMap, DualFisheye, Fisheye, InputError, Perspective, upscale
from spheresr_lib.geometry.cells import equivalent_cell
from spheresr_lib.geometry.cubes import LAYOUTS
from spheresr_lib.geometry.sphere import angles, rotation

TURN = {"yaw": 40, "pitch": 25, "roll": 15}
COLOURS = oracles.direction_colours(oracles.erp_directions(256, 128))
VIEWS = [
    ERP(width=64, height=32),
    Perspective(width=48, height=20, fov=110),
    *(Fisheye(width=32, height=32, fov=170, lens=lens) for lens in oracles.LENSES),
    CubeMap(width=48, height=32),
    EAC(width=48, height=32),
]


def directions(view):
    return view.rays().direction.permute(1, 2, 0).numpy()


@pytest.mark.parametrize("turn", [TURN, {"yaw": 270, "pitch": 0, "roll": 0}, {"yaw": -10, "pitch": -90, "roll": 200}])
def test_directions_follow_the_documented_formulas(turn):
    cases = [
        (ERP(width=30, height=15, **turn), oracles.erp_directions(30, 15)),
        (Perspective(width=31, height=17, fov=70, **turn), oracles.perspective_directions(31, 17, 70)),
        *(
            (Fisheye(width=20, height=20, fov=175, lens=lens, **turn), oracles.fisheye_directions(20, 175, lens))
            for lens in oracles.LENSES
        ),
    ]
    for view, expected in cases:
        np.testing.assert_allclose(directions(view), expected @ oracles.turn(*turn.values()).T, atol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_cube_layout_puts_each_face_in_its_place(layout):
    rows = {"c3x2": ["RLU", "DFB"], "c6x1": ["RLUDFB"], "horizon": ["FRBLUD"], "dice": [".U..", "LFRB", ".D.."]}[layout]
    faces = oracles.cube_directions(6) | {".": np.zeros((6, 6, 3))}
    expected = np.vstack([np.hstack([faces[name] for name in row]) for row in rows])
    view = CubeMap(width=expected.shape[1], height=expected.shape[0], layout=layout)
    np.testing.assert_allclose(directions(view), expected, atol=1e-9)


def test_a_dual_fisheye_has_the_back_on_the_left():
    front = oracles.fisheye_directions(8, 190, "equidistant")
    expected = np.hstack([front * [-1, -1, 1], front])
    np.testing.assert_allclose(directions(DualFisheye(width=16, height=8, fov=190)), expected, atol=1e-9)


def test_views_agree_with_py360convert():
    between_centres = np.degrees(2 * np.arctan(np.tan(np.radians(40)) * 95 / 96))
    theirs = py360convert.e2p(COLOURS, between_centres, 140, 25, (96, 96), mode="bilinear")
    ours = upscale(COLOURS, view=Perspective(width=96, height=96, fov=80, yaw=140, pitch=25), model="bicubic")
    assert np.abs(ours - theirs).max() < 1e-3
    # Its cube faces have their outermost pixel centres on the cube's edges, half a pixel from ours.
    ours = upscale(COLOURS, view=CubeMap(width=256, height=192, layout="dice"), model="bicubic")
    assert np.abs(ours - py360convert.e2c(COLOURS, 64, cube_format="dice")).max() < 0.008


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("eac", EAC(width=192, height=128, **TURN)),
        ("c3x2", CubeMap(width=96, height=64, **TURN)),
        ("dfisheye:h_fov=190:v_fov=190", DualFisheye(width=128, height=64, fov=190, **TURN)),
    ],
)
def test_views_agree_with_ffmpeg(name, view):
    lon, lat = np.meshgrid(np.linspace(-np.pi, np.pi, 1024), np.linspace(np.pi / 2, -np.pi / 2, 512))  # its own grid
    source = oracles.normalised(np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat))
    raw, settings = ["-f", "rawvideo", "-pix_fmt", "rgb48le"], ":".join(f"{k}={v}" for k, v in TURN.items())
    graph = f"v360=e:{name}:w={view.width}:h={view.height}:{settings}"
    result = subprocess.run(
        ["ffmpeg", "-v", "error", *raw, "-s", "1024x512", "-i", "-", "-vf", graph, *raw, "-"],
        input=(oracles.direction_colours(source) * 65535).astype("<u2").tobytes(),
        capture_output=True,
        check=True,
    )
    theirs = np.frombuffer(result.stdout, "<u2").reshape(view.height, view.width, 3) / 65535
    assert np.abs(theirs - oracles.direction_colours(directions(view)))[view.visible()].max() < 2e-3


@pytest.mark.parametrize("view", VIEWS, ids=repr)
def test_the_closed_form_footprints_are_autograds_derivatives(view):
    a, b = (torch.rand(2, 200, dtype=torch.float64) - 0.5) * 1.4
    _, by_a, by_b = view.camera(a, b)
    for expected, step in ((by_a, (a * 0 + 1, b * 0)), (by_b, (a * 0, b * 0 + 1))):
        _, derivative = torch.autograd.functional.jvp(lambda a, b: view.camera(a, b).direction, (a, b), step)
        torch.testing.assert_close(derivative, expected)


def test_the_weights_of_a_whole_sphere_add_up_to_its_area():
    for view in (ERP(width=128, height=64), CubeMap(width=96, height=64), DualFisheye(width=256, height=128, **TURN)):
        assert float(view.weights().sum()) == pytest.approx(4 * np.pi, rel=3e-3)


def test_the_cell_has_the_footprints_area_and_nearly_the_best_overlap(rng):
    points = rng.uniform(-0.5, 0.5, (2, 20000))
    for jacobian in rng.normal(size=(30, 2, 2)):
        cell = equivalent_cell(*torch.from_numpy(jacobian).T).numpy()
        assert cell.prod() == pytest.approx(abs(np.linalg.det(jacobian)))
        offsets = np.abs(jacobian @ points).T
        overlaps = [(offsets < cell * [k, 1 / k] / 2).all(1).mean() for k in 2 ** np.linspace(-2, 2, 21)]
        assert overlaps[10] > max(overlaps) - 0.04


def test_a_rotation_survives_being_turned_into_angles(rng):
    for turn in [*rng.uniform(-180, 180, (20, 3)), (30, 90, 10), (30, -90, 10)]:
        torch.testing.assert_close(rotation(*angles(rotation(*turn))), rotation(*turn))


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (Perspective, {"fov": 180}, "below 180"),
        (Fisheye, {"fov": 200, "lens": "orthographic"}, "up to 180"),
        (Fisheye, {"lens": "wide"}, "unknown lens"),
        (CubeMap, {"layout": "cross"}, "unknown layout"),
        (ERP, {"width": 0}, "positive"),
        (ERP, {"yaw": float("nan")}, "finite"),
        (EAC, {"height": 4}, "too small"),
    ],
)
def test_an_impossible_view_is_refused(kind, options, cause):
    with pytest.raises(InputError, match=cause):
        kind(**{"width": 48, "height": 32} | options)
