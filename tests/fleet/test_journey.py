"""A programme's whole life, with the installed commands, a running daemon and a real server."""

import csv
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from device.updates.activation import slots
from models.io.cohort_writer import write_cohort
from tests.device.running import RunningDaemon, wait_for
from tests.fleet.programme import PASSWORD, SECRETS, served
from training.simulate.spectrum import simulate_cohort

KNOWN, NEW = 72, 12


def review(url, text):
    """Decides the first referral through the pages, and returns its record's id."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def get(path, **form):
        return browser.open(url + path, urlencode(form).encode() if form else None).read().decode()

    def value(page, name):
        return page.partition(f'name="{name}" value="')[2].partition('"')[0]

    get("/login", name="rev", password=PASSWORD, form_token=value(get("/login"), "form_token"))
    record = get("/review").partition('href="/results/')[2].partition('"')[0]
    page = get(f"/results/{record}")
    assert page.count("r = ") == 5
    get(
        f"/results/{record}/decision",
        other=text,
        **{name: value(page, name) for name in ("form_token", "subject")},
    )
    return record


@pytest.mark.parametrize("route", ["network", "stick"])
def test_from_enrolment_to_review(tmp_path, lab, breathprint, route):
    fleet, state, stick = tmp_path / "fleet", tmp_path / "state", tmp_path / "stick"
    stick.mkdir()
    people = [*simulate_cohort(3, (KNOWN // 4,) * 4), *simulate_cohort(4, (NEW // 4,) * 4)]
    breaths = write_cohort(tmp_path / "breaths", people)

    def host(command, *args):
        return lab("fleet", command, fleet, *args, env=os.environ | SECRETS, cwd=tmp_path).stdout

    def sync():
        breathprint("sync", "--state", state, url if route == "network" else stick)

    def exchange():
        sync()
        if route == "stick":
            host("stick", stick)
            sync()

    host("init")
    host("user", "rev")
    host("enrol", "Clinic A", "--out", tmp_path / "a.enrolment")
    breathprint("enrol", "--state", state, tmp_path / "a.enrolment")
    with ExitStack() as stack:
        url, _ = stack.enter_context(served(fleet))  # with a stick, only its pages are used
        daemon = stack.enter_context(
            RunningDaemon(state, "--collect", "--sample", breaths, "--panel-port", "0")
        )
        collected = [daemon.test("spectrum", subject=columns["subject"]) for _, columns in people[:KNOWN]]
        assert {record["code"] for record in collected} == {"collected"}
        exchange()
        assert daemon.ask("status")["unsent"] == 0

        rows = [f"{columns['subject']},{columns['label']}\n" for _, columns in people[:KNOWN]]
        (tmp_path / "biopsies.csv").write_text("subject,diagnosis\n" + "".join(rows))
        host("diagnoses", "biopsies.csv")
        host("cohort")
        bundle = tmp_path / "new.bundle"
        trained = lab("train", tmp_path / "cohort", "--out", bundle, "--target-accuracy", "0.8", "--json")
        model = json.loads(trained.stdout.splitlines()[-1])
        assert (model["samples"], model["simulated"]) == (KNOWN, True)
        host("publish", bundle, "--allow-simulated")
        exchange()
        assert daemon.ask("status")["models"]["spectrum"] == model["model"]

        tested = [daemon.test("spectrum", subject=columns["subject"]) for _, columns in people[KNOWN:]]
        assert {record["model"] for record in tested} == {model["model"]}
        exchange()
        record = review(url, "Send for a scan")
        assert record == next(item["id"] for item in tested if item["outcome"] == "refer")
        exchange()
        assert {item["id"]: item["decision"] for item in daemon.records() if item.get("decision")} == {
            record: "Send for a scan"
        }
    exported = list(csv.DictReader(host("export").splitlines()))
    assert [row["record"] for row in exported] == [item["id"] for item in collected + tested]
    assert json.loads(host("status", "--json"))["devices"][0]["route"] == route


def test_the_daemon_syncs_by_itself_with_a_stick_and_drops_a_withdrawn_model(programme, device, tmp_path):
    model = programme.publish("one")
    media = tmp_path / "media"
    media.mkdir()
    config = f'[sync]\nstick_folders = ["{media}"]'
    with RunningDaemon(device.state.path, "--collect", "--panel-port", "0", config=config) as daemon:
        record = daemon.test("spectrum")
        programme.visit()
        plugged = programme.stick.rename(media / "sda1")
        wait_for(lambda: programme.on_stick("packets/*.packet", plugged), "the stick to be written")
        assert daemon.test("spectrum")["model"] == model
        programme.do("withdraw", model)
        programme.visit(plugged)
        assert record["id"] in [result["record"] for result in programme.results()]
        device.sync(plugged)
        assert daemon.test("spectrum")["code"] == "collected"


def test_a_model_that_fails_at_boot_gives_way_to_the_last_good_one_and_the_fleet_is_told(programme, device):
    models = []
    for mark in ("old", "new"):
        models.append(programme.publish(mark))
        programme.visit()
        device.sync(programme.stick)
    slots(device.state, "spectrum")[0].write_bytes(b"rot")
    with RunningDaemon(device.state.path, "--collect", "--panel-port", "0") as daemon:
        assert daemon.test("spectrum")["model"] == models[0]
    with programme.client() as client:
        client.post("/device", data=device.packet())
    told = programme.device()
    assert (told["status"]["assays"]["spectrum"]["model"], told["due"]["spectrum"]) == tuple(models)
    assert told["failed_updates"]["count"] == 1


def test_a_device_needs_neither_cryptography_nor_a_lab_package(programme, device):
    model = programme.publish("one")
    programme.visit()
    absent = (
        "import sys; sys.modules.update(dict.fromkeys(['cryptography', 'flask', 'sqlalchemy', 'training']))"
    )
    command = [
        sys.executable,
        "-c",
        f"{absent}; import device.__main__",
        "sync",
        "--state",
        device.state.path,
    ]
    subprocess.run([*command, programme.stick], check=True)
    assert device.model() == model
