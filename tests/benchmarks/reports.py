"""`train --report` beside `train`, and `evaluate --report`, as whole processes."""

import tempfile
from pathlib import Path

from models.io.cohort_writer import write_cohort
from tests.benchmarks.timing import real_data, report, time_process
from training.simulate import filter as filter_simulator
from training.simulate.spectrum import simulate_cohort


def time_reports(name, cohort, folder):
    """`evaluate` is given the training cohort again, which is as much work as a new one."""
    bundle, page = folder / "model.bundle", folder / "report.html"
    alone = time_process("breathprint-lab", "train", cohort, "--out", bundle, repeats=1)
    report(f"Train on {name}", alone.seconds)
    cost = time_process("breathprint-lab", "train", cohort, "--out", bundle, "--report", page, repeats=1)
    report("  with a report", cost.seconds)
    report("  against training alone", cost.seconds / alone.seconds, at_most=2.5, unit="×")
    report("  memory", cost.peak_mb, unit="MB")
    report("  file", page.stat().st_size / 1e6, at_most=10, unit="MB")
    cost = time_process("breathprint-lab", "evaluate", bundle, cohort, "--report", page, repeats=1)
    report("  evaluate and report", cost.seconds)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_reports("130 simulated spectra", write_cohort(folder / "paper", simulate_cohort(1)), folder)
        if data := real_data():
            for cohort in ("serum_covid", "saliva_neuro"):
                time_reports(cohort, data / f"cohorts/{cohort}.csv", folder)
        time_reports(
            "240 simulated photos", write_cohort(folder / "photos", filter_simulator.demo_cohort(1)), folder
        )
        time_reports(
            "20,000 simulated spectra", write_cohort(folder / "large", simulate_cohort(1, [5000] * 4)), folder
        )
