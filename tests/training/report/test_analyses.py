from functools import partial

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances

from models.analysis.manifest import TrainOptions
from models.io.readers.options import ReadOptions
from tests.training.evaluate.made import spectrum_rows, write_table
from training.data.cohort import read_cohort
from training.evaluate import sweep
from training.evaluate.cases import Cases
from training.evaluate.comparison import cross_validate
from training.fit.spectrum.gtnc import feature_map
from training.fit.train import train
from training.report import alternatives
from training.report.bands import leading_bands
from training.report.components import project
from training.report.embeddings import distances
from training.report.plotting import plot_style


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = write_table(tmp_path_factory.mktemp("made") / "cohort.csv", spectrum_rows(("a", "b", "c"), 8))
    cohort = read_cohort(path, ReadOptions())
    held_out = Cases.held_out(cohort, train(cohort, TrainOptions()))
    return held_out.take(held_out.valid)


def test_principal_components_match_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(40, 8)) * np.arange(1, 9)
    reference = PCA(3).fit(rows)
    scores, shares = project(rows)
    assert np.abs(scores) == pytest.approx(np.abs(reference.transform(rows)))
    assert shares == pytest.approx(reference.explained_variance_ratio_)


def test_the_four_distances_follow_the_papers_equations():
    rng = np.random.default_rng(0)
    raw, rows, probabilities = rng.normal(size=(6, 9)), rng.normal(size=(6, 9)), rng.dirichlet([1, 1, 1], 6)
    scaled = (rows - rows.min(axis=1, keepdims=True)) / np.ptp(rows, axis=1, keepdims=True)
    vectors = feature_map(scaled, 4, 0.7)
    expected = [
        euclidean_distances(raw),
        euclidean_distances(scaled),
        -np.log(np.abs((vectors @ vectors.mT).prod(axis=0))),
        euclidean_distances(probabilities, squared=True),
    ]
    found = distances(raw, rows, probabilities, sweep.Setting(site_dim=4, theta=0.7))
    assert np.array(list(found.values())) == pytest.approx(np.array(expected), abs=1e-7)


def test_the_band_that_was_planted_in_each_class_leads(cases):
    for label, planted_cm1 in enumerate((460, 530, 600)):
        first = leading_bands(cases, label)[0]
        assert (first.shift_cm1, first.intensity) == (pytest.approx(planted_cm1, abs=8), "high")


def test_other_methods_never_see_the_subjects_that_judge_them(cases):
    def count_strangers(subject_of, rows, _labels, groups, unseen):
        strangers = not {subject_of[row.tobytes()] for row in unseen} & set(groups.tolist())
        return np.full(len(unseen), len(rows) * strangers)

    def cannot_fit(*_):
        raise ValueError

    subject_of = dict(zip((row.tobytes() for row in cases.mean_rows), cases.groups.tolist(), strict=True))
    methods = [partial(count_strangers, subject_of), cannot_fit]
    whole, thinned = (cross_validate(cases, methods, limit, "") for limit in (100, 21))
    assert (whole.guesses[0] == len(cases) - np.bincount(cases.folds)[cases.folds]).all()
    assert (whole.thinned, thinned.thinned, whole.guesses[1]) == (False, True, None)
    assert 15 <= thinned.guesses[0].min() <= thinned.guesses[0].max() <= 21


def test_the_sweep_varies_each_setting(cases, monkeypatch):
    monkeypatch.setattr(sweep, "GRID", {"χ": (1,), "d": (2,), "θ": (1e-9,)})
    with plot_style():
        _, numbers = alternatives.settings(cases)
    accuracy = {(method, setting): estimate.value for method, setting, estimate in numbers.rows}
    assert {("GTNC", "χ = 1"), ("GTNC", "d = 2"), ("ridge MPS", "χ = 1")} < set(accuracy)
    assert accuracy["GTNC", "χ = 16"] == accuracy["GTNC", "d = 6"] == accuracy["GTNC", "θ = 1.5"] > 0.9
    assert accuracy["GTNC", "θ = 1e-09"] < 0.8  # every spectrum is then the same state
    assert accuracy["ridge MPS", "χ = 1"] < max(
        value for (name, _), value in accuracy.items() if name != "GTNC"
    )
