"""Real samples from another site or instrument than the model's: bench to clinic, and microscope to handheld."""

from collections import Counter

import numpy as np

from models.analysis.manifest import TrainOptions
from models.io.readers.options import ReadOptions
from tests.benchmarks._drift import tests_until_alarm
from tests.benchmarks.timing import real_data, report
from tests.training.spectrum.cohorts import subset
from training.data.cohort import read_cohort
from training.data.merge import merge_cohorts
from training.fit.train import train

STUDY = True
SEEDS = range(5)
LOCAL_SPECTRA_A_CLASS = 5


def main():
    bacteria(*map(read, ("bacteria_bench", "bacteria_clinical")))
    standards(*map(read, ("standards_microscope", "standards_handheld")))


def read(name):
    return read_cohort(real_data() / "sites" / f"{name}.csv", ReadOptions(rows_are_subjects=True))


def analyze(model, cohort):
    """The records, and whether each has the right label."""
    records = model.analyze([entry.load() for entry in cohort.entries])
    return records, [
        each.label == cohort.classes[at] for each, at in zip(records, cohort.labels, strict=True)
    ]


def answered(records):
    return [record.outcome == "result" for record in records]


def bacteria(bench, clinic):
    figures = []
    for seed in SEEDS:
        trained = train(bench, TrainOptions(seed=seed))
        records, right = analyze(trained.model, clinic)
        shares = (
            np.mean(answered(trained.held_out)),
            np.mean(answered(records)),
            sum(right) / sum(answered(records)),
        )
        figures.append([*(100 * np.array(shares)), tests_until_alarm(trained.model, records, clinic.groups)])
    at_bench, at_clinic, right, alarm = np.mean(figures, axis=0)
    report("held-out bench spectra not answered", 100 - at_bench, at_most=10, unit="%")
    report("clinical isolates answered, alarm off", at_clinic, unit="%")
    report("  those results that are wrong", 100 - right, at_most=10, unit="%")
    report("  tests until the alarm (median)", alarm, at_most=30, unit="")


def standards(microscope, handheld):
    model = train(microscope, TrainOptions()).model
    records, _ = analyze(model, handheld)
    print("handheld spectra, microscope's model:", dict(Counter(each.code or "result" for each in records)))
    report("  tests until the alarm (median)", tests_until_alarm(model, records, handheld.groups), unit="")
    right, given, alarms = [], [], []
    for seed in SEEDS:
        rng, is_local = np.random.default_rng(seed), np.zeros(len(handheld.labels), bool)
        for label in range(len(handheld.classes)):
            is_local[rng.choice(np.flatnonzero(handheld.labels == label), LOCAL_SPECTRA_A_CLASS, False)] = (
                True
            )
        model = train(merge_cohorts([microscope, subset(handheld, is_local)]), TrainOptions(seed=seed)).model
        others = subset(handheld, ~is_local)
        records, found = analyze(model, others)
        right += found
        given += answered(records)
        alarms.append(tests_until_alarm(model, records, others.groups))
    report(
        "with five a class added: others with no right label", 100 - 100 * np.mean(right), at_most=5, unit="%"
    )
    report("  with a wrong label", 100 * (np.mean(given) - np.mean(right)), unit="%")
    print("  tests until an alarm (median, by seed):", *alarms)
