"""Reading cohorts, single spectra and photos, with no analysis."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from models.io.readers import read_entries
from tests.benchmarks.timing import compare, report, time_call, time_process

POINTS = 1000
READ_COHORT = """
import pathlib, sys
from models.io.readers.options import ReadOptions
from training.data.cohort import read_cohort
read_cohort(pathlib.Path(sys.argv[1]), ReadOptions())
"""


def main():
    rng = np.random.default_rng(0)
    shifts = np.linspace(400, 1800, POINTS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _cohorts(folder, shifts, rng, "short", "{:.6g}")
        _cohorts(folder, shifts, rng, "full-precision", "{!r}")
        np.savetxt(folder / "one.txt", np.column_stack([shifts, rng.uniform(0, 6e4, POINTS)]), "%.3f", "\t")
        report(
            "inspect, one spectrum", time_process("breathprint-lab", "inspect", folder / "one.txt").seconds
        )
        report("Reading one two-column file, warm", time_call(lambda: read_entries(folder / "one.txt"), 100))
        _photo(folder / "photo.jpg", rng)


def _cohorts(folder, shifts, rng, form, number):
    values = [",".join(map(number.format, row)) for row in rng.uniform(0, 6e4, (100, POINTS - 1)).tolist()]
    costs = []
    for count in (2000, 20_000):
        path = folder / f"{count}.csv"
        with path.open("w") as table:
            table.write(f"subject,label,{','.join(f'{shift:.3f}' for shift in shifts)}\n")
            table.writelines(
                f"s{at // 10},{'ab'[at // 10 % 2]},{at},{values[at % 100]}\n" for at in range(count)
            )
        ours = time_process("python", "-c", READ_COHORT, path)
        pandas = time_process("python", "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path)
        compare(
            f"Reading and checking {count:,} {form} spectra, beside pandas.read_csv",
            ours.seconds,
            pandas.seconds,
            times_better=1 if count == 20_000 else None,
        )
        compare(
            f"Reading and checking {count:,} {form} spectra, memory", ours.peak_mb, pandas.peak_mb, unit="MB"
        )
        report(
            f"inspect, {count:,} {form} spectra",
            time_process("breathprint-lab", "inspect", path, repeats=1).seconds,
        )
        costs.append(ours)
    small, large = costs
    report(f"Ten times the {form} spectra, time", large.seconds / small.seconds, at_most=12, unit="x")
    report(f"Ten times the {form} spectra, memory", large.peak_mb / small.peak_mb, at_most=12, unit="x")


def _photo(path, rng):
    coarse = Image.fromarray(rng.integers(0, 256, (616, 820, 3), np.uint8))
    coarse.resize((3280, 2464)).save(path, quality=90)
    ours = time_call(lambda: read_entries(path)[0].load())
    compare(
        "Reading an 8 MP JPEG, beside Pillow's decoding", ours, time_call(lambda: Image.open(path).load())
    )
