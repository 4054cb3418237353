import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.models.readers.made import load_all, refusal, save

UPRIGHT = np.full((32, 48), 200, np.uint8)
UPRIGHT[:8, 8:16] = 20  # one marked tile, which no turn or mirror leaves in place

# What a camera stores for each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.T,
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].T,
    8: np.rot90(UPRIGHT, -1),
}


def read_back(tmp_path, image, name, **options):
    image.save(tmp_path / name, **options)
    (photo,) = load_all(tmp_path / name)
    return photo.pixels


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_photo_is_turned_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = Image.fromarray(np.ascontiguousarray(STORED[orientation])).convert("RGB")
    pixels = read_back(tmp_path, image, f"a.{suffix}", exif=exif)
    np.testing.assert_allclose(pixels.astype(int), UPRIGHT, atol=2)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.png"),
        ("P", "a.png"),
        ("LA", "a.png"),
        ("RGBA", "a.tiff"),
        ("CMYK", "a.jpeg"),
        ("L", "a.JPG"),
    ],
)
def test_colour_modes_give_the_same_grey(tmp_path, mode, name):
    pixels = read_back(tmp_path, Image.fromarray(UPRIGHT).convert(mode), name)
    assert pixels.dtype == np.uint8
    np.testing.assert_allclose(pixels.astype(int), UPRIGHT, atol=2)


@pytest.mark.parametrize(
    ("dtype", "name"), [("<u2", "a.png"), ("<u2", "a.tif"), (">u2", "a.tif"), ("<i4", "a.tif")]
)
def test_sixteen_bits_are_kept(tmp_path, dtype, name):
    deep = UPRIGHT.astype(np.uint16) * 257 + 1
    pixels = read_back(tmp_path, Image.fromarray(deep.astype(dtype)), name)
    assert pixels.dtype == np.uint16
    np.testing.assert_array_equal(pixels, deep)


def test_transparent_pixels_are_dark(tmp_path):
    pixels = np.array([[[255, 255, 255, 0], [255, 255, 255, 255]]], np.uint8)
    assert read_back(tmp_path, Image.fromarray(pixels), "a.png").tolist() == [[0, 255]]


def test_a_colour_jpeg_is_read_as_its_luminance(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    frame = colours.repeat(16, axis=0).repeat(16, axis=1)
    decoded = read_back(tmp_path, Image.fromarray(frame), "a.jpg", quality=100)
    np.testing.assert_allclose(decoded.astype(int), frame @ [0.299, 0.587, 0.114], atol=1.5)


def test_content_decides_the_format(tmp_path):
    for name in ("really-png.jpg", "no-suffix"):
        np.testing.assert_array_equal(
            read_back(tmp_path, Image.fromarray(UPRIGHT), name, format="PNG"), UPRIGHT
        )
    assert "not a JPEG, PNG or TIFF" in refusal(save(tmp_path, "400,1\n", "text.png"))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_photo_cut_short(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(tmp_path / name)
    assert "cut short" in refusal(save(tmp_path, (tmp_path / name).read_bytes()[:1500], name))


def test_fifty_megapixels_are_read(tmp_path):
    assert read_back(tmp_path, Image.new("L", (8192, 6144), 7), "a.jpg").shape == (6144, 8192)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    lying = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    assert "60000×60000 pixels, over the limit" in refusal(save(tmp_path, lying, "a.png"))


def test_stack_fractional_pixels_and_newer_marks_are_refused(tmp_path):
    image = Image.fromarray(UPRIGHT)
    image.save(tmp_path / "stack.tif", save_all=True, append_images=[image])
    assert "several pictures" in refusal(tmp_path / "stack.tif")
    Image.fromarray(UPRIGHT / np.float32(255)).save(tmp_path / "float.tif")
    assert "16 bits" in refusal(tmp_path / "float.tif")
    marks = PngImagePlugin.PngInfo()
    marks.add_text("breathprint", '{"format": 2}')
    image.save(tmp_path / "newer.png", pnginfo=marks)
    assert "upgrade" in refusal(tmp_path / "newer.png")


def test_thumbnail_page_is_not_a_second_picture(tmp_path):
    pixels = read_back(
        tmp_path, Image.fromarray(UPRIGHT), "a.tif", save_all=True, append_images=[Image.new("L", (4, 4))]
    )
    np.testing.assert_array_equal(pixels, UPRIGHT)
