"""Train on the host, then test on the device: through the drivers, onto the display and into the store."""

import csv

import numpy as np
import pytest

from device.screens.draw import render
from device.screens.wording import view_of
from device.workflow.state import State, Step
from models.demo import demo_bundle
from models.io.cohort_writer import write_sample
from models.records.samples import Spectrum
from models.records.stored import CurrentRecord
from tests.device.running import RunningDaemon, json_lines
from tests.device.workflow.desk import Desk

TITLE_AND_HEADLINE = (0, 0, 240, 72)


def replay(breathprint, folder, bundle, assay, files):
    """The daemon's records, after checking each against the display, the store and `analyze`."""
    analyzed = json_lines(breathprint("analyze", "--model", bundle, "--json", *files))
    samples = [word for path in files for word in ("--sample", path)]
    records = []
    with RunningDaemon(folder / "state", "--model", bundle, *samples) as daemon:
        for number, direct in enumerate(analyzed):
            record = daemon.test(assay, subject=f"T{number}")
            assert record["model"] == direct["model"]
            assert record["probabilities"] == pytest.approx(direct["probabilities"], abs=0.02)
            assert record["simulated"]
            view = view_of(State(Step.OUTCOME, shown=CurrentRecord.from_json(record)), Desk().facts)
            assert record["code"] or view.headline.lower() == (record["finding"] or record["label"]).lower()
            drawn = render(view, (240, 240), "RGB").crop(TITLE_AND_HEADLINE)
            assert daemon.picture().crop(TITLE_AND_HEADLINE).tobytes() == drawn.tobytes()
            records.append(record)
    assert json_lines(breathprint("results", "--state", folder / "state", "--json")) == records
    return records


def test_real_spectra_of_unseen_subjects_give_both_findings(real_data, tmp_path, breathprint, lab):
    header, *rows = (real_data / "cohorts/serum_covid.csv").read_text().splitlines(keepends=True)
    unseen = sorted({row.partition(",")[0] for row in rows})[::10]
    held_out = [row for row in rows if row.partition(",")[0] in unseen]
    (tmp_path / "unseen.csv").write_text(header + "".join(held_out))
    (tmp_path / "training.csv").write_text(header + "".join(row for row in rows if row not in held_out))
    bundle = tmp_path / "serum.bundle"
    lab("train", tmp_path / "training.csv", "--out", bundle)

    records = replay(breathprint, tmp_path, bundle, "spectrum", [tmp_path / "unseen.csv"])
    truths = ["negative" if row.split(",")[1] == "Healthy" else "positive" for row in held_out]
    given = [
        (record["finding"], truth) for record, truth in zip(records, truths, strict=True) if record["finding"]
    ]
    assert {finding for finding, truth in given if finding == truth} == {"positive", "negative"}
    assert sum(finding != truth for finding, truth in given) <= 0.15 * len(
        records
    )  # the promise is 5%, on average


def test_simulated_photos(tmp_path, breathprint, lab):
    lab("simulate", "filter", tmp_path / "photos", "--seed", 20, "--subjects", 2)
    records = replay(breathprint, tmp_path, demo_bundle("filter"), "filter", [tmp_path / "photos/cohort.csv"])
    assert len(records) == 8
    assert len({record["label"] for record in records} - {None}) >= 2


def test_real_photos_of_other_things_are_invalid(real_data, tmp_path, breathprint):
    photos = sorted((real_data / "photos").iterdir())
    records = replay(breathprint, tmp_path, demo_bundle("filter"), "filter", photos)
    assert [record["outcome"] for record in records] == ["invalid"] * len(photos) != []


def test_one_device_collects_exports_and_then_screens_with_the_model_trained_on_that(
    tmp_path, breathprint, lab
):
    lab("simulate", "spectrum", tmp_path / "people", "--seed", 3, "--subjects", 40)
    with (tmp_path / "people/cohort.csv").open() as table:
        diagnoses = {row["subject"]: row["label"] for row in csv.DictReader(table)}
    where = ("--state", tmp_path / "state")
    noise = Spectrum(np.arange(400.0, 1400), np.random.default_rng(0).normal(900, 9, (1, 1000)))
    samples = (
        "--sample",
        tmp_path / "people/cohort.csv",
        "--sample",
        write_sample(tmp_path / "noise", noise),
    )
    with RunningDaemon(tmp_path / "state", "--collect", *samples) as daemon:
        assert daemon.ask("status")["models"] == {"filter": None, "spectrum": None}
        collected = [daemon.test("spectrum", subject=subject) for subject in diagnoses]
        assert {(record["code"], record["label"]) for record in collected} == {("collected", None)}
        assert daemon.test("spectrum", subject="bad")["outcome"] == "invalid"

        breathprint("export", "spectrum", tmp_path / "export", *where)
        cohort = tmp_path / "export/cohort.csv"
        with cohort.open() as table:
            rows = list(csv.DictReader(table))
        assert [(row["record"], row["label"]) for row in rows] == [(record["id"], "") for record in collected]
        with cohort.open("w") as table:
            writer = csv.DictWriter(table, rows[0])
            writer.writeheader()
            writer.writerows(row | {"label": diagnoses[row["subject"]]} for row in rows)
        assert "not empty" in breathprint("export", "spectrum", cohort.parent, *where, status=2).stderr

        target = ("--target-accuracy", 0.8)  # ten subjects a class are too few to promise 95%
        trained = json_lines(lab("train", cohort, "--out", tmp_path / "own.bundle", *target, "--json"))[-1]
        (installed,) = json_lines(breathprint("model", "install", tmp_path / "own.bundle", "--json", *where))
        assert installed == {"model": trained["model"], "assay": "spectrum", "simulated": True}
        assert daemon.ask("status")["models"]["spectrum"] == trained["model"]
        record = daemon.test("spectrum")
        assert (record["model"], set(record["probabilities"])) == (trained["model"], set(diagnoses.values()))


def test_the_demo_shows_the_display_and_saves_the_screens(tmp_path, breathprint):
    shown = breathprint("demo", cwd=tmp_path, timeout=300).stdout
    assert shown.count("┌") == 2
    assert shown.count("[simulated]") == 8
    assert [path.name for path in tmp_path.iterdir()] == ["breathprint-demo"]
    assert len(list(tmp_path.glob("breathprint-demo/*-outcome.png"))) == 8
