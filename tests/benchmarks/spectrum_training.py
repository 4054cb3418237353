"""The default `train`, as a whole process, beside RamanSPy and a nested grid search of an SVM."""

import tempfile
from pathlib import Path

from models.io.cohort_writer import write_cohort
from tests.benchmarks import _spectrum_peer as peer
from tests.benchmarks.timing import compare, real_data, report, time_process
from training.simulate.spectrum import simulate_cohort


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bundle = folder / "model.zip"

        def simulated(subjects):
            return write_cohort(folder / str(subjects), simulate_cohort(1, [subjects // 4] * 4))

        def ours(cohort, repeats=1):
            return time_process("breathprint-lab", "train", cohort, "--out", bundle, repeats=repeats)

        cohorts = {"Train on 130 simulated spectra": (write_cohort(folder / "paper", simulate_cohort(1)), 3)}
        if data := real_data():
            cohorts |= {
                f"Train on {name}": (data / "cohorts" / f"{name}.csv", repeats)
                for name, repeats in (("serum_covid", 3), ("saliva_neuro", 1))
            }
        for work, (cohort, repeats) in cohorts.items():
            theirs = time_process(
                "python", peer.__file__, "train", cohort, folder / "svm.onnx", repeats=repeats
            )
            compare(work, ours(cohort, repeats).seconds, theirs.seconds, times_better=2)
        usual, large = ours(simulated(2000)), ours(simulated(20_000))
        report("Train on 2,000 simulated spectra", usual.seconds)
        report("Train on 20,000", large.seconds, at_most=12 * usual.seconds)
        report("Train on 20,000, memory", large.peak_mb, at_most=4000, unit="MB")
        report("Default bundle", bundle.stat().st_size / 1e6, at_most=1, unit="MB")
