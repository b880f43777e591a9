"""Files as cameras and editors save them, through the command."""

import os
import re
import struct
import zlib

import numpy as np
import pytest
import pyvips
from PIL import ExifTags, Image, ImageCms

from spheresr_lib import upscale, upscale_file
from spheresr_lib.images.gpano import AREA

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {}>{}</rdf:Description>'
    "</rdf:RDF></x:xmpmeta>"
)


def packet(area, elements=False, **more):
    tags = (dict(zip(AREA, area, strict=True)) | more).items()
    if elements:
        return XMP.format("", "".join(f"<GPano:{k}>{v}</GPano:{k}>" for k, v in tags)).encode()
    return XMP.format(" ".join(f'GPano:{k}="{v}"' for k, v in tags), "").encode()


def gpano(path):
    """The tags as a viewer finds them: by searching the file's bytes."""
    return dict(re.findall(r'GPano:(\w+)="([^"]*)"', path.read_bytes().decode("latin-1")))


def area(path):
    return tuple(int(gpano(path)[name]) for name in AREA)


def pixels(path):
    return pyvips.Image.new_from_buffer(path.read_bytes(), "").numpy()


@pytest.fixture
def saved(tmp_path, photograph):
    def save(name="in.jpg", image=None, **options):
        (image or Image.fromarray(photograph)).save(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.fixture
def enlarged(command, tmp_path):
    def run(source, *options, name="out.jpg"):
        status, _, message = command("upscale", source, tmp_path / name, *options)
        assert status == 0, message
        return tmp_path / name

    return run


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_date_place_and_profile_are_kept_unless_stripped(saved, enlarged, suffix):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[ExifTags.Base.DateTime] = "2020:01:02 03:04:05"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (48.0, 51.0, 30.0)})
    source = saved(exif=exif, icc_profile=profile)
    with Image.open(enlarged(source, name=f"kept.{suffix}")) as kept:
        assert kept.getexif()[ExifTags.Base.DateTime] == "2020:01:02 03:04:05"
        assert kept.getexif().get_ifd(ExifTags.IFD.GPSInfo)[2] == (48, 51, 30)
        assert kept.info["icc_profile"] == profile
    with Image.open(enlarged(source, "--strip-metadata", name=f"bare.{suffix}")) as bare:
        assert ExifTags.Base.DateTime not in bare.getexif()
        assert not bare.getexif().get_ifd(ExifTags.IFD.GPSInfo)


@pytest.mark.parametrize(("width", "elements"), [(64, False), (64, True), (128, False)])
def test_gpano_follows_the_size_and_keeps_the_pose(saved, enlarged, width, elements):
    more = {"PoseHeadingDegrees": "123.5", "InitialViewPitchDegrees": "10"}
    result = enlarged(saved(xmp=packet((width, width // 2) * 2 + (0, 0), elements, **more)), "--scale", 4)
    assert area(result) == (256, 128, 256, 128, 0, 0)
    assert more.items() <= gpano(result).items()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_an_untagged_sphere_gains_gpano(saved, enlarged, suffix):
    result = enlarged(saved(), name=f"out.{suffix}")
    xmp = pyvips.Image.new_from_buffer(result.read_bytes(), "").get("xmp-data")
    assert b"x:xmpmeta" in xmp
    assert b'GPano:FullPanoWidthPixels="128"' in xmp


def test_a_turned_sphere_gets_a_new_pose(saved, enlarged):
    result = enlarged(saved(xmp=packet((64, 32, 64, 32, 0, 0), PoseHeadingDegrees=350)), "--yaw", 40, "--pitch", 5)
    assert [float(gpano(result)[f"Pose{angle}Degrees"]) for angle in ("Heading", "Pitch", "Roll")] == [30, 5, 0]


@pytest.mark.parametrize("kind", ["perspective", "fisheye", "dual-fisheye", "cubemap", "eac"])
def test_other_projections_are_not_tagged_as_spheres(saved, enlarged, kind):
    assert b"GPano" not in enlarged(saved(xmp=packet((64, 32, 64, 32, 0, 0))), "--to", kind).read_bytes()


def test_a_cropped_sphere_keeps_its_place(saved, enlarged, photograph):
    crop = Image.fromarray(photograph[6:22, 8:48])
    source = saved("in.webp", crop, lossless=True, xmp=packet((40, 16, 64, 32, 8, 6)))
    result = enlarged(source, "--scale", 4, name="out.tif")
    assert (pixels(result).shape, area(result)) == ((64, 160, 3), (160, 64, 256, 128, 32, 24))
    inner = pixels(result)[12:-12, 12:-12].astype(int) - upscale(photograph, 4)[36:76, 44:180]
    assert np.abs(inner).mean() < 1


def test_the_stale_thumbnail_goes(saved, enlarged, tmp_path):
    thumbnail = saved("small.jpg", Image.new("RGB", (16, 8), "red")).read_bytes()
    image = pyvips.Image.new_from_file(saved()).copy()
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", thumbnail)
    image.write_to_file(tmp_path / "camera.jpg")
    assert thumbnail in (tmp_path / "camera.jpg").read_bytes()
    assert thumbnail not in enlarged(tmp_path / "camera.jpg").read_bytes()


@pytest.mark.parametrize(("orientation", "stored"), [(3, Image.Transpose.ROTATE_180), (6, Image.Transpose.ROTATE_90)])
def test_a_picture_that_is_stored_turned_comes_out_upright(saved, enlarged, photograph, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    result = enlarged(saved("in.png", Image.fromarray(photograph).transpose(stored), exif=exif), name="out.png")
    assert np.array_equal(pixels(result), upscale(photograph))
    with Image.open(result) as image:
        assert image.getexif().get(ExifTags.Base.Orientation, 1) == 1


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_stay_sixteen_bits(tmp_path, enlarged, suffix, channels):
    ramp = np.tile(np.linspace(30000, 30255, 64).astype(np.uint16)[:, None], (32, 1, channels))
    image = pyvips.Image.new_from_array(ramp, interpretation="rgb16" if channels == 3 else "grey16")
    image.write_to_file(tmp_path / f"in.{suffix}")
    result = pixels(enlarged(tmp_path / f"in.{suffix}", name=f"out.{suffix}"))
    assert (result.dtype, np.atleast_3d(result).shape) == (np.uint16, (64, 128, channels))
    assert len(np.unique(result)) > 100
    assert result.mean() == pytest.approx(ramp.mean(), abs=4)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("grey.png", "L", {}),
        ("palette.png", "P", {}),
        ("cmyk.jpg", "CMYK", {}),
        ("progressive.JPG", "RGB", {"progressive": True}),
        ("really a jpeg [é 全景].png", "RGB", {"format": "JPEG"}),
    ],
)
def test_other_kinds_of_file_work(saved, enlarged, photograph, name, mode, options):
    result = pixels(enlarged(saved(name, Image.fromarray(photograph).convert(mode), **options), name="out [1].png"))
    assert result.shape[:2] == (64, 128)
    assert np.corrcoef(np.atleast_3d(result).mean(2).ravel(), upscale(photograph).mean(2).ravel())[0, 1] > 0.9


def test_jpeg_flattens_transparency_and_says_so(saved, command, tmp_path):
    status, _, message = command(
        "upscale", saved("in.png", Image.new("RGBA", (64, 32), (0, 255, 0, 0))), tmp_path / "o.jpg"
    )
    assert (status, pixels(tmp_path / "o.jpg").min()) == (0, 255)
    assert "flattened" in message


def test_a_cube_map_can_be_six_files(saved, command, tmp_path):
    command("upscale", saved(), tmp_path / "cube.png", "--to", "cubemap", "--layout", "files", "--size", "24x24")
    command("upscale", saved(), tmp_path / "row.png", "--to", "cubemap", "--layout", "horizon", "--size", "144x24")
    assert np.array_equal(
        np.hstack([pixels(tmp_path / f"cube_{f}.png") for f in "FRBLUD"]), pixels(tmp_path / "row.png")
    )


def test_a_huge_picture_is_refused_from_its_header(saved, command, tmp_path):
    content = bytearray(saved("in.png").read_bytes())
    content[16:24] = struct.pack(">II", 200000, 100000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "in.png").write_bytes(content)
    status, _, message = command("upscale", tmp_path / "in.png", tmp_path / "out.png")
    assert status == 1
    assert "200000x100000, over the limit" in message


def test_a_failed_write_leaves_the_earlier_output_and_no_scraps(saved, tmp_path, monkeypatch):
    source = saved()
    (tmp_path / "out.png").write_bytes(b"earlier")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ValueError, match="No space left"):
        upscale_file(source, tmp_path / "out.png", overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {"in.jpg", "out.png"}
    assert (tmp_path / "out.png").read_bytes() == b"earlier"


def test_a_folder_job_finishes_the_good_files_names_the_bad_and_goes_on(saved, command, tmp_path):
    source, target = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    good = saved("in/café [1].jpg"), saved("in/全景.png")
    (source / "half.jpg").write_bytes(good[0].read_bytes()[:-300])
    (source / "notes.txt").write_text("not a picture")
    status, out, message = command("upscale", source, target)
    assert (status, {path.name for path in target.iterdir()}) == (1, {path.name for path in good})
    assert "half.jpg is damaged" in message
    assert "notes.txt" in message
    assert "2 written" in out
    (target / good[1].name).unlink()
    assert "1 written" in command("upscale", source, target)[1]
