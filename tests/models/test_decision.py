import numpy as np
import pytest
from scipy import special, stats

from models.analysis.decision import Policy
from models.records.record import Record

OPEN = Policy(1.0, (0.0, 0.0, 0.0), (0.0, 2.0, None))


def test_probabilities_and_certainty_match_scipy():
    scores = np.random.default_rng(0).normal(size=(50, 3)) * 3
    belief, expected = OPEN.believe(scores), special.softmax(scores, axis=1)
    assert np.exp(belief.log_probabilities) == pytest.approx(expected)
    assert belief.certainty() == pytest.approx(-np.log(stats.entropy(expected, axis=1)))


def test_certainty_keeps_rising_after_the_probability_saturates_and_is_capped():
    certainty = OPEN.believe(
        np.array([[gap - 7000.0, -7000.0, -9000.0] for gap in (50, 100, 5000)])
    ).certainty()
    assert certainty == pytest.approx([50 - np.log(51), 100 - np.log(101), 700])


def test_each_class_has_its_own_threshold_and_a_tie_is_never_the_first_class():
    scores = np.array([[2.0, 0, 0], [0, 2, 0], [0, 5, 0], [0, 0, 50], [9, 9, 0]])
    codes = [decision.code for decision in OPEN.decide(OPEN.believe(scores))]
    assert codes == [None, "uncertain", None, "unsupported", "tie"]


@pytest.mark.parametrize(
    "fields",
    [{"outcome": "refer", "label": "healthy", "code": "tie"}, {"outcome": "result"}, {"outcome": "fault"}],
)
def test_a_record_cannot_mix_up_labels_and_codes(fields):
    with pytest.raises(ValueError, match="only a result"):
        Record(assay="filter", message="", model=None, simulated=False, **fields)
