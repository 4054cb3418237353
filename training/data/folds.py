"""Cross-validation folds that keep each subject on one side."""

import numpy as np

from models.records.samples import Ints

_DEALS = 20


def subject_folds(labels: Ints, groups: Ints, seed: int, count: int = 5) -> Ints:
    """The fold of each test, numbered from 0 with none empty; fewer than `count` if groups are few.

    Each class's groups are shuffled and dealt out in turn, so every fold is trained on every class that
    has two groups. A group with several labels is dealt with its rarest.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    has_label = np.zeros((group_of.max() + 1, labels.max() + 1), bool)
    has_label[group_of, labels] = True
    stratum = np.where(has_label, has_label.sum(axis=0), np.inf).argmin(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    dealt = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    fold_of_group = np.empty_like(dealt)
    fold_of_group[dealt] = np.arange(len(dealt)) % count
    return fold_of_group[group_of]


def block_folds(labels: Ints, groups: Ints, blocks: Ints, seed: int, count: int = 5) -> Ints | None:
    """Folds that keep whole blocks, such as sites, on one side. A group must lie within one block.

    None if they cannot be dealt so that every fold is trained on two subjects of every class.
    """
    for attempt in range(_DEALS):
        folds = subject_folds(labels, blocks, seed + attempt * _DEALS, count)
        if subjects_left(labels, groups, folds).min() >= 2:
            return folds
    return None


def subjects_left(labels: Ints, groups: Ints, folds: Ints) -> Ints:
    """(folds, classes): how many subjects each fold is trained on."""
    held = np.zeros((folds.max() + 1, labels.max() + 1), np.int64)
    np.add.at(held, tuple(np.unique(np.c_[folds, labels, groups], axis=0).T[:2]), 1)
    return np.asarray(held.sum(axis=0) - held)
