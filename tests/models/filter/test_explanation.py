import json

import numpy as np
import pytest

from models.assays.filter.explanation import against_first_test, compare
from models.records.explanation import Explanation

HEALTHY = np.linspace(1.2, 1.6, 32)


def changed(tile, factor, dose=0.0):
    dimensions = HEALTHY.copy()
    dimensions[tile] *= factor
    return compare(dimensions + dose, HEALTHY, "healthy")


@pytest.mark.parametrize(
    ("tile", "place"), [(0, (1, 2, "upper left")), (12, (3, 3, "centre")), (21, (4, 6, "middle right"))]
)
def test_the_changed_tile_is_named_whatever_the_dose(tile, place):
    explanation = changed(tile, 0.8, dose=0.2)
    row, column, name = place
    assert explanation.region.to_json() == {"row": row, "column": column, "name": name, "ratio": 0.8}
    assert explanation.summary == f"Most changed: {name}, dimension -20% against the healthy reference."
    ratios = [ratio for line in explanation.ratio for ratio in line]
    assert (ratios.count(1), ratios.count(None), explanation.ratio[row - 1][column - 1]) == (31, 4, 0.8)


def test_a_repeat_test_shows_only_what_changed_since_the_first():
    first = Explanation.from_text(changed(0, 0.5).to_text())
    later = HEALTHY.copy()
    later[[0, 31]] *= (0.5, 0.9)
    explanation = against_first_test(compare(later, HEALTHY, "healthy"), first)
    assert (explanation.reference, explanation.region.name) == ("first_test", "lower right")
    assert explanation.region.ratio == pytest.approx(0.9, abs=0.002)
    assert against_first_test(first, first).summary == "No tile differs from the first test."


def test_an_empty_reference_tile_has_no_ratio():
    explanation = compare(HEALTHY, np.r_[0, HEALTHY[1:]], "healthy")
    assert json.loads(explanation.to_text())["ratio"][0][1] is None
    assert "empty" in explanation.summary
