"""The layouts of instruments' text exports, filled with made-up numbers."""

import numpy as np
import pytest

from tests.models.readers.made import NM, X, Y, as_text, assert_spectra, lines, load_all, refusal, save

PIXELS = np.arange(40)
ZEROS = np.zeros(40)
PLAIN = lines(X, Y[0])
TABBED = lines(X, Y[0], separator="\t")


def commas(text):
    return text.replace(".", ",")


def with_row(row, at=20, text=PLAIN):
    rows = text.splitlines(keepends=True)
    return "".join([*rows[:at], row, *rows[at:]])


def grouped(thousands, decimal):
    return [f"{value:,}".translate({44: thousands, 46: decimal}) for value in Y[0]]


def bwtek(separator):
    names = "Pixel;Wavelength;Wavenumber;Raman Shift;Dark;Reference;Raw data #1;Dark Subtracted #1;%TR #1;"
    rest = "Absorbance #1;Irradiance (W/cm^2/nm) #1;\n0;   ;   ;   ;9.0;65535.0;8.0;-1.0;0.0;0.0;0.0;\n"
    columns = PIXELS + 1, NM, 1e7 / NM, X, Y[1], ZEROS + 65535, Y[0] + Y[1], Y[0], ZEROS, ZEROS, ZEROS
    table = names + rest + lines(*columns, separator=";", end=";\n")
    return "File Version;BWRam4\n" + f"laser_wavelength;785.0\npixel_num;41\n{table}".replace(";", separator)


ONE_SPECTRUM = {
    "commas": PLAIN,
    "tabs and Windows line ends": TABBED.replace("\n", "\r\n"),
    "old Mac line ends": TABBED.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "aligned with spaces": lines([f"{x:12}" for x in X], [f"{y:12}" for y in Y[0]], separator=""),
    "an empty column first": ",shift,counts\n" + lines([""] * 40, X, Y[0]),
    "bars": lines(X, Y[0], separator="|"),
    "quoted": lines([f'"{x}"' for x in X], [f'"{y}"' for y in Y[0]]),
    "byte-order mark": "\ufeff" + PLAIN,
    "descending": lines(X[::-1], Y[0, ::-1]),
    "two rows swapped": lines(*(column[[0, 2, 1, *range(3, 40)]] for column in (X, Y[0]))),
    "a row twice": with_row(f"{X[20]},{Y[0, 20]}\n"),
    "blank rows": with_row("\n  \n,\n") + "\n\n",
    "NA rows": "390,NA\n" + with_row("NA,NA\n1100.5,NA\n1101,\n") + "1810,NA\n",
    "decimal commas, semicolons": commas(lines(X, Y[0], separator=";")),
    "decimal commas, tabs": commas(TABBED),
    "decimal commas, spaces": commas(lines(X, Y[0], separator=" ")),
    "decimal commas, comma and space": commas(lines(X, Y[0], separator=", ")),
    "decimal commas, quoted": commas(lines([f'"{x}"' for x in X], [f'"{y}"' for y in Y[0]])),
    "thousands commas": lines(X, grouped(",", "."), separator="\t"),
    "thousands points": lines(map(commas, map(str, X)), grouped(".", ","), separator=";"),
    "thousands spaces": lines(map(commas, map(str, X)), grouped("\u202f", ","), separator=";"),
    "a title": "Run 7, 12 May\n\nshift,counts\n" + PLAIN,
    "a title that starts with a number": "2024,second batch\n" + PLAIN,
    "a count above": "40\n" + PLAIN,
    "two settings above": "Exposure (s), laser (mW)\n10,50\n\nRaman shift,Intensity\n" + PLAIN,
    "a footer": PLAIN + "Exposure: 10\nSerial number,1234\n",
    "a total": PLAIN + "Total,123456\n",
    "intensity first": "Intensity,Raman shift (cm⁻¹)\n" + lines(Y[0], X),
    "a row index": ",x,y\n" + lines(PIXELS, X, Y[0]),
    "a row index and no names": lines(PIXELS, X, Y[0]),
    "a remark on each row": "shift,counts,remark\n" + lines(X, Y[0], ["checked"] * 40),
    "names in Chinese": "拉曼位移,强度\n" + PLAIN,
    "names with spaces, between spaces": "# Raman shift (cm-1) Intensity (a.u.)\n"
    + lines(X, Y[0], separator=" "),
    "Renishaw": "#Wave\t\t#Intensity\n" + lines(X[::-1], Y[0, ::-1], separator="\t"),
    "Horiba, in Latin-1": (
        "#Detector temperature (°C)=\t-60\n#Laser=\t473nm_Edge\n#Spectro (cm-¹)=\t3500\n#AxisType[0]=Intens\n"
        f"#AxisUnit[0]=Cnt\n#AxisType[1]=Spectr\n#AxisUnit[1]=1/cm\n{TABBED}"
    ).encode("latin-1"),
    "older Horiba": "#Date=\t08.10.2024\n#Acquired=\t08.10.2024 13:55:30\n" + TABBED,
    "WITec": (
        "//Exported ASCII-File\n[Header]\nSizeGraph = 40\nPositionUnit = µm\nXAxisUnit = rel. 1/cm\n\n[Data]\n"
        f"X-Axis\tTime series at 532 nm\nrel. 1/cm\tCCD cts\n{TABBED}"
    ).encode("latin-1"),
    "settings with no equals sign": "XUNITS\t1/CM\nYUNITS\tINTENSITY\nXYDATA\n" + TABBED,
    "OceanView": "XAxis mode: Raman Shifts\n>>>>>Begin Spectral Data<<<<<\n" + TABBED,
    "B&W Tek": bwtek(";"),
    "B&W Tek, decimal commas": commas(bwtek(";")),
    "B&W Tek, commas": bwtek(","),
    "Wasatch": "Label,run 1\nLaser Wavelength,785\nPixel Count,40\n\nPixel,Wavelength,Wavenumber,Processed,Raw,Dark,"
    "Reference\n" + lines(PIXELS, NM, X, Y[0], Y[1], Y[2], [""] * 40),
    "RRUFF": "##NAMES=Quartz\n##FILETYPE=Raman RAW\n" + lines(X, Y[0], separator=", ") + "##END=\n\n",
    "nm, with the laser above": "Excitation Wavelength [nm]: 785\nWavelength (nm),Counts\n" + lines(NM, Y[0]),
    "absolute wavenumber beside nm": "laser_wavelength;785\nWavenumber;Wavelength;Dark Subtracted #1\n"
    + lines(1e7 / NM, NM, Y[0], separator=";"),
}


@pytest.mark.parametrize("form", ONE_SPECTRUM)
def test_one_spectrum(tmp_path, form):
    assert_spectra(save(tmp_path, ONE_SPECTRUM[form]), Y[:1])


def long_map(*coordinates):
    return "".join(
        lines(*([[place[at]] * 40 for place in coordinates]), X[::-1], Y[at, ::-1], separator="\t")
        for at in range(3)
    )


def wasatch_export(names, columns):
    count = len(columns)
    settings = f"ENLIGHTEN Version,4\nLabel,,,{','.join(map(str, range(count)))}\nLaser Wavelength,,,785\n"
    return f"{settings}\n{names}\n{lines(PIXELS, NM, X, *columns)}"


THREE_SPECTRA = {
    "a column each": lines(X, *Y[:3]),
    "a named column each": "Raman shift,control,treated,washed\n" + lines(X, *Y[:3]),
    "one name, numbered by pandas": "shift,Intensity,Intensity.1,Intensity.2\n" + lines(X, *Y[:3]),
    "a numbered column each": "Raman shift,1,2,3\n" + lines(X, *Y[:3]),
    "numbered from a blank corner": ",0,1,2\n" + lines(X, *Y[:3]),
    "an axis each": lines(X, Y[0], X, Y[1], X, Y[2]),
    "a named axis each": "cm-1,a,cm-1,b,cm-1,c\n" + lines(X, Y[0], X, Y[1], X, Y[2]),
    "one under another": "".join(lines(X, y) for y in Y[:3]),
    "a block each": "".join(f"[Spectrum]\nSpectrumSize = 40\n[Data]\n{lines(X, y)}\n" for y in Y[:3]),
    "a row each, under a bare axis": as_text([X, *Y[:3]]),
    "a named row each": as_text([["Raman shift", *X], *([f"s{at}", *Y[at]] for at in range(3))]),
    "Renishaw map": "#X\t\t#Y\t\t#Wave\t\t#Intensity\n" + long_map([1.5, 2.5, 1.5], [0, 0, 1]),
    "Renishaw map without names": long_map([1.5, 2.5, 1.5], [0, 0, 1]),
    "Renishaw time series": "#Time\t\t#Wave\t\t#Intensity\n" + long_map([0, 10, 20]),
    "Renishaw repeats at one place": long_map([5, 5, 5], [7, 7, 7]),
    "Horiba map": as_text([["", "", *X], *([-1.5, at, *Y[at]] for at in range(3))], "\t"),
    "Horiba time series": "#Laser=\t532\n"
    + as_text([["", *X], *([at * 2.5, *Y[at]] for at in range(3))], "\t"),
    "Ocean time series": "XAxis mode: Raman Shifts\n>>>>>Begin Spectral Data<<<<<\n"
    + commas(as_text([["", "", *X], *(["11:22:12.161", 1469002932161, *Y[at]] for at in range(3))], "\t")),
    "Wasatch export": wasatch_export(
        "WP-1,,,a,,b,,dark\nPixel,Wavelength,Wavenumber" + ",Processed,Raw" * 3, Y[[0, 3, 1, 4, 2, 5]]
    ),
    "Wasatch export, collated": wasatch_export(
        "WP-1,,,Processed,,,Raw\nPixel,Wavelength,Wavenumber,a,b,c,a,b,c", Y
    ),
}


@pytest.mark.parametrize("form", THREE_SPECTRA)
def test_several_spectra_keep_their_order(tmp_path, form):
    assert_spectra(save(tmp_path, THREE_SPECTRA[form]), Y[:3])


FIXED = lines(X, [f"{y:.4e}" for y in Y[0]])
WHOLE = np.arange(400, 440)
REFUSED = {
    "one column": (lines(Y[0]), "holds no spectrum"),
    "prose": ("Dear reader,\nnothing here.\n", "holds no spectrum"),
    "names alone": ("shift,counts\n", "holds no spectrum"),
    "no axis": (lines(Y[0], Y[1]), "in order"),
    "a word for a value": (with_row("1100,high\n"), "in row 21, 'high' is not a number"),
    "a word on the axis": (with_row("about 1100,5\n"), "row 21 interrupts"),
    "a word near the top of the axis": (with_row("4o2,5\n", at=3), "row 4 interrupts"),
    "a slip on the axis": (with_row("11.5,900\n", at=30), "jumps"),
    "thousands commas among commas": (with_row("1100,1,234.5\n"), "row 21 has 3 cells"),
    "decimal commas among commas": ("Raman shift,counts\n" + commas(PLAIN), "2 names for 4 columns"),
    "a comma that may mark thousands": (lines(WHOLE, ["1,234"] * 40, separator="\t"), "--decimal"),
    "a point that may mark thousands": (lines(WHOLE, ["987", "1.234"] * 20, separator="\t"), "--decimal"),
    "cut after the axis": (PLAIN[: PLAIN.rindex(",")], "cut short in row 40"),
    "cut after the separator": (PLAIN[: PLAIN.rindex(",") + 1], "cut short in row 40"),
    "cut in the last number": (FIXED[:-6], "cut short in row 40"),
    "cut in the last count": (lines(X, 4300 + PIXELS)[:-3], "cut short in row 40"),
    "cut before the announced end": ("SizeGraph = 64\n" + PLAIN.rstrip(), "announces 64 points"),
    "a map cut in its last spectrum": ("".join(long_map([1, 2, 3]).splitlines(True)[:-9]), "31 of 40 points"),
    "nm without a laser": ("Wavelength,Counts\n" + lines(NM, Y[0]), "--laser-nm"),
    "nm above NA rows": (
        "Wavelength,Counts\n790,NA\n791,NA\n792,NA\n793,NA\n" + lines(NM, Y[0]),
        "--laser-nm",
    ),
    "nm beside a numbered sample": ("Wavelength,007\n" + lines(NM, Y[0]), "--laser-nm"),
    "nm above units and comments": ("Wavelength,A\nx,y\n,first try\n" + lines(NM, Y[0]), "--laser-nm"),
    "nm in Horiba's header": ("#AxisType[1]=Spectr\n#AxisUnit[1]=nm\n" + lines(NM, Y[0]), "--laser-nm"),
    "nm under spaced names": ("Wavelength [nm] Counts\n" + lines(NM, Y[0], separator=" "), "--laser-nm"),
    "nm along the top": (as_text([["id", *(f"{nm} nm" for nm in NM)], ["a", *Y[0]]]), "--laser-nm"),
    "SpectraSuite": ("SpectraSuite Data File\n" + lines(NM, Y[0], separator="\t"), "--laser-nm"),
    "OOIBase": (">>>>>Begin Spectral Data<<<<<\n" + lines(NM, Y[0], separator="\t"), "--laser-nm"),
    "Renishaw pixels": ("#Pixel\t\t#Intensity\n" + lines(PIXELS, Y[0], separator="\t"), "calibration"),
    "an infrared title": ("FTIR of sample 4\nWavenumber,Value\n" + PLAIN, "not a Raman spectrum"),
    "numbered rows with no axis": (
        as_text([["id", "a", "b"], *zip(PIXELS, *Y[:2], strict=True)]),
        "labelled 'id'",
    ),
    "JSON": (f'{{"x": {X.tolist()},\n"y": {Y[0].tolist()}}}', "JSON"),
    "a laser of 0": ("Laser Wavelength,0\nWavelength,Processed\n" + lines(NM, Y[0]), "--laser-nm"),
    "a laser's power": ("Laser: 300 mW\nWavelength,Processed\n" + lines(NM, Y[0]), "--laser-nm"),
    "pixels": ("Pixels #,Intensity (a.u.)\n" + lines(PIXELS, Y[0]), "needs a calibration"),
    "a detector's pixels, unnamed": (lines(range(1024), np.resize(Y, 1024)), "needs a calibration"),
    "absolute wavenumber": ("Wavenumber,Counts\n" + lines(1e7 / NM, Y[0]), "no Raman shift"),
    "energy": ("Raman shift (meV),y\n" + PLAIN, "labelled 'Raman shift (meV)'"),
    "time": ("Time (s),y\n" + PLAIN, "labelled 'Time (s)'"),
    "an unknown axis": ("Winkel,Counts\n" + PLAIN, "labelled 'Winkel'"),
    "absorbance": ("Wavenumber (cm-1),Absorbance\n" + PLAIN, "not a Raman spectrum"),
    "transmittance": ("cm-1,%T\n" + PLAIN, "not a Raman spectrum"),
    "RRUFF infrared": ("##FILETYPE=Infrared RAW\n" + PLAIN, "not a Raman spectrum"),
    "two possible axes": (lines(NM, X, Y[0]), "two columns could be the axis"),
    "UTF-16": (PLAIN.encode("utf-16"), "save it as UTF-8"),
    "zeros after a power cut": (PLAIN * 9 + "\0" * 100, "NUL"),
    "an open quotation": (with_row('"1100,5\n'), "row 21 opens a quotation"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refusal_names_the_cause(tmp_path, form):
    content, cause = REFUSED[form]
    assert cause in refusal(save(tmp_path, content))


def test_pair_of_header_numbers_is_not_a_point(tmp_path):
    fine = 400 + np.arange(40) / 2
    assert_spectra(save(tmp_path, "40,1\n" + lines(fine, Y[0])), Y[:1], fine)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Wavelength,Counts\n" + lines(NM, Y[0]), {"laser_nm": 785}),
        ("Laser,532\nWavelength,Counts\n" + lines(NM, Y[0]), {"laser_nm": 785}),
        (lines(NM, Y[0]), {"x_unit": "nm", "laser_nm": 785}),
        ("Pixel,Counts\n" + PLAIN, {"x_unit": "cm-1"}),
        ("shift,Raw,Processed\n" + lines(X, Y[0], Y[1]), {"y_column": "raw"}),
        (lines(X, Y[1], Y[0]), {"y_column": "3"}),
    ],
)
def test_options_say_what_the_file_does_not(tmp_path, text, options):
    assert_spectra(save(tmp_path, text), Y[:1], **options)


def test_pixels_are_calibrated(tmp_path):
    path = save(tmp_path, "Pixel,Intensity\n" + lines(PIXELS, Y[0]))
    assert_spectra(path, Y[:1], 200 + 2 * PIXELS - 0.01 * PIXELS**2, pixel_to_shift=(200, 2, -0.01))
    assert_spectra(path, Y[:1], 1e7 / 785 - 1e7 / (800 + PIXELS), pixel_to_nm=(800, 1), laser_nm=785)
    assert "turns back" in refusal(path, pixel_to_shift=(200, 2, -0.05))


@pytest.mark.parametrize(("mark", "value"), [(".", 1234), (",", 1.234)])
def test_decimal_option_settles_an_ambiguous_comma(tmp_path, mark, value):
    path = save(tmp_path, lines(WHOLE, ["1,234"] * 40, separator="\t"))
    assert_spectra(path, [[value] * 40], WHOLE, decimal=mark)


@pytest.mark.parametrize("gap", [["nan"], ["inf"], ["NA"] * 4, ["nan"] * 40], ids=str)
def test_failed_values_and_long_gaps_are_kept_for_the_checks_to_refuse(tmp_path, gap):
    values = Y[0].astype(object)
    start = min(10, 40 - len(gap))
    values[start : start + len(gap)] = gap
    (spectrum,) = load_all(save(tmp_path, lines(X, values)))
    assert np.count_nonzero(~np.isfinite(spectrum.counts)) == len(gap)


def test_map_of_few_points_with_its_axis_on_top(tmp_path):
    text = as_text([["", "", *X[:4]], *([at, 0, *Y[at, :4]] for at in range(3))], "\t")
    assert_spectra(save(tmp_path, text), Y[:3, :4], X[:4])


@pytest.mark.parametrize("last", [0, 12, 4200])
def test_low_last_pixel_is_not_taken_for_a_cut(tmp_path, last):
    counts = [*(4300 + PIXELS[:-1]), last]
    assert_spectra(save(tmp_path, lines(X, counts).rstrip()), [counts])


def test_failed_spectrum_keeps_its_place_in_a_map(tmp_path):
    spectra = load_all(save(tmp_path, lines(X, Y[0], ["nan"] * 40, Y[2])))
    assert [np.isnan(spectrum.counts).all() for spectrum in spectra] == [False, True, False]


def test_long_map_is_whole_and_its_rows_are_counted(tmp_path):
    text = long_map([1.5, 2.5, 3.5], [0, 0, 0]) * 600
    spectra = load_all(save(tmp_path, text))
    np.testing.assert_array_equal([spectrum.counts[0] for spectrum in spectra], np.tile(Y[:3], (600, 1)))
    assert "in row 72001, 'high'" in refusal(save(tmp_path, text + "4.5\t0\t1799.75\thigh\n"))


def test_whole_axis_beside_many_columns_of_three_decimals(tmp_path):
    counts = np.tile(Y, (2, 1)) / 10
    text = lines(WHOLE, *([f"{value:.3f}" for value in y] for y in counts))
    assert_spectra(save(tmp_path, text), counts, WHOLE)
