import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.training.evaluate.made import assess
from training.evaluate import roc, statistics
from training.evaluate.anova import analyze_variance, subject_means
from training.evaluate.comparison import spread_over_subjects
from training.evaluate.conditions import each_class, screened_for
from training.evaluate.wording import percent


@pytest.fixture
def example():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    return labels, np.where(rng.random(300) < 0.7, labels, rng.choice(3, 300)), np.arange(300)


def test_the_confusion_matrix_and_accuracies_match_scikit_learn(example):
    labels, guesses, groups = example
    assert (statistics.confusion(labels, guesses, (3, 3)) == metrics.confusion_matrix(labels, guesses)).all()
    balanced = metrics.balanced_accuracy_score(labels, guesses)
    assert statistics.balanced_estimate(labels, guesses, groups).value == pytest.approx(balanced)
    figures = assess(labels, guesses).figures
    assert figures.accuracy == pytest.approx(metrics.accuracy_score(labels, guesses))
    assert figures.balanced_accuracy == pytest.approx(balanced)


def test_each_condition_matches_scikit_learn_at_the_cohorts_own_prevalence(example):
    labels, guesses, _ = example
    cases = assess(labels, guesses).cases
    assert [condition.name for condition in screened_for(cases)] == ["any class but well", "ill", "worse"]
    for condition in {*screened_for(cases), *each_class(cases)}:
        has, called = np.isin(labels, condition.labels), np.isin(guesses, condition.labels)
        (negative, positive), (specificity, sensitivity), *_ = metrics.precision_recall_fscore_support(
            has, called
        )
        found = condition.detect(cases, has.mean())
        ours = [
            found.sensitivity,
            found.specificity,
            found.predictive_values["positive"],
            found.predictive_values["negative"],
        ]
        assert [figure.value for figure in ours] == pytest.approx(
            [sensitivity, specificity, positive, negative]
        )


def test_predictive_values_on_a_worked_example_with_referrals():
    # Of 100 ill: 45 positive, 5 negative, 50 referred. Of 100 well: 9 positive, 81 negative, 10 referred.
    calls = np.repeat([1, 0, -1, 1, 0, -1], [45, 5, 50, 9, 81, 10])
    found = statistics.detection(np.arange(200) < 100, calls == 1, calls == 0, np.arange(200), 0.01)
    assert (found.sensitivity.value, found.specificity.value) == pytest.approx((0.9, 0.9))
    # Among 10,000 people, 100 are ill: 45 true and 891 false positives, 5 false and 8,019 true negatives.
    assert found.predictive_values["positive"].value == pytest.approx(45 / (45 + 891))
    assert found.predictive_values["negative"].value == pytest.approx(8019 / (8019 + 5))


def test_figures_that_no_sample_bears_on_are_absent():
    has, never = np.arange(20) < 10, np.zeros(20, bool)
    assert statistics.detection(has, never, ~never, np.arange(20), 0.1).predictive_values["positive"] is None
    nobody_ill = statistics.detection(never, has, ~has, np.arange(20), 0.1)
    assert (nobody_ill.sensitivity, nobody_ill.predictive_values["negative"]) == (None, None)


def test_an_interval_is_wilsons_for_one_sample_each_and_no_narrower_for_copies():
    hits, everyone = np.arange(80) < 60, np.ones(800, bool)
    expected = tuple(stats.binomtest(60, 80).proportion_ci(method="wilson"))
    assert statistics.share(hits, everyone[:80], np.arange(80))[1:] == pytest.approx(expected, abs=0.005)
    copies = statistics.share(hits.repeat(10), everyone, np.arange(80).repeat(10))
    assert copies[1:] == pytest.approx(expected, abs=0.005)


def test_combined_intervals_match_newcombes_published_example():
    # Newcombe (1998), 56/70 less 48/80, by his method 10: 0.0524 to 0.3339.
    parts = [
        statistics.Estimate(hits / trials, *stats.binomtest(hits, trials).proportion_ci(method="wilson"))
        for hits, trials in ((56, 70), (48, 80))
    ]
    found = statistics.combine(lambda first, second: first - second, parts)
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_intervals_cover_the_truth_when_subjects_differ():
    rng = np.random.default_rng(0)
    groups = np.arange(50).repeat(5)
    has = groups < 20
    truths = {"balanced": 0.85, "positive": 0.05 * 0.8 / (0.05 * 0.8 + 0.95 * 0.1)}
    covered = {name: [] for name in truths}
    for _ in range(200):
        chances = np.concatenate([rng.beta(1.6, 0.4, 20), rng.beta(0.2, 1.8, 30)])
        positive = rng.random(250) < chances[groups]
        found = {
            "balanced": statistics.balanced_estimate(has.astype(int), positive.astype(int), groups),
            "positive": statistics.detection(has, positive, ~positive, groups, 0.05).predictive_values[
                "positive"
            ],
        }
        for name, truth in truths.items():
            covered[name].append(found[name].low <= truth <= found[name].high)
    assert all(0.9 <= np.mean(hits) < 1 for hits in covered.values()), covered


def test_a_paired_difference_matches_scipys_bootstrap_of_subjects():
    rng = np.random.default_rng(0)
    first, second = (rng.random((60, 4)) < rng.random((60, 1)) ** power for power in (0.3, 0.6))
    expected = stats.bootstrap([first.mean(1) - second.mean(1)], np.mean, method="percentile", rng=0)
    found = statistics.paired_difference(first.ravel(), second.ravel(), np.arange(60).repeat(4))
    assert found[1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.015)
    same = statistics.paired_difference(first[:10, 0], first[:10, 0], np.arange(10))
    assert same.low < -0.2 < 0.2 < same.high  # ten subjects cannot show that two models are alike


def test_the_roc_curve_matches_scikit_learn_and_its_interval_counts_subjects():
    rng = np.random.default_rng(0)
    has = np.arange(200) < 80
    scores, other = (rng.normal(has * shift).round(1) for shift in (1.2, 0.6))  # with ties
    false, true, _ = metrics.roc_curve(has, scores, drop_intermediate=False)
    assert np.array(roc.roc_curve(scores, has)) == pytest.approx(np.array([false, true]))
    found = roc.auc(scores, has, np.arange(200))
    assert found.value == pytest.approx(metrics.roc_auc_score(has, scores))

    def area(sick, well, axis):
        return stats.mannwhitneyu(sick, well, axis=axis).statistic / (80 * 120)

    expected = stats.bootstrap([scores[has], scores[~has]], area, n_resamples=999, rng=0).confidence_interval
    assert found[1:] == pytest.approx(tuple(expected), abs=0.012)
    assert roc.auc(scores.repeat(9), has.repeat(9), np.arange(200).repeat(9)) == pytest.approx(found)
    assert roc.auc(has * 1.0, has, np.arange(200) // 20).low < 0.6  # ten subjects
    gap = roc.auc_difference(scores, other, has, np.arange(200))
    assert gap.value == pytest.approx(found.value - metrics.roc_auc_score(has, other))
    assert 0 < gap.low < gap.value


def test_a_likelihood_ratio_has_about_the_interval_of_a_relative_risk():
    def share(hits, trials):
        return statistics.Estimate(
            hits / trials, *stats.binomtest(hits, trials).proportion_ci(method="wilson")
        )

    expected = stats.contingency.relative_risk(160, 200, 30, 300)
    found = statistics.ratio(share(160, 200), share(30, 300))
    assert found == pytest.approx((8, *expected.confidence_interval()), rel=0.02)
    never_wrong = statistics.ratio(share(16, 20), share(0, 30))
    assert (never_wrong.value, never_wrong.low) == (np.inf, pytest.approx(7, abs=0.5))


def test_the_coverage_curve_calibration_and_brier_score_match_scikit_learn():
    rng = np.random.default_rng(0)
    stated = rng.uniform(0.4, 1, 400).round(2)  # with ties, which no threshold can split
    right = rng.random(400) < stated
    precision, _, _ = metrics.precision_recall_curve(right, stated)
    passed, accuracy = statistics.coverage_curve(stated, right)
    assert (passed[-1], accuracy) == (400, pytest.approx(precision[-2::-1]))
    observed, means = calibration_curve(right, stated, n_bins=8, strategy="quantile")
    bins = statistics.reliability(stated, right, np.arange(400), 8)
    assert np.array([(mean, seen.value) for mean, seen, _ in bins]) == pytest.approx(np.c_[means, observed])
    probabilities, labels = rng.dirichlet([1, 1, 1], 50), rng.choice(3, 50)
    by_class = [metrics.brier_score_loss(labels == at, probabilities[:, at]) for at in range(3)]
    assert statistics.brier_score(probabilities, labels) == pytest.approx(sum(by_class))


def test_anova_and_tukey_on_a_worked_example_count_each_subject_once():
    groups = [[24.5, 23.5, 26.4, 27.1, 29.9], [28.4, 34.2, 29.5, 32.2, 30.1], [26.1, 28.3, 24.3, 26.2, 27.8]]
    repeated = np.ravel(groups).repeat(2) + np.tile([-1, 1], 15)
    found = analyze_variance(subject_means(repeated, np.arange(3).repeat(10), np.arange(15).repeat(2)))
    expected = stats.f_oneway(*groups)
    assert (found.f_ratio, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.freedom == (2, 12)
    assert [(pair.first, pair.second) for pair in found.pairs] == [(0, 1), (0, 2), (1, 2)]
    assert np.array([(pair.difference, pair.low, pair.high, pair.p_value) for pair in found.pairs]) == (
        pytest.approx(
            np.array(
                [(4.6, 0.951, 8.249, 0.014), (0.26, -3.389, 3.909, 0.98), (-4.34, -7.989, -0.691, 0.02)]
            ),
            abs=1e-3,
        )
    )
    assert analyze_variance({0: np.ones(3), 1: np.ones(3)}) is None
    assert analyze_variance({0: np.arange(3.0), 1: np.ones(1)}) is None


def test_a_subsample_keeps_every_subject_and_rare_class():
    groups = np.repeat(np.arange(41), [2000, *[10] * 39, 3])
    labels = (groups == 40).astype(int)
    kept = spread_over_subjects(labels, groups, 100)
    assert len(kept) <= 105
    assert np.bincount(groups[kept]).max() == 3
    assert len(set(groups[kept])) == 41


def test_a_share_is_never_rounded_to_all_or_none():
    shares = (0, 1e-7, 0.004, 0.5, 0.996, 0.9996, 0.9999999, 1)
    assert list(map(percent, shares)) == ["0%", "0.01%", "0.4%", "50%", "99.6%", "99.96%", "99.99%", "100%"]
