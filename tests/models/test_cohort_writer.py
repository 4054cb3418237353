import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.io.cohort_writer import write_cohort, write_sample
from models.io.readers import read_entries
from models.records.samples import Photo, Spectrum, TileDimensions
from tests.models.readers.made import X, Y

flows = st.none() | st.floats(1, 200)
axes = st.lists(st.floats(-500, 4000), min_size=2, max_size=12, unique=True).map(sorted).map(np.array)


def spectra_on(axis):
    shapes = st.tuples(st.integers(1, 3), st.just(len(axis)))
    counts = arrays(st.sampled_from([np.float32, np.float64, np.uint16]), shapes)
    return st.builds(Spectrum, st.just(axis), counts, st.booleans(), st.booleans())


spectra = axes.flatmap(spectra_on)
photos = st.builds(Photo, arrays(st.sampled_from([np.uint8, np.uint16]), (3, 5)), flows, st.booleans())
tiles = st.builds(TileDimensions, arrays(float, st.sampled_from([32, 36])), flows, st.booleans())
names = st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufffd"), max_size=6).map(
    str.strip
)
names |= st.sampled_from(["007", "=1+1", "-", "'=", 'a,"b"', "two\nlines", "label", "file", "#5", "a;b;c"])
cohorts = (
    axes.flatmap(lambda axis: st.lists(spectra_on(axis), min_size=1, max_size=4))
    | st.lists(tiles, min_size=1, max_size=3)
    | st.lists(spectra | photos | tiles, min_size=1, max_size=3)
)


def assert_same(read, written):
    assert type(read) is type(written)
    for name, value in vars(written).items():
        np.testing.assert_array_equal(getattr(read, name), value, err_msg=name)


@example(sample=Spectrum(np.arange(3.0), np.ones((1, 3))))
@given(sample=spectra | photos | tiles)
def test_sample_reads_back_with_its_marks(tmp_path_factory, sample):
    path = write_sample(tmp_path_factory.mktemp("sample") / "take.1", sample)
    (entry,) = read_entries(path)
    assert (path.stem, entry.source) == ("take.1", str(path))
    assert_same(entry.load(), sample)


@given(samples=cohorts, data=st.data())
def test_cohort_reads_back(tmp_path_factory, samples, data):
    columns = [
        data.draw(st.fixed_dictionaries({"subject": names, "label": names, "site": names})) for _ in samples
    ]
    entries = read_entries(
        write_cohort(tmp_path_factory.mktemp("cohort"), zip(samples, columns, strict=True))
    )
    for entry, sample, written in zip(entries, samples, columns, strict=True):
        assert_same(entry.load(), sample)
        assert written.items() <= entry.columns.items()


def test_spectra_on_one_axis_need_no_other_file_and_open_as_text(tmp_path):
    tests = [
        (Spectrum(X, Y[:2]), {"subject": "=cmd()"}),
        (Spectrum(X, -Y[2:3]), {"subject": "b", "lot": "7"}),
    ]
    path = write_cohort(tmp_path, tests)
    assert list(tmp_path.iterdir()) == [path]
    with path.open(newline="") as table:
        rows = list(csv.DictReader(table))
    assert [(row["subject"], row["label"], row["test"]) for row in rows] == [("'=cmd()", "", "1")] * 2 + [
        ("b", "", "2")
    ]
    assert float(rows[2][str(X[0])]) == -Y[2, 0]


def test_tests_given_one_name_stay_apart(tmp_path):
    tests = [(Spectrum(X, Y[at : at + 1]), {"subject": "a", "test": "1"}) for at in range(2)]
    assert len(read_entries(write_cohort(tmp_path, tests))) == 2


def test_failure_midway_leaves_the_old_table(tmp_path):
    sample = Spectrum(X, Y[:1])
    path = write_cohort(tmp_path, [(sample, {})])

    def failing():
        yield replace(sample, counts=Y[1:2]), {}
        raise OSError

    with pytest.raises(OSError):
        write_cohort(tmp_path, failing())
    assert_same(read_entries(path)[0].load(), sample)
