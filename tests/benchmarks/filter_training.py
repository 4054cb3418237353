"""The default `train` on painted photos of 1 MP, as a whole process on one core, at two sizes of cohort."""

import os
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.timing import report, time_process
from tests.models.filter.painter import GRADES, STYLES, paint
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

        usual, large = ours(USUAL), ours(LARGE)
        for count, cost, most_seconds in ((USUAL, usual, None), (LARGE, large, 12 * usual.seconds)):
            report(f"Train on {count:,} photos", cost.seconds, at_most=most_seconds)
            report(f"Train on {count:,} photos, memory", cost.peak_mb, at_most=4000, unit="MB")
