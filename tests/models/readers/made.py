"""A small made-up spectrum and cohort, and reading them back."""

import numpy as np
import pytest

from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions

X = np.round(np.linspace(400.25, 1799.75, 40), 2)
Y = np.round(np.random.default_rng(0).uniform(500, 5000, (6, 40)), 1)
NM = 1e7 / (1e7 / 785 - X)


def lines(*columns, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in zip(*columns, strict=True))


def cohort_rows():
    """A header and six rows: subjects 007 to 012, in two classes."""
    rows = [[f"{7 + at:03}", ("healthy", "early stage")[at % 2], *Y[at].tolist()] for at in range(6)]
    return [["subject", "label", *X.tolist()], *rows]


def as_text(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def save(folder, content, name="sample.txt"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load_all(path, **options):
    return [entry.load() for entry in read_entries(path, ReadOptions(**options))]


def assert_spectra(path, counts, shifts=X, **options):
    spectra = load_all(path, **options)
    assert len(spectra) == len(counts)
    for spectrum, expected in zip(spectra, counts, strict=True):
        np.testing.assert_allclose(spectrum.shift_cm1, shifts, rtol=1e-6)
        np.testing.assert_allclose(spectrum.counts, [expected], rtol=1e-6)


def refusal(path, **options):
    """The message, which must be one line that names the file."""
    with pytest.raises(InputError) as caught:
        load_all(path, **options)
    message = str(caught.value)
    assert message.startswith(str(path))
    assert "\n" not in message
    return message.removeprefix(str(path))
