"""Whatever the bytes, reading gives well-formed samples or a coded error; what is written reads back."""

import io
import json
import warnings

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import to_builtins
from PIL import Image

from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions
from models.records.samples import Spectrum
from tests.models.readers import test_cohort_tables as cohorts
from tests.models.readers import test_instrument_binary as binary
from tests.models.readers import test_instrument_text as text
from tests.models.readers.made import Y, as_text, load_all, save
from training.data.summary import describe, summarize


def _picture(form):
    buffer = io.BytesIO()
    Image.fromarray(Y.astype(np.uint8)).save(buffer, form)
    return buffer.getvalue()


TABLES = [
    form if isinstance(form, bytes) else form.encode()
    for forms in (text.ONE_SPECTRUM, text.THREE_SPECTRA, cohorts.FORMS)
    for form in forms.values()
]
OTHERS = [binary.wdf(saturated=[0, 1, 0]), binary.spc(Y[:2]), *map(_picture, ("PNG", "JPEG", "TIFF"))]
OTHERS += [binary.jcamp(data).encode() for data in (binary.EVENLY, binary.PAIRS)]
PIECES = [
    b",",
    b";",
    b"\t",
    b"\n",
    b'"',
    b".",
    b"-",
    b"nan",
    b"1e999",
    b"file",
    b"test",
    b"Pixel",
    b"\xff" * 4,
]


def check_reading(path):
    """Also the fuzzer's oracle."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            summary, _ = summarize(path, ReadOptions())
            json.dumps(to_builtins(summary), allow_nan=False)
            list(describe(summary))
            samples = [entry.load() for entry in read_entries(path)]
        except InputError as error:
            assert error.code
            assert str(error).startswith(str(path))
            return
    assert samples
    for sample in samples:
        if isinstance(sample, Spectrum):
            assert np.isfinite(sample.shift_cm1).all()
            assert (np.diff(sample.shift_cm1) > 0).all()
            assert sample.counts.shape[1:] == sample.shift_cm1.shape


@st.composite
def damaged(draw, originals):
    """One of the originals, with a few stretches replaced, and perhaps cut short."""
    data = bytearray(originals[draw(st.integers(0, len(originals) - 1))])
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        piece = draw(st.binary(max_size=4) | st.sampled_from(PIECES))
        data[at : at + draw(st.sampled_from([len(piece), len(piece), 0, 7, len(data)]))] = piece
    return bytes(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bytes")


@settings(max_examples=400)
@example(data=b"1e308,1\n-1e308,2\n5,3\n")
@given(
    data=st.binary()
    | st.lists(st.sampled_from([*PIECES, b"1", b"25", b"400"])).map(b"".join)
    | damaged(TABLES)
)
def test_any_table(folder, data):
    check_reading(save(folder, data))


@settings(max_examples=300)
@given(data=damaged(OTHERS))
def test_any_instrument_file_or_photo(folder, data):
    check_reading(save(folder, data, "sample.spc"))


@given(
    seed=st.integers(0, 1000),
    spectra=st.integers(1, 4),
    scale=st.sampled_from([1e-9, 1, 1e3, 1e12]),
    dialect=st.sampled_from(
        [(",", "."), ("\t", "."), (" ", "."), (";", "."), (";", ","), ("\t", ","), (" ", ",")]
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    step=st.sampled_from([1, -1]),
    axis_on_top=st.booleans(),
)
def test_written_numbers_read_back(folder, seed, spectra, scale, dialect, end, step, axis_on_top):
    rng = np.random.default_rng(seed)
    x, y = np.cumsum(rng.uniform(0.5, 9, 30)) - 50, rng.normal(size=(spectra, 30)) * scale
    table = np.vstack([x, y])[:, ::step]
    written = as_text((table if axis_on_top else table.T).tolist(), dialect[0], end).replace(".", dialect[1])
    found = load_all(save(folder, written))
    assert [spectrum.counts[0].tolist() for spectrum in found] == y.tolist()
    assert found[0].shift_cm1.tolist() == x.tolist()
