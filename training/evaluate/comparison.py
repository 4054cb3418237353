"""Other methods and settings, fitted and judged on the model's own folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from models.records.samples import Floats, Ints
from training.evaluate.baselines import BASELINES, predict_with_each
from training.evaluate.cases import NONE, Cases
from training.workers import run_jobs

_WORTH_WORKERS = 700  # tests times methods; under this, starting other processes takes longer than the work
MAX_BASELINE_TESTS = 2000  # fitted in a fold; a kernel's cost grows with the square

# From training rows, their labels and groups, and unseen rows, to the labels of those. Picklable.
Method = Callable[[Floats, Ints, Ints, Floats], Ints]


@dataclass(frozen=True, eq=False)
class Comparison:
    guesses: list[Ints | None]  # by method; None if it cannot be fitted to so few tests
    thinned: bool  # some fold had more tests than were fitted


def spread_over_subjects(labels: Ints, groups: Ints, limit: int) -> Ints:
    """The places of at most about `limit` tests: each class's share, from as many subjects as possible."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_subject = shuffled[np.argsort(groups[shuffled], kind="stable")]
    turn = np.empty(len(labels), int)
    turn[by_subject] = np.arange(len(labels)) - np.searchsorted(groups[by_subject], groups[by_subject])
    order = shuffled[np.argsort(turn[shuffled], kind="stable")]
    quotas = np.maximum(np.bincount(labels) * limit // len(labels), 5)  # a rare class must not vanish
    return np.sort(np.concatenate([order[labels[order] == at][:quota] for at, quota in enumerate(quotas)]))


def thin(cases: Cases, limit: int) -> Cases:
    return cases.take(np.isin(np.arange(len(cases)), spread_over_subjects(cases.labels, cases.groups, limit)))


def compare_baselines(cases: Cases) -> Comparison:
    """In the order of BASELINES."""
    seed = cases.bundle.card.options.seed
    method = partial(predict_with_each, list(BASELINES.values()), seed)
    found = cross_validate(cases.only_valid, [method], MAX_BASELINE_TESTS, "Fitting the baselines")
    (table,) = found.guesses
    guesses = [None] * len(BASELINES) if table is None else list(table.T)
    return Comparison([None if each is None or NONE in each else each for each in guesses], found.thinned)


def cross_validate(cases: Cases, methods: Sequence[Method], limit: int, title: str) -> Comparison:
    """`cases` are all valid. Each method is fitted to at most `limit` tests of the other folds."""
    # A filter has thousands of features, on which single precision halves the time.
    rows, labels, groups = cases.mean_rows.astype(np.float32), cases.labels, cases.groups
    folds = [cases.folds == fold for fold in np.unique(cases.folds)]
    parts = []
    for held in folds:
        seen = np.flatnonzero(~held)[spread_over_subjects(labels[~held], groups[~held], limit)]
        parts.append((rows[seen], labels[seen], groups[seen], rows[held]))
    jobs = [(method, *part) for method in methods for part in parts]
    is_quick = len(methods) * len(cases) < _WORTH_WORKERS
    done = iter(map(_predict, jobs) if is_quick else run_jobs(_predict, jobs, title))
    order = np.argsort(np.argsort(cases.folds, kind="stable"))  # from the folds' order back to the tests'
    guesses: list[Ints | None] = []
    for _ in methods:
        fitted = [part for part in islice(done, len(folds)) if part is not None]
        guesses.append(np.concatenate(fitted)[order] if len(fitted) == len(folds) else None)
    return Comparison(guesses, any((~held).sum() > limit for held in folds))


def _predict(job: tuple[Method, Floats, Ints, Ints, Floats]) -> Ints | None:
    method, *arrays = job
    try:
        return method(*arrays)  # type: ignore[arg-type]
    except (ValueError, IndexError):  # scikit-learn's ways of saying that there are too few rows
        return None
