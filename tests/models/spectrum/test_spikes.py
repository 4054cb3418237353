import numpy as np
import pytest

from models.assays.spectrum.recipe import SpectrumRecipe
from models.assays.spectrum.spikes import pixel_noise, remove_spikes
from tests.models.spectrum.spectra import AXIS, gaussian, lorentzian, noisy, spectrum

RECIPE = SpectrumRecipe.for_range(400, 1600)


def despike(counts, step_cm1=1.2):
    rows = counts[None]
    return remove_spikes(rows, pixel_noise(rows, step_cm1), round(RECIPE.spike_cm1 / step_cm1))[0]


def test_noise_estimate_ignores_bands_and_fluorescence():
    assert pixel_noise(noisy()[None], 1.2).item() == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("start", [0, 250, 700, -3])
@pytest.mark.parametrize("shape", [[1], [1, 1], [1, 1, 1], [0.4, 1, 0.3], [-1], [-1, -1, -1], [1, 0, 1]])
def test_narrow_spike_is_removed_wherever_it_falls(start, shape):
    counts = noisy()
    counts[start % len(counts) :][: len(shape)] += 20_000 * np.array(shape)
    assert np.abs(despike(counts) - noisy()).max() < 200  # 1% of the spike


def test_spike_on_the_last_pixel_leaves_the_features_alone():
    counts = noisy()
    counts[-1] += 30_000
    with_spike, without = RECIPE.extract([spectrum(counts), spectrum(noisy())])
    assert np.abs(with_spike.rows - without.rows).max() < 0.05


@pytest.mark.parametrize("start", [0, 300, 500, -9])
@pytest.mark.parametrize("rough", [0, 0.2])
def test_nine_pixel_spike_is_refused(start, rough):
    counts = noisy()
    counts[start % len(counts) :][:9] += 8000 * np.random.default_rng(1).normal(1, rough, 9)
    assert RECIPE.extract([spectrum(counts)])[0].code == "spikes"


@pytest.mark.parametrize("shape", [gaussian, lorentzian])
@pytest.mark.parametrize("width_cm1", [6, 7, 8])
@pytest.mark.parametrize("step_cm1", [0.5, 1.2, 2.0, 3.0])
def test_narrow_band_keeps_its_height(shape, width_cm1, step_cm1):
    for start in 400 + step_cm1 * np.arange(6) / 6:
        axis = np.arange(start, 1600, step_cm1)
        counts = 5000 * shape(1001, width_cm1, axis) + np.random.default_rng(0).normal(0, 10, len(axis))
        assert despike(counts, step_cm1).max() == pytest.approx(counts.max(), rel=0.01)
        (features,) = RECIPE.extract([spectrum(counts, axis)])
        assert RECIPE.centres_cm1[features.rows.argmax()] == pytest.approx(1001, abs=2)


def test_the_valley_between_two_narrow_bands_is_kept():
    counts = noisy() + 5000 * (gaussian(1100, 6) + gaussian(1112, 6))
    assert np.abs(despike(counts) - counts).max() < 50


def test_steps_of_rounding_are_not_spikes():
    counts = (200 * lorentzian(1000, 30)).round()
    assert RECIPE.extract([spectrum(counts)])[0].rows.shape == (1, RECIPE.bins)


def test_removal_has_no_threshold_to_fall_either_side_of():
    heights = np.arange(0, 600, 2.0)
    left = [despike(noisy() + height * (AXIS[250] == AXIS))[250] for height in heights]
    assert np.abs(np.diff(left)).max() <= 2.001
