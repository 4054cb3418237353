"""The first page, and the Performance page."""

import re
from datetime import timedelta

import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

from device.store import Store
from device.sync import outbox
from models.records.details import DriftAlarm
from tests.fleet.programme import REFERRED, submit
from tests.fleet.test_labels import load
from training.fleet import attention
from training.fleet.db.database import now_text
from training.fleet.db.schema import software_releases
from training.fleet.folder import open_fleet

POSITIVE, NEGATIVE = {"finding": "positive"}, {"finding": "negative", "label": None}


def needs(programme):
    found = programme.json("status")["attention"]
    return found["tests"], [item["title"] for item in found["devices"]]


def words(html):
    return " ".join(re.sub("<[^>]+>", " ", html).split())


def test_positives_referrals_and_silent_devices_are_listed_until_someone_acts(programme, device, monkeypatch):
    positive, referral, _ = device.test(**POSITIVE), device.test(**REFERRED), device.test(**NEGATIVE)
    programme.gather(device)
    programme.enrol("Never syncs")
    assert needs(programme) == ({"positive": 1}, [])
    monkeypatch.setattr(attention, "now_text", lambda ahead: now_text(ahead + timedelta(days=15)))
    assert needs(programme) == ({"positive": 1, "overdue": 1}, ["Silent"] * 2)
    with programme.client("rev") as client:
        assert positive in client.get("/").text and referral in client.get("/").text
        for record in (positive, referral):
            submit(client, "/", f"/results/{record}/decision", other="Sent for a scan")
    assert needs(programme)[0] == {"undelivered": 2}


def test_a_withdrawn_model_is_flagged_on_its_devices_and_its_tests(programme, device):
    programme.enrol("Pilot", "--group", "pilot")
    programme.publish("trial", "--group", "pilot")
    programme.do("group", "Pilot", "--none")
    assert programme.json("status")["releases"][0]["state"] == "current"
    model = programme.publish("one")
    programme.visit()
    record = device.test(model=model)
    programme.gather(device)
    programme.do("withdraw", model)
    assert needs(programme)[1] == ["Withdrawn model"]
    with programme.client("rev") as client:
        for path in ("/devices", f"/results/{record}", "/trail?name=Clinic"):
            assert "withdrawn" in client.get(path).text
    programme.visit()
    programme.gather(device)
    assert needs(programme)[1] == []


def test_software_releases_are_listed_with_the_devices_that_run_them(programme, device):
    programme.gather(device)
    running = programme.device()["status"]["software"]
    with open_fleet(programme.path) as fleet, fleet.database.writing() as connection:
        rows = [{"version": name, "published": now_text(), "sealed": b""} for name in (running, "99.0")]
        connection.execute(software_releases.insert(), rows)
    assert "software 99.0" in programme.do("status").stdout
    with programme.client("rev") as client:
        page = words(client.get("/releases").text)
    assert re.search(f"99.0 .* current 0 {running} .* replaced 1", page)


def test_a_drift_alarm_marks_the_results_that_it_puts_in_doubt(programme, device, monkeypatch):
    other = programme.enrol("Other")
    records = [device.test(**NEGATIVE), device.test(**NEGATIVE), other.test(**NEGATIVE)]
    with Store(device.state) as store:
        about = {"assay": "spectrum", "simulated": True, "model": "m", "lots": ["L1"]}
        store.append(DriftAlarm(**about, message="Samples have changed.", in_doubt=records[1:]))
    describe = outbox._describe_assay
    with monkeypatch.context() as patch:
        patch.setattr(
            outbox, "_describe_assay", lambda *given: replace(describe(*given), drift="It changed.")
        )
        programme.gather(device)
    programme.gather(other)
    assert needs(programme) == ({"drift": 1}, ["Drift"] * 2)
    assert [result["in_doubt"] for result in programme.results()] == [False, True, False]
    assert programme.do("export", "--fhir").stdout.count("drift alarm") == 1
    with programme.client("rev") as client:
        assert (
            records[1] in client.get("/").text and "drift alarm" in client.get(f"/results/{records[1]}").text
        )


def test_performance_counts_each_subject_once_and_says_what_was_never_confirmed(programme, device):
    model = programme.publish("one")
    cases = [("early", POSITIVE)] * 3 + [("advanced", NEGATIVE)] * 4 + [("early", REFERRED)]
    cases += [
        ("healthy", NEGATIVE),
        ("benign", POSITIVE),
        ("asthma", NEGATIVE),
        ("", NEGATIVE),
        ("", NEGATIVE),
    ]
    for number, (_, outcome) in [*enumerate(cases), (0, cases[0])]:
        device.test(f"S{number}", model=model, lot="l1" if number % 2 else "L1", **outcome)
    programme.gather(device)
    sheet = "".join(f"S{number},{diagnosis}\n" for number, (diagnosis, _) in enumerate(cases))
    load(programme, f"subject,diagnosis\n{sheet}", "--new-class", "asthma")
    with programme.client("rev") as client:
        for by in ("model", "site", "lot"):
            (row,) = client.get(f"/performance?by={by}").text.split("<tbody>")[1].split("<tr>")[1:]
            assert "2 0 of 5 positive 2 of 8 negative 0 of 1 referred" in words(row)
            shares = re.findall(
                r"([\d.]+)% (below its promise )?([\d.]+)% to ([\d.]+)%; (\d+) subjects", words(row)
            )
            for (value, missed, low, high, subjects), (right, total) in zip(
                shares, [(4, 8), (1, 2), (3, 4)], strict=True
            ):
                interval = binomtest(right, total).proportion_ci(method="wilson")
                assert [float(value), float(low), float(high)] == pytest.approx(
                    [100 * right / total, 100 * interval.low, 100 * interval.high], abs=0.06
                )
                assert (int(subjects), bool(missed)) == (total, interval.high < 0.95)
        rates = words(client.get("/rates").text)
        assert rates.count("simulated") == 1 and "38.5%" in rates
