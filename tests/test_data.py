import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from spheresr_lib import InputError
from spheresr_lib.datasets import Dataset
from spheresr_lib.download import read_manifest


def fill(folder, names, size=(32, 16)):
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        Image.new("RGB", size, (index, 100, 200)).save(folder / name)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves tmp_path/remote on loopback. Yields its address, and the paths that were asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "remote")) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", asked
        http.shutdown()


def test_data_checks_resumes_and_names_what_failed(server, command, tmp_path):
    (address, asked), remote, names = server, tmp_path / "remote", ["good.png", "changed.png", "late.png"]
    fill(remote, names)
    rows = [f"val,{n[:-4]},{address}/{n},{hashlib.sha256((remote / n).read_bytes()).hexdigest()}" for n in names]
    (tmp_path / "list.csv").write_text("\r\n".join(["Split, Name ,URL,sha256", *rows, ",,,"]), "utf-8-sig")
    (remote / "changed.png").write_bytes(b"something else")
    (remote / "late.png").unlink()
    words = "data", tmp_path / "set", "--manifest", tmp_path / "list.csv"

    status, _, message = command(*words)
    assert (status, [path.name for path in (tmp_path / "set" / "val").iterdir()]) == (1, ["good.jpg"])
    assert "val/changed failed: its checksum" in message
    assert "val/late failed: 404" in message

    fill(remote, names)
    asked.clear()
    assert command(*words)[0] == 0
    assert sorted(asked) == ["/changed.png", "/late.png"]
    assert [image.shape for image in Dataset(tmp_path / "set")["val"].load_all()] == [(3, 1024, 2048)] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("split;name;url;sha256\n", "comma-separated"),
        ("split,name,url,sha256\ntrain,../up,u,s\n", "line 2.*plain file names"),
    ],
)
def test_a_bad_manifest_is_refused(text, cause, tmp_path):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_manifest(tmp_path / "list.csv")


def test_no_place_in_our_manifest_is_in_two_splits():
    rows = read_manifest()
    assert len({row["sha256"] for row in rows}) == len(rows) == 211
    assert len({(row["group"], row["split"]) for row in rows}) == len({row["group"] for row in rows})


def test_a_plain_folder_holds_out_a_tenth_and_ignores_other_files(tmp_path):
    fill(tmp_path, [f"{index}.PNG" for index in range(12)])
    (tmp_path / "._0.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("notes")
    data = Dataset(tmp_path)
    assert (len(data["train"].paths), len(data["val"].paths), len(data.tests()[0].paths)) == (10, 2, 12)
    assert not set(data["train"].paths) & set(data["val"].paths)


def test_the_odi_sr_archive_is_recognised_and_its_odd_sizes_are_resized(tmp_path):
    for part in ("odisr/training", "odisr/validation", "odisr/testing", "sun_test"):
        fill(tmp_path / "lau_dataset" / part / "HR", ["000.jpg"], (40, 16))
        fill(tmp_path / "lau_dataset" / part / "LR" / "X8", ["000.jpg"])
    data = Dataset(tmp_path)
    assert [split.name for split in data.tests()] == ["test_odisr", "test_sun360"]
    assert [image.shape for image in data["train"].load_all()] == [(3, 1024, 2048)]


def test_a_picture_that_is_not_a_sphere_is_named(tmp_path):
    fill(tmp_path, ["flat.png"], (32, 24))
    with pytest.raises(InputError, match=r"flat\.png is 32x24"):
        Dataset(tmp_path)["all"].load_all()
