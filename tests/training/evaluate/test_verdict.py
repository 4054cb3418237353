from dataclasses import replace

import numpy as np

from models.analysis.manifest import Evaluation
from tests.training.evaluate.made import assess
from training.evaluate.verdict import judge

LABELS = np.arange(200) % 2
SEX = {"sex": np.arange(200) // 2 % 2}


def warnings(assessment):
    return {warning.code: warning.message for warning in judge(assessment).warnings}


def wrong_at(places):
    return np.where(np.isin(np.arange(200), places), 1 - LABELS, LABELS)


def test_a_sound_evaluation_has_no_worry_and_gives_its_figures():
    outcomes = ["refer"] * 36 + ["invalid"] * 4 + ["result"] * 160
    verdict = judge(assess(LABELS, wrong_at(range(196, 200)), outcomes=outcomes, metadata=SEX), 0.1)
    assert verdict.warnings == []
    assert (
        verdict.headline
        == "Results are right 98% of the time (plausibly 94% to 99.0%), and 80% of samples get one."
    )
    said = " ".join(verdict.lines())
    assert "200 samples from 200 subjects" in said
    assert "18% are referred and 2% are invalid" in said
    assert "Of 100 samples that are not well, 2 got the result well." in said
    assert "Where 10% of those tested are ill, 81% " in said  # 0.078 ÷ (0.078 + 0.018)


def test_calling_everyone_healthy_is_chance_however_accurate():
    labels = (np.arange(600) < 24).astype(int)
    assessment = assess(labels, np.zeros(600, int), metadata={"sex": np.arange(600) % 2})
    verdict = judge(assessment)
    assert assessment.result_accuracy.value == 0.96
    assert verdict.headline == "This model is no better than chance."
    assert (
        dict(verdict.warnings)["mistaken_class"]
        == "100% of the 24 samples of ill got a wrong result: 24 as well."
    )
    assert "can give the result ill, but no sample here got it" in dict(verdict.warnings)["unconfirmed"]


def test_a_missed_target_is_in_the_headline_and_told_from_luck():
    narrowly, clearly = (assess(LABELS, wrong_at(range(count)), metadata=SEX) for count in (22, 60))
    assert "short of the 90% target" in judge(narrowly).headline
    assert "within what luck" in warnings(narrowly)["missed_target"]
    assert "Luck cannot" in warnings(clearly)["missed_target"]


def test_confounding_overrides_good_figures():
    verdict = judge(assess(LABELS, LABELS, metadata={"site": LABELS}))
    assert "confounding" in verdict.headline
    assert [warning.code for warning in verdict.warnings] == ["confounding"]
    assert "“site”" in verdict.warnings[0].message


def test_invalid_samples_worry_when_many_or_when_of_one_class():
    assert "many_invalid" in warnings(assess(LABELS, LABELS, outcomes=["invalid"] * 20 + ["result"] * 180))
    rare = (np.arange(200) < 20).astype(int)
    assert (
        "30% of ill"
        in warnings(assess(rare, rare, outcomes=["invalid"] * 6 + ["result"] * 194))["many_invalid"]
    )
    nothing = judge(assess(LABELS, LABELS, outcomes=["invalid"] * 200, metadata=SEX), 0.1)
    assert nothing.headline.startswith("No sample is valid")


def test_subjects_are_counted_rather_than_samples():
    assert (
        "well has 5 and ill has 5"
        in warnings(assess(LABELS, LABELS, groups=np.arange(200) % 10))["few_subjects"]
    )


def test_a_site_where_the_model_fails_is_named():
    site = np.where(np.arange(200) < 30, "north", "south")
    assert (
        "“site” is north"
        in warnings(assess(LABELS, wrong_at(range(16)), metadata={"site": site}))["weak_subgroup"]
    )
    assert warnings(assess(LABELS, wrong_at(np.arange(16) * 11), metadata={"site": site})) == {}


def test_what_the_model_was_like_in_training_is_carried_over():
    good = assess(LABELS, wrong_at(range(16)), outcomes=["refer"] * 120 + ["result"] * 80)
    training = Evaluation(
        accuracy=0.99, accuracy_interval=(0.98, 1), answered_classes=("well",), target_accuracy=0.9
    )
    cases = replace(good.cases, bundle=replace(good.cases.bundle, evaluation=training, simulated=True))
    found = warnings(good.of_new_cohort(cases, good.overlap))
    assert set(found) == {"simulated", "no_metadata", "never_answered", "low_coverage", "worse_than_training"}
