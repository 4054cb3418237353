"""The small commands and the simulators, as whole processes."""

import tempfile
from pathlib import Path

from models.demo import demo_samples
from tests.benchmarks.timing import report, time_process


def main():
    photo = demo_samples("filter")[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for work, words in {
            "breathprint --help": ("breathprint", "--help"),
            "breathprint-lab --help": ("breathprint-lab", "--help"),
            "analyze, one photo": ("breathprint", "analyze", "--model", "demo", photo),
            "fractal, one photo": ("breathprint-lab", "fractal", photo),
            "demo": ("breathprint", "demo", "--out", folder / "screens"),
        }.items():
            report(work, time_process(*words).seconds)
        for subjects in (130, 2000, 20_000):
            words = ("simulate", "spectrum", folder / str(subjects), "--subjects", subjects)
            report(
                f"simulate spectrum, {subjects:,}", time_process("breathprint-lab", *words, repeats=1).seconds
            )
