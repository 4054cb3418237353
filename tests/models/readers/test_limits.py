"""Input past a limit is refused before it is parsed, and a large cohort costs in proportion."""

import tracemalloc
import zipfile

import numpy as np
import pytest

from models.io.readers import limits, read_entries
from tests.models.readers.made import as_text, refusal, save


def peak_mb(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def assert_refused_in_little_memory(path):
    message, megabytes = peak_mb(lambda: refusal(path))
    assert "over the limit" in message
    assert megabytes < 50


@pytest.mark.parametrize(
    ("name", "start", "size"),
    [
        ("a.csv", b"400,1\n", limits.MAX_TABLE_BYTES),
        ("a.png", b"\x89PNG", limits.MAX_BINARY_BYTES),
        ("a.wdf", b"WDF1", limits.MAX_BINARY_BYTES),
    ],
)
def test_file_too_large(tmp_path, name, start, size):
    with (tmp_path / name).open("wb") as stream:
        stream.write(start)
        stream.truncate(size + 1)
    assert_refused_in_little_memory(tmp_path / name)


@pytest.mark.parametrize(
    ("header", "row", "count"),
    [
        ("subject,label,400,500\n", "a,b,1,2\n", limits.MAX_ROWS + 1),
        ("subject,label,file\n", "a,b,c.png\n", limits.MAX_ROWS + 1),
        ("", "400.125,1000.5\n", limits.MAX_ROWS + 1),
        (as_text([["subject", *range(400, 2400)]]), "a,1\n", limits.MAX_VALUES // 2000 + 1),
        ("", "1,", limits.MAX_LINE_CHARS),
    ],
    ids=["spectra", "files", "points", "values", "one line"],
)
def test_table_too_long(tmp_path, header, row, count):
    assert_refused_in_little_memory(save(tmp_path, header + row * count))


def test_workbook_that_unpacks_too_far(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", b"")
        archive.infolist()[0].file_size = 2 * limits.MAX_WORKBOOK_EXPANDED_BYTES
    assert_refused_in_little_memory(tmp_path / "a.xlsx")


def test_memory_follows_the_values_not_the_text(tmp_path):
    row = as_text([["s", "a", *np.random.default_rng(0).random(500)]])
    header = as_text([["subject", "label", *range(400, 900)]])
    small, large = (save(tmp_path, header + row * count, f"{count}.csv") for count in (500, 5000))
    (_, small_mb), (entries, large_mb) = (
        peak_mb(lambda path=path: read_entries(path)) for path in (small, large)
    )
    assert len(entries) == 5000
    assert large_mb < 12 * small_mb
    assert large_mb < large.stat().st_size / 2**20
