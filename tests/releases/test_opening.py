"""What release 0.2.0 stored opens whole: today's commands print all that its own did, and perhaps more."""

import csv
import json
from pathlib import Path

import pytest

from tests.fleet.postgresql import find_programs, postgresql
from tests.fleet.programme import PASSWORD, submit
from tests.releases.released import Today
from tests.releases.stored import PRINTED, move_to_postgresql
from training.fleet.folder import open_fleet
from training.fleet.web.app import create_app

today = Today()


def assert_holds(found, expected, where=""):
    """`found` may have more keys than `expected`, at any depth."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert name in found, f"{where}/{name} is missing"
            assert_holds(found[name], value, f"{where}/{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}/{index}")
    else:
        assert found == expected, where


def parsed(line, text):
    if "--json" in line:
        return [json.loads(item) for item in text.splitlines()]
    # A subject now belongs to a site, which FHIR and a cohort say, and a FHIR entry now updates the server's copy.
    if "--fhir" in line:
        resources = [entry["resource"] for entry in json.loads(text)["entry"]]
        return [item | {"subject": item["subject"]["identifier"]["value"].upper()} for item in resources]
    rows = list(csv.DictReader(text.splitlines()))
    return rows if line else [row | {"subject": row["subject"].partition("@")[0].upper()} for row in rows]


def assert_prints_as_before(line):
    assert_holds(parsed(line, today.run(line)), parsed(line, PRINTED[line]), line)


def assert_fleet_is_whole():
    for form in ("status --json", "export --json", "export --csv", "export --fhir"):
        assert_prints_as_before(f"breathprint-lab fleet {form} fleet")
    # Both clinics' P-001 got one diagnosis, which stays out of cohorts until someone says whose it is.
    Path("confirmed.csv").write_text(
        "subject,site,diagnosis\nP-001,North clinic,healthy\nP-001,Clinique du Sud,healthy\n"
    )
    today.run("breathprint-lab fleet diagnoses fleet confirmed.csv")
    today.run("breathprint-lab fleet cohort fleet --out cohort")
    for table in ("cohort/filter/cohort.csv", "cohort/spectrum/cohort.csv"):
        before = [row | {"test": row["record"]} for row in parsed("", PRINTED[table])]  # it was a row number
        assert_holds(parsed("", Path(table).read_text()), before, table)
    with open_fleet(Path("fleet")) as fleet:
        client = create_app(fleet).test_client()
        assert submit(client, "/login", "/login", name="reviewer", password=PASSWORD).status_code == 303
        for result in today.json("breathprint-lab fleet export fleet"):
            page = client.get(f"/results/{result['record']}")
            assert page.status_code == 200 and (result["decision"] or "") in page.text


def assert_the_work_goes_on():
    """The stick's result and decision arrive, and so does all that was unsent."""
    (visit,) = today.json("breathprint-lab fleet stick fleet stick")
    assert "S-004" in [result["subject"] for result in today.json("breathprint-lab fleet export fleet")], (
        visit
    )
    today.run("breathprint enrol --state spare spare.enrolment")
    today.run("breathprint-lab fleet group fleet Spare --to pilot")
    states = ("north", "south", "spare")
    for state in states:
        today.run(f"breathprint sync --state {state} stick")
    today.run("breathprint-lab fleet stick fleet stick")
    summaries = [today.json(f"breathprint sync --state {state} stick")[0] for state in states]
    assert [summary["unsent"] for summary in summaries] == [0, 0, 0]
    assert list(summaries[2]["activated"]) == ["spectrum"]
    on_devices = [record for state in states for record in today.json(f"breathprint results --state {state}")]
    in_fleet = today.json("breathprint-lab fleet export fleet")
    assert len(in_fleet) == 22
    assert {item["record"]: (item["lot"], item["decision"]) for item in in_fleet} == {
        item["id"]: (item["lot"], item.get("decision")) for item in on_devices
    }


@pytest.mark.parametrize("state", ["north", "south"])
def test_a_device_opens_whole(stored, state):
    for form in ("results --json", "results --csv", "audit --json", "verify --json"):
        assert_prints_as_before(f"breathprint {form} --state {state}")
    line = f"breathprint results --state {state}"
    assert today.run(line) == PRINTED[line]


def test_a_fleet_opens_whole_on_sqlite(stored):
    assert_fleet_is_whole()
    assert_the_work_goes_on()


def test_a_fleet_opens_whole_on_postgresql(stored):
    with postgresql(find_programs() or pytest.skip("PostgreSQL is not installed")) as (url, _):
        move_to_postgresql(stored / "fleet", url)
        assert_fleet_is_whole()
        assert_the_work_goes_on()


@pytest.mark.parametrize("assay", ["filter", "spectrum"])
def test_a_bundle_gives_the_same_outcomes(released, monkeypatch, assay):
    monkeypatch.chdir(released.folder / "models")
    (line,) = [line for line in PRINTED if f"demo/{assay}.bundle" in line]
    for found, expected in zip(parsed(line, today.run(line)), parsed(line, PRINTED[line]), strict=True):
        for name in ("source", "outcome", "label", "code", "model"):
            assert found[name] == expected[name]
        for name in ("probabilities", "certainty"):
            assert found[name] == pytest.approx(expected[name], abs=1e-4)
