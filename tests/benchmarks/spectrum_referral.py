"""What the default model answers, refers and refuses, on subjects that it never saw."""

from collections import Counter
from dataclasses import replace

import numpy as np

from models.analysis.manifest import TrainOptions
from models.records.samples import Spectrum
from tests.benchmarks._cohorts import ALL, MAIN, public_cohort
from tests.benchmarks.timing import report
from tests.training.spectrum.cohorts import JUNK, subset
from training.data.folds import subject_folds
from training.fit.train import train

STUDY = True
REPEATS = 10
TARGET = 0.9


def main():
    cohorts = {name: public_cohort(name) for name in ALL}
    for name, cohort in cohorts.items():
        promise(name, cohort)
    for name in MAIN:
        shuffled(name, cohorts[name])
    for name in (*MAIN, "sers_proteins", "marine_bacteria"):
        bad_input(name, cohorts)


def held_out(cohorts):
    """Each cohort in turn, with a new split: the records of its held-out tests, and whether each is right."""
    extracted, records, right = None, [], []
    for seed, cohort in enumerate(cohorts):
        trained = train(cohort, TrainOptions(target_accuracy=TARGET, seed=seed), extracted)
        extracted = trained.extracted
        records += trained.held_out
        right += [
            record.label == cohort.classes[at]
            for record, at in zip(trained.held_out, cohort.labels, strict=True)
        ]
    return records, np.array(right)


def promise(name, cohort):
    records, right = held_out([cohort] * REPEATS)
    answered = np.array([record.outcome == "result" for record in records])
    print(f"\n{name}")
    percent("  given a result", answered, at_most=5 if name == "skin_diabetes" else None)
    if answered.any():
        percent("  results that are wrong", ~right[answered], at_most=10 if name in MAIN else None)
    # A spectrum that the detector clipped is not sound.
    sound = [
        record for record in records if "cut off at its highest" not in record.message or name not in MAIN
    ]
    percent("  sound spectra called invalid", [record.outcome == "invalid" for record in sound], at_most=3)
    print("  invalid:", dict(Counter(record.code for record in records if record.outcome == "invalid")))


def shuffled(name, cohort):
    rng = np.random.default_rng(0)
    subjects = cohort.groups.max() + 1
    own = cohort.labels[np.unique(cohort.groups, return_index=True)[1]]
    skewed = (np.arange(subjects) < round(0.05 * subjects)).astype(int)
    for how, labels, classes in (("evenly", own, cohort.classes), ("95 to 5", skewed, ("healthy", "ill"))):
        records, _ = held_out(
            replace(cohort, classes=classes, labels=rng.permutation(labels)[cohort.groups])
            for _ in range(REPEATS)
        )
        answered = [record.outcome == "result" for record in records]
        percent(f"{name}, labels shuffled {how}: given a result", answered, at_most=5)


def bad_input(name, cohorts):
    cohort, rng = cohorts[name], np.random.default_rng(0)
    folds = subject_folds(cohort.labels, cohort.groups, 0)
    junk, foreign, changed, lost = [], [], [], []
    for fold in np.unique(folds):
        model = train(subset(cohort, folds != fold), TrainOptions(target_accuracy=TARGET)).model
        unseen = [entry.load() for entry in subset(cohort, folds == fold).entries]
        axis = unseen[0].shift_cm1
        for spoil in JUNK.values():
            junk += model.analyze([Spectrum(axis, spoil(each.counts, rng)) for each in unseen])
        for other in ALL:
            if other != name:  # on the model's axis, or most would fail the range check at once
                loaded = (entry.load() for entry in cohorts[other].entries[fold::5])
                foreign += model.analyze(
                    [Spectrum(axis, np.interp(axis, each.shift_cm1, each.counts[0])[None]) for each in loaded]
                )
        before = model.analyze(unseen)
        for error_cm1 in (-2, 2):
            after = model.analyze([Spectrum(axis + error_cm1, each.counts) for each in unseen])
            pairs = [(old.label, new.label) for old, new in zip(before, after, strict=True) if old.label]
            changed += [new not in (None, old) for old, new in pairs]
            lost += [new is None for _, new in pairs]
    print(f"\n{name}")
    report(
        f"  results among {len(junk)} junk spectra", sum(bool(r.label) for r in junk), at_most=0.5, unit=""
    )
    percent("  junk that is not invalid", [record.outcome != "invalid" for record in junk])
    percent("  other cohorts' spectra given a result", [bool(record.label) for record in foreign], at_most=5)
    if changed:
        percent("  results changed by an axis error of 2 cm⁻¹", changed, at_most=2)
        percent("  results withheld after it", lost)


def percent(work, flags, at_most=None):
    report(work, 100 * np.mean(flags), at_most=at_most, unit="%")
