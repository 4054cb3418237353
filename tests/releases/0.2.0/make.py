"""How the files beside this one were made, by release 0.2.0, from simulated samples. They are never made again.

Run in a checkout of commit 0b74c2e, with PostgreSQL installed: PYTHONPATH=. python PATH/TO/make.py
"""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

import models
from device.cli import main as device_main
from models.cohort_writer import write_cohort
from models.demo import FOLDER, demo_bundle
from tests.device.running import RunningDaemon
from tests.fleet.postgresql import find_programs, postgresql
from tests.fleet.programme import Device, Programme, run, submit
from training.cli import main as lab_main
from training.fleet import repository
from training.simulate.spectrum import simulate_cohort

HERE = Path(__file__).resolve().parent
DEVICE_COMMANDS = ("results", "results --json", "results --csv", "audit --json", "verify --json")
FLEET_COMMANDS = ("status --json", "export --json", "export --csv", "export --fhir")


def join(programme, name, folder, *options):
    programme.do("enrol", name, "--out", f"{folder}.enrolment", *options)
    device = Device(Path(folder).resolve())
    device.do("enrol", f"{folder}.enrolment")
    return device


def exchange(programme, *devices):
    for device in devices:
        device.sync(programme.stick)
    programme.visit()
    for device in devices:
        device.sync(programme.stick)


def test_at_north(daemon):
    """Returns the records: results, referrals, a filter test, an invalid sample and a fault."""
    daemon.ask("override", assay="spectrum", operator="T01", reason="The standard is on its way")
    for assay in ("spectrum", "filter"):
        daemon.ask("calibrate", assay=assay, operator="T01")
        daemon.ask("qc", assay=assay, operator="N07")
    spectra = [
        daemon.test("spectrum", subject=f"P-{number:03}", operator="N07", lot="L1", expiry="2099-06")
        for number in range(1, 13)
    ]
    photo = daemon.test("filter", subject="F-001", operator="Ñ08", lot="=F9")
    for fault in ("dim", "silent"):
        daemon.ask("inject", fault=fault)
        daemon.test("spectrum", subject="P-013")
    daemon.ask("inject", fault="axis_drift")
    daemon.ask("qc", assay="spectrum", operator="N07")
    daemon.ask("inject", fault="none")
    daemon.ask("qc", assay="spectrum", operator="N07")
    results, referrals = ([r for r in spectra[2:] if r["outcome"] == kind] for kind in ("result", "refer"))
    return results, referrals, photo


def use_the_product():
    programme = Programme(Path.cwd())
    north = join(programme, "North clinic", "north", "--group", "pilot")
    south = join(programme, "Clinique du Sud", "south")
    programme.do("enrol", "Spare", "--out", "spare.enrolment")
    withdrawn = programme.json("publish", demo_bundle("filter"), "--allow-simulated")["model"]
    programme.do("withdraw", withdrawn)
    programme.do("publish", demo_bundle("spectrum"), "--allow-simulated", "--group", "pilot")
    exchange(programme, north, south)

    people = write_cohort(Path("people"), simulate_cohort(7, (3, 3, 3, 3)))
    options = ("--panel-port", "0", "--sample", people)
    with (
        RunningDaemon(north.state.path, *options, "--sample", FOLDER / "filter/D3.png") as at_north,
        RunningDaemon(south.state.path, *options, "--collect") as at_south,
    ):
        results, referrals, photo = test_at_north(at_north)
        # Both clinics gave out the code P-001.
        collected = [at_south.test("spectrum", subject=code) for code in ("p-001", "S-002", "S-003")]
        north.amend(results[0]["id"], "--subject", "P-100", "--lot", "L2", "--tested-by", "N09")
        north.amend(results[1]["id"], "--void")
        north.amend(photo["id"], "--decision", "Repeat in a week")
        south.amend(collected[2]["id"], "--void")
        south.amend(collected[2]["id"], "--restore")
        exchange(programme, north, south)

        Path("biopsies.csv").write_text(
            "subject,diagnosis,basis\nP-001,healthy,CT\nP-002,benign,biopsy\nS-002,early,biopsy\nF-001,D3,spirometry\n"
        )
        assert programme.json("diagnoses", "biopsies.csv")["shared"]
        with programme.client("reviewer") as client:

            def say(record, what, **fields):
                action = f"/results/{record['id']}/{what}"
                assert submit(client, "/", action, subject=record["subject"], **fields).status_code == 303

            say(referrals[0], "decision", other="Send for a scan", note="Bands at 990 cm⁻¹")
            say(collected[2], "diagnosis", diagnosis="advanced", basis="biopsy")
            exchange(programme, north, south)
            programme.visit()
            say(referrals[1], "decision", choice="early")
        programme.visit()  # The stick now holds a decision that north has not taken.

        at_south.test("spectrum", subject="S-004")
        south.sync(programme.stick)  # It also holds a result that the host has not taken.
        at_south.test("spectrum", subject="S-005")
        unsent = at_north.test("spectrum", subject="P-014")
        at_north.test("spectrum", subject="P-001")
        north.amend(unsent["id"], "--lot", "L3")


def what_it_prints():
    printed = {}
    for line in (f"{words} --state {state}" for state in ("north", "south") for words in DEVICE_COMMANDS):
        printed[f"breathprint {line}"] = run(device_main, *line.split()).stdout
    for line in (f"fleet {words} fleet" for words in FLEET_COMMANDS):
        printed[f"breathprint-lab {line}"] = run(lab_main, *line.split()).stdout
    run(lab_main, "fleet", "cohort", "fleet", "--out", "cohort")
    for table in sorted(Path("cohort").glob("*/cohort.csv")):
        printed[str(table)] = table.read_text()
    shutil.copytree(FOLDER, "demo")
    for assay in ("filter", "spectrum"):
        files = sorted(Path("demo", assay).iterdir())
        line = f"analyze --json --model demo/{assay}.bundle {' '.join(map(str, files))}"
        printed[f"breathprint {line}"] = run(device_main, *line.split()).stdout
    return printed


def postgresql_tables():
    programs = find_programs()
    with postgresql(programs) as (url, _):
        run(lab_main, "fleet", "init", "on-postgresql", "--database", url)
        dump = subprocess.check_output([programs / "pg_dump", "--schema-only", "--no-owner", url], text=True)
    return "".join(f"{line}\n" for line in dump.splitlines() if line and not line.startswith(("--", "\\")))


def anonymous(entry):
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    assert Path(models.__file__).with_name("bundle.py").exists(), "this is not release 0.2.0"
    # The one change: signatures hold for a century, so that the tests do not depend on the date.
    repository.VALID = repository.ROOT_VALID = timedelta(days=36525)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        use_the_product()
        with tarfile.open(HERE / "stored.tar.xz", "w:xz") as archive:
            for name in ("north", "south", "fleet", "stick", "spare.enrolment"):
                archive.add(name, filter=anonymous)
        (HERE / "printed.json").write_text(json.dumps(what_it_prints(), indent=1) + "\n")
        (HERE / "postgresql.sql").write_text(postgresql_tables())
