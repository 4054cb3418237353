import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.assays.filter.box_count import count_boxes
from models.assays.filter.deposit import measure_deposit
from models.assays.filter.holder import register
from tests.models.filter import imagej as reference
from tests.models.filter.painter import STYLES, paint


@pytest.fixture(scope="module")
def imagej(tmp_path_factory):
    if reference.MISSING:
        pytest.skip(reference.MISSING)
    return reference.ImageJ(tmp_path_factory.mktemp("imagej"))


def patchy_mask(height, width, grid, seed):
    """Each tile has its own density, within its own rectangle."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((grid * height, grid * width), bool)
    for row, column in np.ndindex(grid, grid):
        top, left = rng.integers(height - 1), rng.integers(width - 1)
        part = mask[row * height :, column * width :][top:height, left:width]
        part[:] = rng.random(part.shape) < 10 ** rng.uniform(-3.5, 0)
    return mask


@pytest.mark.parametrize(("height", "width"), [(256, 256), (85, 85), (131, 200)])
def test_counts_equal_imagej(imagej, height, width):
    mask = patchy_mask(height, width, 6, seed=height)
    boxes = count_boxes(mask, 6)
    assert np.array_equal(boxes.counts, imagej.count(mask, 6, boxes.sizes)[0])


@pytest.mark.parametrize("grid", [3, 6, 12])
def test_counts_and_dimensions_of_a_photo_equal_imagej(imagej, grid):
    picture, _ = register(np.asarray(paint(STYLES["sparse"], 3, 0).convert("L")), cropped=False)
    mask = measure_deposit(picture).mask
    boxes = count_boxes(mask, grid)
    counts, _ = imagej.count(mask, grid, boxes.sizes)
    assert np.array_equal(boxes.counts, counts)
    slopes = np.polyfit(np.log(boxes.sizes), np.log(np.maximum(counts, 1)).reshape(grid * grid, -1).T, 1)[0]
    assert boxes.dimensions().ravel() == pytest.approx(-slopes, abs=1e-12)


@given(st.integers(8, 150), st.integers(8, 150), st.integers(1, 3), st.integers(0, 1000))
def test_counts_equal_the_distinct_boxes_of_the_set_pixels(height, width, grid, seed):
    mask = patchy_mask(height, width, grid, seed)
    boxes = count_boxes(np.pad(mask, (0, grid - 1), constant_values=True), grid)  # the excess is left out
    for row, column in np.ndindex(grid, grid):
        pixels = np.argwhere(mask[row * height :, column * width :][:height, :width])
        pixels -= pixels.min(axis=0, initial=max(height, width))
        expected = [len(np.unique(pixels // size @ (1000, 1))) for size in boxes.sizes]
        assert boxes.counts[row, column].tolist() == expected


@pytest.mark.parametrize("side", [8, 64, 85, 100, 256])
def test_solid_line_empty_and_one_pixel_tiles_are_exact_at_any_side(side):
    mask = np.zeros((3 * side, 3 * side), bool)
    mask[:side, :side] = True
    mask[5, side : 2 * side] = True
    mask[:side, -3] = True
    mask[side + 3, 4] = True
    mask[side : 2 * side, side : 2 * side] = np.eye(side)
    expected = np.array([[2, 1, 1], [0, 1, 0], [0, 0, 0]])
    assert count_boxes(mask, 3).dimensions() == pytest.approx(expected, abs=1e-12)


def test_sierpinski_triangle():
    rows, columns = np.indices((256, 256))
    assert count_boxes(rows & columns == 0, 1).dimensions().item() == pytest.approx(np.log2(3))
