"""From a spreadsheet of diagnoses to a cohort."""

import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from models.demo import demo_samples
from models.io.readers import read_entries
from tests.fleet.programme import COLLECTED, FAULT, INVALID, REFERRED, spectra, submit


@pytest.fixture
def tested(programme, device):
    records = [device.test(subject, **COLLECTED) for subject in ("007", "Zoë-2", "S3", "S3")]
    programme.gather(device)
    return records


def load(programme, content, *options, **settings):
    sheet = programme.folder / "diagnoses.csv"
    sheet.write_bytes(content if isinstance(content, bytes) else content.encode())
    return programme.do("diagnoses", sheet, *options, **settings)


def diagnoses(programme):
    return [result["diagnosis"] for result in programme.results()]


def cohort(programme, *options, name="cohort"):
    written = programme.json("cohort", "--out", programme.folder / name, *options)
    return read_entries(programme.folder / name / "cohort.csv"), written


@pytest.mark.parametrize(
    "content",
    [
        "subject,diagnosis\n007,healthy\nZoë-2,early\nS3,early\n",
        "\ufeffSubject;Label;Notes\r\n007;healthy;a, b, c\r\n\r\n;;\r\nZOE\u0308-2 ; Early;\r\ns3;early;\r\nS4;;",
        'Biopsies, March\n\nbasis\tdiagnosis\tsubject\n"a\nb"\thealthy\t007\n'
        "\tearly\tZoë-2\nbasis\tdiagnosis\tsubject\n\tearly\tS3\n",
    ],
)
def test_a_sheet_as_people_save_it(programme, tested, content):
    load(programme, content)
    assert diagnoses(programme) == ["healthy", "early", "early", "early"]
    assert json.loads(load(programme, content, "--json").stdout)["unchanged"] == 4


def test_a_workbook_keeps_a_codes_leading_zeros(programme, tested, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Subject", "Diagnosis"], [7, "healthy"], ["S3", "N/A"], ["S9", "early"]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "d.xlsx")
    assert "S9" in programme.do("diagnoses", tmp_path / "d.xlsx").stderr
    assert diagnoses(programme) == ["healthy", None, None, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("subject,diagnosis\n007,healthy\nS3,early\ns3,benign\n", "row 4: S3 is benign here, but early"),
        ("subject,diagnosis\n007,healthy\n,early\n", "row 3: it has a diagnosis, but no subject"),
        ("subject,diagnosis\n007,healthy\nS3,early, left lung\n", "row 3: it has more cells"),
        ("subject,diagnosis,assay\n007,healthy,blood\n", "the assay must be"),
        ("subject,diagnosis,diagnosis\n007,a,b\n", "two `diagnosis` columns"),
        ("subject,diagnosis\n007,healthy\nZoë-2,early\n".encode("cp1252"), "not UTF-8"),
        ("subject,diagnosis\n7,healthy\n", "no test of 7; a spreadsheet may have dropped leading zeros"),
        ("subject,device,diagnosis\n007,Clinc,healthy\n", "no device named Clinc"),
        ("subject,diagnosis\n007,\n", "no row has a diagnosis"),
        ("name,finding\n007,healthy\n", "no row names"),
        (b"\x89PNG\r\n\x1a\n", "not a CSV"),
    ],
)
def test_a_faulty_sheet_records_nothing(programme, tested, content, cause):
    assert cause in load(programme, content, status=2).stderr
    assert diagnoses(programme) == [None] * 4


def test_a_diagnosis_changes_only_when_asked_and_covers_no_later_test(programme, device, tested):
    load(programme, "subject,diagnosis\nS3,early\n")
    device.test("S3")
    programme.gather(device)
    assert "--extend" in load(programme, "subject,diagnosis\nS3,early\n").stderr
    assert "--replace" in load(programme, f"record,diagnosis\n{tested[3]},advanced\n", status=2).stderr
    load(programme, f"record,diagnosis\n{tested[3]},advanced\n", "--replace")
    assert diagnoses(programme) == [None, None, "early", "advanced", None]
    load(programme, "subject,diagnosis\nS3,early\n007,early\n", "--replace", "--extend")
    assert diagnoses(programme) == ["early", None, "early", "early", "early"]
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{tested[0]}/diagnosis", retract="", reason="The slides were mixed up")
    assert "has retracted" in load(programme, "subject,diagnosis\n007,early\n", status=2).stderr


def test_placeholders_are_skipped_and_a_new_class_is_confirmed_first(programme, tested):
    sheet = "subject,diagnosis\n007,healthy\nS3,healthy\nZoë-2,helthy\n"
    assert "did you mean healthy?" in load(programme, sheet, status=2).stderr
    assert (
        "Pending"
        in load(programme, "subject,diagnosis\n007,healthy\nS3,Pending\nS3,-\nZoë-2,unknown\n").stderr
    )
    assert diagnoses(programme) == ["healthy", None, None, None]
    assert "--new-class 'early'" in load(programme, "subject,diagnosis\nS3,early\n", status=2).stderr
    load(programme, "subject,diagnosis\nS3,early\n", "--new-class", "Early")
    with programme.client("rev") as client:
        for typed, fields, status in (
            ("helthy", {}, 400),
            ("pending", {"new_class": "pending"}, 400),
            ("asthma", {"new_class": "helthy"}, 400),
            ("asthma", {"new_class": "asthma"}, 303),
        ):
            action = f"/results/{tested[1]}/diagnosis"
            assert submit(client, "/", action, diagnosis=typed, basis="scan", **fields).status_code == status
    assert diagnoses(programme) == ["healthy", "asthma", "early", "early"]


def test_neither_a_models_output_nor_a_decision_becomes_a_label(programme, device):
    answered, referred = device.test("A"), device.test("B", **REFERRED)
    device.amend(answered, "--decision", "early")
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{referred}/decision", choice="early")
    assert "a model's output" in load(programme, device.do("results", "--csv").stdout, status=2).stderr
    assert "no row has a diagnosis" in load(programme, programme.do("export").stdout, status=2).stderr
    assert "no such sample" in programme.do("cohort", "--out", programme.folder / "none", status=2).stderr
    load(programme, "subject,diagnosis\nA,benign\n")
    (entry,), _ = cohort(programme)
    assert entry.columns["label"] == "benign" and "early" not in entry.columns.values()


def test_the_cohort_follows_the_devices_corrections_and_keeps_the_simulated_mark(programme, device):
    samples = [sample for sample, _ in spectra()]
    kept = device.test("KEPT", samples[0], **COLLECTED, capture={"integration_ms": 750})
    void, mixed_up = device.test("VOID", samples[1]), device.test("THOUGHT", samples[2])
    device.test("REAL", replace(samples[3], simulated=False), simulated=False)
    device.test("BAD", samples[4], **INVALID)
    device.test("KEPT", **FAULT)
    programme.gather(device)
    load(
        programme,
        "subject,diagnosis\n"
        + "".join(f"{code},early\n" for code in ("KEPT", "VOID", "THOUGHT", "REAL", "BAD")),
    )
    device.amend(kept, "--lot", "L9")
    device.amend(void, "--void")
    device.amend(mixed_up, "--subject", "ACTUAL")
    programme.gather(device)

    entries, written = cohort(programme)
    assert [
        (entry.columns["subject"], entry.columns["lot"], entry.load().simulated) for entry in entries
    ] == [
        ("KEPT", "L9", True),
        ("REAL", "L1", False),
    ]
    assert entries[0].columns["integration_ms"] == "750"
    assert written["simulated"] == 1 and np.array_equal(entries[0].load().counts, samples[0].counts)
    assert len(cohort(programme, "--real-only", name="real")[0]) == 1
    assert (
        "now subject ACTUAL's"
        in load(programme, f"record,subject,diagnosis\n{mixed_up},THOUGHT,early\n", status=2).stderr
    )
    load(programme, "subject,diagnosis\nACTUAL,healthy\n")
    entries, _ = cohort(programme, "--with-invalid", name="all")
    assert [entry.columns["label"] for entry in entries] == ["early", "healthy", "early", "early"]
    assert "not empty" in programme.do("cohort", "--out", programme.folder / "all", status=2).stderr


def test_the_assays_are_labelled_and_written_apart(programme, device, tmp_path):
    photo = read_entries(demo_samples("filter")[0])[0].load()
    device.test("S1", replace(photo, flow_l_min=31.0), assay="filter", **COLLECTED)
    device.test("S1")
    lost = device.test("S2", b"not a sample")
    programme.gather(device)
    assert "both assays" in load(programme, "subject,diagnosis\nS1,D2\n", status=2).stderr
    load(programme, "subject,diagnosis\nS1,D2\n", "--assay", "filter")
    load(programme, "subject,diagnosis,assay\nS1,early,Spectrum\nS2,early,\n")
    assert lost in programme.do("cohort", "--out", tmp_path / "both", status=1).stderr
    (of_filter,), (of_spectrum,) = (
        read_entries(tmp_path / "both" / assay) for assay in ("filter", "spectrum")
    )
    assert (of_filter.columns["label"], of_spectrum.columns["label"]) == ("D2", "early")
    assert np.array_equal(of_filter.load().pixels, photo.pixels) and of_filter.load().flow_l_min == 31


def test_a_device_is_not_left_showing_a_diagnosis_that_no_longer_stands(programme, device):
    def shown():
        programme.gather(device)
        device.sync(programme.stick)
        return device.records()[0]["decision"]

    record = device.test("S1", **REFERRED)
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{record}/diagnosis", diagnosis="healthy", basis="scan")
    assert shown() == "healthy (confirmed)"
    load(programme, "subject,diagnosis\nS1,early\n", "--replace")
    assert shown() == "early (confirmed)"
    device.amend(record, "--subject", "S2")
    assert (shown(), diagnoses(programme)) == (None, [None])


def test_an_export_replaces_only_an_earlier_export(programme, tested, tmp_path):
    load(programme, "subject,diagnosis\n007,healthy\n")
    for name, cause in (("diagnoses.csv", "not an earlier export"), ("new.xlsx", "is CSV")):
        assert cause in programme.do("export", "--out", tmp_path / name, status=2).stderr
    for form in ("--csv", "--json", "--fhir", "--csv"):
        programme.do("export", form, "--out", tmp_path / "results")


def test_a_page_never_rounds_a_probability_up_to_certainty(programme, device):
    record = device.test(probabilities={"early": 0.9999, "healthy": 0.0001})
    programme.gather(device)
    with programme.client("rev") as client:
        assert '"number">0.999<' in client.get(f"/results/{record}").text
