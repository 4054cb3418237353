import re
from dataclasses import replace

import numpy as np
import pytest

from models.analysis.manifest import Evaluation
from tests.training.evaluate.made import assess
from training.evaluate.against import compare_models
from training.evaluate.conditions import screened_for
from training.evaluate.verdict import judge
from training.evaluate.verdict_json import verdict_json

LABELS = np.arange(200) % 2
BOTH = ["positive", "negative"]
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
        == "Fit to deploy for research. It can answer well or ill. 80% of samples get a result."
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
    assert assessment.label_accuracy.value == 0.96
    assert verdict.headline == "Not fit to deploy. It is wrong more often than it promises."
    assert "chance" in warnings(assessment)
    assert (
        warnings(assessment)["mistaken_class"]
        == "100% of the 24 samples of ill got a wrong result: 24 as well."
    )
    assert "can give the result ill, but no sample here got it" in warnings(assessment)["unconfirmed"]


def test_a_missed_target_makes_a_model_unfit_only_beyond_luck():
    narrowly, clearly = (assess(LABELS, wrong_at(range(count)), metadata=SEX) for count in (22, 60))
    assert (judge(narrowly).fit, judge(clearly).fit) == (True, False)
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
    assert nothing.headline == "Not fit to deploy. No sample is valid."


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


def test_findings_are_counted_with_their_referrals():
    # Of 100 ill: 60 positive, 36 referred, 4 negative. Of 100 well: 5 positive, 25 referred, 70 negative.
    labels, guesses = np.repeat([1, 0], 100), np.repeat([1, 1, 0, 1, 0, 0], [60, 36, 4, 5, 25, 70])
    outcomes = np.repeat(["result", "refer", "result"] * 2, [60, 36, 4, 5, 25, 70]).tolist()
    assessment = assess(labels, guesses, outcomes=outcomes, metadata=SEX, findings=BOTH)
    verdict = judge(assessment, 0.1)
    assert verdict.headline.startswith(
        "Fit to deploy for research. It can answer positive (ill) or negative (well)."
    )
    assert (
        "Of 1,000 such people, 105 would be flagged (60 with the disease), 261 would be referred "
        "(36 with the disease) and 4.0 with the disease would be missed."
    ) in verdict.summary
    # Wilson's upper limits are 11.2% for 5 of 100, and 9.8% for 4 of 100.
    assert re.search(
        r"up to 10\d without the disease could be flagged and up to (9\.\d|10) with", verdict.summary[-1]
    )
    ratios = verdict_json(assessment, verdict)["findings"]["likelihood_ratios"]
    assert {answer: ratio["value"] for answer, ratio in ratios.items()} == pytest.approx(
        {"positive": 12, "referred": 36 / 25, "negative": 4 / 70}
    )


def test_a_figure_that_could_not_have_been_otherwise_is_not_shown():
    outcomes = np.where(LABELS, "result", "refer").tolist()
    assessment = assess(LABELS, LABELS, outcomes=outcomes, metadata=SEX, findings=["positive"])
    verdict = judge(assessment, 0.1)
    assert "only positive (ill), so it clears nobody" in verdict.headline
    assert not re.search("negative|missed", " ".join(verdict.summary))
    assert assessment.screening.sick.shares["negative"] is None
    assert screened_for(assessment.cases)[0].detect(assessment.cases, 0.1).sensitivity is None


def test_one_class_that_is_missed_makes_a_model_unfit_whatever_the_others_do():
    labels = np.repeat([0, 1, 2], [100, 180, 20])
    verdict = judge(assess(labels, np.where(np.arange(300) >= 290, 0, labels), findings=BOTH))
    assert [item.code for item in verdict.objections] == ["missed_target"]
    assert "50.0% of the 20 valid samples of worse were called negative" in verdict.objections[0].message


def test_warnings_judge_what_the_device_would_say_by_subgroup_and_by_answer():
    # The likeliest class is right about as often for both sexes, but women's results are the wrong ones.
    places = np.arange(200)
    sex, wrong = np.where(places < 100, "F", "M"), (places < 8) | (places >= 192)
    outcomes = np.where((places < 10) | ((places >= 100) & (places < 190)), "result", "refer").tolist()
    found = warnings(assess(LABELS, wrong_at(places[wrong]), outcomes=outcomes, metadata={"sex": sex}))
    assert (
        found["weak_subgroup"]
        == "Where “sex” is F, only 20% of 10 results are right, against 100% for the others."
    )
    labels = np.repeat([0, 1], [6, 194])
    found = warnings(assess(labels, (places >= 14).astype(int)))
    assert "The answer well was wrong 8 of the 14 times" in found["unreliable_answer"]
    assert "missed_target" not in found


def test_a_column_that_gives_one_class_away_is_confounding():
    labels = np.arange(240) % 3
    found = warnings(assess(labels, labels, metadata={"site": labels == 2}))
    assert "“site” alone predicts who is worse" in found["confounding"]
    assert "imbalance" not in found


def test_a_model_of_labels_is_compared_by_the_findings_that_they_imply():
    screening, older = assess(LABELS, LABELS, findings=BOTH), assess(LABELS, wrong_at(range(1, 40, 2)))
    found = compare_models(screening.cases, older.cases)
    assert (found.changed, found.figures["missed"].first, found.figures["missed"].second) == (20, 0, 0.2)
    assert found.figures["auc"].difference.value == pytest.approx(0.1)


def test_a_site_that_gets_no_results_is_named():
    outcomes = ["invalid"] * 30 + ["result"] * 170
    cohorts = np.where(np.arange(200) < 30, "east", "west")
    verdict = judge(assess(LABELS, LABELS, outcomes=outcomes, metadata={"cohort": cohorts}, findings=BOTH))
    said = " ".join(verdict.lines())
    assert "read the warnings" in verdict.headline
    assert "Where “cohort” is east, only 0% of samples got a result (100% were invalid)" in said
    assert "85% are called positive, 0% are referred, 15% are invalid and 0%" in said
