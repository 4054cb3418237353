from collections import Counter

import numpy as np

from models.io.readers.options import ReadOptions
from training.data.cohort import read_cohort
from training.simulate.spectrum import CLASSES, SHIFT_CM1, simulate_cohort


def test_command_writes_the_papers_cohort_the_same_for_the_same_seed(lab, tmp_path):
    for name, seed in (("first", 3), ("again", 3), ("other", 4)):
        lab("simulate", "spectrum", tmp_path / name, "--seed", seed)
    first, again, other = (
        (tmp_path / name / "cohort.csv").read_bytes() for name in ("first", "again", "other")
    )
    assert first == again != other
    cohort = read_cohort(tmp_path / "first" / "cohort.csv", ReadOptions())
    assert cohort.simulated
    assert Counter(cohort.classes[at] for at in cohort.labels) == dict(
        zip(CLASSES, (25, 24, 24, 57), strict=True)
    )


def test_size_and_acquisitions_can_be_set(lab, tmp_path):
    lab("simulate", "spectrum", tmp_path, "--subjects", 33, "--acquisitions", 4)
    entries = read_cohort(tmp_path / "cohort.csv", ReadOptions()).entries
    assert [len(entry.load().counts) for entry in entries] == [4] * 33


def test_marker_bands_follow_the_stage_and_healthy_overlaps_benign():
    spectra, columns = zip(*simulate_cohort(0, [40] * 4), strict=True)
    counts = np.vstack([spectrum.counts for spectrum in spectra])
    labels = np.array([test["label"] for test in columns])

    def height(shift_cm1, foot_cm1):
        top, foot = (np.median(counts[:, np.abs(SHIFT_CM1 - at) < 4], axis=1) for at in (shift_cm1, foot_cm1))
        return top - foot

    def by_class(*band):
        return [(height(*band) / height(1078, 1040))[labels == label] for label in CLASSES]

    for band in ((900, 935), (1615, 1660)):
        healthy, benign, early, advanced = by_class(*band)
        assert np.median(healthy) < np.median(benign) < np.median(early) < np.median(advanced)
        assert np.quantile(healthy, 0.9) > np.quantile(benign, 0.25)
    *others, advanced = map(np.median, by_class(990, 960))
    assert advanced > 3 * max(others)
