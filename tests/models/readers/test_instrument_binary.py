"""WDF, SPC and JCAMP-DX files, built here from the formats' layouts."""

import struct

import numpy as np
import pytest

from tests.models.readers.made import NM, X, Y, assert_spectra, lines, load_all, refusal, save

EVEN = np.linspace(400, 1765, 40)
WHOLE = np.rint(Y).astype(int)


def wdf(x=X, unit=1, planned=3, saturated=None):
    def block(name, body):
        return name + struct.pack("<IQ", 0, len(body) + 16) + body

    header = bytearray(496)
    struct.pack_into("<Q", header, 0, 16 if saturated else 0)
    struct.pack_into("<IQQIII", header, 44, 40, planned, 3, 1, 1, 40)
    struct.pack_into("<f", header, 140, 1e7 / 785)
    flags = struct.pack("<III16s3Q", 1, 17, 0, b"Flags", *(saturated or [0] * 3))
    return (
        block(b"WDF1", header)
        + block(b"DATA", Y[:planned, ::-1].astype("<f4").tobytes())
        + block(b"XLST", struct.pack("<II", 1, unit) + x[::-1].astype("<f4").tobytes())
        + block(b"ORGN", flags)
    )


def spc(spectra, x_type=13, y_type=4, exponent=-128, version=0x4B, log=b""):
    body = b""
    for y in spectra:
        values = y.astype("<f4") if exponent == -128 else (y * 2 ** (32 - exponent)).astype("<i4")
        body += struct.pack("<Bb30x", 0, exponent if len(spectra) > 1 else 0) + values.tobytes()
    header = bytearray(512)
    flags = 4 * (len(spectra) > 1)
    struct.pack_into(
        "<BBBbIddIBB", header, 0, flags, version, 0, exponent, 40, 400, 1765, len(spectra), x_type, y_type
    )
    struct.pack_into("<I", header, 248, 512 + len(body) if log else 0)
    return bytes(header) + body + (bytes(64) + log if log else b"")


def jcamp(data, kind="RAMAN SPECTRUM", units="1/CM", first="400", points=40):
    header = (
        f"##TITLE=made up\n##JCAMP-DX=4.24 $$ a comment\n##DATA TYPE={kind}\n##XUNITS={units}\n##YFACTOR=1\n"
    )
    return f"{header}##FIRSTX={first}\n##LASTX=1765\n##NPOINTS={points}\n{data}##END=\n"


EVENLY = "##XYDATA=(X++(Y..Y))\n" + lines(EVEN[::4], *WHOLE[0].reshape(10, 4).T, separator=" ")
PAIRS = "##XYPOINTS=(XY..XY)\n" + lines(X, Y[0], separator=", ")


def test_wdf_map_interrupted_or_in_nm(tmp_path):
    assert_spectra(save(tmp_path, wdf(), "map.wdf"), Y[:3])
    assert_spectra(save(tmp_path, wdf(planned=6), "misnamed.dat"), Y[:3])
    in_nm = load_all(save(tmp_path, wdf(NM, unit=3), "nm.wdf"))
    np.testing.assert_allclose(in_nm[0].shift_cm1, X, atol=0.01)


def test_wdf_reports_saturation_by_spectrum(tmp_path):
    spectra = load_all(save(tmp_path, wdf(saturated=[0, 1, 0]), "map.wdf"))
    assert [spectrum.saturated for spectrum in spectra] == [False, True, False]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("exponent", [-128, 14])
def test_spc_floats_and_scaled_integers(tmp_path, count, exponent):
    assert_spectra(save(tmp_path, spc(WHOLE[:count], exponent=exponent), "a.SPC"), WHOLE[:count], EVEN)


def test_spc_in_nm_takes_the_laser_from_its_log(tmp_path):
    path = save(tmp_path, spc(Y[:1], x_type=3, log=b"Laser=Laser: 325 nm edge\r\n"), "a.spc")
    assert "no Raman shift" in refusal(path)  # 400 to 1765 nm is far from that laser
    assert "--laser-nm" in refusal(save(tmp_path, spc(Y[:1], x_type=3), "b.spc"))


def test_jcamp_forms(tmp_path):
    assert_spectra(save(tmp_path, jcamp(EVENLY)), WHOLE[:1], EVEN)
    assert_spectra(save(tmp_path, jcamp(PAIRS).replace("\n", "\r\n")), Y[:1])
    assert_spectra(save(tmp_path, jcamp(PAIRS.replace(".", ",").replace(",,", ".."), first="400,25")), Y[:1])
    dark = jcamp("##SAMPLE DESCRIPTION=DARK SPECTRUM\n" + PAIRS)
    assert_spectra(save(tmp_path, f"##TITLE=both\n##DATA TYPE=LINK\n{dark}{jcamp(PAIRS)}##END=\n"), Y[:1])


REFUSED = {
    "cut.wdf": (wdf()[:700], "damaged or cut short"),
    "header.wdf": (wdf()[:100], "damaged or cut short"),
    "endless.wdf": (wdf()[:512] + bytes(64), "damaged or cut short"),
    "energy.wdf": (wdf(unit=4), "labelled 'ElectronVolt'"),
    "cut.spc": (spc(Y[:1])[:600], "damaged or cut short"),
    "old.spc": (spc(Y[:1], version=0x4D), "old (0x4D) Galactic SPC format"),
    "infrared.spc": (spc(Y[:1], x_type=1, y_type=2), "not a Raman spectrum: the file says 'absorbance'"),
    "mass.spc": (spc(Y[:1], x_type=9), "its axis is labelled"),
    "cut.jdx": (jcamp(PAIRS)[:-60], "cut short"),
    "short.jdx": (jcamp(EVENLY, points=44), "announces 44 points and holds 40"),
    "check.jdx": (jcamp("##XYDATA=(X++(Y..Y))\n400 A0JJ\n1310 A9J\n", points=4), "check value"),
    "huge.jdx": (jcamp(EVENLY, points=10**12), "over the limit"),
    "infrared.jdx": (jcamp(EVENLY, kind="INFRARED SPECTRUM"), "not a Raman spectrum"),
    "nm.jdx": (jcamp(EVENLY, units="NANOMETERS"), "--laser-nm"),
    "peaks.jdx": (jcamp("##PEAK TABLE=(XY..XY)\n400, 1\n500, 2\n"), "no ##XYDATA"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(60), "save it as xlsx"),
    "program.bin": (b"\x7fELF" + bytes(60), "nor any photo or instrument file"),
    "empty.txt": (b"", "empty"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_the_cause(tmp_path, capsys, name):
    content, cause = REFUSED[name]
    assert cause in refusal(save(tmp_path, content, name))
    assert capsys.readouterr() == ("", "")
