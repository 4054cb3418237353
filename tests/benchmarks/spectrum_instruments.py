"""Unseen subjects' spectra as another instrument would give them: accuracy, the promise, and the drift alarm."""

import sys
from dataclasses import replace

import numpy as np

from models.analysis.manifest import TrainOptions
from models.assays.recipe import Features
from tests.benchmarks._cohorts import MAIN, public_cohort
from tests.benchmarks._drift import tests_until_alarm
from tests.benchmarks.timing import report
from tests.training.spectrum.cohorts import TOLERATED, UNTRAINED, dim, subset
from training.data.folds import subject_folds
from training.fit.train import train

STUDY = True
SPLITS = 3
CHANGES = {"unchanged": lambda spectrum: spectrum.counts, **TOLERATED, **UNTRAINED, "1% of the light": dim}


def main(splits=SPLITS):
    for name in MAIN:
        study(name, public_cohort(name), splits)


def study(name, cohort, splits):
    tests = {change: [] for change in CHANGES}  # (record, label, whether the likeliest class is right)
    alarms = {change: [] for change in CHANGES}
    for seed in range(splits):
        folds = subject_folds(cohort.labels, cohort.groups, seed)
        for fold in np.unique(folds):
            model = train(subset(cohort, folds != fold), TrainOptions(seed=seed)).model
            unseen = subset(cohort, folds == fold)
            spectra = [entry.load() for entry in unseen.entries]
            # Changing a saturated spectrum would hide its level top, which no instrument does.
            sound = np.array([isinstance(item, Features) for item in model.bundle.recipe.extract(spectra)])
            spectra, labels = (
                [each for each, ok in zip(spectra, sound, strict=True) if ok],
                unseen.labels[sound],
            )
            for change, apply in CHANGES.items():
                records = model.analyze([replace(each, counts=apply(each)) for each in spectra])
                tests[change] += [
                    (record, cohort.classes[label], cohort.classes[label] in model.bundle.negative)
                    for record, label in zip(records, labels, strict=True)
                ]
                alarms[change].append(tests_until_alarm(model, records, unseen.groups[sound]))
    print(f"\n{name}: per cent of spectra; an invalid one counts as wrong")
    print(f"{'':22} right invalid finding missed flagged  first alarm (median)")
    right = {}
    for change, found in tests.items():
        right[change] = 100 * np.mean([likeliest(record) == label for record, label, _ in found])
        ill = {label for _, label, is_well in found if not is_well}
        shares = [
            np.mean([record.outcome == "invalid" for record, *_ in found]),
            np.mean([bool(record.finding) for record, *_ in found]),
            max(np.mean([r.finding == "negative" for r, label, _ in found if label == each]) for each in ill),
            np.mean([record.finding == "positive" for record, _, is_well in found if is_well]),
        ]
        figures = "".join(f"{100 * share:8.1f}" for share in shares)
        print(f"{change:22}{right[change]:6.1f}{figures}  {np.median(alarms[change]):.0f}")
    worst = min(right[change] for change in TOLERATED)
    report("  largest fall under a tolerated change", right["unchanged"] - worst, at_most=3, unit=" points")


def likeliest(record):
    return record.probabilities and max(record.probabilities, key=record.probabilities.get)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
