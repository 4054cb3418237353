"""Cohorts as labs keep them, with the options that say how."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from models.errors import InputError
from models.io.readers.options import ReadOptions
from tests.models.readers.made import NM, X, Y, as_text, cohort_rows, lines, save
from training.data.cohort import read_cohort

HEADER, *BODY = cohort_rows()
SUBJECTS, LABELS = ([row[at] for row in BODY] for at in (0, 1))


def read(path, **options):
    return read_cohort(path, ReadOptions(**options), for_training=False)


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    return str(caught.value)


def assert_clean(cohort):
    found = sorted(zip(cohort.subjects, cohort.labels, cohort.entries, strict=True), key=lambda test: test[0])
    assert [
        [subject, cohort.classes[label], *entry.load().counts[0]] for subject, label, entry in found
    ] == BODY
    np.testing.assert_array_equal(cohort.entries[0].load().shift_cm1, X)


def tree(folder, pattern):
    for subject, label, *values in BODY:
        save(folder / "data", lines(X, values), pattern.format(subject=subject, label=label))
    return folder / "data"


@pytest.mark.parametrize(
    "rows",
    [
        [["Patient ID", "diagnosis", *X], *BODY],
        [[*X, "patientid", "Diagnosis"], *([*row[2:], *row[:2]] for row in BODY)],
        [["subject", "label", "patient id", "diagnosis", *X], *(["x", "y", *row] for row in BODY)],
        [["patientID", "diagnosis", *(f"Var{at}" for at in range(40))], ["ramanShift", "NaN", *X], *BODY],
    ],
    ids=["first", "last", "beside others of the usual names", "two header rows"],
)
def test_columns_named_otherwise(tmp_path, rows):
    path = save(tmp_path, as_text(rows))
    cohort = read(path, subject_column="patient id", label_column="diagnosis")
    assert_clean(cohort)
    assert not cohort.metadata
    assert "no column 'patinet' for --subject-column" in refusal(path, subject_column="patinet")


def test_columns_without_names_are_chosen_by_number(tmp_path):
    path = save(tmp_path, as_text([["", "class", *X], *BODY]))
    assert "(it has class), so it is not a labelled cohort. Name the column with --label-column" in refusal(
        path
    )
    assert "subject" not in refusal(path, rows_are_subjects=True).split("(it has")[1]
    assert "--subject-column" in refusal(path, label_column="class")
    assert_clean(read(path, subject_column="1", label_column="2"))


@pytest.mark.parametrize(
    ("paths", "layout"),
    [
        ("{label}/monday/{subject}/a.txt", "{label}/{day}/{subject}/*.txt"),
        ("{label}/{label}/{subject}/a.txt", "{label}/{label}/{subject}/*"),
        ("train/{label}/{subject}.TXT", "*/{label}/{subject}.txt"),
        ("{label}/day1/{subject}.txt", "{label}\\*\\{Subject}.txt"),
        ("{label}_{subject}_spot_1.txt", "{label}_{subject}_*"),
    ],
)
def test_other_folders_need_their_layout(tmp_path, paths, layout):
    folder = tree(tmp_path, paths)
    assert "--layout" in refusal(folder, rows_are_subjects=True)
    save(folder, "not a sample", "protocol.doc")
    cohort = read(folder, layout=layout)
    assert_clean(cohort)
    assert cohort.metadata == ({"day": ["monday"] * 6} if "{day}" in layout else {})
    assert "left out: 1, such as protocol.doc" in cohort.notes[0]
    assert "no file matches" in refusal(folder, layout="{label}/*/*/*/*")


def test_codes_that_start_again_in_each_class(tmp_path):
    for at in range(6):
        save(tmp_path, lines(X, Y[at]), f"{'ab'[at % 2]}/{at // 2}/a.txt")
    cohort = read(tmp_path)
    assert len(set(cohort.groups)) == 3
    assert "--subjects-by-class" in cohort.notes[-1]
    assert "If these are days" in cohort.notes[-1]
    assert len(set(read(tmp_path, subjects_by_class=True).groups)) == 6


def test_one_file_for_each_class(tmp_path):
    for at, label in enumerate(LABELS[:2]):
        save(tmp_path, as_text([["shift", *SUBJECTS[at::2]]]) + lines(X, *Y[at::2]), f"{label}.csv")
    assert_clean(read(tmp_path, layout="{label}.csv", subject_column="column"))
    assert len(set(read(tmp_path, layout="{label}.csv", rows_are_subjects=True).groups)) == 6


@pytest.mark.parametrize("name", ["{0}/scan {0}.txt", "{0}\\Scan {0}.txt", "scan {0}.txt", "scan {0}"])
def test_labels_by_file(tmp_path, name):
    folder = tree(tmp_path, "{subject}/scan {subject}.txt")
    rows = [["File", "subject", "dx", "age"], *([name.format(row[0]), *row[:2], 50] for row in BODY[::-1])]
    cohort = read(folder, labels=save(folder, as_text(rows, ";"), "sheet.csv"), label_column="dx")
    assert_clean(cohort)
    assert cohort.metadata == {"age": ["50"] * 6}
    assert folder / "sheet.csv" in cohort.files


def test_labels_by_subject_replace_the_tables_own(tmp_path):
    table = save(tmp_path, as_text([HEADER, *([row[0], "old", *row[2:]] for row in BODY)]))
    rows = [["subject", "label"], *(row[:2] for row in BODY[::-1]), ["999", "healthy"]]
    cohort = read(table, labels=save(tmp_path, as_text(rows), "sheet.csv"))
    assert_clean(cohort)
    assert "by subject; 1 of them match no sample" in cohort.notes[0]
    for sheet, cause in [(rows[:3], "row 2: it has no label"), ([*rows, ["007", "x"]], "repeats '007'")]:
        assert cause in refusal(table, labels=save(tmp_path, as_text(sheet), "sheet.csv"))


@pytest.mark.parametrize("choice", [("patient", "dx"), ("2", "1")], ids=["names", "numbers"])
def test_the_sheet_may_name_its_columns_otherwise_than_the_samples(tmp_path, choice):
    sheet = save(tmp_path, as_text([["dx", "patient"], *(row[1::-1] for row in BODY)]), "sheet.csv")
    options = {"labels": sheet, "subject_column": choice[0], "label_column": choice[1]}
    assert_clean(read(tree(tmp_path, "{subject}/a.txt"), layout="{subject}/*", **options))
    assert_clean(read(save(tmp_path, as_text([row[0], *row[2:]] for row in cohort_rows())), **options))


def test_a_sheet_without_labels_only_adds_metadata(tmp_path):
    sheet = save(tmp_path, "subject,age\n007,50\n", "sheet.csv")
    cohort = read(save(tmp_path, as_text(cohort_rows())), labels=sheet)
    assert_clean(cohort)
    assert cohort.metadata == {"age": ["50", *[""] * 5]}


def test_a_sheet_that_matches_nothing_shows_both_spellings(tmp_path):
    sheet = save(tmp_path, "subject,label\n7,healthy\n", "sheet.csv")
    assert "it has '7', and a sample '007'" in refusal(save(tmp_path, as_text(cohort_rows())), labels=sheet)


def test_one_table_with_a_column_for_each_subject(tmp_path):
    by_class = save(tmp_path, as_text([["shift", *LABELS]]) + lines(X, *Y))
    assert len(set(read(by_class, label_column="column", rows_are_subjects=True).groups)) == 6
    by_subject = save(tmp_path, as_text([["shift", *SUBJECTS]]) + lines(X, *Y))
    sheet = save(tmp_path, as_text(row[:2] for row in cohort_rows()), "sheet.csv")
    assert "--subject-column (`column`" in refusal(by_subject, labels=sheet)
    assert_clean(read(by_subject, labels=sheet, subject_column="column"))


@pytest.mark.parametrize("corner", ["id", "subject"])
def test_numbered_subjects_along_the_top_are_no_axis(tmp_path, corner):
    path = save(tmp_path, as_text([[corner, *range(101, 113)]]) + lines(X, *Y, *Y + 1))
    sheet = save(tmp_path, as_text([["subject", "label"], *([at, "a"] for at in range(101, 113))]), "s.csv")
    cohort = read(path, labels=sheet, subject_column="column", x_unit="cm-1")
    assert (cohort.subjects[0], cohort.entries[0].load().counts[0].tolist()) == ("101", Y[0].tolist())


def test_the_suggested_options_keep_a_subjects_repeats_together(tmp_path):
    folder = tree(tmp_path, "{label}/{subject}_spot1.txt")
    message = refusal(folder)
    assert "'early stage/008_spot1.txt'" in message
    assert_clean(read(folder, layout=re.search(r"that is '(.+?)'", message)[1]))
    for at, label in enumerate(LABELS[:2]):
        rows = [["id", *X], *([row[0], *row[2:]] for row in BODY[at::2])]
        save(tmp_path / "tables", as_text(rows), f"{label}.csv")
    assert "--subject-column" in refusal(tmp_path / "tables", layout="{label}.csv")
    assert_clean(read(tmp_path / "tables", layout="{label}.csv", subject_column="id"))


def test_inspect_does_not_count_what_train_calls_missing(lab, tmp_path):
    path = save(tmp_path, as_text([HEADER, *BODY[:5], ["NA", "#N/A", *Y[5]]]))
    summary = json.loads(lab("inspect", "--json", path).stdout)
    assert (summary["subjects"], summary["labels"]) == (5, {"": 1, "early stage": 2, "healthy": 3})


def test_labels_never_attach_by_guesswork(tmp_path):
    folder = tree(tmp_path, "{subject}/a.txt")
    by_name = save(tmp_path, "file,label\na.txt,healthy\n", "names.csv")
    assert "several files are called 'a.txt'" in refusal(folder, labels=by_name)
    in_order = save(tmp_path, as_text(row[:2] for row in cohort_rows()), "order.csv")
    assert "says which sample a row means" in refusal(folder, labels=in_order)
    assert_clean(read(folder, labels=in_order, layout="{subject}/*"))
    assert_clean(read(save(tmp_path, as_text([X, *Y])), labels=in_order))


@pytest.mark.parametrize("axis", [lines(X), as_text([X]), ",shift\n" + lines(range(40), X)])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (BODY, {"subject_column": "1", "label_column": "2"}),
        ([["subject", "label", *range(40)], *BODY], {}),
        ([["age", "subject", "label", *(f"V{at}" for at in range(40))], *([50, *row] for row in BODY)], {}),
    ],
    ids=["no header", "numbered", "named"],
)
def test_axis_in_its_own_file(tmp_path, axis, rows, options):
    table = save(tmp_path, as_text(rows))
    assert_clean(read(table, axis=save(tmp_path, axis, "x.csv"), **options))
    assert "the 39 points of --axis" in refusal(table, axis=save(tmp_path, lines(X[1:]), "x.csv"), **options)


def test_columns_that_only_count_are_no_raman_shifts(tmp_path):
    table = save(tmp_path, as_text([["subject", "label", *range(40)], *BODY]))
    assert "--axis" in refusal(table)
    assert read(table, x_unit="cm-1").entries[0].load().shift_cm1[-1] == 39


@pytest.mark.parametrize("above", ["Wavelength\n[mg]\n", "Wavelength (nm)\naxis\n", "Shift\nnm\n"])
def test_an_axis_file_is_not_taken_for_shifts_when_any_row_says_otherwise(tmp_path, above):
    table = save(tmp_path, as_text(cohort_rows()))
    assert "--laser-nm" in refusal(table, axis=save(tmp_path, above + lines(NM), "x.csv"))


def test_a_bad_cell_does_not_make_the_first_row_a_header(tmp_path):
    table = save(tmp_path, as_text([["a", "x", "high", *Y[0, 1:]], *BODY]))
    options = {"subject_column": "1", "label_column": "2", "axis": save(tmp_path, lines(X), "x.csv")}
    assert "'high' is not a number" in refusal(table, **options)


def test_axis_is_looked_for_beside_each_file(lab, tmp_path):
    for at, (subject, label, *values) in enumerate(BODY):
        save(tmp_path, lines(X + at), f"{label}_{subject}/x.csv")
        save(tmp_path, (lines(values), as_text([values]))[at % 2], f"{label}_{subject}/y.csv")
    options = ["--axis", "x.csv", "--layout", "{label}_{subject}/{kind}.csv"]
    summary = json.loads(lab("inspect", "--json", tmp_path, *options).stdout)
    assert (summary["spectra"], summary["x_min"], summary["x_max"]) == (6, X[0], X[-1] + 5)
    assert summary["subjects_by_label"] == {"early stage": 3, "healthy": 3}
    assert summary["metadata"] == {"kind": {"distinct": 1, "examples": ["y"]}}
    assert "give --axis" in refusal(tmp_path / "healthy_007/y.csv")


SUMMARIES = {
    "Grand Total": [*BODY, ["Grand Total", "", *Y.sum(axis=0)]],
    "rounded": [*BODY, ["Moyenne", "healthy", *Y.mean(axis=0).round()]],
    "in the second column": [*BODY, ["", "Mean", *Y.mean(axis=0)]],
    "on top": [["合计", "合计", *Y.sum(axis=0)], *BODY],
    "several": [
        *BODY,
        *(["x", "y", *find(Y, axis=0).round(2)] for find in (np.median, np.std, np.mean, np.max)),
    ],
    "by class": [*BODY, *(["AVG", LABELS[at], *Y[at::2].mean(axis=0)] for at in (0, 1))],
    "subtotals": [
        *(
            row
            for at in (0, 2, 4)
            for row in (*BODY[at : at + 2], ["n=2", "x", *Y[at : at + 2].mean(axis=0)])
        ),
        ["all", "x", *Y.sum(axis=0)],
    ],
    "of the last two": [*BODY, ["Mean (n=2)", "", *Y[4:].mean(axis=0)]],
}


@pytest.mark.parametrize("form", SUMMARIES)
def test_summary_rows_show_in_their_numbers(tmp_path, form):
    cohort = read(save(tmp_path, as_text([HEADER, *SUMMARIES[form]])))
    assert_clean(cohort)
    assert sum("was left out" in note for note in cohort.notes) == len(SUMMARIES[form]) - 6


@pytest.mark.parametrize("scale", [0.3, 2, 1000])
def test_measured_rows_are_no_summaries(tmp_path, scale):
    counts = np.random.default_rng(0).poisson(scale, (300, 40))
    counts[-1], counts[5] = counts[-2], 0
    rows = [HEADER, *([at, "mean", *row] for at, row in enumerate(counts))]
    assert len(read(save(tmp_path, as_text(rows))).entries) == 300


def test_a_header_that_could_be_nm_is_pointed_out(tmp_path):
    path = save(tmp_path, as_text([["subject", "label", *NM], *BODY]))
    assert "--x-unit nm" in read(path).notes[-1]
    assert not read(path, x_unit="nm", laser_nm=785).notes


@pytest.mark.parametrize("shown_by", ["palette", "tag"])
def test_imagej_masks_are_counted_by_their_stored_values(lab, tmp_path, shown_by):
    stored = np.zeros((64, 64), np.uint8)
    stored[0] = 255
    if shown_by == "palette":
        image = Image.fromarray(stored)
        image.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
        image.save(tmp_path / "a.tif")
    else:
        Image.fromarray(255 - stored).save(tmp_path / "a.tif", tiffinfo={262: 0})  # Pillow stores the inverse
    done = lab("fractal", "--mask", "--grid", 1, "--json", tmp_path / "a.tif")
    assert (json.loads(done.stdout)["counts"], done.stderr) == ([[[32, 16, 8, 4, 2]]], "")


def test_the_public_awkward_inputs(real_data):
    folder = real_data / "awkward"
    for name in ("class_day_person", "class_class_subject"):
        assert "The folders are unclear" in refusal(folder / name)
    assert len(set(read(folder / "class_person_day").groups)) == 8
    named = read(folder / "two_header_rows.csv", subject_column="patientID", label_column="has_disease")
    assert (len(set(named.groups)), named.classes) == (8, ("0", "1"))
    options = {"layout": "{label}_*/spectra.csv", "axis": Path("raman_shift.csv"), "rows_are_subjects": True}
    apart = read(folder / "axis_in_own_file", **options)
    assert (len(apart.entries), len(set(apart.groups)), apart.classes) == (12, 6, ("CTRL", "PD"))
