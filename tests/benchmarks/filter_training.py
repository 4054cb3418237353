"""The default `train` on painted photos of 1 MP, as a whole process on one core: beside 0.2.0, then on more."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.timing import compare, report, time_process
from tests.models.filter.painter import GRADES, STYLES, paint
from tests.releases.released import Released
from training.workers import run_jobs

STUDY = True
USUAL, LARGE = 300, 3000


def save(folder, subject):
    grade = subject % len(GRADES)
    paint(STYLES["sparse"], grade, subject).save(folder / f"{subject}.jpg", quality=90)
    return f"{subject},{GRADES[grade]},{subject}.jpg\n"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = run_jobs(partial(save, folder), range(LARGE), "Painting")
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        table, bundle = folder / "cohort.csv", folder / "model.zip"

        def ours(count):
            table.write_text("subject,label,file\n" + "".join(rows[:count]))
            return time_process("breathprint-lab", "train", table, "--out", bundle, repeats=1)

        usual = ours(USUAL)
        released, began = Released(folder), time.perf_counter()
        released.run(f"breathprint-lab train {table} --out {folder / 'released.zip'}")
        peer_s = time.perf_counter() - began
        compare(f"Train on {USUAL} photos; peer 0.2.0", usual.seconds, peer_s, times_better=2.5)
        report(f"Train on {USUAL} photos, memory", usual.peak_mb, unit="MB")
        large = ours(LARGE)
        report(f"Train on {LARGE:,} photos", large.seconds, at_most=12 * usual.seconds)
        report(f"Train on {LARGE:,} photos, memory", large.peak_mb, at_most=1000, unit="MB")
