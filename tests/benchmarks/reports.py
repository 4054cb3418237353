"""`train --report` and `evaluate --report` as whole processes. The target is for two cores, and this has one."""

import tempfile
from pathlib import Path

from models.io.cohort_writer import write_cohort
from tests.benchmarks.timing import real_data, report, time_process
from training.simulate import filter as filter_simulator
from training.simulate.spectrum import simulate_cohort


def time_reports(name, cohort, folder, at_most=None):
    """`evaluate` is given the training cohort again, which is as much work as a new one."""
    bundle, page = folder / "model.bundle", folder / "report.html"
    commands = {
        "Train and report": ("train", cohort, "--out", bundle),
        "Evaluate and report": ("evaluate", bundle, cohort),
    }
    for work, words in commands.items():
        cost = time_process("breathprint-lab", *words, "--report", page, repeats=1)
        report(f"{work} on {name}", cost.seconds, at_most=at_most)
        report("  memory", cost.peak_mb, unit="MB")
        report("  file", page.stat().st_size / 1e6, at_most=10, unit="MB")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_reports("130 simulated spectra", write_cohort(folder / "paper", simulate_cohort(1)), folder)
        if data := real_data():
            time_reports("saliva_neuro", data / "cohorts/saliva_neuro.csv", folder, at_most=120)
        time_reports(
            "240 simulated photos", write_cohort(folder / "photos", filter_simulator.demo_cohort(1)), folder
        )
        time_reports(
            "20,000 simulated spectra", write_cohort(folder / "large", simulate_cohort(1, [5000] * 4)), folder
        )
