"""How often the drift alarm fires on fresh simulated subjects, when nothing has changed but how many are sick."""

import tempfile
from pathlib import Path

import numpy as np

from models.analysis.drift import DriftState
from models.analysis.manifest import TrainOptions
from models.records.samples import Photo
from tests.benchmarks import filter_robustness
from tests.benchmarks.timing import report
from tests.training.spectrum.cohorts import as_cohort
from training.fit.drift import TESTS_BETWEEN_FALSE_ALARMS
from training.fit.train import train
from training.simulate.spectrum import simulate_cohort

STUDY = True
MODELS = 10
SPECTRA, PHOTOS = 3000, 600  # fresh subjects: for each mix of classes, and in all
MIXES = {
    "all healthy": (1, 0, 0, 0),
    "2% sick": (0.78, 0.2, 0.01, 0.01),
    "even": (0.25, 0.25, 0.25, 0.25),
    "all early": (0, 0, 1, 0),
    "all advanced": (0, 0, 0, 1),
}


def main():
    spectrum()
    photos()


def count_alarms(model, records):
    """The sums start again after each alarm."""
    state, alarms = DriftState(), 0
    for record in records:
        state = state.after(model.bundle.drift, record)
        if state.in_doubt:
            state, alarms = DriftState(), alarms + 1
    return alarms


def show(what, alarms, tests):
    rate = alarms * TESTS_BETWEEN_FALSE_ALARMS / tests
    report(f"{what}: {alarms} alarms in {tests:,} tests; per 5,000", rate, at_most=1, unit="")


def spectrum():
    with tempfile.TemporaryDirectory() as folder:
        cohorts = (as_cohort(Path(folder, str(seed)), simulate_cohort(seed)) for seed in range(MODELS))
        models = [train(cohort, TrainOptions()).model for cohort in cohorts]
    for seed, (mix, shares) in enumerate(MIXES.items(), 1000):
        # In the simulator's order, where 20 chips in a row share a lot, so tests are not independent.
        fresh = [sample for sample, _ in simulate_cohort(seed, [round(SPECTRA * share) for share in shares])]
        alarms = [count_alarms(model, model.analyze(fresh)) for model in models]
        show(f"spectra, {mix} {alarms}", sum(alarms), MODELS * len(fresh))


def photos():
    model = train(filter_robustness.training_cohort("simulator"), TrainOptions()).model
    pictures = (filter_robustness.take("simulator", 1000, subject) for subject in range(PHOTOS))
    records = [model.analyze([Photo(np.asarray(picture))])[0] for picture in pictures]
    show("photos, even", count_alarms(model, records), PHOTOS)
    # Photos are slow to simulate, so each grade's are drawn again and again.
    rng = np.random.default_rng(0)
    for grade in range(4):
        series = [records[at] for at in rng.choice(np.arange(grade, PHOTOS, 4), 50_000)]
        show(f"photos, all D{grade}, redrawn", count_alarms(model, series), len(series))
