"""The referral promise, on synthetic scores where fresh subjects are free and the truth is known."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from training.data.folds import subject_folds
from training.fit.calibration import calibrate
from training.fit.thresholds import Evidence, Promise
from training.metrics.confidence import beats_chance, share_interval, wilson_bound


def draw(rng, subjects_by_class, separation, tests_each=3):
    labels = np.repeat(np.arange(len(subjects_by_class)), subjects_by_class)
    own = separation * np.eye(len(subjects_by_class))[labels] + rng.normal(
        size=(len(labels), len(subjects_by_class))
    )
    groups = np.repeat(np.arange(len(labels)), tests_each)
    return own[groups] + 0.5 * rng.normal(size=own[groups].shape), labels[groups], groups


def fit(cohort, target):
    scores, labels, groups = cohort
    return Evidence(scores[None], labels, groups, "full").policy(Promise(target))


def apply(policy, scores):
    belief = policy.believe(scores)
    return belief.leaders, np.array([decision.code is None for decision in policy.decide(belief)])


@pytest.mark.parametrize("subjects", [(30, 30, 30), (100, 100), (120, 40, 20)])
def test_each_labels_results_meet_the_target_on_new_subjects(subjects):
    rng = np.random.default_rng(0)
    scores, labels, _ = draw(rng, [20 * count for count in subjects], 2.0, 1)
    outcomes = [apply(fit(draw(rng, subjects, 2.0), 0.9), scores) for _ in range(40)]
    leaders, answered = map(np.array, zip(*outcomes, strict=True))
    assert answered.mean() > 0.3
    for label in range(len(subjects)):
        assert (leaders == labels)[answered & (leaders == label)].mean() >= 0.9
        assert (answered & (leaders != labels))[:, labels == label].mean() <= 0.1


def test_a_lucky_run_among_few_subjects_is_not_believed():
    rng = np.random.default_rng(9)
    for _ in range(200):
        scores, _, _ = cohort = draw(rng, (15, 15), 1.0)
        policy = fit(cohort, 0.9)
        leaders, answered = apply(policy, scores)
        stated = np.exp(policy.believe(scores).log_probabilities).max(axis=1)
        for label in np.unique(leaders[answered]):
            assert stated[answered & (leaders == label)].mean() >= 0.9


def test_a_rare_disease_is_not_called_healthy_to_meet_the_target():
    rng = np.random.default_rng(1)
    scores, labels, _ = draw(rng, (2000, 2000), 1.0, 1)
    missed = []
    for _ in range(20):
        leaders, answered = apply(fit(draw(rng, (960, 40), 1.0), 0.95), scores)
        assert (leaders[labels == 1] == 0).mean() > 0.7  # what one pooled threshold would let through
        missed.append((answered & (leaders == 0))[labels == 1].mean())
    assert np.mean(missed) <= 0.05


@pytest.mark.parametrize("subjects", [(50, 50), (190, 10)])
def test_meaningless_scores_get_almost_no_result(subjects):
    rng = np.random.default_rng(2)
    scores, _, _ = draw(rng, subjects, 0.0)
    assert np.mean([apply(fit(draw(rng, subjects, 0.0), 0.9), scores)[1] for _ in range(40)]) < 0.01


def test_many_samples_do_not_stand_in_for_subjects():
    assert fit(draw(np.random.default_rng(3), (5, 5), 12.0, tests_each=100), 0.95).min_log_odds == (
        None,
        None,
    )


def test_calibration_finds_the_maximum_likelihood():
    scores, labels, groups = draw(np.random.default_rng(4), (3000, 1000, 500), 1.5, 1)

    def log_probabilities(parameters):
        return special.log_softmax(scores * parameters[0] + parameters[1:], axis=1)

    best = optimize.minimize(
        lambda p: -log_probabilities(p)[np.arange(len(labels)), labels].mean(), np.ones(4)
    )
    scale, offsets = calibrate(scores, labels, groups, "full")
    assert np.exp(log_probabilities([scale, *offsets])) == pytest.approx(
        np.exp(log_probabilities(best.x)), abs=0.005
    )


def test_backward_scores_are_not_believed():
    scores, labels, groups = draw(np.random.default_rng(5), (30, 30), -3.0)
    assert calibrate(scores, labels, groups, "full")[0] == 0
    assert fit((scores, labels, groups), 0.6).min_log_odds == (None, None)


def test_wilson_bounds_match_scipy():
    reference = stats.binomtest(17, 20).proportion_ci(0.95, "wilson")
    assert [wilson_bound(17 / 20, 20, q) for q in (0.025, 0.975)] == pytest.approx(list(reference))


def test_repeating_each_subjects_test_does_not_narrow_the_interval():
    hits, groups = np.arange(40) < 30, np.arange(40)
    reference = list(stats.binomtest(30, 40).proportion_ci(0.95, "wilson"))
    assert share_interval(np.repeat(hits, 25), np.repeat(groups, 25)) == pytest.approx(reference, abs=0.01)
    assert share_interval(np.ones(400, bool), np.repeat(groups, 10))[0] < 0.92


def test_always_guessing_the_common_class_is_chance():
    labels = (np.arange(1000) < 50).astype(int)
    assert not beats_chance(labels, np.zeros_like(labels), np.arange(1000))
    assert beats_chance(labels, labels, np.arange(1000))


def test_folds_keep_subjects_whole_and_train_on_every_class():
    _, labels, groups = draw(np.random.default_rng(6), (40, 3, 2), 1.0)
    folds = subject_folds(labels, groups, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert all(set(labels[folds != fold]) == {0, 1, 2} for fold in range(5))


def test_no_label_for_a_sample_less_sure_than_nearly_all_held_out_ones():
    policy = fit(draw(np.random.default_rng(7), (50, 50), 20.0), 0.95)
    scores = np.array([[19.0, 0], [0, 19], [12, 0]])
    assert np.exp(policy.believe(scores).log_probabilities[2, 0]) > 0.9
    assert apply(policy, scores)[1].tolist() == [True, True, False]


def test_cross_validated_noise_beats_chance_about_one_time_in_twenty():
    rng, labels, groups = np.random.default_rng(8), np.arange(60) % 2, np.arange(60)
    folds = subject_folds(labels, groups, seed=0)
    votes = (folds[:, None] != folds) * (2 * labels - 1)  # nearest class mean, fitted without the own fold
    draws = rng.normal(size=(2000, 60, 20))
    alarms = [beats_chance(labels, ((x @ x.T * votes).sum(axis=1) > 0).astype(int), groups) for x in draws]
    assert np.mean(alarms) < 0.06
