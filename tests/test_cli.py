import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from spheresr_lib import Perspective, upscale
from spheresr_lib.bench.groups import GROUPS
from spheresr_lib.models.catalog import CATALOG


@pytest.fixture
def source(tmp_path, photograph, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photograph).save("in.png")
    return "in.png"


def test_the_command_gives_what_python_gives(command, source):
    words = "--to perspective --size 60x40 --fov 70 --yaw 40 --pitch -25 --roll 15"
    assert command("upscale", source, "new/view.png", *words.split())[:2] == (0, "new/view.png\n")
    view = Perspective(width=60, height=40, fov=70, yaw=40, pitch=-25, roll=15)
    assert np.array_equal(Image.open("new/view.png"), upscale(source, view=view))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("upscale gone.png out.png", "no file or folder gone.png"),
        ("upscale in.png out.png --model sphere", "neither a model"),
        ("upscale in.png out.png --model in.png", "not a SphereSR weight file"),
        ("upscale in.png out.png --scale 0", "above 0"),
        ("upscale in.png out.png --scale nan", "above 0"),
        ("upscale in.png out.png --scale 1e6", "at most 1024"),
        ("upscale in.png out.png --scale big", "--scale"),
        ("upscale in.png out.png --to globe", "--to"),
        ("upscale in.png out.png --colour", "--colour"),
        ("upscale in.png out.png --size 1920", "1920x1080"),
        ("upscale in.png out.png --fov 90", "--fov needs --to"),
        ("upscale in.png out.png --to perspective --fov 180", "below 180"),
        ("upscale in.png out.png --device abacus", "not available"),
        ("upscale in.png out.jpg --size 70000x100", "JPEG holds 65500"),
        ("upscale in.png out.webp --scale 300", "WebP holds 16383"),
        ("upscale in.png out.gif", "must end in"),
        ("upscale in.png in.png --overwrite", "is the input"),
        ("upscale in.png old.png", "--overwrite"),
        ("upscale in.png old.png/out.png", "not a writable folder"),
        ("upscale old.png out.png", "not an image"),
        ("upscale in.png", "OUT"),
        ("score in.png gone.png", "cannot read gone.png"),
        ("train esrgan", "no recipe"),
        ("train --data gone", "spheresr data"),
        ("train spheresr-x8 --profile small --steps 5", "does not go with --profile"),
        ("evaluate --data . --split test", "no split 'test'"),
        ("evaluate --csv old.png", "--overwrite"),
        ("data --manifest gone.csv", "gone.csv"),
        ("queue spheresr-x9", "--list"),
        ("bench --only all", ", ".join(GROUPS)),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(command, source, tmp_path, words, cause):
    (tmp_path / "old.png").write_bytes(b"earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, message = command(*words.split())
    assert status != 0
    assert cause in message
    assert message.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_score_prints_json(command, source, photograph):
    Image.fromarray(photograph // 2 * 2 + 1).save("a.png")
    Image.fromarray(photograph // 2 * 2).save("b.png")
    scores = json.loads(command("score", "a.png", "b.png", "--json")[1])
    assert scores == {
        "ws_psnr": pytest.approx(20 * np.log10(255**2 / 219), abs=1e-3),
        "ws_ssim": pytest.approx(1, 1e-3),
    }
    assert json.loads(command("score", "a.png", "a.png", "--json")[1], parse_constant=pytest.fail)["ws_psnr"] == np.inf


def test_models_lists_the_catalog_and_what_has_weights(command):
    rows = {line.split()[0]: line for line in command("models")[1].splitlines()[1:]}
    assert rows.keys() == {*CATALOG, "fast-bicubic"}
    assert [name for name, line in rows.items() if "included" in line] == ["fast", "fast-bicubic", "spheresr", "launet"]


def test_train_then_evaluate_then_upscale(command, panoramas, source):
    training = "train", "launet", "--data", panoramas, "--out", "run", "--steps", 2
    assert "saved at step 1 of 2" in command(*training, "--minutes", 0)[1]
    assert "--model run/weights.safetensors" in command(*training)[1]
    next((panoramas / "test").iterdir()).rename(panoramas / "test" / "=1+1.png")
    model = "--model", "run/weights.safetensors"
    status, out, _ = command("evaluate", *model, "--data", panoramas, "--scale", 4, "--csv", "scores.csv")
    with (panoramas.parent / "scores.csv").open() as file:
        bicubic, ours = csv.DictReader(file)
    assert (status, ours["name"], ours["format"]) == (0, "'=1+1", "1")
    assert f"{float(ours['ws_psnr']) - float(bicubic['ws_psnr']):+.3f}" in out.splitlines()[-1]
    assert command("upscale", source, "out.png", *model)[0] == 0


def test_bench_records_its_figures_with_the_hardware(command, tmp_path):
    status, out, _ = command("bench", "--only", "score", "--json", tmp_path / "bench.json")
    record = json.loads((tmp_path / "bench.json").read_text())
    assert (status, [figure["baseline"] for figure in record["figures"]]) == (0, ["scikit-image"] * 2)
    assert record["environment"]["hardware"] in out


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from spheresr_lib.cli import run; run(['upscale', '--help'])", {"torch"}),
        ("from spheresr_lib.cli import run; run('upscale . b.png --to perspective --fov 180'.split())", {"torch"}),
        ("from spheresr_lib import *", {"pandas", "matplotlib", "papermill"}),
    ],
)
def test_only_what_is_needed_is_imported(code, heavy):
    out = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    modules = set(out.splitlines()[-1].split())
    assert "spheresr_lib" in modules
    assert not heavy & modules
