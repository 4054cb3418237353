"""The drift alarm's numbers, against an exact calculation and against simulated series."""

import numpy as np
import pytest

from models.analysis.drift import UNSURE, Chart, DriftState, first_alarm
from models.records.record import Record
from tests.training.run_length import mean_run_length
from training.fit.drift import TESTS_BETWEEN_FALSE_ALARMS, fit_charts

CHARTS = {UNSURE: Chart(cutoff=0, allowance=0.25, limit=3)}


def record(outcome="refer", unusual=()):
    return Record(
        assay="spectrum", outcome=outcome, code="any", message="", model="m", simulated=True, unusual=unusual
    )


USUAL, UNUSUAL, INVALID, FAULT = record(), record(unusual=(UNSURE,)), record("invalid"), record("fault")


def test_invalid_tests_are_evidence_and_faults_are_not():
    assert first_alarm(CHARTS, [UNUSUAL, INVALID] * 5) == 4
    assert first_alarm(CHARTS, [FAULT] * 50) is None
    assert first_alarm(CHARTS, [UNUSUAL, *[FAULT] * 9, UNUSUAL, UNUSUAL, UNUSUAL]) == 13
    assert first_alarm({}, [INVALID] * 50) is None


def test_the_tests_in_doubt_go_back_to_where_the_sum_last_was_zero_and_the_alarm_stays():
    state = DriftState()
    for each in [UNUSUAL, *[USUAL] * 20, UNUSUAL, USUAL, *[UNUSUAL] * 4, *[USUAL] * 100]:
        state = state.after(CHARTS, each)
    assert state.in_doubt == 6


def test_the_exact_run_length_agrees_with_the_alarm_itself():
    rng = np.random.default_rng(0)
    runs = [
        first_alarm(CHARTS, (UNUSUAL if rng.random() < 0.3 else USUAL for _ in range(9999)))
        for _ in range(400)
    ]
    assert np.mean(runs) == pytest.approx(mean_run_length(CHARTS[UNSURE], 0.3), rel=0.1)


@pytest.mark.parametrize(("subjects", "tests_each"), [((10, 60), 1), ((25, 25), 1), ((200, 19), 3)])
def test_false_alarms_are_rare_even_if_everyone_is_of_the_most_unusual_class(subjects, tests_each):
    """The second class's values are uniform from 0 to 1, so its true share of unusual tests is known."""
    rng, rates = np.random.default_rng(0), []
    labels = np.repeat([1, 0], subjects).repeat(tests_each)
    groups = np.arange(sum(subjects)).repeat(tests_each)
    for _ in range(60):
        values = rng.random(sum(subjects))[groups] - 0.5 * (labels == 0)
        chart = fit_charts({UNSURE: values}, labels, groups)[UNSURE]
        rates.append(1 / mean_run_length(chart, 1 - chart.cutoff))
        assert mean_run_length(chart, 0.8) < 25
    assert np.mean(rates) < 1 / TESTS_BETWEEN_FALSE_ALARMS


def test_a_cohorts_own_invalid_samples_and_a_small_site_are_allowed_for():
    values, labels, groups = np.linspace(0, 1, 200), np.zeros(200, int), np.arange(200)
    plain = fit_charts({UNSURE: values}, labels, groups)[UNSURE]
    spoilt = fit_charts({UNSURE: np.where(groups % 4, values, np.inf)}, labels, groups)[UNSURE]
    assert mean_run_length(plain, 0.25) < 500
    assert mean_run_length(spoilt, 0.25) > TESTS_BETWEEN_FALSE_ALARMS
    assert plain.cutoff < 0.95
    assert fit_charts({UNSURE: values}, labels, groups, sites=groups // 188)[UNSURE].cutoff == 1
    assert fit_charts({UNSURE: np.full(200, np.inf)}, labels, groups) == {}
