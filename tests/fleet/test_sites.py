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
    assert "different person" in load(programme, sheet, "--unique-codes", status=2).stderr
    for unclear in ("subject,diagnosis\nP1 12,early\n", "subject,site,diagnosis\nP1 12,,early\n"):
        # South may have a P1 12 whose test is still on its way.
        assert "North, South; add a `site` column" in load(programme, unclear, status=2).stderr
    misspelt = "subject,site,diagnosis\n001,South Clinic,early\n"
    for options in ([], ["--site", "North"]):
        assert "no site is named South Clinic" in load(programme, misspelt, *options, status=2).stderr
    assert diagnoses(programme) == [None] * 4
    load(programme, sheet, "--site", "north")
    assert diagnoses(programme) == ["early", "early", None, None]
    load(programme, "subject,Site,device,diagnosis\n001,SOUTH,,healthy\n001,,N1,early\n")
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


def test_a_sheet_that_was_imported_under_the_wrong_site_can_be_taken_back(programme, clinics):
    sheet = "subject,diagnosis\n001,early\nP1 12,early\n"
    assert "have tests at North" in load(programme, sheet, "--site", "South").stderr
    load(programme, sheet, "--site", "North")
    load(programme, sheet, "--site", "South", "--retract")
    assert diagnoses(programme) == ["early", "early", None, None]


def test_one_sites_cohort_names_its_subjects_as_the_whole_cohort_does(programme, clinics, tmp_path):
    load(programme, "subject,site,diagnosis\n001,North,early\n001,South,healthy\n")
    out = tmp_path / "local"
    assert "no site named Sout" in programme.do("cohort", "--out", out, "--site", "Sout", status=2).stderr
    programme.do("cohort", "--out", out, "--site", "south")
    assert [row.split(",")[0] for row in (out / "cohort.csv").read_text().splitlines()[1:]] == ["001@South"]


def test_linked_codes_are_one_person_until_the_link_is_undone(programme, clinics):
    programme.do("link", "south", "001", "--to", "North", "P1 12")
    load(programme, "subject,diagnosis\nP1 12,early\n", "--unique-codes")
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


def test_a_site_that_becomes_part_of_another_keeps_its_links(programme, clinics):
    programme.do("link", "North", "P1 12", "--to", "South", "001")
    programme.do("user", "rev", "--site", "South")
    renamed = programme.do("site", "South", "--to", "East", "--with-results")
    assert "the new site East" in renamed.stdout and "rev" in renamed.stderr
    assert fhir_subjects(programme)[1] == fhir_subjects(programme)[3]
    assert programme.json("site", "South", "--to", "north", "--with-results")["merged"] == 1
    assert len(set(fhir_subjects(programme))) == 2
    programme.enrol("north", "--site", "NORTH")
    assert programme.device("north")["site"] == "North"


def test_a_doubtful_diagnosis_is_used_nowhere_until_someone_confirms_it(programme):
    devices, model = [programme.enrol("North"), programme.enrol("South")], programme.publish("one")
    records = [device.test("001", model=model, finding="positive") for device in (*devices, devices[0])]
    other = devices[0].test("002", **COLLECTED)
    for device in devices:
        programme.gather(device)
    programme.do("link", "South", "001", "--to", "North", "001")
    load(programme, "subject,diagnosis\n001,early\n002,healthy\n", "--site", "North")
    programme.do("link", "South", "001", "--none")
    assert "stay in doubt: 3" in load(programme, programme.do("export").stdout).stderr
    entries, written = cohort(programme)
    assert ([entry.columns["record"] for entry in entries], written["doubtful"]) == ([other], 3)
    assert programme.json("status")["attention"]["tests"] == {"positive": 3, "crossed": 3}
    with programme.client("rev") as client:
        page = client.get("/performance").text
        assert "3 left out" in page and "<strong>100%" not in page
        assert "<strong>early" not in client.get(f"/results/{other}").text  # as a similar case
        submit(client, "/", f"/results/{records[0]}/doubt", answer="confirm")
        page = client.get("/performance").text
        assert "1 left out" in page and "<strong>100%" in page
        assert "<strong>early" in client.get(f"/results/{other}").text
        assert submit(client, "/", f"/results/{records[2]}/doubt", answer="retract").status_code == 409
        submit(client, "/", f"/results/{records[1]}/doubt", answer="retract")
    assert diagnoses(programme) == ["early", "early", "healthy", None]
    assert len(cohort(programme, name="after")[0]) == 3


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
    programme.stick = tmp_path / "stick"

    def listed():
        return [item for item in programme.results() if item["diagnosis_in_doubt"]]

    crossed = listed()
    assert {item["subject"].upper() for item in crossed} == {"P-001"} and len(
        {item["site"] for item in crossed}
    ) == 2
    assert programme.json("status")["attention"]["tests"]["crossed"] == len(crossed)
    assert cohort(programme, "--assay", "spectrum")[1]["doubtful"] == len(crossed)
    load(programme, f"record,diagnosis\n{crossed[0]['record']},{crossed[0]['diagnosis']}\n")
    assert listed() == crossed[1:]
    programme.do("site", *{item["device"] for item in crossed}, "--to", "One", "--with-results")
    assert listed() == []

    # The sheet may have meant a subject whose test had not arrived.
    late = programme.enrol("Late")
    late.test("P-002")
    programme.gather(late)
    assert [item["subject"] for item in listed()] == ["P-002"]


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
