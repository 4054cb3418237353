"""The screening promise, on synthetic scores where fresh subjects are free and the truth is known."""

import numpy as np
import pytest
from crepes import ConformalClassifier
from scipy import stats

from models.analysis.decision import Decision, Policy, Screening
from training.fit.findings import conformal_threshold, finding_thresholds, subjects_needed
from training.fit.floor import floor_of, student_quantile
from training.fit.thresholds import Evidence, Promise
from training.metrics.confidence import beats_chance, ranks_sick_higher


def asked(negative=(0,), below=None, above=None):
    return Screening(
        negative=negative, sensitivity=0.95, specificity=0.95, negative_below=below, positive_above=above
    )


def draw(rng, subjects, means, tests_each=3):
    """Log-odds of disease, with each test's class and subject. Class 0 is the well."""
    labels = np.repeat(np.arange(len(subjects)), subjects)
    groups = np.repeat(np.arange(len(labels)), tests_each)
    own = rng.normal(np.array(means)[labels], 0.8)
    return rng.normal(own[groups], 0.6), labels[groups], groups


@pytest.mark.parametrize(
    ("subjects", "promise"), [(19, 0.95), (38, 0.95), (39, 0.95), (57, 0.8), (400, 0.99)]
)
def test_with_one_test_each_the_threshold_is_that_of_crepes(subjects, promise):
    rng = np.random.default_rng(subjects)
    scores = rng.normal(size=subjects).round(2)  # with ties
    new = np.r_[scores, rng.normal(size=2000) * 2]
    p_values = ConformalClassifier().fit(-scores).predict_p(-new[:, None], smoothing=False)[:, 0]
    threshold = conformal_threshold(scores, np.arange(subjects), promise)
    assert ((new < threshold) == (p_values <= 1 - promise + 1e-12)).all()


def test_with_several_tests_each_it_is_the_highest_that_keeps_the_risk_bound():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(70), rng.integers(1, 9, 70))
    scores = rng.normal(size=70)[groups] + rng.normal(size=len(groups))

    def risk(threshold):
        return (sum((scores[groups == subject] < threshold).mean() for subject in range(70)) + 1) / 71

    assert conformal_threshold(scores, groups, 0.9) == max(at for at in scores if risk(at) <= 0.1 + 1e-12)


def test_the_subjects_needed_are_the_fewest_whose_bound_can_hold():
    assert [subjects_needed(promise) for promise in (0.8, 0.9, 0.95, 0.97, 0.99)] == [4, 9, 19, 33, 99]


@pytest.mark.parametrize("subjects", [(19, 19, 19), (400, 20, 25), (25, 60, 300)])
@pytest.mark.parametrize("signal", [0.5, 2, 5])
def test_each_class_is_missed_and_the_well_are_flagged_at_most_as_promised(subjects, signal):
    rng, means, errors = np.random.default_rng(1), (0, signal / 2, 2 * signal), []
    for _ in range(100):
        log_odds, labels, groups = draw(rng, subjects, means)
        below, above = finding_thresholds(log_odds, labels, groups, (0,), 0.95, 0.9)
        errors.append([stats.norm.sf(above), *stats.norm.cdf(below - np.array(means[1:]))])
    assert (np.mean(errors, axis=0) <= [0.1, 0.05, 0.05]).all()


def test_a_small_site_is_not_hidden_by_a_large_one():
    rng = np.random.default_rng(2)
    log_odds, labels, groups = draw(rng, (500, 500), (0, 4), 1)
    local = groups % 100 == 0
    log_odds[local & (labels == 1)] -= 4
    assert finding_thresholds(log_odds, labels, groups, (0,), 0.95, 0.95)[0] > log_odds[local][-5:].max()
    below, _ = finding_thresholds(log_odds, labels, groups, (0,), 0.95, 0.95, local.astype(int))
    assert below <= log_odds[local][-5:].min()


def test_easier_variants_do_not_loosen_the_thresholds():
    log_odds, labels, groups = draw(np.random.default_rng(3), (60, 60), (0, 1))
    alone = finding_thresholds(log_odds, labels, groups, (0,), 0.9, 0.9)
    below, above = finding_thresholds(np.stack([log_odds, labels * 8 - 4]), labels, groups, (0,), 0.9, 0.9)
    assert below <= alone[0] and above >= alone[1]


def test_a_sample_in_the_gap_between_separate_classes_gets_no_finding():
    log_odds, labels, groups = draw(np.random.default_rng(4), (40, 40), (-9, 9))
    below, above = finding_thresholds(log_odds, labels, groups, (0,), 0.95, 0.95)
    assert -8 < below < -5 and 5 < above < 8


@pytest.mark.parametrize("count", [5, 20, 60, 500])
def test_the_floor_refers_few_samples_like_the_held_out_ones(count):
    rng = np.random.default_rng(5)
    referred = np.mean([stats.norm.cdf(floor_of(rng.normal(size=count))) for _ in range(300)])
    assert 0.004 < referred < 0.025


@pytest.mark.parametrize("freedom", [1, 2, 5, 40, 41, 1000, 200_000])
def test_students_quantile_is_that_of_scipy(freedom):
    assert student_quantile(0.99, freedom) == pytest.approx(stats.t.ppf(0.99, freedom), rel=1e-5)


def test_the_floor_neither_follows_one_odd_sample_nor_refers_a_whole_subgroup():
    usual = np.random.default_rng(5).normal(10, 1, 100)
    assert floor_of(np.append(usual, 0)) > 7
    assert floor_of(np.append(usual, usual[:10] - 7)) < 4


@pytest.mark.parametrize(("unsure_sick", "is_raised"), [(0, True), (12, False)])
def test_the_floor_raises_a_threshold_only_if_hardly_any_held_out_test_lay_below_it(unsure_sick, is_raised):
    rng = np.random.default_rng(5)
    labels, groups = np.repeat([0, 1], 100), np.arange(200)
    log_odds = rng.normal(np.r_[[-6] * (100 + unsure_sick), [6] * (100 - unsure_sick)], 1)
    _, above = finding_thresholds(log_odds, labels, groups, [0], 0.95, 0.95)
    assert above > 2 if is_raised else above == -conformal_threshold(-log_odds[:100], groups[:100], 0.95)


def test_findings_do_not_need_the_negative_classes_to_differ():
    labels = np.repeat(np.arange(8), [4] * 7 + [20])
    scores = np.random.default_rng(9).normal(np.outer(labels == 7, np.arange(8) == 7) * 20.0)
    scores[np.arange(28), labels[:28]] -= 9  # as cross-validation does to small classes that are alike
    evidence = Evidence(scores[None] - 9 * (np.arange(8) == 7), labels, np.arange(48), "none")
    policy = evidence.policy(Promise(0.95, asked(tuple(range(7)))))
    assert (set(policy.min_log_odds), policy.screening.findings) == ({None}, ("positive", "negative"))


@pytest.mark.parametrize("subjects", [(50, 50), (190, 20)])
def test_meaningless_scores_get_no_finding(subjects):
    rng = np.random.default_rng(6)
    for _ in range(40):
        log_odds, labels, groups = draw(rng, subjects, (0, 0))
        evidence = Evidence(np.c_[-log_odds, log_odds][None], labels, groups, "full")
        assert not evidence.policy(Promise(0.95, asked())).screening.findings


def test_telling_the_sick_apart_from_each_other_is_no_ground_for_a_finding():
    rng = np.random.default_rng(7)
    labels = np.repeat([0, 1, 2], 60)
    looks_like = np.where(labels == 0, rng.integers(1, 3, 180), labels)
    scores = rng.normal(4 * np.eye(3)[looks_like] * [0, 1, 1])
    policy = Evidence(scores[None], labels, np.arange(180), "none").policy(Promise(0.6, asked()))
    assert any(policy.min_log_odds) and not policy.screening.findings


def test_the_rank_test_is_scipys_with_room_for_the_luck_of_folds():
    scores, labels, groups = draw(np.random.default_rng(8), (30, 45), (0, 0.7), 1)
    test = stats.mannwhitneyu(scores[30:], scores[:30], alternative="greater", use_continuity=False)
    level = stats.norm.sf(stats.norm.isf(test.pvalue) / 1.3)
    assert [ranks_sick_higher(scores, labels == 1, groups, level * by) for by in (0.99, 1.01)] == [
        False,
        True,
    ]


def test_guessing_four_batches_right_is_luck_unless_each_holds_both_classes():
    groups = np.arange(200)
    labels = groups // 100
    assert not beats_chance(labels, labels, groups, blocks=groups // 50)
    assert beats_chance(labels, labels, groups, blocks=groups % 4)


def test_a_label_comes_only_with_its_own_finding():
    policy = Policy(1.0, (0.0,) * 4, (0.0, None, 0.0, 0.0), asked((0, 1), -2.0, -1.0))
    cases = [
        ([9, 0, 0, 0], Decision("negative", 0)),
        ([9, 9, 0, 0], Decision("negative")),  # a tie among the well does not matter
        ([0, 0, 9, 0], Decision("positive", 2)),
        ([9, 0, 8.5, 0], Decision("positive")),  # likeliest to be well, but not enough to be cleared
        ([9, 0, 7.5, 0], Decision(code="uncertain")),
        ([9, 0, 9, 0], Decision(code="tie")),
    ]
    scores, expected = zip(*cases, strict=True)
    assert policy.decide(policy.believe(np.array(scores))) == list(expected)


def test_a_noisy_test_must_pass_by_its_doubt_and_an_unsupported_finding_is_never_given():
    both, flags_only = (
        Policy(2.0, (0.0, 0.0), (0.0, 0.0), asked((0,), below, 1.0)) for below in (-1.0, None)
    )
    belief = both.believe(np.array([[0, 1.0], [1, 0], [50, 0]]))
    assert [decision.code for decision in both.decide(belief, 0.6)] == ["uncertain", "uncertain", None]
    assert [decision.code for decision in flags_only.decide(belief)] == [None, "unsupported", "unsupported"]
