import numpy as np
import pytest
from PIL import Image

from models.errors import InputError
from models.io.readers.options import ReadOptions
from tests.models.readers.made import X, Y, as_text, cohort_rows, lines, save
from training.data.cohort import read_cohort

ROWS_ARE_SUBJECTS = ReadOptions(rows_are_subjects=True)


def read(tmp_path, rows, options=None, **keywords):
    return read_cohort(save(tmp_path, as_text(rows), "table.csv"), options or ReadOptions(), **keywords)


def problems(tmp_path, rows):
    with pytest.raises(InputError) as caught:
        read(tmp_path, rows)
    return str(caught.value)


def test_clean_cohort(tmp_path):
    header, *body = cohort_rows()
    marks = [["Lyon", at == 5] for at in range(6)]
    cohort = read(
        tmp_path, [["site", "simulated", *header], *(a + b for a, b in zip(marks, body, strict=True))]
    )
    assert cohort.subjects == ["007", "008", "009", "010", "011", "012"]
    assert (cohort.assay, cohort.classes) == ("spectrum", ("early stage", "healthy"))
    assert (cohort.labels.tolist(), cohort.groups.tolist()) == ([1, 0] * 3, list(range(6)))
    assert (cohort.metadata, cohort.simulated, cohort.notes) == ({"site": ["Lyon"] * 6}, True, [])
    assert len(set(cohort.fingerprints)) == 6


@pytest.mark.parametrize(
    "spelling", ["Early Stage", "EARLY  stage", "earlystage", "early\u00a0stage", "ｅarly stage"]
)
def test_spellings_of_a_label_are_one_class(tmp_path, spelling):
    rows = cohort_rows()
    rows[2][1] = spelling
    cohort = read(tmp_path, rows)
    assert (cohort.classes, cohort.labels.tolist()) == (("early stage", "healthy"), [1, 0] * 3)
    assert cohort.notes == [f"The label {spelling!r} was read as 'early stage'."]


def test_subjects_differ_by_their_zeros_but_not_by_case(tmp_path):
    rows = cohort_rows()
    for row, subject in zip(rows[1:], ["7", "007", "s1", "S1", "7.0", "s 1"], strict=True):
        row[0] = subject
    groups = read(tmp_path, rows, for_training=False).groups
    assert groups[2] == groups[3] == groups[5]
    assert len(set(groups)) == 4


def test_a_space_between_digits_tells_subjects_apart(tmp_path):
    rows = cohort_rows()
    rows[1][0], rows[3][0] = "P1 12", "P11 2"
    cohort = read(tmp_path, rows)
    assert len(set(cohort.groups)) == len(set(cohort.subjects)) == 6


def test_no_subject_column_is_refused_unless_rows_are_subjects(tmp_path):
    rows = [row[1:] for row in cohort_rows()]
    message = problems(tmp_path, rows)
    assert "no `subject` column" in message
    assert "30 points" in message
    assert "--rows-are-subjects" in message
    assert len(set(read(tmp_path, rows, ROWS_ARE_SUBJECTS).groups)) == 6


def test_subject_column_outranks_rows_are_subjects(tmp_path):
    rows = cohort_rows()
    rows[3][0] = rows[1][0]
    assert len(set(read(tmp_path, rows, ROWS_ARE_SUBJECTS, for_training=False).groups)) == 5


def test_duplicates_tie_their_subjects_together(tmp_path):
    header, *body = cohort_rows()
    extra = [
        ["x", "healthy", *Y[0]],
        ["x", "healthy", *Y[1]],
        ["y", "healthy", *X * 0],
        ["z", "healthy", *X * 0],
    ]
    cohort = read(tmp_path, [header, *body, *extra])
    assert cohort.groups[0] == cohort.groups[1] == cohort.groups[6] == cohort.groups[7]
    assert len(set(cohort.groups)) == 7  # two blank captures are not copies
    assert cohort.fingerprints[0] == cohort.fingerprints[6]
    assert "same fold as its original: 2" in cohort.notes[0]
    assert "another label: 1" in cohort.notes[1]


def test_one_copied_acquisition_is_a_duplicate(tmp_path):
    rows = [
        ["subject", "label", "test", *X],
        ["a", "x", 1, *Y[0]],
        ["a", "x", 1, *Y[1]],
        ["b", "x", 1, *Y[1]],
    ]
    cohort = read(tmp_path, rows, for_training=False)
    assert cohort.groups.tolist() == [0, 0]
    assert cohort.parts[0][1:] == cohort.parts[1]


def test_fingerprint_does_not_depend_on_the_file(tmp_path):
    in_table = read(tmp_path, cohort_rows()).fingerprints[0]
    save(tmp_path, lines(X[::-1], Y[0, ::-1], separator="\t"), "a.txt")
    for name in ("a.png", "a.tif"):
        Image.fromarray(Y.astype(np.uint8)).save(tmp_path / name)
    header = ["subject", "label", "file"]
    assert read(tmp_path, [header, [1, "x", "a.txt"]], for_training=False).fingerprints == [in_table]
    photos = read(tmp_path, [header, [1, "x", "a.png"], [2, "x", "a.tif"]], for_training=False)
    assert photos.groups.tolist() == [0, 0]
    assert sorted(path.name for path in photos.files) == ["a.png", "a.tif", "table.csv"]


def test_every_problem_is_listed_at_once_by_row(tmp_path):
    for at in range(6):
        save(tmp_path, lines(X, Y[at]), f"{at}.txt")
    rows = [["subject", "label", "file"], *([at, "healthy", f"{at}.txt"] for at in range(3))]
    rows += [[3, "", "3.txt"], [4, "healthy", "lost.txt"], ["", "NA", "4.txt"], [6, "rare", "5.txt"]]
    assert problems(tmp_path, rows).replace(f"{tmp_path}/", "").split("\n  ") == [
        "table.csv: 5 problems:",
        "row 5 (3.txt): it has no label",
        "row 6: lost.txt: No such file or directory",
        "row 7 (4.txt): it has no label",
        "row 7 (4.txt): it has no subject",
        "class 'rare' is too small to validate: it needs 3 subjects with samples of their own, and has 1 "
        "(row 8 (5.txt))",
    ]


def test_labels_saved_as_question_marks_are_not_merged(tmp_path):
    rows = cohort_rows()
    for row, label in zip(rows[1::2], ["早期", "晚期", "良性"], strict=True):
        row[1] = label.encode("cp1252", "replace").decode()
    assert problems(tmp_path, rows).count("the label '??' has lost its letters") == 3


def test_one_class_can_be_evaluated_but_not_trained_on(tmp_path):
    rows = [row for row in cohort_rows() if row[1] != "early stage"]
    assert "two or more classes" in problems(tmp_path, rows)
    assert read(tmp_path, rows, for_training=False).classes == ("healthy",)


def test_unlabelled_file_is_not_a_cohort(tmp_path):
    assert "no `label` column" in problems(tmp_path, zip(X, Y[0], strict=True))


def test_files_must_be_of_one_kind_and_share_a_range(tmp_path):
    for name, x in {"a.txt": X, "b.txt": X + 200, "c.txt": X + 2000}.items():
        save(tmp_path, lines(x, x), name)
    Image.new("L", (4, 4)).save(tmp_path / "d.png")
    header, first = ["subject", "label", "file"], [1, "x", "a.txt"]
    shifted = read(tmp_path, [header, first, [2, "x", "b.txt"]], for_training=False)
    assert "600 to 1800 cm-1 in common" in shifted.notes[-1]
    assert "no range in common" in problems(tmp_path, [header, first, [2, "x", "c.txt"]])
    assert "(d.png) is a photo" in problems(tmp_path, [header, first, [2, "x", "d.png"]])


def test_folder_for_each_class_and_subject(tmp_path):
    for at, (subject, label, *values) in enumerate(cohort_rows()[1:]):
        save(tmp_path, lines(X, values, Y[at] + 1), f"{label}/{subject}/map.txt")
    for clutter in (".DS_Store", "README.md", "healthy/Thumbs.db", "__MACOSX/healthy/._a.txt"):
        save(tmp_path, "\0", clutter)
    cohort = read_cohort(tmp_path, ReadOptions())
    assert cohort.subjects[::2] == ["008", "010", "012", "007", "009", "011"]
    assert (cohort.classes, cohort.labels.tolist()) == (("early stage", "healthy"), [0] * 6 + [1] * 6)
    save(tmp_path, "not numbers", "healthy/007/notes.txt")
    with pytest.raises(InputError, match=r"notes\.txt: it holds no spectrum"):
        read_cohort(tmp_path, ReadOptions())


def test_folder_without_subjects_needs_the_users_word(tmp_path):
    for at in range(6):
        save(tmp_path, lines(X, Y[at], Y[at] + 1), f"{'ab'[at % 2]}/{at}.txt")
    with pytest.raises(InputError, match="no subject folders"):
        read_cohort(tmp_path, ReadOptions())
    groups = read_cohort(tmp_path, ROWS_ARE_SUBJECTS).groups
    assert groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]  # a map stays with its subject


def test_public_cohorts(real_data):
    saliva = read_cohort(real_data / "cohorts/saliva_neuro.csv", ReadOptions())
    assert (len(saliva.entries), len(set(saliva.subjects)), len(saliva.classes)) == (1751, 70, 3)
    proteins = read_cohort(real_data / "cohorts/sers_proteins.csv", ROWS_ARE_SUBJECTS)
    assert (len(proteins.entries), len(set(proteins.groups))) == (120, 117)  # it has three duplicate rows
