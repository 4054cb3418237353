"""Public files as instruments exported them, against the answers that come with them."""

import csv

import numpy as np
import pytest

from models.io.readers.any_format import read_contents
from models.io.readers.options import ReadOptions
from tests.models.readers.made import load_all, refusal

OLD_SPC = "spc/DOERNER.spc"
MISLABELLED = "wasatch_csv/CC-124_TAP_Pos-4-002_001.csv"  # its Raman shifts are headed "Pixel"


def test_every_file_matches_its_expected_values(real_data):
    folder = real_data / "instruments"
    with (folder / "expected.csv").open(encoding="utf-8") as table:
        expected = {row["file"]: row for row in csv.DictReader(table)}
    assert set(expected) == {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}
    assert "0x4D" in refusal(folder / OLD_SPC)
    del expected[OLD_SPC]
    for name, row in expected.items():
        contents = read_contents(folder / name, ReadOptions())
        traces = contents if isinstance(contents, list) else [contents.traces]
        x, y = traces[0].x, np.concatenate([part.y for part in traces])
        found = {
            "n_spectra": len(y),
            "n_points": len(x),
            "first_x": x[0],
            "last_x": x[-1],
            "first_y": y[0, 0],
            "max_y": y.max(),
            "x_at_max_of_first_spectrum": x[y[0].argmax()],
        }
        assert found == pytest.approx({key: float(row[key]) for key in found}, rel=1e-5), name
        assert traces[0].unit == ("pixel" if name == MISLABELLED else row["x_unit"]), name


def test_one_measurement_reads_alike_from_wdf_and_text(real_data):
    name = "nCal_Qontor785_z005H12_100_1x3s"
    (binary,) = load_all(real_data / f"instruments/renishaw_wdf/{name}.wdf")
    (text,) = load_all(real_data / f"instruments/renishaw_txt/{name}.txt")
    np.testing.assert_allclose([binary.shift_cm1, *binary.counts], [text.shift_cm1, *text.counts], atol=1e-5)


def test_conversion_from_nm_agrees_with_the_instruments_own(real_data):
    path = real_data / "instruments/bwtek_txt/S0N02_iRPlus785_Z020_100_3800ms.txt"
    (own,), (converted,) = load_all(path), load_all(path, x_unit="nm")
    assert 0 < np.abs(own.shift_cm1 - converted.shift_cm1).max() < 0.2  # the file rounds nm to 0.01


def test_infrared_and_ultraviolet_files_are_not_analysed(real_data):
    folder = real_data / "instruments"
    assert "not a Raman spectrum" in refusal(folder / "jcamp/PE1800.DX")
    assert "laser wavelength is missing" in refusal(folder / "ocean_txt/OOusb4000.txt")
