"""The public cohorts, for the spectrum studies."""

import sys

from models.io.readers.options import ReadOptions
from tests.benchmarks.timing import real_data
from training.data.cohort import read_cohort

MAIN = ("saliva_neuro", "serum_covid")
WITHOUT_SUBJECTS = ("sers_proteins", "marine_bacteria")
ALL = (*MAIN, "skin_diabetes", *WITHOUT_SUBJECTS)


def public_cohort(name):
    folder = real_data() or sys.exit("This study needs the public cohorts: set BREATHPRINT_TEST_DATA.")
    reading = ReadOptions(rows_are_subjects=name in WITHOUT_SUBJECTS)
    return read_cohort(folder / "cohorts" / f"{name}.csv", reading)
