"""Whole models, trained on simulated and real cohorts and run by the device's path."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from models.analysis.drift import first_alarm
from models.analysis.manifest import TrainOptions
from models.analysis.model import stack_rows
from models.errors import InputError
from models.io.readers.options import ReadOptions
from models.records.samples import Spectrum
from tests.training.spectrum.cohorts import JUNK, TOLERATED, UNTRAINED, as_cohort, dim, subset
from training.data.cohort import read_cohort
from training.data.folds import subject_folds
from training.fit.spectrum.trainer import make_trainer
from training.fit.spectrum.variants import TrainingRecipe
from training.fit.train import train
from training.fit.trainer import TrainingSet
from training.simulate.spectrum import SHIFT_CM1, simulate_cohort

OPTIONS = TrainOptions(target_accuracy=0.9)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(as_cohort(tmp_path_factory.mktemp("cohort"), simulate_cohort(1)), OPTIONS)


def new_spectra(subjects=(0, 0, 10, 10), acquisitions=1):
    return [spectrum for spectrum, _ in simulate_cohort(2, subjects, acquisitions)]


def probabilities(records):
    return np.array([list(record.probabilities.values()) for record in records])


def fit(cohort, options=OPTIONS):
    trainer = make_trainer(cohort, options)
    features = trainer.recipe.extract([entry.load() for entry in cohort.entries])
    return trainer, trainer.fit(
        TrainingSet(features, cohort.labels, cohort.groups, len(cohort.classes), None), 0
    )


def test_new_subjects_get_the_right_results(trained):
    spectra, columns = zip(*simulate_cohort(2), strict=True)
    records = trained.model.analyze(spectra)
    right = [
        record.label == test["label"] for record, test in zip(records, columns, strict=True) if record.label
    ]
    assert len(right) > 50
    assert np.mean(right) >= 0.9
    assert np.mean([record.outcome == "invalid" for record in records]) <= 0.03


def test_bundle_is_small_and_no_array_is_a_subjects_spectrum(trained):
    bundle, rows = trained.model.bundle, stack_rows(trained.extracted)
    assert len(trained.data) < 1e6
    assert not bundle.contains_subjects
    arrays = bundle.arrays
    kept = np.vstack([arrays["mean"], arrays["components"].T, arrays["sketch"], bundle.recipe.template])
    assert np.linalg.norm(kept[:, None] - rows, axis=2).min() > 1


@pytest.mark.parametrize("name", JUNK)
def test_junk_is_invalid(trained, name):
    rng = np.random.default_rng(0)
    junk = [replace(each, counts=JUNK[name](each.counts, rng)) for each in new_spectra()]
    assert {record.outcome for record in trained.model.analyze(junk)} == {"invalid"}


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda each: replace(each, counts=each.counts / 100), "weak"),
        (lambda each: replace(each, counts=np.random.default_rng(0).normal(each.counts, 500)), "weak"),
        (lambda each: replace(each, counts=dim(each)), "weak"),
        (lambda each: replace(each, counts=each.counts[:, ::-1] / 1000), "unlike_training"),
        (lambda each: replace(each, counts=np.roll(each.counts, 9)), "unlike_training"),
        (
            lambda each: replace(each, counts=each.counts + 4000 / (1 + ((SHIFT_CM1 - 1280) / 9) ** 2)),
            "unlike_training",
        ),
    ],
    ids=[
        "1% of the counts",
        "noisy",
        "1% of the light",
        "foreign, in other units",
        "axis 13 cm-1 out",
        "a foreign band",
    ],
)
def test_fitted_checks_have_their_codes(trained, spoil, code):
    records = trained.model.analyze([spoil(each) for each in new_spectra((0, 0, 3, 3))])
    assert {(record.outcome, record.code) for record in records} == {("invalid", code)}


@pytest.mark.parametrize("change", TOLERATED)
def test_another_response_resolution_or_gain_changes_no_finding(trained, change):
    spectra = new_spectra((10, 10, 10, 10))
    before = trained.model.analyze(spectra)
    after = trained.model.analyze([replace(each, counts=TOLERATED[change](each)) for each in spectra])
    pairs = [(old.finding, new.finding) for old, new in zip(before, after, strict=True) if old.finding]
    assert len(pairs) > 20
    assert all(new in (old, None) for old, new in pairs)
    assert np.mean([old == new for old, new in pairs]) > 0.85


def test_a_variant_does_not_depend_on_the_rest_of_the_batch(trained):
    recipe, spectra = TrainingRecipe(**asdict(trained.model.bundle.recipe)), new_spectra((1, 1, 1, 1))
    together, alone = recipe.extract(spectra)[2], recipe.extract(spectra[2:3])[0]
    assert together.measures["variant_rows"] == pytest.approx(alone.measures["variant_rows"], abs=1e-5)
    assert np.abs(together.measures["variant_rows"] - together.rows).max() > 0.05


@pytest.mark.parametrize("error_cm1", [-5, -2, 2, 5])
def test_an_axis_error_hardly_moves_the_probabilities(trained, error_cm1):
    spectra = new_spectra((5, 5, 5, 5))
    moved = [replace(each, shift_cm1=each.shift_cm1 + error_cm1) for each in spectra]
    before, after = (probabilities(trained.model.analyze(batch)) for batch in (spectra, moved))
    assert np.abs(after - before).max() < 0.03


def test_explanation_names_the_marker_bands(trained):
    for record in trained.model.analyze(new_spectra((0, 0, 0, 20))):
        if record.label == "advanced":
            first = record.explanation.bands[0]
            assert min(abs(first.shift_cm1 - marker) for marker in (900, 990, 1615)) < 12
            assert f"{first.shift_cm1} high" in record.explanation.summary
            assert first.share > 0.05


def test_a_test_survives_one_marginal_acquisition_but_not_a_strange_one(trained):
    test = new_spectra((0, 0, 1, 0), acquisitions=3)[0]
    signal = trained.model.bundle.recipe.extract([test])[0].measures["quality"][2, 0]
    faint = test.counts[2] * 0.9 * trained.model.bundle.arrays["min_signal"] / signal
    tests = [[faint], [*test.counts[:2], faint], [*test.counts[:2], test.counts[2, ::-1]]]
    records = trained.model.analyze([replace(test, counts=np.array(counts)) for counts in tests])
    assert [record.outcome == "invalid" for record in records] == [True, False, True]


def test_calibrates_on_whole_tests_and_asks_the_device_for_as_many_acquisitions(tmp_path):
    trainer, fitted = fit(as_cohort(tmp_path, simulate_cohort(1, (6, 0, 0, 6), acquisitions=5)))
    assert trainer.capture.acquisitions == 5
    assert fitted.out_of_fold.shape[1:] == (12, 2)


def test_a_rare_class_is_not_drowned(tmp_path):
    cohort = as_cohort(tmp_path, simulate_cohort(1, (95, 0, 5, 0)))
    guesses = fit(cohort)[1].out_of_fold.argmax(axis=2)
    for label in range(2):
        assert (guesses[:, cohort.labels == label] == label).mean() >= 0.8


def test_same_data_and_seed_give_the_same_graph(tmp_path):
    cohort = as_cohort(tmp_path, simulate_cohort(1, (5, 5, 5, 5)))
    assert fit(cohort)[1].graph == fit(cohort)[1].graph


def test_smallest_cohort_trains_and_is_marked_as_holding_its_subjects(tmp_path):
    bundle = train(as_cohort(tmp_path, simulate_cohort(1, (3, 0, 0, 3))), OPTIONS).model.bundle
    assert bundle.contains_subjects
    assert bundle.policy.min_log_odds == (None, None)


def test_paper_model_gives_born_probabilities_and_is_marked(tmp_path):
    tests = simulate_cohort(1, (6, 0, 0, 6))
    part = slice(320, 460)  # the bands at 900 and 990 cm⁻¹
    cohort = as_cohort(
        tmp_path, ((Spectrum(SHIFT_CM1[part], each.counts[:, part]), columns) for each, columns in tests)
    )
    trained = train(cohort, TrainOptions(paper=True, site_dim=4, theta=1.2, bond_dim=3))
    assert trained.model.bundle.contains_subjects
    assert (trained.log_probabilities.argmax(axis=1) == cohort.labels).mean() > 0.8

    (record,) = trained.model.analyze([cohort.entries[0].load()])
    born = np.exp(trained.model.scores(trained.extracted[:1])[0])
    born /= born.sum()
    assert list(record.probabilities.values()) == pytest.approx(born)
    assert record.certainty == pytest.approx(-np.log(-(born * np.log(born)).sum()), rel=1e-3)


def cut(tests, parts):
    for at, (each, columns) in enumerate(tests):
        part = parts.get(at, slice(None))
        yield Spectrum(SHIFT_CM1[part], each.counts[:, part]), columns


def test_files_on_different_axes_go_onto_their_common_range(tmp_path):
    cohort = as_cohort(
        tmp_path, cut(simulate_cohort(1, (4, 0, 0, 4)), {0: slice(50, None), 1: slice(0, 901, 2)})
    )
    recipe = fit(cohort)[0].recipe
    assert (recipe.low_cm1, recipe.high_cm1) == (SHIFT_CM1[50], SHIFT_CM1[900])


def test_a_file_that_would_cost_most_of_the_range_is_named(tmp_path):
    cohort = as_cohort(tmp_path, cut(simulate_cohort(1, (4, 0, 0, 4)), {2: slice(300, 500)}))
    with pytest.raises(InputError, match="820 to 1099") as caught:
        make_trainer(cohort, OPTIONS)
    assert cohort.entries[2].source in str(caught.value)


def test_a_gap_that_the_whole_cohort_has_is_allowed(tmp_path):
    parts = dict.fromkeys(range(8), np.r_[:550, 700:1001])
    assert fit(as_cohort(tmp_path, cut(simulate_cohort(1, (4, 0, 0, 4)), parts)))[0].recipe.max_step_cm1 > 210


@pytest.mark.parametrize(
    ("options", "cause"),
    [(TrainOptions(theta=1), "need --paper"), (TrainOptions(paper=True, bond_dim=64), "MB")],
)
def test_impossible_settings_are_refused_before_training(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        make_trainer(as_cohort(tmp_path, simulate_cohort(1, (3, 0, 0, 3))), options)


def test_a_smooth_impostor_is_invalid_even_for_a_cohort_that_varies_widely(real_data):
    cohort = read_cohort(real_data / "cohorts" / "marine_bacteria.csv", ReadOptions(rows_are_subjects=True))
    usual, rng = cohort.entries[0].load(), np.random.default_rng(0)
    walks = [replace(usual, counts=JUNK["random walk"](usual.counts, rng)) for _ in range(500)]
    assert {record.outcome for record in train(cohort, OPTIONS).model.analyze(walks)} == {"invalid"}


def test_real_cohort_keeps_the_promise_under_axis_error_and_refuses_another_cohort(real_data):
    serum, proteins = (
        read_cohort(
            real_data / "cohorts" / f"{name}.csv", ReadOptions(rows_are_subjects=name != "serum_covid")
        )
        for name in ("serum_covid", "sers_proteins")
    )
    held = subject_folds(serum.labels, serum.groups, 0) == 0
    model = train(subset(serum, ~held), OPTIONS).model
    unseen = [entry.load() for entry in subset(serum, held).entries]
    for error_cm1 in (0, 2):
        records = model.analyze([replace(each, shift_cm1=each.shift_cm1 + error_cm1) for each in unseen])
        pairs = zip(records, serum.labels[held], strict=True)
        right = [record.label == serum.classes[label] for record, label in pairs if record.label]
        assert len(right) > 0.25 * len(unseen)
        assert np.mean(right) >= 0.85  # of some 30 results
    axis = unseen[0].shift_cm1
    others = (entry.load() for entry in proteins.entries)
    records = model.analyze(
        [Spectrum(axis, np.interp(axis, each.shift_cm1, each.counts[0])[None]) for each in others]
    )
    assert {record.outcome for record in records} == {"invalid"}


def test_the_drift_alarm_fires_for_a_new_background_and_not_for_one_class_alone(trained):
    model = trained.model
    for subjects in np.eye(4, dtype=int) * 150:
        assert first_alarm(model.bundle.drift, model.analyze(new_spectra(tuple(subjects)))) is None
    changed = [
        replace(each, counts=UNTRAINED["a new broad band"](each)) for each in new_spectra((10, 10, 10, 10))
    ]
    assert first_alarm(model.bundle.drift, model.analyze(changed)) < 20
