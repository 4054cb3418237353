"""Instrument files that bend their format, and formats that are refused by name."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from spc_io.high_level import SPC

from tests.models.readers.made import NM, X, Y, as_text, assert_spectra, lines, load_all, refusal, save
from tests.models.readers.test_instrument_binary import EVEN, EVENLY, WHOLE, jcamp, spc, wdf


def opus(kind=10):
    """A directory, a block of parameters and a block of data. Kind 10 is Raman and 4 is absorbance."""
    numbers = {"DPF": 1, "NPT": 40, "FXV": 1765.0, "LXV": 400.0, "CSF": 2.0}
    status = b"".join(
        struct.pack("<4shhi", key.encode(), 0, 2, value)
        if type(value) is int
        else struct.pack("<4shhd", key.encode(), 1, 4, value)
        for key, value in numbers.items()
    )
    status += struct.pack("<4shh4s8s", b"DXU", 3, 2, b"WN", b"END")
    code = kind << 10 | 15
    directory = struct.pack("<6i", code | 16, len(status) // 4, 48, code, 40, 48 + len(status))
    data = (Y[0, ::-1] / 2).astype("<f4").tobytes()
    return b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, 2, 2) + directory + status + data


def test_opus(tmp_path):
    assert_spectra(save(tmp_path, opus(), "sample.0"), Y[:1], EVEN)
    assert "not a Raman spectrum" in refusal(save(tmp_path, opus(kind=4)))
    assert "cut short" in refusal(save(tmp_path, opus()[:-8]))


def test_public_files_of_other_instruments(real_data):
    folder = real_data / "more_instruments"
    (found,) = load_all(folder / "bruker.0")
    shifts, (counts,) = found.shift_cm1, found.counts
    figures = [len(shifts), shifts[0], shifts[-1], counts.max(), shifts[counts.argmax()]]
    assert figures == pytest.approx([4096, 51.893, 4000.661, 0.07591, 72.14], rel=1e-4)
    for name, maker in {"princeton.spe": "Princeton", "horiba.l6s": "LabSpec", "andor.sif": "Andor"}.items():
        assert maker in refusal(folder / name)


def test_wdf_whose_last_block_claims_too_much(tmp_path):
    assert_spectra(save(tmp_path, wdf()[:-2]), Y[:3])
    assert "cut short" in refusal(save(tmp_path, wdf()[: wdf().index(b"ORGN") - 2]))


def test_spc_marked_as_absorbance_is_raman_on_the_users_word(tmp_path):
    path = save(tmp_path, spc(Y[:1], x_type=1, y_type=2), "a.spc")
    assert "--x-unit cm-1" in refusal(path)
    assert_spectra(path, Y[:1], EVEN, x_unit="cm-1")


@pytest.mark.parametrize("axis_each", [False, True])
def test_spc_as_another_library_writes_it(tmp_path, axis_each):
    written = SPC(xarray=None if axis_each else X)
    for at in range(2):
        written.add_subfile(xarray=X + at if axis_each else None, yarray=Y[at], z=at)
    found = load_all(save(tmp_path, written.to_spc_raw().to_bytes(), "a.spc"))
    np.testing.assert_allclose([one.counts[0] for one in found], Y[:2], rtol=1e-6)
    np.testing.assert_allclose(found[1].shift_cm1, X + axis_each, rtol=1e-6)


def test_jcamp_with_missing_points(tmp_path):
    text = jcamp(EVENLY.replace(f" {WHOLE[0, 0]} {WHOLE[0, 1]} ", " ? ? ")).replace(
        "YFACTOR=1", "YFACTOR=0.5"
    )
    assert_spectra(save(tmp_path, text), WHOLE[:1, 2:] / 2, EVEN[2:])


def test_fluorescence_beside_raman(tmp_path):
    assert_spectra(
        save(tmp_path, "shift [cm-1],fluo [1/mWms],raman [1/mWms]\n" + lines(X, Y[1], Y[0])), Y[:1]
    )


def test_a_centre_wavelength_in_the_footer_shows_that_the_axis_is_nm(tmp_path):
    assert_spectra(save(tmp_path, lines(NM, Y[0]) + "\n\nWavelength (nm):   860\n"), Y[:1], laser_nm=785)
    assert_spectra(save(tmp_path, lines(X, Y[0]) + "\n\nWavelength (nm):   1064\n"), Y[:1])


def test_intensities_listed_in_one_cell(tmp_path):
    rows = [
        ["Firstwavenumber", 400],
        ["LastWavenumber", 1765],
        ["Intensities", f'"{as_text(Y[:1], end="")}"'],
    ]
    assert_spectra(save(tmp_path, as_text(rows)), Y[:1], EVEN)


WRITERS = {
    "MATLAB": lambda file: savemat(file, {"y": Y}),
    "numpy file": lambda file: np.save(file, Y),
    "a numpy": lambda file: np.savez(file, y=Y),
    "pickle": lambda file: Y.dump(file),
    "R data": lambda file: file.write(b"RDX3\nX\n\0\0\0\3"),
    "HEIC": lambda file: file.write(b"\0\0\0\x18ftypheic" + bytes(20)),
    "WebP": lambda file: Image.new("L", (4, 4)).save(file, "WEBP"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_known_format_is_named_with_what_to_do(tmp_path, name):
    file = io.BytesIO()
    WRITERS[name](file)
    message = refusal(save(tmp_path, file.getvalue(), "sample.bin"))
    assert name in message
    assert "export it as CSV" in message or "save it as JPEG" in message
