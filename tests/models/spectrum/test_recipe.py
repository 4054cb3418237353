import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.analysis.bundle import read_recipe
from models.assays.recipe import Features
from models.assays.spectrum.recipe import SpectrumRecipe
from models.assays.spectrum.resample import Resampler
from models.records.codes import INVALID
from tests.models.spectrum.spectra import AXIS, clean, gaussian, noisy, spectrum

PLAIN = SpectrumRecipe.for_range(400, 1600)
ALIGNED = replace(PLAIN, template=tuple(PLAIN.extract([spectrum(noisy(9))])[0].rows[0].tolist()))
NOISE = np.random.default_rng(5).normal(size=len(AXIS))
DIM = clean() - 6 * AXIS + 100 * NOISE


def extract(counts, axis=AXIS, recipe=ALIGNED, **marks):
    return recipe.extract([spectrum(counts, axis, **marks)])[0]


def test_resampling_keeps_the_area_and_centre_of_a_band_narrower_than_a_bin():
    axis = 390 + np.cumsum(np.linspace(0.2, 0.6, 3100))
    (binned,) = Resampler(axis)(gaussian(1000, 2, axis)[None])(PLAIN.edges_cm1)
    assert binned.sum() * PLAIN.bin_cm1 == pytest.approx(2 * np.sqrt(np.pi / np.log(2)) / 2, rel=1e-3)
    assert np.average(PLAIN.centres_cm1, weights=binned) == pytest.approx(1000, abs=0.05)


@pytest.mark.parametrize(
    "axis",
    [np.arange(200, 2000, 0.3), np.arange(405, 1596, 2.0), 1e7 / 785 - 1e7 / np.linspace(800, 920, 1024)],
    ids=["fine", "coarse and a little short", "uneven"],
)
def test_any_covering_axis_gives_the_same_features(axis):
    assert np.abs(extract(clean(axis), axis).rows - extract(clean()).rows).max() < 0.15  # the top is 7


@pytest.mark.parametrize("error_cm1", [-6, -2, 0.7, 2, 6])
def test_alignment_undoes_an_axis_error(error_cm1):
    def change(recipe):
        return np.linalg.norm(
            extract(clean(), AXIS + error_cm1, recipe).rows - extract(clean(), AXIS, recipe).rows
        )

    assert change(ALIGNED) < 0.1 * change(PLAIN)


@pytest.mark.parametrize(("gain", "offset"), [(1e-200, 0), (1e200, 0), (0.37, -9000), (2, 30_000)])
def test_features_ignore_gain_and_offset(gain, offset):
    assert extract(gain * noisy() + offset).rows == pytest.approx(extract(noisy()).rows, abs=1e-4)


def test_paper_features_run_from_0_to_1():
    rows = extract(noisy(), recipe=replace(ALIGNED, normalisation="unit_range")).rows
    assert (rows.min(), rows.max()) == (0, 1)


BAD = {
    "zero": (0 * AXIS, "flat"),
    "constant": (0 * AXIS + 812, "flat"),
    "ramp": (3 * AXIS, "flat"),
    "noise": (NOISE, "noise_only"),
    "noise on a slope": (9000 - 3 * AXIS + 20 * NOISE, "noise_only"),
    "clipped at the median": (np.minimum(noisy(), np.median(noisy())), "clipped"),
    "clipped band": (np.minimum(noisy(), 0.93 * noisy().max()), "clipped"),
    "clipped within the noise": (np.minimum(DIM, np.sort(DIM)[-40]), "clipped"),
    "NaN": (np.where(AXIS[40] == AXIS, np.nan, noisy()), "not_finite"),
    "infinity": (np.where(AXIS[40] == AXIS, -np.inf, noisy()), "not_finite"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BAD)
def test_each_fault_has_its_code(name):
    counts, code = BAD[name]
    assert extract(counts).code == code


def test_counts_that_tie_at_the_top_by_chance_are_not_clipped():
    pixels, axis = np.arange(398, 1603, 2.0), np.arange(400, 1601.0)
    dim = np.random.default_rng(0).normal(clean(pixels) / 100, 1.5, (500, len(pixels))).round()
    exported = np.array([np.interp(axis, pixels, row) for row in dim])
    tied = [row for row in exported if row[row.argmax() + 2] == row.max()]
    assert len(tied) >= 10
    assert all(isinstance(extract(row, axis), Features) for row in tied)


def test_the_instruments_own_saturation_flag_counts():
    assert extract(noisy(), saturated=True).code == "clipped"


@pytest.mark.parametrize(
    "axis", [AXIS[20:], AXIS[:-20], AXIS + 5000, AXIS[:1], np.delete(AXIS, slice(400, 500))]
)
def test_axis_must_cover_the_range(axis):
    assert extract(clean(axis), axis).code == "axis_range"


def test_too_coarse_an_axis_is_refused():
    assert extract(clean(AXIS[::50]), AXIS[::50]).code == "low_resolution"


def test_a_saturated_laser_line_outside_the_range_is_ignored():
    axis = np.arange(-50, 1700, 1.2)
    assert isinstance(extract(np.where(axis < 100, 65535, clean(axis)), axis), Features)


def test_a_test_survives_losing_a_third_of_its_acquisitions_and_no_more():
    assert len(extract([noisy(0), NOISE, noisy(1)]).rows) == 2
    assert extract([noisy(0), NOISE]).code == "noise_only"


def test_a_batch_gives_what_its_samples_give_alone():
    samples = [spectrum(noisy(seed), AXIS + seed % 3) for seed in range(200)]
    samples[5:5] = [spectrum(counts) for counts, _ in BAD.values()] + [spectrum([noisy(1), noisy(2)])]
    for sample, together in zip(samples, ALIGNED.extract(samples), strict=True):
        (alone,) = ALIGNED.extract([sample])
        if isinstance(alone, Features):
            np.testing.assert_allclose(together.rows, alone.rows, atol=1e-5)
        else:
            assert together == alone


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.floats(), min_size=1, max_size=6),
    st.integers(1, 1500),
    st.sampled_from([1e-9, 0.01, 1.2, 40, 1e6]),
    st.integers(0, 99),
)
def test_any_input_gives_finite_features_or_a_code(values, points, step_cm1, seed):
    sample = spectrum(np.random.default_rng(seed).choice(values, points), 400 + step_cm1 * np.arange(points))
    for recipe in (ALIGNED, SpectrumRecipe.for_collection(sample)):
        (answer,) = recipe.extract([sample])
        assert np.isfinite(answer.rows).all() if isinstance(answer, Features) else answer.code in INVALID


def test_recipe_survives_json():
    assert read_recipe("spectrum", json.loads(json.dumps(msgspec.to_builtins(ALIGNED)))) == ALIGNED


@pytest.mark.parametrize(
    "change",
    [
        {"bins": 10**9},
        {"high_cm1": 0},
        {"stiffness_cm1": 0},
        {"asymmetry": np.nan},
        {"template": [1]},
        {"new": 1},
    ],
)
def test_malformed_recipe_is_refused(change):
    with pytest.raises((ValueError, TypeError)):
        read_recipe("spectrum", msgspec.to_builtins(ALIGNED) | change)
