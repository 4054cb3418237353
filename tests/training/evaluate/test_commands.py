import json
import shutil
import zipfile

import pytest

from models.analysis.bundle import read_bundle
from models.demo import FOLDER, demo_bundle
from models.io.cohort_writer import write_cohort
from tests.training.evaluate.made import SHIFT_CM1, read_table, run, spectrum_rows, write_table
from training.simulate.spectrum import simulate_cohort

CLASSES = ("healthy", "Early stage", "late")
TRAINING, FRESH = spectrum_rows(CLASSES, 20), spectrum_rows(CLASSES, 8, seed=1, prefix="N")


@pytest.fixture(scope="module")
def trained(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    cohort, bundle = write_table(folder / "cohort.csv", TRAINING), folder / "model.bundle"
    options = ("--target-accuracy", 0.8, "--predictions", folder / "held-out.csv", "--json")
    return bundle, json.loads(lab("train", cohort, "--out", bundle, *options).stdout)


@pytest.fixture
def evaluate(trained, tmp_path):
    def call(rows, *options, bundle=trained[0]):
        figures = json.loads(
            run("evaluate", bundle, write_table(tmp_path / "new.csv", rows), "--json", *options).stdout
        )
        return figures, {warning["code"]: warning["message"] for warning in figures["worries"]}

    return call


def test_evaluate_has_the_keys_of_train_and_the_outcomes_of_analyze(trained, evaluate, breathprint, tmp_path):
    figures, warnings = evaluate(FRESH, "--predictions", tmp_path / "p.csv")
    assert list(figures) == list(trained[1])
    assert (figures["model"], figures["samples"], figures["subjects"]) == (trained[1]["model"], 48, 24)
    assert (figures["overlap"], figures["beats_chance"]) == (
        {"subjects": 0, "samples": 0, "left_out": 0},
        True,
    )
    assert "few_subjects" in warnings
    lines = breathprint("analyze", "--model", trained[0], "--json", tmp_path / "new.csv").stdout.splitlines()
    records, rows = list(map(json.loads, lines)), read_table(tmp_path / "p.csv")
    assert [(row["outcome"], row["label"] or None) for row in rows] == [
        (r["outcome"], r["label"]) for r in records
    ]
    assert float(rows[0]["p_late"]) == pytest.approx(records[0]["probabilities"]["late"], rel=1e-4)
    right = [
        row["label"] == record["label"] for row, record in zip(FRESH, records, strict=True) if record["label"]
    ]
    assert (figures["accepted_accuracy"], figures["coverage"]) == (sum(right) / len(right), len(right) / 48)


def test_the_predictions_of_training_are_held_out_by_subject(trained):
    rows = read_table(trained[0].with_name("held-out.csv"))
    assert [(row["subject"], row["true_label"]) for row in rows] == [
        (r["subject"], r["label"]) for r in TRAINING
    ]
    assert len({(row["subject"], row["fold"]) for row in rows}) == 60
    valid = [row["right"] == "true" for row in rows if row["outcome"] != "invalid"]
    assert sum(valid) / len(valid) == trained[1]["accuracy"]


def test_the_terminal_gets_the_same_worries(trained, evaluate, tmp_path):
    _, warnings = evaluate(TRAINING[:10] + FRESH)
    said = run("evaluate", trained[0], tmp_path / "new.csv", "--prevalence", "2%").stdout
    assert "overlap" in warnings
    assert all(message in said for message in warnings.values())
    assert "Where 2% of those tested are any class but healthy" in said


def test_labels_match_whatever_their_case_or_spacing(evaluate):
    respelt = [row | {"label": f" {row['label'].upper().replace(' ', '  ')}"} for row in FRESH]
    assert evaluate(respelt) == evaluate(FRESH)


def test_a_cohort_of_some_classes_is_judged_on_those(evaluate):
    figures, warnings = evaluate([row for row in FRESH if row["label"] != "Early stage"])
    assert (figures["accuracy"] > 0.9, figures["beats_chance"]) == (True, True)
    assert "no subject of Early stage" in warnings["missing_classes"]
    figures, warnings = evaluate([row for row in FRESH if row["label"] == "late"], "--prevalence", 0.1)
    assert (figures["accuracy"] > 0.9, figures["beats_chance"]) == (True, None)
    assert "chance" not in warnings
    assert figures["predictive_values"]["conditions"]["late"] == {"positive": None, "negative": None}


def test_a_label_that_the_model_lacks_counts_as_wrong(evaluate, trained, tmp_path):
    figures, warnings = evaluate([row | {"label": row["label"].replace("late", "asthma")} for row in FRESH])
    assert figures["accuracy"] == pytest.approx(2 / 3, abs=0.06)
    assert "no class for asthma (16 samples)" in warnings["unknown_labels"]
    strangers = write_table(tmp_path / "other.csv", [row | {"label": "asthma"} for row in FRESH])
    assert "none of its labels" in run("evaluate", trained[0], strangers, status=2).stderr
    many = write_table(tmp_path / "many.csv", FRESH + [row | {"label": row["subject"]} for row in TRAINING])
    assert "60 of its labels" in run("evaluate", trained[0], many, status=2).stderr
    assert "filter assay" in run("evaluate", demo_bundle("filter"), strangers, status=2).stderr


def test_subjects_that_training_saw_are_left_out(evaluate, tmp_path):
    returning = FRESH[0] | {"subject": " s000"}
    copied, their_other = TRAINING[50] | {"subject": "renamed"}, FRESH[20] | {"subject": "renamed"}
    rest = [row for at, row in enumerate(FRESH) if at not in (0, 20)]
    figures, warnings = evaluate([returning, copied, their_other, *rest], "--predictions", tmp_path / "p.csv")
    assert figures["overlap"] == {"subjects": 1, "samples": 1, "left_out": 3}
    assert "1 subject code and 1 identical sample" in warnings["overlap"]
    assert [row["in_training"] for row in read_table(tmp_path / "p.csv")] == ["true"] * 3 + ["false"] * 46
    alone, _ = evaluate(rest)
    assert all(figures[key] == alone[key] for key in ("samples", "accuracy", "accuracy_interval", "coverage"))


def test_a_code_is_recognised_after_a_spreadsheet_has_made_it_a_number(evaluate, tmp_path):
    cohort = write_table(tmp_path / "padded.csv", spectrum_rows(CLASSES, 4, 1, prefix=""))
    run("train", cohort, "--out", tmp_path / "m")
    rows = [row | {"subject": code} for row, code in zip(FRESH, ("7", "10.0", "70"), strict=False)]
    assert evaluate(rows, bundle=tmp_path / "m")[0]["overlap"]["subjects"] == 2


def test_the_training_cohort_itself_is_called_no_test(trained):
    said = run("evaluate", trained[0], trained[0].with_name("cohort.csv")).stdout
    assert "This is no test of the model" in said
    assert "60 subject codes and 120 identical samples" in said
    assert "never saw" not in said


def test_a_sample_is_recognised_in_another_file_or_test(evaluate, tmp_path):
    regrouped = [row | {"subject": "X", "test": "1"} for row in (TRAINING[0], FRESH[0])]
    assert evaluate(regrouped)[0]["overlap"]["samples"] == 1
    points = zip(SHIFT_CM1.tolist(), list(TRAINING[7].values())[2:], strict=True)
    (tmp_path / "one.txt").write_text("Raman shift\tIntensity\n" + "".join(f"{x}\t{y}\n" for x, y in points))
    assert evaluate([{"subject": "X", "label": "healthy", "file": "one.txt"}])[0]["overlap"]["samples"] == 1


def test_rows_that_stand_for_subjects_are_not_taken_for_those_of_training(evaluate, tmp_path, monkeypatch):
    def anonymous(rows):
        return [{name: cell for name, cell in row.items() if name != "subject"} for row in rows[::2]]

    cohort = write_table(
        tmp_path / "new.csv", anonymous(TRAINING)
    )  # the same path, so the same made-up codes
    run("train", cohort, "--out", tmp_path / "m", "--rows-are-subjects")
    figures, warnings = evaluate(
        anonymous(FRESH + TRAINING[:2]), "--rows-are-subjects", bundle=tmp_path / "m"
    )
    assert figures["overlap"] == {"subjects": 0, "samples": 1, "left_out": 1}
    assert "rows_as_subjects" in warnings
    for label, rows in (
        ("healthy", FRESH[:2]),
        ("late", FRESH[-2:]),
    ):  # a folder's files, named from inside it
        (tmp_path / "folder" / label).mkdir(parents=True)
        write_table(tmp_path / "folder" / label / "1.csv", anonymous(rows))
    monkeypatch.chdir(tmp_path / "folder")
    assert "Each row was taken" in run("evaluate", tmp_path / "m", ".", "--rows-are-subjects").stdout


def test_fingerprints_are_salted_private_and_outside_the_bundle(trained, tmp_path):
    run("train", trained[0].with_name("cohort.csv"), "--out", tmp_path / "m", "--target-accuracy", 0.8)
    paths = (trained[0].with_name("model.bundle.fingerprints"), tmp_path / "m.fingerprints")
    first, second = (json.loads(path.read_text()) for path in paths)
    assert first["model"] == second["model"]
    assert not {*first["subjects"], *first["samples"]} & {*second["subjects"], *second["samples"]}
    assert "S000" not in paths[0].read_text()
    assert paths[0].stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(trained[0]) as archive:
        inside = b"".join(map(archive.read, archive.namelist()))
    assert not any(text.encode() in inside for text in (first["salt"], *first["subjects"], *first["samples"]))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (None, "is not beside the bundle"),
        ({"model": "0" * 16}, "belongs to another model"),
        ({"format": 2}, "newer format"),
        ({"salt": "ab" * 40}, "damaged"),
        ({"samples": 3}, "damaged"),
        ("{", "damaged"),
        ("", "empty"),
    ],
)
def test_without_its_own_fingerprints_overlap_is_unchecked(trained, evaluate, tmp_path, change, reason):
    bundle = shutil.copy(trained[0], tmp_path / "m")
    if isinstance(change, dict):
        change = json.dumps(
            json.loads(trained[0].with_name("model.bundle.fingerprints").read_text()) | change
        )
    if change is not None:
        (tmp_path / "m.fingerprints").write_text(change)
    figures, warnings = evaluate(TRAINING, bundle=bundle)
    assert figures["overlap"] is None
    assert "could not be checked" in warnings["overlap_unchecked"]
    assert reason in warnings["overlap_unchecked"]


def test_bad_outputs_are_refused_before_any_work(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "cohort.csv", TRAINING)
    (tmp_path / "link").hardlink_to(tmp_path / "cohort.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for options, said in (
        (["--report", "missing/r.html"], "folder that exists"),
        (["--report", "."], "folder that exists"),
        (["--report", "r" * 250], "cannot be written"),
        (["--report", "link"], "overwrite an input"),
        (["--predictions", tmp_path / "cohort.csv"], "overwrite an input"),
        (["--report", "./m"], "same file"),
        (["--predictions", "m.fingerprints"], "same file"),
        (["--sweep"], "needs --report"),
        (["--report", "r", "--region", "2,2"], "for the filter assay"),
        (["--report", "r", "--region", "1,1"], "corners"),
        (["--prevalence", "5"], "between 0 and 1"),
        (["--prevalence", "nan"], "between 0 and 1"),
    ):
        stderr = run("train", "cohort.csv", "--out", "m", *options, status=2).stderr
        assert said in stderr
        assert "Extracting" not in stderr
    assert "overwrite" in run("train", ".", "--out", "cohort.csv", status=2).stderr
    for target in (trained[0], f"{trained[0]}.fingerprints"):
        assert "overwrite" in run("evaluate", trained[0], "cohort.csv", "--report", target, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_that_the_cohort_lists_is_not_overwritten(tmp_path):
    photo = shutil.copy(FOLDER / "filter/D0.png", tmp_path / "photo.png")
    cohort = write_table(tmp_path / "cohort.csv", [{"subject": "A", "label": "D0", "file": "photo.png"}])
    assert "overwrite" in run("evaluate", demo_bundle("filter"), cohort, "--report", photo, status=2).stderr


def test_a_report_that_fails_loses_neither_the_bundle_nor_the_verdict(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("training.report.page.render_report", fail)
    cohort = write_cohort(tmp_path / "cohort", simulate_cohort(0, (5, 5, 5, 5)))
    done = run("train", cohort, "--out", tmp_path / "m", "--report", tmp_path / "r.html", "--json", status=1)
    figures = json.loads(done.stdout)
    assert read_bundle(tmp_path / "m").id == figures["model"]
    assert figures["worries"][0]["code"] == "simulated"
    assert "is complete" in done.stderr
    assert "MemoryError" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cohort", "m", "m.fingerprints"]
