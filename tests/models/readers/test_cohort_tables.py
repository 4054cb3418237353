"""Tables with one sample a row, as people and spreadsheets save them."""

import csv
import io
import pickle

import numpy as np
import openpyxl
import pytest
from PIL import Image

from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions
from tests.models.readers.made import (
    X,
    Y,
    as_text,
    assert_spectra,
    cohort_rows,
    lines,
    load_all,
    refusal,
    save,
)

ROWS = cohort_rows()
HEADER, *BODY = ROWS
CLEAN = as_text(ROWS)


def quoted(rows, **options):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, **options).writerows(rows)
    return text.getvalue()


def assert_clean(path, **options):
    assert_spectra(path, Y, **options)
    names = [
        [entry.columns["subject"], entry.columns["label"]]
        for entry in read_entries(path, ReadOptions(**options))
    ]
    assert names == [row[:2] for row in BODY]


def outcomes(path):
    """For each entry, its sample or its error's message."""
    found = []
    for entry in read_entries(path):
        try:
            found.append(entry.load())
        except InputError as error:
            found.append(str(error))
    return found


FORMS = {
    "clean": CLEAN,
    "tabs": as_text(ROWS, "\t"),
    "semicolons": as_text(ROWS, ";"),
    "bars": as_text(ROWS, "|"),
    "spaces, with quotes": quoted(ROWS, delimiter=" "),
    "a space after each comma": as_text(ROWS, ", "),
    "decimal commas": as_text(ROWS, ";").replace(".", ","),
    "decimal commas under a header with points": as_text([HEADER], ";")
    + as_text(BODY, ";").replace(".", ","),
    "thousands spaces": as_text(
        [[f"{cell:_}" if type(cell) is float else cell for cell in row] for row in ROWS], ";"
    ).replace("_", "\u00a0"),
    "a row of units": as_text([HEADER, ["", "", *["counts"] * 40], *BODY]),
    "a row of totals": as_text([*ROWS, ["Total", "", *Y.sum(axis=0)]]),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": as_text(ROWS, end="\r\n"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": quoted(ROWS),
    "case and spaces in the header": as_text([[" Subject", "LABEL ", *(f" {x} " for x in X)], *BODY]),
    "spaces around names": as_text([HEADER, *([f" {row[0]}", f"{row[1]} ", *row[2:]] for row in BODY)]),
    "units in the header": as_text([[*HEADER[:2], *(f"{x} cm⁻¹" for x in X)], *BODY]),
    "R's names": as_text(
        [["", *HEADER[:2], *(f"X{x}" for x in X)], *([at, *row] for at, row in enumerate(BODY))]
    ),
    "a title": "Breath study, by subject, 2024\n\n" + CLEAN,
    "a padded title": as_text([["Pilot", *[""] * 41], [""] * 42]) + CLEAN,
    "Excel's separator line": "sep=;\n" + as_text(ROWS, ";"),
    "empty rows": as_text([HEADER, [], *BODY[:3], [""] * 42, [" "], *BODY[3:], [""] * 42]),
    "trailing separators": as_text(ROWS, end=",\n"),
    "the header repeated": as_text([*ROWS[:3], HEADER, *ROWS[3:]]),
    "columns reversed": as_text(row[::-1] for row in ROWS),
    "label among the shifts": as_text([row[0], *row[2:9], row[1], *row[9:]] for row in ROWS),
    "a remark over two lines": quoted([[*HEADER, "remark"], *([*row, 'said "ok",\nleft'] for row in BODY)]),
    "the files that the values came from": as_text(
        [["file", *HEADER], *(["gone.wdf", *row] for row in BODY)]
    ),
    "Latin-1 in a remark": as_text([[*HEADER, "site"], *([*row, "Besançon"] for row in BODY)]).encode(
        "latin-1"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_table(tmp_path, form):
    assert_clean(save(tmp_path, FORMS[form], "cohort.csv"))


def test_other_scripts_and_metadata_are_kept(tmp_path):
    text = as_text([["Subject", "Label", "Site ", *X], ["患者1", "здоров", "القاهرة", *Y[0]]])
    (entry,) = read_entries(save(tmp_path, text))
    assert entry.columns == {"subject": "患者1", "label": "здоров", "site": "القاهرة"}


def test_names_in_another_encoding_are_refused_not_merged(tmp_path):
    text = as_text([HEADER, ["1", "健康", *Y[0]], ["2", "早期", *Y[1]]])
    assert all(
        "save the table as UTF-8" in message for message in outcomes(save(tmp_path, text.encode("gbk")))
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_workbook_with_notes_and_a_title(tmp_path):
    path = tmp_path / "cohort.xlsx"
    workbook(path, notes=[["Collected in May"]], data=[["Pilot"], [], *([None, *row] for row in ROWS)])
    assert_clean(path)


def test_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    path = tmp_path / "cohort.xlsx"
    book = workbook(path, data=[HEADER, *([int(row[0]), *row[1:]] for row in BODY)])
    for cell in book["data"]["A"]:
        cell.number_format = "000"
    book.save(path)
    assert_clean(path)


def test_workbook_with_two_tables_needs_a_choice(tmp_path):
    path = tmp_path / "cohort.xlsx"
    workbook(path, pilot=ROWS[:3], main=ROWS)
    assert "'pilot', 'main' with --sheet" in refusal(path)
    assert "no sheet 'other'" in refusal(path, sheet="other")
    assert_clean(path, sheet="main")


def test_workbook_with_one_spectrum_or_cut_short(tmp_path):
    path = tmp_path / "spectrum.xlsx"
    workbook(path, data=[["Raman shift", "Counts"], [390], *zip(X.tolist(), Y[0].tolist(), strict=True)])
    assert_spectra(path, Y[:1])
    assert "cut short" in refusal(save(tmp_path, path.read_bytes()[:-200], "cut.xlsx"))


def test_bad_rows_are_named_and_the_rest_are_read(tmp_path):
    rows = cohort_rows()
    rows[1][5], rows[2][5] = "high", ""
    rows[3].append(7)
    rows[6] = rows[6][:20]
    word, gap, longer, _, sound, shorter = outcomes(save(tmp_path, as_text(rows)))
    assert f"row 2: in column {X[3]}, 'high' is not a number" in word
    assert np.flatnonzero(np.isnan(gap.counts)).tolist() == [3]
    assert "row 4: it has 43 cells, but the header has 42" in longer
    assert "row 7: it has 20 cells" in shorter
    assert sound.counts.tolist() == [Y[4].tolist()]


def test_last_number_cut_short(tmp_path):
    *_, last = outcomes(save(tmp_path, CLEAN[:-3]))
    assert "row 7: the file is cut short" in last


def test_whole_numbers_do_not_swallow_a_later_exponent(tmp_path):
    first, second = load_all(save(tmp_path, "subject,400,500,600\na,1,2,3\nb,5e-1,nan,3\n"))
    np.testing.assert_array_equal([first.counts[0], second.counts[0]], [[1, 2, 3], [0.5, np.nan, 3]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text([HEADER]), "no rows below its header"),
        (as_text(zip(*ROWS, strict=True)), "transpose it"),
        ("subject,label,age\n1,a,50\n", "names no `file` column"),
        (as_text([["label", *HEADER], ["a", *BODY[0]]]), "two `label` columns"),
        (as_text([["subject", *(f"fd{n}" for n in range(1, 31))]]), "30 tile columns"),
        (as_text([["subject", *range(1024)], ["a", *np.resize(Y, 1024)]]), "needs a calibration"),
        (as_text([["simulated", *HEADER], ["maybe", *BODY[0]]]), "must be true or false"),
    ],
    ids=lambda value: value[:24],
)
def test_refusal_names_the_cause(tmp_path, text, cause):
    assert cause in refusal(save(tmp_path, text))


def test_rows_share_an_axis_but_pickle_alone(tmp_path):
    entries = read_entries(save(tmp_path, as_text([HEADER, *BODY * 100])))
    assert entries[0].load().shift_cm1 is entries[-1].load().shift_cm1
    pickled = pickle.dumps(entries[1])
    assert len(pickled) < 3000
    assert pickle.loads(pickled).load().counts.tolist() == [Y[1].tolist()]


def test_rows_of_one_subjects_test_are_its_acquisitions(tmp_path):
    keys = [("a", "1"), ("b", "1"), ("A", "1"), ("a", "2"), ("a", ""), ("a", "")]
    text = as_text([["subject", "test", *X], *([*key, *y] for key, y in zip(keys, Y, strict=True))])
    counts = [spectrum.counts.tolist() for spectrum in load_all(save(tmp_path, text))]
    assert counts == [Y[rows].tolist() for rows in ([0, 2], [1], [3], [4], [5])]


def test_one_test_cannot_have_two_labels(tmp_path):
    text = as_text([["test", "label", *X], [1, "a", *Y[0]], [1, "b", *Y[1]]])
    assert "same `test`" in refusal(save(tmp_path, text))


GRID = [f"r{row}c{column}" for row in range(1, 7) for column in range(1, 7)]


@pytest.mark.parametrize(
    "names",
    [
        [f"FD{n}" for n in range(1, 33)],
        [f"fd{n}" for n in range(1, 37)],
        GRID,
        [name for name in GRID if name not in ("r1c1", "r1c6", "r6c1", "r6c6")],
    ],
    ids=["fd32", "fd36", "grid", "grid without corners"],
)
def test_tile_dimensions_are_put_in_order(tmp_path, names):
    values = 1 + np.arange(len(names)) / 100
    text = as_text([["Flow (L/min)", "simulated", *names[::-1]], ["27.5", "TRUE", *values[::-1]]], ";")
    (tiles,) = load_all(save(tmp_path, text.replace(".", ",")))
    assert (tiles.dimensions.tolist(), tiles.flow_l_min, tiles.simulated) == (values.tolist(), 27.5, True)


def test_listed_photos_take_their_rows_marks(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("L", (4, 3), 9).save(tmp_path / "photos" / "a b.png")
    table = "file,flow,simulated\nphotos\\a b.png,30,yes\nphotos/a b.png,,\nlost.png,,\n,30,\nphotos/a b.png,fast,\n"
    marked, bare, lost, blank, fast = outcomes(save(tmp_path, table))
    assert (marked.flow_l_min, marked.simulated, bare.flow_l_min, bare.simulated) == (30, True, None, False)
    assert f"row 4: {tmp_path / 'lost.png'}: No such file" in lost
    assert "row 5: its `file` cell is empty" in blank
    assert "`flow` must be a number" in fast
    assert {entry.assay for entry in read_entries(tmp_path / "sample.txt")} == {"filter"}


def test_listed_map_is_a_test_a_spectrum_unless_the_row_names_its_test(tmp_path):
    save(tmp_path, lines(X, *Y[:3]), "map.txt")
    entries = read_entries(save(tmp_path, "subject,file,test\na,map.txt,\nb,map.txt,1\n"))
    assert [len(entry.load().counts) for entry in entries] == [1, 1, 1, 3]
    assert entries[1].source.endswith("row 2 (map.txt spectrum 2)")


def test_acquisitions_on_different_axes_meet_on_their_common_range(tmp_path):
    save(tmp_path, lines(X, X * 2), "wide.txt")
    narrow = np.linspace(600, 1500, 25)
    save(tmp_path, lines(narrow, narrow * 3), "narrow.txt")
    (spectrum,) = load_all(save(tmp_path, "file,test\nwide.txt,1\nnarrow.txt,1\n"))
    inside = X[(X >= 600) & (X <= 1500)]
    np.testing.assert_allclose([spectrum.shift_cm1, *spectrum.counts], [inside, inside * 2, inside * 3])


@pytest.mark.parametrize(
    ("name", "cause"), [("sample.txt", "a list of files"), (".", "not an ordinary file")]
)
def test_table_cannot_list_itself_or_a_folder(tmp_path, name, cause):
    assert cause in refusal(save(tmp_path, f"subject,file\na,{name}\n"))


def test_rows_keep_their_numbers_and_quotations_through_a_long_table(tmp_path):
    remark = "seen\n" * 20 + "twice"
    rows = [[*HEADER, "remark"], *([*row, remark] for row in BODY * 900)]
    entries = read_entries(save(tmp_path, quoted(rows)))
    assert {entry.columns["remark"] for entry in entries} == {remark}
    assert [int(entry.source.split()[-1]) for entry in entries] == list(range(2, 5400 * 21, 21))


@pytest.mark.parametrize(
    ("header", "first", "second", "expected"),
    [
        ("400;500", "1.234;1.500", "1.300;1.700", 1.234),
        ("400;500", "1,234;1,500", "1,300;1,700", 1.234),
        ("400;500", "1.234;1.500", "987;1.700", 1234),
        ("400,5;500,5", "1.234;1.500", "1.300;1.700", 1234),
        ("400.5;500.5", "1,234;1,500", "987;1,700", 1234),
        ("400;500", "1,234;1,500", "987;1,700", None),
        ("900;1.000", "1;2", "3;4", None),
    ],
)
def test_three_digits_after_every_mark(tmp_path, header, first, second, expected):
    path = save(tmp_path, f"subject;{header}\na;{first}\nb;{second}\n")
    if expected:
        assert load_all(path)[0].counts[0, 0] == expected
    else:
        assert "--decimal" in refusal(path)
