"""From the verdict of `train` and `evaluate` to the refusal to publish or install."""

import json
import shutil

import pytest

from models.analysis.bundle import read_bundle
from models.errors import InputError
from tests.training.evaluate.made import run, spectrum_rows, write_table
from training.fleet.releases.vetting import vet_bundle

CLASSES = ("healthy", "ill")
TRAINING, FRESH = spectrum_rows(CLASSES, 12), spectrum_rows(CLASSES, 12, seed=1, prefix="N")
SWAPPED = [row | {"label": CLASSES[row["label"] == "healthy"]} for row in FRESH]


def train(folder, rows, *options, name="model.bundle"):
    cohort = write_table(folder / "cohort.csv", rows)
    done = run("train", cohort, "--out", folder / name, "--target-accuracy", 0.8, "--json", *options)
    return folder / name, json.loads(done.stdout)


def evaluate(bundle, rows, *options):
    return json.loads(
        run("evaluate", bundle, write_table(bundle.parent / "new.csv", rows), "--json", *options).stdout
    )


def codes(figures):
    return {warning["code"] for warning in figures["worries"]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("fit"), TRAINING)[0]


@pytest.fixture
def bundle(trained, tmp_path):
    shutil.copy(f"{trained}.fingerprints", tmp_path)
    return shutil.copy(trained, tmp_path / trained.name)


def test_a_confounded_model_is_installed_only_by_name_and_later_reports_say_so(breathprint, tmp_path):
    bundle, figures = train(tmp_path, [row | {"batch": row["label"][0]} for row in TRAINING])
    assert (figures["fit_to_deploy"], figures["model"]) == (False, read_bundle(bundle).id)
    with pytest.raises(InputError, match=r"(?s)“batch”.*--allow-confounded"):
        vet_bundle(bundle, {"chance"})
    later = evaluate(bundle, FRESH)
    assert (later["fit_to_deploy"], "unfit_in_training" in codes(later)) == (False, True)

    table = write_table(tmp_path / "fresh.csv", FRESH)
    assert "not fit to deploy. Confounding" in breathprint("analyze", "--model", bundle, table).stderr

    state = ("--state", tmp_path / "state")
    assert "--allow-confounded" in breathprint("model", "install", bundle, *state, status=2).stderr
    assert not list((tmp_path / "state").rglob("*.bundle"))
    breathprint("model", "install", bundle, *state, "--allow-confounded")
    assert "confounded: Confounding" in breathprint("audit", *state, "--json").stdout


def test_a_failed_evaluation_blocks_the_model_until_the_same_samples_pass(bundle):
    assert evaluate(bundle, FRESH[:2] + FRESH[-2:])["fit_to_deploy"] is None  # too few to tell
    assert vet_bundle(bundle, {"subjects"})
    assert evaluate(bundle, SWAPPED)["fit_to_deploy"] is False
    misnamed = [row | {"label": row["label"].replace("ill", "stage 2")} for row in FRESH]
    assert evaluate(bundle, misnamed)["fit_to_deploy"] is None  # and so it clears nothing
    renamed = shutil.copy(bundle, bundle.with_name("final.bundle"))
    for path in (bundle, renamed):
        with pytest.raises(InputError, match=r"(?s)new\.csv.*--allow-failed-evaluation"):
            vet_bundle(path, {"subjects"})
    assert "failed_evaluation" in codes(evaluate(bundle, FRESH[2:]))  # a pass elsewhere does not undo it
    assert evaluate(bundle, FRESH)["fit_to_deploy"]  # the labels were corrected
    assert vet_bundle(bundle, {"subjects"})
    bundle.with_name("model.bundle.evaluations").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        vet_bundle(bundle, ())


def test_two_models_are_compared_on_subjects_that_neither_saw(bundle, tmp_path):
    other, _ = train(tmp_path, SWAPPED, name="other.bundle")
    figures = evaluate(bundle, spectrum_rows(CLASSES, 12, seed=2, prefix="T") + FRESH[:2], "--against", other)
    assert (figures["overlap"]["left_out"], figures["against"]["model"]) == (2, read_bundle(other).id)
    missed = figures["against"]["figures"]["missed"]
    assert missed["difference"]["value"] == pytest.approx(missed["first"] - missed["second"])
    assert (missed["difference"]["high"] < -0.5, missed["better"]) == (True, figures["model"])
    same = evaluate(bundle, FRESH, "--against", bundle, "--report", tmp_path / "r.html")["against"]
    assert (same["changed"], {item["better"] for item in same["figures"].values()}) == (0, {None})
    assert "Difference, in points" in (tmp_path / "r.html").read_text()


def test_evaluate_warns_of_drift_and_of_too_few_acquisitions(bundle, tmp_path):
    assert "drift" not in codes(evaluate(bundle, FRESH))
    rows = spectrum_rows(CLASSES, 30, 1, seed=1, prefix="N")
    assert "drift" in codes(
        evaluate(
            bundle,
            [
                row
                | {"700.0": 9000, "703.0": 9000, "706.0": 9000}
                | dict.fromkeys(("691.0", "694.0", "697.0"), 8000)
                for row in rows
            ],
        )
    )
    pooled, _ = train(tmp_path, spectrum_rows(CLASSES, 14, 4), "--acquisitions", 4, name="pooled.bundle")
    rows = spectrum_rows(CLASSES, 12, 4, seed=1, prefix="N")
    single = evaluate(pooled, rows)
    assert (single["coverage"], single["fit_to_deploy"], "few_acquisitions" in codes(single)) == (
        0,
        None,
        True,
    )
    assert evaluate(pooled, rows, "--acquisitions", 4)["coverage"] > 0.8
    unfair = evaluate(bundle, rows, "--against", pooled)["against"]["figures"]
    assert {item["better"] for item in unfair.values()} == {None}


def test_the_advice_on_negative_classes_holds_when_it_is_followed(tmp_path):
    rows = spectrum_rows(CLASSES, 30, 1)
    rows = [row | {"label": "benign lump"} if at < 15 else row for at, row in enumerate(rows)]
    _, figures = train(tmp_path, rows)
    (advice,) = figures["advice"]
    assert (
        "benign lump is hard to tell from healthy. With --negative 'benign lump' --negative healthy" in advice
    )
    _, followed = train(tmp_path, rows, "--negative", "benign lump", "--negative", "healthy")
    assert (followed["coverage"] > figures["coverage"] + 0.3, followed["advice"]) == (True, [])


def test_figures_are_given_for_each_site_or_said_to_hold_for_one(tmp_path):
    _, figures = train(tmp_path, [row | {"site": "ABC"[at // 2 % 3]} for at, row in enumerate(TRAINING)])
    assert [(site["name"], site["subjects"]) for site in figures["sites"]["site"]] == [
        ("A", 8),
        ("B", 8),
        ("C", 8),
    ]
    said = run("train", write_table(tmp_path / "one.csv", TRAINING), "--out", tmp_path / "m").stdout
    assert "hold for one site only" in said
    assert (
        "A sensitivity of 95% needs 19 subjects with a valid sample in each positive class, and ill has 12"
        in said
    )


def test_train_says_why_it_gives_no_findings_and_holds_nothing_out(tmp_path):
    rows = [
        row | {"label": row["label"].replace("healthy", "HC"), "site": "AB"[at // 2 % 2] if at else ""}
        for at, row in enumerate(TRAINING)
    ]
    screen, hold_out = train(tmp_path, rows, "--target-accuracy", "90%")[1]["advice"]
    assert "give --negative LABEL" in screen
    assert "“site” could not be held out: that column is blank in 1 of" in hold_out
