import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image
from skimage import data

from raysearch.errors import UnusableFileError
from raysearch.media.images import read_image
from raysearch.media.kinds import IMAGE_SUFFIXES

pillow_heif.register_heif_opener()

RGB = cv2.GaussianBlur(data.astronaut()[60:156, 160:288], (5, 5), 0)
GREY = np.array(Image.fromarray(RGB).convert("L"))


def assert_shows(path, expected, tolerance=0.0):
    pixels = read_image(path)
    assert (pixels.dtype, pixels.shape) == (np.uint8, (*expected.shape[:2], 3))
    assert pixels.flags.writeable
    assert np.abs(pixels.astype(int) - np.atleast_3d(expected)).mean() <= tolerance


@pytest.mark.parametrize("suffix", sorted(IMAGE_SUFFIXES))
def test_every_listed_format_is_read(tmp_path, suffix):
    path = tmp_path / f"é 顔{suffix.upper()}"
    Image.fromarray(RGB).save(path)
    assert_shows(path, RGB, tolerance=4)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, np.fliplr(RGB)), (3, np.rot90(RGB, 2)), (6, np.rot90(RGB)), (8, np.rot90(RGB, -1))],
    ids=["mirrored", "upside-down", "left", "right"],
)
def test_orientation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(path := tmp_path / f"a{suffix}", exif=exif.tobytes())
    assert_shows(path, RGB, tolerance=4)


def test_broken_exif_is_ignored(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert_shows(path, RGB)


@pytest.mark.parametrize(
    ("mode", "suffix", "expected", "tolerance"),
    [
        ("L", ".png", GREY, 0),
        ("LA", ".png", GREY, 0),
        ("RGBA", ".png", RGB, 0),
        ("CMYK", ".tif", RGB, 0),
        ("CMYK", ".jpg", RGB, 3),
    ],
)
def test_colour_modes(tmp_path, mode, suffix, expected, tolerance):
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / f"a{suffix}")
    assert_shows(path, expected, tolerance)


def test_palette_with_transparency(tmp_path):
    Image.fromarray(RGB).quantize().save(path := tmp_path / "a.png", transparency=bytes([128] * 256))
    assert_shows(path, RGB, tolerance=3)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("pixels", [GREY, RGB, GREY // 200], ids=["grey", "colour", "nearly-black"])
def test_16_bits_are_scaled_not_clipped(tmp_path, suffix, pixels):
    cv2.imwrite(
        str(path := tmp_path / f"a{suffix}"), np.atleast_3d(pixels)[..., ::-1].astype(np.uint16) * 257
    )
    assert_shows(path, pixels)


def test_floats_run_from_zero_to_one(tmp_path):
    Image.fromarray(GREY.astype(np.float32) / 255).save(path := tmp_path / "a.tif")
    assert_shows(path, GREY)


def test_content_outranks_the_extension(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", format="PNG")
    assert_shows(path, RGB)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".avif", ".bmp", ".gif"])
def test_an_image_cut_short_is_refused(tmp_path, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UnusableFileError, match="damaged") as refusal:
        read_image(path)
    assert str(tmp_path) not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "empty"), (b"<html>", "not an image"), (None, "No such")]
)
def test_what_is_no_image_is_refused(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnusableFileError, match=reason):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [12_000, 32_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(UnusableFileError, match="limit of 128,000,000 pixels"):
        read_image(path)


def test_an_overlong_side_is_refused(tmp_path):
    Image.new("L", (40_000, 2)).save(path := tmp_path / "a.png")
    with pytest.raises(UnusableFileError, match="limit of 32,000 pixels a side"):
        read_image(path)
