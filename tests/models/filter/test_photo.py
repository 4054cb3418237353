"""From a photo to features, and the checks that need no training."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from models.analysis.bundle import read_recipe
from models.analysis.model import collect
from models.assays.filter.holder import find_disc
from models.assays.filter.recipe import FilterRecipe
from models.io.readers import read_entries
from models.records.codes import Rejection
from models.records.samples import Photo, TileDimensions
from tests.models.filter.painter import STYLES, Style, paint
from training.simulate.photo import Scene, photograph

PAPER = FilterRecipe("paper")


def extract(image, recipe=PAPER):
    return recipe.extract([Photo(np.asarray(image))])[0]


@pytest.fixture(scope="module")
def photo():
    return paint(STYLES["sparse"], 3, 0).convert("L")


@pytest.fixture(scope="module")
def disc(photo):
    return find_disc(np.asarray(photo))


@pytest.fixture(scope="module")
def one_marked_tile():
    """Specks in the second row and fifth column only, which no turn or mirror leaves in place."""
    rng = np.random.default_rng(0)
    points = rng.uniform((0.36, 0.36), (0.64, 0.64), (600, 2)).T
    return Image.fromarray(photograph(points, rng, Scene(700, radius=0.36, shift=(0.04, -0.03))))


def marked_tiles(features):
    grid = np.zeros(36)
    grid[np.setdiff1d(range(36), (0, 5, 30, 35))] = features.measures["dimensions"]
    return np.argwhere(grid.reshape(6, 6)).tolist()


@pytest.mark.parametrize("degrees", [0, 1, 45, 90, 133, 180, 270, 359])
def test_a_marked_tile_stays_in_place_however_the_holder_is_turned(one_marked_tile, degrees):
    turned = one_marked_tile.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=12)
    assert marked_tiles(extract(turned)) == [[1, 4]]


@pytest.mark.parametrize(
    ("orientation", "stored"),
    {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 5: "TRANSPOSE", 6: "ROTATE_90", 7: "TRANSVERSE"}.items(),
)
def test_a_marked_tile_stays_in_place_under_an_exif_orientation(
    one_marked_tile, tmp_path, orientation, stored
):
    exif = Image.Exif()
    exif[0x0112] = orientation
    one_marked_tile.transpose(Image.Transpose[stored]).save(tmp_path / "a.jpg", quality=95, exif=exif)
    assert marked_tiles(PAPER.extract([read_entries(tmp_path / "a.jpg")[0].load()])[0]) == [[1, 4]]


def test_the_disc_is_found_to_a_fraction_of_a_pixel():
    rng = np.random.default_rng(0)
    disc = find_disc(photograph(rng.uniform(-1, 1, (2, 30_000)), rng, Scene(1000, 0.3, (0.1234, -0.0567))))
    assert (*disc.centre, disc.radius_px) == pytest.approx((623.4, 443.3, 300), abs=0.3)


@pytest.mark.parametrize("gain", [4, 16, 257])
def test_ten_twelve_and_sixteen_bits_give_the_same_features(photo, gain):
    assert np.array_equal(extract(np.asarray(photo) * np.uint16(gain)).rows, extract(photo).rows)


@pytest.mark.parametrize("size", [(3280, 2460), (8160, 6120), (1280, 930)], ids=["8 MP", "50 MP", "tilted"])
def test_resolution_and_a_tilted_camera_hardly_move_the_features(photo, size):
    resized = photo.resize(size, Image.Resampling.BICUBIC)
    assert np.abs(extract(resized).rows - extract(photo).rows).max() < 0.06


def test_a_small_disc_in_a_corner_among_clutter_is_found(photo):
    frame = Image.new("L", (3400, 2200), 22)
    frame.paste(photo, (2100, 1220))
    draw = ImageDraw.Draw(frame)
    draw.rectangle((200, 200, 700, 380), 240)  # a label
    draw.ellipse((900, 1700, 980, 1780), 255)  # a screw
    assert np.abs(extract(frame).rows - extract(photo).rows).max() < 0.03


def painted(image, disc, x, y, radius, level):
    """A spot at (x, y) disc radii from the centre, with y down."""
    image, (x, y), radius = (
        image.copy(),
        disc.centre + disc.radius_px * np.array([x, y]),
        radius * disc.radius_px,
    )
    ImageDraw.Draw(image).ellipse((x - radius, y - radius, x + radius, y + radius), level)
    return image


FAULTS = [
    ("no_disc", lambda photo, disc: Image.new("L", photo.size, 0)),
    ("no_disc", lambda photo, disc: Image.new("L", photo.size, 255)),
    ("no_disc", lambda photo, disc: np.random.default_rng(0).integers(256, size=(900, 900), dtype=np.uint8)),
    ("no_disc", lambda photo, disc: np.pad(np.full((600, 600), 200, np.uint8), 200)),
    ("no_disc", lambda photo, disc: 255 - np.asarray(photo)),
    ("no_mark", lambda photo, disc: painted(photo, disc, 0, -1.33, 0.32, 24)),
    ("no_mark", lambda photo, disc: painted(photo, disc, 1.07, 0, 0.03, 200)),
    ("disc_cut_off", lambda photo, disc: np.asarray(photo)[:, int(disc.centre[0] - 0.9 * disc.radius_px) :]),
    ("disc_cut_off", lambda photo, disc: np.asarray(photo)[int(disc.centre[1] - 1.01 * disc.radius_px) :]),
    ("low_resolution", lambda photo, disc: photo.reduce(3)),
    ("low_resolution", lambda photo, disc: photo.resize((1, 1))),
    ("blurred", lambda photo, disc: photo.filter(ImageFilter.GaussianBlur(8))),
    ("blurred", lambda photo, disc: photo.filter(ImageFilter.BoxBlur((12, 0)))),
    ("exposure_clipped", lambda photo, disc: photo.point(lambda level: level // 10)),
    ("exposure_clipped", lambda photo, disc: photo.point(lambda level: level * 2)),
    ("blank", lambda photo, disc: paint(Style(noise=0, texture=0), 0, 0).convert("L")),
    ("blank", lambda photo, disc: paint(Style(noise=8, texture=0.025, vignette=0.25), 0, 0).convert("L")),
    ("overloaded", lambda photo, disc: paint(Style(30_000, 0.012, 0.3), 0, 0).convert("L")),
    ("overloaded", lambda photo, disc: painted(photo, disc, 0, 0, 1, 65)),
    ("smudge", lambda photo, disc: painted(photo, disc, 0.1, 0, 0.1, 70)),
]


@pytest.mark.parametrize(("code", "spoil"), FAULTS, ids=[code for code, _ in FAULTS])
def test_a_spoilt_photo_is_invalid_even_with_no_model(photo, disc, code, spoil):
    record = collect(Photo(np.asarray(spoil(photo, disc))))
    assert (record.outcome, record.code) == ("invalid", code), record.message


@pytest.mark.parametrize("style", STYLES)
def test_every_kind_of_deposit_is_collected(style):
    assert collect(Photo(np.asarray(paint(STYLES[style], 1, 0).convert("L")))).code == "collected"


def test_dust_beside_the_disc_is_not_taken_for_the_mark(photo, disc):
    assert np.allclose(
        extract(painted(photo, disc, -1.07, 0, 0.006, 255)).rows, extract(photo).rows, atol=0.02
    )


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10**6), st.booleans())
def test_any_picture_gives_a_refusal_or_finite_features(seed, cropped):
    rng = np.random.default_rng(seed)
    image = Image.new("L", (300, 300), int(rng.choice([0, 30, 255])))
    draw = ImageDraw.Draw(image)
    for _ in range(rng.integers(6)):
        corners = (
            np.sort(rng.integers(-60, 360, (2, 2)), axis=0)
            if rng.random() < 0.7
            else np.c_[[20, 280], [20, 280]]
        )
        (draw.ellipse, draw.rectangle)[rng.integers(2)](
            corners.ravel().tolist(), int(rng.choice([0, 1, 140, 255]))
        )
    noisy = np.clip(np.asarray(image) + rng.choice([0, 3, 90]) * rng.normal(size=(300, 300)), 0, 255)
    item = extract(noisy.astype(np.uint8), FilterRecipe(cropped=cropped))
    if not isinstance(item, Rejection):
        assert all(np.isfinite(values).all() for values in (item.rows, *item.measures.values()))


def test_real_photos_of_other_things_are_refused(real_data):
    photos = [read_entries(path)[0].load() for path in sorted((real_data / "photos").iterdir())]
    assert photos
    assert all(isinstance(item, Rejection) for item in FilterRecipe().extract(photos))


def test_a_table_row_loses_its_corners_by_position_and_must_be_complete():
    values = np.linspace(1, 1.7, 36)
    gap = np.where(np.arange(36) == 7, np.nan, values)
    whole, holed, empty = PAPER.extract([TileDimensions(row) for row in (values, gap, values * 0)])
    assert whole.rows[0].tolist() == np.delete(values, (0, 5, 30, 35)).tolist()
    assert (holed.code, empty.code) == ("not_finite", "blank")


@pytest.mark.parametrize("change", [{"version": 99}, {"features": "other"}, {"cropped": "yes"}])
def test_a_recipe_that_this_version_cannot_follow_is_refused(change):
    recipe = FilterRecipe("centred", cropped=True)
    assert read_recipe("filter", msgspec.to_builtins(recipe)) == recipe
    with pytest.raises(ValueError):
        read_recipe("filter", msgspec.to_builtins(recipe) | change)
