"""Rebuilds models/demo from the simulators: `make demo-data`. Name an assay to rebuild that one only."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from models.analysis.manifest import TrainOptions
from models.demo import FOLDER, demo_bundle
from models.io.cohort_writer import write_cohort, write_sample
from models.io.files import write_atomically
from models.io.readers.options import ReadOptions
from models.records.samples import Assay, Sample
from training.data.cohort import read_cohort
from training.evaluate.fitness import with_verdict
from training.fit.train import train
from training.simulate import filter as filter_simulator
from training.simulate import spectrum as spectrum_simulator

Simulate = Callable[[int], Iterable[tuple[Sample, Mapping[str, str]]]]
SIMULATORS: dict[Assay, Simulate] = {
    "filter": filter_simulator.demo_cohort,
    "spectrum": spectrum_simulator.demo_cohort,
}
OPTIONS = {"filter": TrainOptions(), "spectrum": TrainOptions(negative=("healthy", "benign"))}
TRAINING_SEED, SAMPLE_SEED = 0, 1


def rebuild(assay: Assay, simulate: Simulate) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cohort = read_cohort(write_cohort(Path(scratch), simulate(TRAINING_SEED)), ReadOptions())
        trained, _, verdict = with_verdict(train(cohort, OPTIONS[assay]))
    write_atomically(demo_bundle(assay), trained.data)
    print(*verdict.lines(), sep="\n")
    shutil.rmtree(FOLDER / assay, ignore_errors=True)
    (FOLDER / assay).mkdir()
    # The first new subject of each class, whatever the model makes of it.
    wanted = set(cohort.classes)
    for sample, columns in simulate(SAMPLE_SEED):
        if columns["label"] in wanted:
            wanted.remove(columns["label"])
            write_sample(FOLDER / assay / columns["label"], sample)
        if not wanted:
            break


if __name__ == "__main__":
    for name, simulator in SIMULATORS.items():
        if name in (sys.argv[1:] or SIMULATORS):
            rebuild(name, simulator)
