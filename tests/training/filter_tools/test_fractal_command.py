import json

import numpy as np
import pytest
from PIL import Image

from models.assays.filter.recipe import FilterRecipe
from models.errors import InputError
from models.io.readers import read_entries
from tests.models.filter.painter import STYLES, paint
from training.filter_tools.masks import read_mask


@pytest.mark.parametrize("value", [np.True_, np.uint8(1), np.uint16(1), np.uint8(255)], ids=repr)
def test_any_non_zero_pixel_of_a_mask_is_deposit(lab, tmp_path, value):
    mask = np.zeros((510, 510), value.dtype)
    mask[:85, 85:170] = mask[200, :85] = mask[300, 300] = value
    Image.fromarray(mask).save(tmp_path / "mask.png")
    expected = np.zeros((6, 6))
    expected[0, 1], expected[2, 0] = 2, 1
    printed = json.loads(lab("fractal", "--mask", "--json", tmp_path / "mask.png").stdout)
    assert np.array(printed["dimensions"]) == pytest.approx(expected)


def test_a_photo_gives_the_models_dimensions_at_each_grid_and_a_plot(lab, tmp_path):
    photo, plot = tmp_path / "a.tif", tmp_path / "plot.png"
    paint(STYLES["sparse"], 2, 0).save(photo)
    done = lab("fractal", photo, "--grid", 6, "--grid", 12, "--json", "--plot", plot)
    coarse, fine = (json.loads(line)["dimensions"] for line in done.stdout.splitlines())
    (features,) = FilterRecipe("paper").extract([read_entries(photo)[0].load()])
    assert np.delete(coarse, (0, 5, 30, 35)) == pytest.approx(features.rows[0])
    assert np.shape(fine) == (12, 12)
    with Image.open(plot) as figure:
        assert np.asarray(figure).std() > 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--cropped or --mask"),
        (("--mask", "--grid", 48), "too small"),
        (("--mask", "--plot", "a.png"), "overwrite"),
        (("--mask", "--plot", "a.xyz"), ".png"),
    ],
)
def test_mistakes_name_their_cause(lab, tmp_path, options, cause):
    Image.new("L", (300, 300), 9).save(tmp_path / "a.png")
    assert cause in lab("fractal", "a.png", *options, status=2, cwd=tmp_path).stderr


def test_a_mask_that_would_be_misread_is_refused(tmp_path):
    mask = Image.fromarray(np.eye(64, dtype=np.uint8) * 255)
    mask.save(tmp_path / "lossy.jpg")
    Image.merge("LA", (Image.new("L", mask.size), mask)).save(tmp_path / "black on clear.png")
    for name, cause in (("lossy.jpg", "as PNG or TIFF"), ("black on clear.png", "in white")):
        with pytest.raises(InputError, match=cause):
            read_mask(tmp_path / name)
