"""The exact mean number of tests until a CUSUM alarm, from its Markov chain (Brook and Evans, 1972)."""

import numpy as np

STEPS = 20  # to one unusual test; every allowance is a whole number of them


def mean_run_length(chart, unusual_share):
    down, count = round(chart.allowance * STEPS), int(np.ceil(chart.limit * STEPS - 1e-9))
    moves, states = np.zeros((count, count + STEPS)), np.arange(count)
    moves[states, np.maximum(states - down, 0)] += 1 - unusual_share
    moves[states, states + STEPS - down] += unusual_share
    # A share of zero would never end, and a tiny one is beyond the solver's precision.
    return np.linalg.solve(np.eye(count) * (1 + 1e-12) - moves[:, :count], np.ones(count))[0]
