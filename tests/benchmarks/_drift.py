"""Running the drift alarm over records."""

import numpy as np

from models.analysis.drift import first_alarm


def tests_until_alarm(model, records, subjects, orders=25, tests=200):
    """The median over random series of tests, or infinity. The subjects are few, so they are drawn again."""
    rng, counts = np.random.default_rng(0), []
    weights = 1 / np.bincount(subjects)[subjects]
    for _ in range(orders):
        series = rng.choice(len(records), tests, p=weights / weights.sum())
        counts.append(first_alarm(model.bundle.drift, [records[at] for at in series]) or np.inf)
    return np.median(counts)
