"""Cross-validation folds that keep each subject on one side."""

import numpy as np

from models.records.samples import Ints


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
