"""What the default spectrum model finds, refers and refuses, on subjects that it never saw."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.analysis.manifest import TrainOptions
from models.records.samples import Spectrum
from tests.benchmarks._cohorts import ALL, MAIN, public_cohort
from tests.benchmarks.timing import report
from tests.training.spectrum.cohorts import JUNK, as_cohort, subset
from training.data.folds import subject_folds
from training.fit.train import train
from training.metrics.confidence import subject_weights
from training.simulate.spectrum import simulate_cohort

STUDY = True
REPEATS = 10
# Cohort, options, and the per cent of tests that may be left without a finding.
QUESTIONS = [
    ("simulated", TrainOptions(negative=("healthy", "benign")), 5),
    ("ten simulated", TrainOptions(negative=("healthy", "benign")), None),
    ("serum_covid", TrainOptions(), 45),
    ("serum_covid", TrainOptions(negative=("Healthy", "Suspected")), 22),
    ("saliva_neuro", TrainOptions(), 80),
    ("skin_diabetes", TrainOptions(), None),
]


def main():
    cohorts = {name: public_cohort(name) for name in ALL}
    with tempfile.TemporaryDirectory() as scratch:
        simulated = [as_cohort(Path(scratch, str(seed)), simulate_cohort(seed)) for seed in range(REPEATS)]
    splits = {name: [cohort] * REPEATS for name, cohort in (cohorts | {"simulated": simulated[0]}).items()}
    for name, options, most in QUESTIONS:
        promise(name, splits.get(name, simulated), options, most)
    for name in MAIN:
        shuffled(name, cohorts[name])
    for name in (*MAIN, "sers_proteins", "marine_bacteria"):
        bad_input(name, cohorts)


def held_out(cohorts, options):
    """Each cohort in turn, with a new split: its held-out records, their classes and weights, and the negatives."""
    records, classes, weights, right = [], [], [], []
    for seed, cohort in enumerate(cohorts):
        trained = train(cohort, replace(options, seed=seed))
        records += trained.held_out
        classes += [cohort.classes[label] for label in trained.cohort.labels]
        right += (trained.log_probabilities.argmax(axis=1) == cohort.labels)[trained.folds >= 0].tolist()
        weights += subject_weights(trained.cohort.groups).tolist()
    return records, np.array(classes), np.array(weights), right, trained.model.bundle.negative


def promise(name, cohorts, options, most):
    records, classes, weights, right, negative = held_out(cohorts, options)
    findings, labels = np.array([(record.finding, record.label) for record in records]).T
    print(f"\n{name}; negative: {', '.join(negative)}; {options.acquisitions or 1} a test")
    percent("  sound tests whose likeliest class is right", right)
    percent("  without a finding", [finding is None for finding in findings], at_most=most)
    percent("  invalid", [record.outcome == "invalid" for record in records])
    is_well = np.isin(classes, negative)
    percent("  the well called positive", findings[is_well] == "positive", weights[is_well], at_most=5)
    for sick in np.unique(classes[~is_well]):
        own = classes == sick
        percent(f"  {sick} called negative", findings[own] == "negative", weights[own], at_most=5)
    percent("  with a label", labelled := np.array([label is not None for label in labels]))
    if labelled.any():
        percent("  labels that are wrong", (labels != classes)[labelled], at_most=5)


def shuffled(name, cohort):
    rng = np.random.default_rng(0)
    subjects = cohort.groups.max() + 1
    own = cohort.labels[np.unique(cohort.groups, return_index=True)[1]]
    skewed = (np.arange(subjects) < round(0.05 * subjects)).astype(int)
    for how, labels, classes in (("evenly", own, cohort.classes), ("95 to 5", skewed, ("healthy", "ill"))):
        drawn = [
            replace(cohort, classes=classes, labels=rng.permutation(labels)[cohort.groups])
            for _ in range(REPEATS)
        ]
        records = held_out(drawn, TrainOptions())[0]
        answered = [record.outcome == "result" for record in records]
        percent(f"{name}, labels shuffled {how}: given a result", answered, at_most=0.01)


def bad_input(name, cohorts):
    cohort, rng = cohorts[name], np.random.default_rng(0)
    folds = subject_folds(cohort.labels, cohort.groups, 0)
    junk, foreign, changed, lost = [], [], [], []
    for fold in np.unique(folds):
        model = train(subset(cohort, folds != fold), TrainOptions()).model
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
            pairs = [(said(old), said(new)) for old, new in zip(before, after, strict=True) if said(old)]
            changed += [new not in (None, old) for old, new in pairs]
            lost += [new is None for _, new in pairs]
    print(f"\n{name}")
    report(
        f"  results among {len(junk)} junk spectra", sum(bool(said(r)) for r in junk), at_most=0.5, unit=""
    )
    percent("  junk that is not invalid", [record.outcome != "invalid" for record in junk])
    percent("  other cohorts' spectra given a result", [bool(said(record)) for record in foreign], at_most=5)
    if changed:
        percent("  results changed by an axis error of 2 cm⁻¹", changed, at_most=2)
        percent("  results withheld after it", lost)


def said(record):
    return record.finding or record.label


def percent(work, flags, weights=None, at_most=None):
    report(work, 100 * np.average(flags, weights=weights), at_most=at_most, unit="%")
