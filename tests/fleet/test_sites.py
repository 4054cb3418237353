"""A subject's code means something only at its own site."""

import json

import pytest

from tests.fleet.programme import COLLECTED, REFERRED, Programme, submit
from tests.fleet.test_labels import cohort, diagnoses, load
from tests.releases.stored import unpack


@pytest.fixture
def clinics(programme):
    north, south = programme.enrol("N1", "--site", "North"), programme.enrol("South")
    records = [north.test(code, **COLLECTED) for code in ("001", "P1 12", "P11 2")]
    records.append(south.test("001", **REFERRED))
    for device in (north, south):
        programme.gather(device)
    return records


def fhir_subjects(programme):
    entries = json.loads(programme.do("export", "--fhir").stdout)["entry"]
    return [tuple(entry["resource"]["subject"]["identifier"].values()) for entry in entries[::2]]


def test_a_sheet_records_nothing_until_it_is_clear_who_is_meant(programme, clinics):
    sheet = "subject,diagnosis\n001,early\nP1 12,early\n"
    assert "North, South; add a `site` column" in load(programme, sheet, status=2).stderr
    assert (
        "no site is named Nort"
        in load(programme, "subject,site,diagnosis\n001,Nort,early\n", status=2).stderr
    )
    assert diagnoses(programme) == [None] * 4
    load(programme, sheet, "--site", "north")
    assert diagnoses(programme) == ["early", "early", None, None]
    load(programme, "subject,Site,diagnosis\n001,SOUTH,healthy\n")
    entries, _ = cohort(programme)
    assert [[entry.columns[name] for name in ("subject", "site", "device")] for entry in entries] == [
        ["001", "North", "N1"],
        ["P1 12", "North", "N1"],
        ["001@South", "South", "South"],
    ]
    assert len(set(fhir_subjects(programme))) == 4
    with programme.client("rev") as client:
        assert "2 different people" in client.get("/subject?code=001").text
        page = client.get("/subject?code=001&site=South").text
        assert clinics[3] in page and clinics[0] not in page


def test_one_sites_cohort_names_its_subjects_as_the_whole_cohort_does(programme, clinics, tmp_path):
    load(programme, "subject,site,diagnosis\n001,North,early\n001,South,healthy\n")
    out = tmp_path / "local"
    assert "no site named Sout" in programme.do("cohort", "--out", out, "--site", "Sout", status=2).stderr
    programme.do("cohort", "--out", out, "--site", "south")
    assert [row.split(",")[0] for row in (out / "cohort.csv").read_text().splitlines()[1:]] == ["001@South"]


def test_linked_codes_are_one_person_until_the_link_is_undone(programme, clinics):
    programme.do("link", "south", "001", "--to", "North", "P1 12")
    load(programme, "subject,diagnosis\nP1 12,early\n")
    assert diagnoses(programme) == [None, "early", None, "early"]
    assert [entry.columns["subject"] for entry in cohort(programme)[0]] == ["P1 12"] * 2
    assert fhir_subjects(programme)[1] == fhir_subjects(programme)[3]
    assert "no test of 002" in programme.do("link", "South", "002", "--none", status=2).stderr
    with programme.client("rev") as client:
        submit(client, "/", "/subject/link", site="North", code="P11 2", other_site="South", other_code="001")
        assert len(set(fhir_subjects(programme))) == 2
        submit(client, "/", "/subject/unlink", site="North", code="P11 2")
        assert len(set(fhir_subjects(programme))) == 3
        assert [item["diagnosis_in_doubt"] for item in programme.results()] == [False] * 4
        submit(client, "/", "/subject/unlink", site="South", code="001")
    assert [item["diagnosis_in_doubt"] for item in programme.results()] == [False, True, False, True]


def test_a_device_that_moves_leaves_its_results_at_their_site(programme, device):
    device.test("001")
    programme.gather(device)
    assert "1 earlier results stay" in programme.do("site", "Clinic", "--to", "Lakeside").stdout
    device.test("001")
    programme.gather(device)
    assert [result["site"] for result in programme.results()] == ["Clinic", "Lakeside"]
    programme.do("site", "clinic", "--to", "LAKESIDE", "--with-results")
    assert [result["site"] for result in programme.results()] == ["Lakeside"] * 2
    load(programme, "subject,site,diagnosis\n001,left lung,early\n")
    assert diagnoses(programme) == ["early"] * 2


def test_diagnoses_that_crossed_sites_before_the_upgrade_are_kept_and_listed(tmp_path, quick):
    programme = Programme.__new__(Programme)
    programme.folder, programme.path = tmp_path, unpack(tmp_path) / "fleet"

    def listed():
        return [item for item in programme.results() if item["diagnosis_in_doubt"]]

    crossed = listed()
    assert {item["subject"].upper() for item in crossed} == {"P-001"} and len(
        {item["site"] for item in crossed}
    ) == 2
    assert programme.json("status")["attention"]["tests"]["crossed"] == len(crossed)
    assert "P-001" in programme.do("cohort", "--out", tmp_path / "cohort").stderr
    load(programme, f"record,diagnosis\n{crossed[0]['record']},{crossed[0]['diagnosis']}\n")
    assert listed() == crossed[1:]
    programme.do("site", *{item["device"] for item in crossed}, "--to", "One", "--with-results")
    assert listed() == []


def test_a_reviewer_sees_and_changes_only_their_own_sites(programme, clinics):
    load(programme, "subject,site,diagnosis\n001,North,early\n")
    assert "no site named" in programme.do("user", "rev", "--site", "East", status=2).stderr
    programme.do("user", "rev", "--site", "south")
    with programme.client("rev") as client:  # a new password keeps the sites
        pages = [
            "/",
            "/devices",
            "/review?show=collected",
            "/subject?code=001",
            "/rates?by=site",
            "/rates?by=device",
        ]
        for path in (*pages, "/performance?by=site", f"/results/{clinics[3]}"):
            response = client.get(path)
            assert response.status_code == 200
            assert not [word for word in ("North", "N1", *clinics[:3]) if word in response.text]
        other = f"/results/{clinics[0]}"
        for path in (other, f"{other}/picture", f"{other}/diagnosis", "/trail?name=N1"):
            assert client.get(path).status_code == 404
        fields = {
            "choice": "early",
            "diagnosis": "early",
            "basis": "-",
            "how": "-",
            "name": "N1",
            "notice": "gaps",
        }
        fields |= {"site": "South", "code": "001", "other_site": "North", "other_code": "001"}
        for action in (
            f"{other}/decision",
            f"{other}/diagnosis",
            f"{other}/told",
            "/subject/link",
            "/dismiss",
        ):
            assert submit(client, "/", action, **fields).status_code == 404
        programme.do("user", "rev", "--all-sites")
        assert clinics[0] in client.get(f"/results/{clinics[3]}").text  # as a similar case
