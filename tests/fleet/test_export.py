import csv
import http.client
import io
import json
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from device import clock
from models.io.spreadsheet import unguard
from tests.fleet import npm
from tests.fleet.programme import COLLECTED, FAULT, INVALID, REFERRED, submit
from training.fleet.db import results

ODD = '=1+1&identifier=x|y,"é"<b>'


@pytest.fixture
def records(programme, device, monkeypatch):
    """One of each kind, by name."""
    monkeypatch.setattr(clock, "_is_vouched_for", lambda: True)
    kinds = {
        "result": {"finding": "negative", "label": None},
        "refer": REFERRED,
        "collected": COLLECTED,
        "invalid": INVALID,
        "fault": FAULT,
    }
    ids = {name: device.test(f"S-{name}", **changes) for name, changes in kinds.items()}
    ids |= {"void": device.test(), "amended": device.test("WRONG")}
    device.amend(ids["void"], "--void")
    device.amend(ids["amended"], "--subject", "RIGHT")
    monkeypatch.setattr(clock, "_is_vouched_for", lambda: False)
    ids["odd"] = device.test(ODD, operator=f"@{ODD}", lot=f"-{ODD}", label=f"a  {ODD}", simulated=False)
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{ids['refer']}/decision", other=ODD)
    return ids


@pytest.fixture(scope="module")
def fhir(tmp_path_factory):
    """Sends a request to an independent FHIR server, which validates what it is given."""
    folder = shutil.copytree(Path(__file__).with_name("fhir"), tmp_path_factory.mktemp("fhir") / "server")
    npm.install(folder)
    with subprocess.Popen(["node", "server.js"], cwd=folder, stdout=subprocess.PIPE) as server:

        def send(path, body=None):
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("POST" if body else "GET", path, body and json.dumps(body))
                response = connection.getresponse()
                return response.status, json.load(response)

        try:
            port = int(server.stdout.readline())
            yield send
        finally:
            server.terminate()


def test_fhir_is_valid_and_posting_it_twice_makes_one_copy(programme, records, fhir):
    for expected in ("201", "200"):
        status, answer = fhir("/", json.loads(programme.do("export", "--fhir").stdout))
        assert status == 200, answer
        # Medplum's validator does not know the urn:uuid references of a transaction; its server does.
        assert [text for text in answer["warnings"] if 'Invalid reference: got "urn:uuid:' not in text] == []
        assert [entry["response"]["status"] for entry in answer["resource"]["entry"]] == [expected] * 2 * len(
            records
        )
    observations, reports = (
        {
            entry["resource"]["identifier"][0]["value"]: entry["resource"]
            for entry in found["resource"]["entry"]
        }
        for kind in ("Observation", "DiagnosticReport")
        if (found := fhir(f"/{kind}?_count=100")[1])["resource"]["total"] == len(records)
        and not found["warnings"]
    )
    for record in records.values():
        assert reports[record]["result"] == [{"reference": f"Observation/{observations[record]['id']}"}]

    spoilt = json.loads(programme.do("export", "--fhir").stdout)
    del spoilt["entry"][0]["resource"]["status"]
    assert fhir("/", spoilt)[0] == 400
    assert "entry" not in json.loads(programme.do("export", "--fhir", "--until", "2001-01-01").stdout)


def test_a_result_that_is_posted_then_corrected_then_voided_ends_as_voided(
    programme, device, fhir, monkeypatch
):
    def post(day):
        monkeypatch.setattr(results, "now_text", lambda: f"{day}T12:00:00+00:00")
        programme.gather(device)
        bundle = json.loads(programme.do("export", "--fhir", "--since", day).stdout)
        assert fhir("/", bundle)[0] == 200
        (observation,), (report,) = (
            [entry["resource"] for entry in fhir(f"/{kind}?identifier={record}")[1]["resource"]["entry"]]
            for kind in ("Observation", "DiagnosticReport")
        )
        assert report["status"] == observation["status"]
        assert observation["interpretation"][0]["coding"][0]["code"] == "POS"
        return len(bundle["entry"]) // 2, observation["status"], observation["subject"]["identifier"]["value"]

    record = device.test("WRONG", finding="positive", label=None)
    device.test("UNCHANGED")
    assert post("2090-01-01") == (2, "final", "WRONG")
    device.amend(record, "--subject", "RIGHT")
    assert post("2090-01-02") == (1, "amended", "RIGHT")
    device.amend(record, "--void")
    assert post("2090-01-03") == (1, "entered-in-error", "RIGHT")


def test_fhir_says_what_each_outcome_means(programme, records):
    entries = json.loads(programme.do("export", "--fhir").stdout)["entry"]
    observed = dict(zip(records, (entry["resource"] for entry in entries[::2]), strict=True))

    def codes(key, path):
        return {name: path(item[key])["code"] for name, item in observed.items() if key in item}

    assert set(codes("valueCodeableConcept", lambda value: value["coding"][0])) == {
        "result",
        "void",
        "amended",
        "odd",
    }
    assert codes("interpretation", lambda value: value[0]["coding"][0]) == {"result": "NEG", "refer": "IND"}
    assert codes("dataAbsentReason", lambda value: value["coding"][0]) == {
        "collected": "not-performed",
        "invalid": "error",
        "fault": "not-performed",
    }
    assert codes("meta", lambda value: value["security"][0]) == dict.fromkeys(
        records.keys() - {"odd"}, "HTEST"
    )
    assert [item["status"] for item in observed.values()] == [
        *("final", "preliminary", "registered", "final", "cancelled", "entered-in-error", "amended", "final")
    ]
    assert [name for name, item in observed.items() if "effectiveDateTime" not in item] == ["odd"]
    assert [observed[name]["subject"]["identifier"]["value"] for name in ("amended", "odd")] == ["RIGHT", ODD]
    assert ODD in entries[3]["resource"]["conclusion"] and "meta" in entries[3]["resource"]
    for entry in entries:
        assert re.fullmatch(
            r"[A-Za-z]+\?identifier=urn%3Abreathprint%3Arecord%7C[0-9a-f-]{36}", entry["request"]["url"]
        )


def test_csv_holds_every_result_and_no_formula(programme, records, tmp_path):
    out = tmp_path / "results.csv"
    programme.do("export", "--out", out)
    assert out.stat().st_mode & 0o077 == 0
    rows = dict(zip(records, csv.DictReader(io.StringIO(out.read_text("utf-8-sig"))), strict=True))
    assert [row["record"] for row in rows.values()] == list(records.values())
    assert not [
        cell for row in rows.values() for cell in row.values() if cell.startswith(("=", "@", "-", "+"))
    ]
    assert (unguard(rows["odd"]["subject"]), unguard(rows["refer"]["decision"])) == (ODD, ODD)
    assert (rows["refer"]["label"], rows["void"]["void"], rows["result"]["simulated"]) == ("", "True", "True")
    assert (rows["result"]["finding"], rows["result"]["label"], rows["refer"]["decided_by"]) == (
        "negative",
        "",
        "rev",
    )
    assert json.loads(rows["result"]["probabilities"])["early"] == 0.91

    day = rows["result"]["received"][:10]
    assert len(programme.do("export", "--json", "--since", day, "--until", day).stdout.splitlines()) == len(
        records
    )
    assert programme.do("export", "--json", "--since", "2999-01-01").stdout == ""
    assert "overwrite" in programme.do("export", "--out", programme.path / "fleet.db", status=2).stderr
