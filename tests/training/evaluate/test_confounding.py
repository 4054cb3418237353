from datetime import date, timedelta

import numpy as np
import pytest

from tests.training.evaluate.made import assess
from training.evaluate.factors import read_factors

RNG = np.random.default_rng(0)
SUBJECTS = np.arange(60)
ILL = (SUBJECTS >= 30).astype(int)  # sorted by class, as people's tables are
AGES = (RNG.normal(42, 6, 60) + 22 * ILL).round().astype(int)


def standings(metadata, repeats=3):
    """Against a model that is right for 85% of subjects."""
    guesses = np.where(SUBJECTS % 20 < 3, 1 - ILL, ILL)
    columns = {name: np.repeat(cells, len(ILL) * repeats // len(cells)) for name, cells in metadata.items()}
    found = assess(
        ILL.repeat(repeats), guesses.repeat(repeats), groups=SUBJECTS.repeat(repeats), metadata=columns
    )
    return {item.column: item.standing for item in found.confounding.predictors} if found.confounding else {}


@pytest.mark.parametrize(
    "cells",
    [
        AGES,
        [f"{age} y" for age in AGES],
        [f"{age},5" for age in AGES],
        ["unknown" if at % 15 == 0 else age for at, age in enumerate(AGES)],
        RNG.normal(4 * ILL, 1).round(4),  # no two alike, yet no identifier
        np.where(ILL, RNG.choice([-9, 9], 60), 0) + RNG.normal(size=60),  # the ill are at both ends
        np.where(ILL, "ward", "clinic"),
        2 * (SUBJECTS % 30 // 5) + ILL,  # batch numbers that alternate between the classes
        np.where(ILL, RNG.normal(size=60).astype(str), ""),  # recorded for the ill alone
        *(
            [(date(2024, 1, 1) + timedelta(days=int(at))).strftime(form) for at in SUBJECTS]
            for form in (
                "%Y-%m-%d",
                "%Y-%m-%dT09:30:00Z",
                "%d.%m.%y",
                "%m/%d/%Y 9:30 AM",
                "%d-%b-%y",
                "%B %d, %Y",
            )
        ),
    ],
)
def test_a_column_that_gives_the_label_away_is_found(cells):
    assert standings({"column": cells}) == {"column": "rival"}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("name", [f"P{at}" for at in SUBJECTS]),
        ("tube", [f"T-{at}" for at in range(180)]),
        ("tube", np.arange(180) + 1),
        ("tube", 1000 * (1 + ILL) + SUBJECTS),
        ("tube", 10 * SUBJECTS),
        ("tube", [f"{at}a" for at in SUBJECTS]),
        ("patient_id", np.sort(RNG.choice(10**6, 60, replace=False))),
        ("sampleid", np.sort(RNG.choice(10**6, 180, replace=False))),
        ("instrument", ["QE Pro"] * 60),
    ],
)
def test_identifiers_and_constants_raise_no_alarm(name, cells):
    assert standings({name: cells}) == {}


def test_a_shared_identifier_such_as_a_devices_is_still_checked():
    assert standings({"device_id": 1001 + ILL}) == {"device_id": "rival"}


def test_a_weaker_link_is_told_from_a_rival():
    labels = np.arange(400) % 2
    smoker = np.random.default_rng(0).random(400) < np.where(labels, 0.65, 0.3)
    (predictor,) = assess(labels, labels, metadata={"smoker": smoker}).confounding.predictors
    assert predictor.standing == "linked"
    assert predictor.balanced_accuracy == pytest.approx((smoker[1::2].mean() + 1 - smoker[::2].mean()) / 2)


def test_columns_that_only_predict_together_are_found():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    metadata = {f"measure {at}": rng.normal(labels * 0.9).round(1) for at in range(8)}
    guesses = np.where(rng.random(600) < 0.9, labels, 1 - labels)
    found = assess(labels, guesses, metadata=metadata).confounding
    assert [item.column for item in found.predictors if item.standing == "rival"] == [None]


def test_unrelated_columns_seldom_raise_an_alarm_even_beside_a_useless_model():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(150):
        columns = {"age": rng.integers(20, 80, 60), "sex": rng.choice(2, 60), "batch": rng.choice(12, 60)}
        alarms += set(standings(columns).values()) != {"unrelated"}
    assert alarms <= 3


def test_levels_are_in_order_and_few():
    cells = {
        "flow": ["30", "9", "100", ""] * 25,
        "age": [*map(str, range(20, 69)), ""] * 2,
        "site": [f"site {min(at, 20)}" for at in range(25)] * 4,
    }
    flow, age, site = (factor.levels() for factor in read_factors(cells, np.arange(100)))
    assert (flow[0], flow[1][:4].tolist()) == (["9", "30", "100", "(blank)"], [1, 0, 2, 3])
    assert age[0] == ["20 to 32", "33 to 44", "45 to 56", "57 to 68", "(blank or other)"]
    assert (len(site[0]), site[0][-1], "site 20" in site[0]) == (12, "(10 others)", True)
