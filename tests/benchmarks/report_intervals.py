"""Whether the stated intervals and the verdict can be believed, on saliva_neuro.

Each split trains on two thirds of the subjects and evaluates the bundle on the rest. The held-out accuracy has an
error of its own, so it should fall inside the stated interval less often than 95%; it is the interval of the
difference between the two that should hold 0 in 95% of splits.
"""

import math
from dataclasses import replace
from operator import attrgetter

import numpy as np

from models.analysis.manifest import TrainOptions
from tests.benchmarks._cohorts import public_cohort
from training.data.folds import subject_folds
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.overlap import Overlap
from training.evaluate.verdict import judge
from training.evaluate.warnings import find_warnings
from training.fit.train import train

STUDY = True
SPLITS = 30
SHUFFLES = 30
NOISE_TRIALS = 300
ADVICE_SEEDS = 3
TARGET = 0.9


def subset(cohort, keep):
    places = np.flatnonzero(keep)
    lists = {
        name: [getattr(cohort, name)[at] for at in places] for name in ("entries", "subjects", "fingerprints")
    }
    return replace(cohort, **lists, labels=cohort.labels[keep], groups=cohort.groups[keep])


def agrees(stated, found):
    """Whether the 95% interval of their difference holds 0."""
    if found.value < stated.value:
        stated, found = found, stated
    return found.value - stated.value <= math.hypot(stated.high - stated.value, found.value - found.low)


def splits(cohort):
    pairs, unfit = {"accuracy": [], "screening.auc": []}, np.zeros(2, int)
    for seed in range(SPLITS):
        held = subject_folds(cohort.labels, cohort.groups, 1000 + seed, 3) == 0
        seen, unseen = subset(cohort, ~held), subset(cohort, held)
        trained = train(seen, TrainOptions(target_accuracy=TARGET, seed=seed))
        stated = Assessment.of_training(seen, trained)
        found = Assessment.of_new_cohort(Cases.analyzed(unseen, trained.model), Overlap.none(int(held.sum())))
        for name, both in pairs.items():
            if all(pair := (attrgetter(name)(stated), attrgetter(name)(found))):
                both.append(pair)
        unfit += [
            "missed_target" in {item.code for item in judge(each).objections} for each in (stated, found)
        ]
    print(f"Called unfit for a missed target: {unfit[0]} by train and {unfit[1]} by evaluate, of {SPLITS}")
    for name, both in pairs.items():
        if not both:
            print(f"{name}: no split has it on both sides")
            continue
        stated, found = np.array(both).transpose(1, 0, 2)
        low, high = stated[:, 1], stated[:, 2]
        print(
            f"{name}, {len(both)} splits: stated {stated[:, 0].mean():.1%} ({low.mean():.1%} to {high.mean():.1%}), "
            f"held out {found[:, 0].mean():.1%}; the two agree in {sum(agrees(*pair) for pair in both)}; "
            f"held out is under the stated interval in {(found[:, 0] < low).sum()} and over it in "
            f"{(found[:, 0] > high).sum()}; the stated interval holds the held-out mean in "
            f"{((low <= found[:, 0].mean()) & (found[:, 0].mean() <= high)).sum()}",
            flush=True,
        )


def shuffles(cohort):
    """Labels are dealt anew to the subjects; then the true labels get random metadata."""
    _, first, subject_of = np.unique(cohort.groups, return_index=True, return_inverse=True)
    rng = np.random.default_rng(0)
    balanced, called, silent = [], 0, 0
    for seed in range(SHUFFLES):
        shuffled = replace(cohort, labels=rng.permutation(cohort.labels[first])[subject_of])
        trained = train(shuffled, TrainOptions(target_accuracy=TARGET, seed=seed))
        codes = {warning.code for warning in find_warnings(Assessment.of_training(shuffled, trained))}
        balanced.append(trained.model.bundle.evaluation.balanced_accuracy)
        called, silent = called + ("chance" in codes), silent + ("refers_everything" in codes)
    print(
        f"{SHUFFLES} shuffles: balanced accuracy {np.mean(balanced):.1%} ± {np.std(balanced):.1%} (chance is 33.3%); "
        f"{called} are called no better than chance, and {silent} refer everything",
        flush=True,
    )
    trained = train(cohort, TrainOptions(target_accuracy=TARGET))
    alarms = dict.fromkeys(("confounding", "imbalance", "weak_subgroup"), 0)
    for _ in range(NOISE_TRIALS):
        spans = {"age": (20, 90), "sex": (0, 2), "site": (0, 4), "batch": (0, 12)}
        columns = {
            name: rng.integers(*span, len(first)).astype(str)[subject_of].tolist()
            for name, span in spans.items()
        }
        assessment = Assessment.of_training(replace(cohort, metadata=columns), trained)
        for code in {warning.code for warning in find_warnings(assessment)} & set(alarms):
            alarms[code] += 1
    print(f"{NOISE_TRIALS} draws of four random metadata columns raise: {alarms}")


def advice():
    """What the verdict advises, beside what following it gives with other folds."""
    serum, saliva = public_cohort("serum_covid"), public_cohort("saliva_neuro")
    for seed in range(ADVICE_SEEDS):
        other = Assessment.of_training(serum, train(serum, TrainOptions(seed=seed))).better_negative
        negative = tuple(serum.classes[label] for label in other.negative)
        found = train(serum, TrainOptions(seed=100 + seed, negative=negative)).model.bundle.evaluation
        print(f"serum_covid, negative {negative}: {other.coverage:.1%} advised, {found.coverage:.1%} found")
        most = Assessment.of_training(saliva, train(saliva, TrainOptions(seed=seed))).pooling_gains[-1]
        found = train(
            saliva, TrainOptions(seed=100 + seed, acquisitions=most.acquisitions)
        ).model.bundle.evaluation
        print(
            f"saliva_neuro, {most.acquisitions} acquisitions: accuracy {most.accuracy.value:.1%} advised, "
            f"{found.accuracy:.1%} found",
            flush=True,
        )


def main():
    cohort = public_cohort("saliva_neuro")
    cohort = subset(
        cohort, np.arange(len(cohort.labels)) % 4 == 0
    )  # all 70 subjects, in a quarter of the time
    splits(cohort)
    shuffles(cohort)
    advice()
