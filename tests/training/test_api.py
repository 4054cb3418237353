import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from models.api import Photo, analyze_files, load_model, make_spectra
from models.demo import demo_bundle
from models.io.cohort_writer import write_cohort
from tests.models.readers.made import X, Y
from training.api import InputError, evaluate, make_cohort, read_cohort, train
from training.simulate.spectrum import SHIFT_CM1, simulate_cohort

LABELS, SUBJECTS = [0, 1] * 3, list("abcdef")


def test_the_manuals_page_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    bundle = load_model("study.bundle").bundle
    assert (bundle.classes, bundle.simulated) == (("advanced", "healthy"), True)
    assert bundle.id in Path("study.html").read_text("utf-8")
    assert names["run"].verdict.headline in capsys.readouterr().out
    assert names["search"].best_score_ > 0.9


def test_python_and_the_command_give_the_same_model(lab, tmp_path):
    tests = list(simulate_cohort(1, (6, 0, 0, 6)))
    frame = pd.read_csv(table := write_cohort(tmp_path, tests))
    done = lab("train", table, "--out", tmp_path / "a", "--negative", "healthy", "--seed", 3, "--json")
    printed = json.loads(done.stdout)
    columns = frame[["lot", "simulated"]].to_dict("list")
    counts = np.vstack([spectrum.counts for spectrum, _ in tests])
    for cohort in (
        read_cohort(str(table)),
        make_cohort(frame.set_index("subject").rename(columns={"label": "dx"}), labels="dx"),
        make_cohort(
            counts[:, ::-1],
            shift_cm1=SHIFT_CM1[::-1],
            labels=frame.label,
            subjects=frame.subject,
            metadata=columns,
        ),
    ):
        run = train(cohort, negative="healthy", seed=np.int64(3))
        assert run.model.bundle.id == printed["model"]
    assert json.loads(json.dumps(run.figures())) == printed
    run.save(tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "a").read_bytes()
    assert evaluate(tmp_path / "b", cohort).figures()["overlap"]["subjects"] == 12


def test_rows_that_are_subjects_get_the_same_folds_from_a_file(tmp_path):
    frame = pd.DataFrame(np.vstack([Y, Y + 1]), columns=X).assign(label=LABELS * 2)
    frame.to_csv(tmp_path / "a.csv")
    in_file, in_memory = (
        read_cohort(tmp_path / "a.csv", rows_are_subjects=True),
        make_cohort(frame, rows_are_subjects=True),
    )
    assert in_file.groups.tolist() == in_memory.groups.tolist()


def test_a_frame_loses_its_summary_row_as_its_file_does(tmp_path):
    frame = pd.DataFrame([*Y, Y.mean(axis=0)], columns=X).assign(label=[*LABELS, 0], subject=[*SUBJECTS, "m"])
    frame.to_csv(tmp_path / "a.csv")
    cohort = make_cohort(frame, metadata=pd.DataFrame({"age": range(7)}))
    assert cohort.subjects == read_cohort(tmp_path / "a.csv").subjects == SUBJECTS
    assert (cohort.metadata["age"], "row 6 was left out" in cohort.notes[0]) == (list("012345"), True)


def test_masked_values_are_missing():
    (spectrum,) = make_spectra(np.ma.masked_equal(Y[0], Y[0, 3]), X)
    assert np.flatnonzero(np.isnan(spectrum.counts)).tolist() == [3]


def test_one_thing_in_place_of_a_list(tmp_path):
    model = load_model(demo_bundle("spectrum"))
    np.savetxt(tmp_path / "a.txt", np.column_stack([X, Y[0]]))
    assert [one.source for one in analyze_files(model, str(tmp_path / "a.txt"))] == [str(tmp_path / "a.txt")]
    for samples in (Y, make_spectra(Y, X)[0]):
        with pytest.raises(InputError, match="make_spectra"):
            model.analyze(samples)


@pytest.mark.parametrize(("options", "cause"), [({"subject": "id"}, "subject_column"), ({"axis": X}, "path")])
def test_bad_reading_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read_cohort("study.csv", **options)


def test_matlabs_cells_and_whole_floats_become_plain_names():
    cells = np.empty((6, 1), object)
    cells[:, 0] = [np.array([name]) for name in SUBJECTS]
    cohort = make_cohort(Y, shift_cm1=X[None], labels=np.array([LABELS], float), subjects=cells)
    assert (cohort.subjects, cohort.classes) == (SUBJECTS, ("0", "1"))
    assert make_spectra(Y.reshape(2, 3, 40), X)[1].counts.tolist() == Y[3:].tolist()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": Y.T}, "transpose"),
        ({"data": [Photo(Y)] * 6}, "uint8 or uint16"),
        ({"shift_cm1": None}, "give the axis"),
        ({"subjects": "subject"}, "rows_are_subjects=True"),
        ({"labels": LABELS[1:]}, "one value for each of the 6 rows"),
        ({"labels": [None, np.nan, *LABELS[2:]]}, "row 1: it has no label"),
        ({"data": pd.DataFrame(Y), "shift_cm1": None}, "not named by Raman shift"),
        ({"data": pd.DataFrame(Y)[::-1], "labels": pd.Series(LABELS)}, "different orders"),
        ({"subjects": pd.Series(SUBJECTS)[::-1], "labels": pd.Series(LABELS)}, "different orders"),
    ],
)
def test_bad_data_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        make_cohort(**{"data": Y, "shift_cm1": X, "labels": LABELS, "subjects": SUBJECTS} | changes)


@pytest.mark.parametrize("settings", [{"sensitivity": 95}, {"theta": np.nan}, {"sed": 1}, {"paper": "no"}])
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        train(make_cohort(Y, shift_cm1=X, labels=LABELS, subjects=SUBJECTS), **settings)


def test_a_path_is_not_taken_for_a_cohort():
    for call in (lambda: train("study"), lambda: evaluate("a.bundle", "study")):
        with pytest.raises(InputError, match="read_cohort or make_cohort"):
            call()
