"""How well any method could grade the sparse dots of `filter_robustness`, where counting noise sets the limit.

The ideal observer is told where every dot fell and how the painter draws each grade. It needs no photo and no
training, and gives the grade of highest likelihood.
"""

import numpy as np
from scipy.special import logsumexp

from tests.benchmarks.filter_robustness import TEST_SEED, TESTING, take
from tests.models.filter.painter import GRADES, draw_density

STUDY = True
DRAWS, SIDE = 2000, 128  # subjects that each grade's likelihood is averaged over; cells across the disc


def log_densities():
    """(grades, draws, cells)."""
    x, y = np.meshgrid(*[(np.arange(SIDE, dtype=np.float32) + 0.5) * 2 / SIDE - 1] * 2, indexing="ij")
    rng, inside = np.random.default_rng(0), np.hypot(x, y).ravel() < 0.99
    densities = np.array(
        [[draw_density(grade, rng)(x, y).ravel() for _ in range(DRAWS)] for grade in range(len(GRADES))]
    )
    return np.log(densities / densities[..., inside].sum(axis=2, keepdims=True))


def main():
    table, truth = log_densities(), np.arange(TESTING) % len(GRADES)
    for dose in (1, 0.5):
        dots = (take("sparse", TEST_SEED, subject, dose).info["dots"] for subject in range(TESTING))
        counts = np.array(
            [np.histogram2d(*each, SIDE, [[-1, 1]] * 2)[0].ravel() for each in dots], np.float32
        )
        likelihoods = logsumexp(table @ counts.T, axis=1)
        sureness = np.exp(likelihoods.max(axis=0) - logsumexp(likelihoods, axis=0))
        right = likelihoods.argmax(axis=0) == truth
        for least in (0, 0.6, 0.75, 0.9):
            answered = sureness >= least
            print(
                f"dose × {dose}, referring below p = {least}: "
                f"{(right & answered).mean():.1%} right, {(~right & answered).mean():.1%} wrong"
            )
