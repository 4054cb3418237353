import numpy as np
import pytest

from models.assays.spectrum.baseline import Baseline
from tests.models.spectrum.spectra import AXIS, noisy

pybaselines = pytest.importorskip("pybaselines")


def assert_matches_pybaselines(rows, stiffness_bins, asymmetry=0.01):
    for row, ours in zip(rows, Baseline(rows.shape[1], stiffness_bins, asymmetry)(rows), strict=True):
        reference, _ = pybaselines.Baseline().asls(row, lam=stiffness_bins**4, p=asymmetry, tol=0)
        assert np.abs(ours - reference).max() < 0.01 * np.ptp(row - reference)


@pytest.mark.parametrize(("stiffness_bins", "asymmetry"), [(10, 0.01), (33, 0.01), (33, 0.1), (100, 0.001)])
def test_matches_pybaselines(stiffness_bins, asymmetry):
    assert_matches_pybaselines(
        np.array([noisy(0), noisy(1)[::-1], noisy(2) - 9 * AXIS]), stiffness_bins, asymmetry
    )


@pytest.mark.parametrize("typical", [noisy(3), noisy(3)[::-1], np.zeros(len(AXIS))])
def test_the_first_guess_changes_no_answer(typical):
    rows = np.array([noisy(0), noisy(1)[::-1], noisy(2) - 9 * AXIS])
    guided, plain = (Baseline(len(AXIS), 33, 0.01, guide)(rows) for guide in (typical, None))
    assert guided == pytest.approx(plain, rel=1e-9)


@pytest.mark.parametrize("name", ["saliva_neuro", "serum_covid", "sers_proteins", "marine_bacteria"])
def test_matches_pybaselines_on_real_spectra(real_data, name):
    table = real_data / "cohorts" / f"{name}.csv"
    assert_matches_pybaselines(
        np.loadtxt(table, delimiter=",", skiprows=1, max_rows=20, usecols=range(2, 900)), 33
    )
