import numpy as np
import pytest

from training.evaluate.baselines import BASELINES, predict_with_each


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_finds_a_faint_column_among_loud_ones(name):
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    rows = rng.normal(0, 100, (120, 4))
    rows[:, 0] = rng.normal(labels, 0.1)
    guesses = predict_with_each([BASELINES[name]], 0, rows[:80], labels[:80], np.arange(80) // 4, rows[80:])[
        :, 0
    ]
    assert (guesses == labels[80:]).mean() > 0.9
