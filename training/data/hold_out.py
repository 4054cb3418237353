"""Which sites, devices, batches or lots validation holds out whole. Each value of such a column is a block."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.errors import InputError
from models.records.identity import code_key, fold
from models.records.samples import Bools, Ints
from training.data.cohort import Cohort, is_blank
from training.data.folds import block_folds, subjects_left
from training.data.merge import COHORT_COLUMN

BLOCK_COLUMNS = ("site", "device", "instrument", "batch", "lot")  # in order of preference: the widest first
MAX_STRAYS = 0.2  # share of tests that may lie outside their subject's usual block
MIN_LEFT = 1 / 3  # of each class, for every fold to train on, if the column is to be chosen unasked


class HoldOut(NamedTuple):
    column: str
    blocks: Ints  # by test


def choose_hold_out(cohort: Cohort, sound: Bools, asked: str | None, seed: int) -> HoldOut | None:
    """For the `sound` tests; None to hold out subjects only. Raises InputError if `asked` cannot be followed."""
    if asked is None:
        for column in BLOCK_COLUMNS:
            blocks = _blocks(cohort, sound, column, seed) if column in cohort.metadata else ""
            if not isinstance(blocks, str) and _leaves_enough(cohort, sound, blocks, seed):
                return HoldOut(column, blocks)
        return None
    if fold(asked) == "subject":
        return None
    named = [name for name in cohort.metadata if fold(name) == fold(asked)]
    if not named:
        others = ", ".join(["subject", *cohort.metadata])
        raise InputError(f"--hold-out {asked}: the cohort has no such column, only {others}")
    if isinstance(blocks := _blocks(cohort, sound, named[0], seed), str):
        raise InputError(f"--hold-out {asked}: {blocks}")
    return HoldOut(named[0], blocks)


def why_not_held_out(cohort: Cohort, sound: Bools, seed: int) -> str | None:
    """For a cohort of which nothing was held out by default: what to do about a column that looks as if it could be."""
    for column, cells in cohort.metadata.items():
        is_alike = set(BLOCK_COLUMNS) & set(re.findall("[a-z]+", fold(column)))
        if is_alike and len({code_key(cell) for cell in cells if not is_blank(cell)}) > 1:
            if not isinstance(blocks := _blocks(cohort, sound, column, seed), str):
                return (
                    f"To see how the model does at a new “{column}”, give --hold-out {shlex.quote(column)}."
                )
            if column in BLOCK_COLUMNS:
                return f"“{column}” could not be held out: {blocks}."
    return None


def numbered(cells: Sequence[str]) -> Ints:
    return np.unique([code_key(cell) for cell in cells], return_inverse=True)[1]


def _blocks(cohort: Cohort, sound: Bools, column: str, seed: int) -> Ints | str:
    """Each sound test's block, or why the column cannot be held out. A subject goes with their usual block."""
    cells = cohort.metadata[column]
    if blank := [entry.source for entry, cell in zip(cohort.entries, cells, strict=True) if is_blank(cell)]:
        return f"that column is blank in {len(blank):,} of the samples, such as {blank[0]}"
    labels, groups, own = cohort.labels[sound], cohort.groups[sound], numbered(cells)[sound]
    pairs, counts = np.unique(np.c_[groups, own], axis=0, return_counts=True)
    usual = dict(pairs[np.argsort(counts, kind="stable")].tolist())  # the commonest comes last, and stays
    blocks = np.array([usual[group] for group in groups.tolist()])
    if (blocks != own).mean() > MAX_STRAYS:
        return (
            f"the same subjects were tested under several values of {column}, so none can be held out whole"
        )
    if block_folds(labels, groups, blocks, seed) is None:
        spread = subjects_left(labels, groups, blocks).min(axis=0)
        return (
            f"nearly every subject of {cohort.classes[spread.argmin()]} has the same {column}, so a model "
            "trained without it could not learn that class"
        )
    return blocks


def _leaves_enough(cohort: Cohort, sound: Bools, blocks: Ints, seed: int) -> bool:
    """Whether each fold's model is enough like the final one, and has seen some of every cohort."""
    labels, groups = cohort.labels[sound], cohort.groups[sound]
    folds = block_folds(labels, groups, blocks, seed)
    assert folds is not None
    if cohort.merged:
        cohorts = np.unique(numbered(cohort.metadata[COHORT_COLUMN])[sound], return_inverse=True)[1]
        if not subjects_left(cohorts, groups, folds).all():
            return False
    subjects = np.bincount(np.unique(np.c_[labels, groups], axis=0)[:, 0])
    return bool((subjects_left(labels, groups, folds) >= MIN_LEFT * subjects).all())
