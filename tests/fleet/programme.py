"""A fleet and its devices, worked through the real commands. They run in this process, which is much quicker."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from cheroot.wsgi import Server
from click.testing import CliRunner
from sqlalchemy import select

from device.cli import main as device_main
from device.state_folder import StateFolder
from device.store import Store
from device.store.records import all_records_as_json
from device.store.samples import keep_sample
from device.sync.session import open_session
from device.updates.activation import slots
from device.updates.self_test import load_checked
from models.analysis.bundle import encode_bundle, read_bundle
from models.demo import demo_bundle
from models.records.raw_sample import encode_sample
from tests.device.stored import log_json, record_details
from training.cli import main as lab_main
from training.fleet.db import schema
from training.fleet.folder import open_fleet
from training.fleet.web.app import create_app
from training.simulate.spectrum import simulate_cohort

PASSPHRASE = "a test fleet's passphrase"
PASSWORD = "a reviewer's password"
SECRETS = {"BREATHPRINT_PASSPHRASE": PASSPHRASE, "BREATHPRINT_PASSWORD": PASSWORD}
REFERRED = {
    "outcome": "refer",
    "finding": None,
    "label": None,
    "code": "uncertain",
    "message": "Not certain enough.",
}
_UNJUDGED = {"label": None, "probabilities": None, "certainty": None, "explanation": None}
COLLECTED = _UNJUDGED | {
    "outcome": "refer",
    "code": "collected",
    "message": "Sample recorded.",
    "model": None,
}
INVALID = _UNJUDGED | {"outcome": "invalid", "code": "flat", "message": "No signal."}
FAULT = _UNJUDGED | {"outcome": "fault", "code": "lid_open", "message": "Lid is open.", "sample": None}


def run(main, *args, status=0, env=None):
    mask = os.umask(0o022)
    try:
        done = CliRunner().invoke(
            main, list(map(str, args)), env=SECRETS | (env or {}), catch_exceptions=False
        )
    finally:
        os.umask(mask)
    assert status is None or done.exit_code == status, done.output
    return done


@cache
def spectra():
    """(sample, columns) for 6 simulated subjects of each class."""
    return list(simulate_cohort(1, (6, 6, 6, 6)))


class Programme:
    def __init__(self, folder, *init_options):
        self.folder, self.path = folder, folder / "fleet"
        self.stick = folder / "stick"
        self.stick.mkdir(parents=True)
        self.do("init", *init_options)

    def do(self, command, *args, **options):
        return run(lab_main, "fleet", command, self.path, *args, **options)

    def json(self, command, *args, **options):
        return json.loads(self.do(command, *args, "--json", **options).stdout)

    def enrol(self, name="Clinic", *options):
        file = self.folder / f"{len(list(self.folder.iterdir()))}.enrolment"
        self.do("enrol", name, "--out", file, *options)
        device = Device(file.with_suffix(".state"), file)
        device.do("enrol", file)
        return device

    def bundle(self, mark, assay="spectrum", **changes):
        """A working model with an id of its own."""
        path = self.folder / f"{mark}.bundle"
        path.write_bytes(
            encode_bundle(replace(read_bundle(demo_bundle(assay)), card={"mark": mark}, **changes))
        )
        return path

    def publish(self, mark, *options):
        return self.json("publish", self.bundle(mark), "--allow-simulated", *options)["model"]

    def visit(self, stick=None, **options):
        return self.json("stick", stick or self.stick, **options)

    def gather(self, device):
        device.sync(self.stick)
        return self.visit()

    def results(self):
        return [json.loads(line) for line in self.do("export", "--json").stdout.splitlines()]

    def device(self, name="Clinic"):
        return next(item for item in self.json("status")["devices"] if item["name"] == name)

    def dump(self):
        """Every row of the database, to show that nothing has changed."""
        with open_fleet(self.path) as fleet, fleet.database.reading() as connection:
            return {
                name: connection.execute(select(table)).all() for name, table in schema.tables.tables.items()
            }

    def on_stick(self, pattern, stick=None):
        return sorted((stick or self.stick).glob(f"breathprint/*/{pattern}"))

    @contextmanager
    def client(self, user=None, *options):
        with open_fleet(self.path) as fleet:
            client = create_app(fleet).test_client()
            if user:
                self.do("user", user, *options)
                assert submit(client, "/login", "/login", name=user, password=PASSWORD).status_code == 303
            yield client

    @contextmanager
    def serving(self, wrap=lambda app: app):
        """The application on a loopback port, behind any WSGI middleware."""
        with open_fleet(self.path) as fleet, serving(wrap(create_app(fleet))) as url:
            yield url


class Device:
    def __init__(self, folder, file=None):
        self.state, self.file = StateFolder(folder), file

    def do(self, command, *args, **options):
        return run(device_main, command, "--state", self.state.path, *args, **options)

    def sync(self, *args, **options):
        return json.loads(self.do("sync", *args, "--json", **options).stdout)

    def test(self, subject="S1", raw=None, **changes):
        """Stores a record as the daemon would, and returns its id."""
        with Store(self.state) as store:
            sample = raw or spectra()[store.count_unsent() % len(spectra())][0]
            digest = keep_sample(self.state, sample if isinstance(sample, bytes) else encode_sample(sample))
            return log_json(store, "record", record_details(subject, **{"sample": digest} | changes)).id

    def amend(self, record, *options):
        self.do("amend", record, "--operator", "OP", "--reason", "a slip", *options)

    def packet(self):
        """What a sync would send first."""
        with open_session(self.state) as session:
            return next(session.requests(everything=False))[0]

    def channel(self):
        with open_session(self.state) as session:
            return session.channel

    def model(self, assay="spectrum"):
        """The active model's id, once it has been shown to work."""
        active = slots(self.state, assay)[0]
        return load_checked(active).bundle.id if active.exists() else None

    def records(self):
        with Store(self.state) as store:
            return [json.loads(line) for line in all_records_as_json(store)]

    def events(self, kind):
        with Store(self.state) as store:
            return [event.details for event in store.events(kind)]

    def unsent(self):
        with Store(self.state) as store:
            return store.count_unsent()


def back_up(folder):
    return shutil.copytree(folder, Path(tempfile.mkdtemp(dir=folder.parent)) / "backup")


def restore(backup, folder):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


def form_token(client, page):
    return client.get(page).text.partition('name="form_token" value="')[2].partition('"')[0]


def form_version(client, record):
    return (
        client.get(f"/results/{record}/diagnosis")
        .text.partition('name="version" value="')[2]
        .partition('"')[0]
    )


def submit(client, page, action, **fields):
    """A form about a test is opened just before it is sent, unless `version` says otherwise."""
    if action.startswith("/results/") and "version" not in fields:
        fields["version"] = form_version(client, action.split("/")[2])
    return client.post(action, data={"form_token": form_token(client, page), **fields})


@contextmanager
def serving(app):
    server = Server(("127.0.0.1", 0), app, numthreads=2)
    server.expiration_interval = 0.02  # how long it takes to stop
    server.prepare()
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.bind_addr[1]}"
    finally:
        server.stop()
        thread.join()


@contextmanager
def served(fleet, *options):
    """A real `fleet serve` process, with no passphrase. Yields its URL and the process."""
    command = [
        Path(sys.executable).with_name("breathprint-lab"),
        "fleet",
        "serve",
        fleet,
        "--port",
        "0",
        "--json",
    ]
    log = Path(fleet).with_name("server.log")
    env = {name: value for name, value in os.environ.items() if name not in SECRETS}
    with (
        log.open("w") as errors,
        subprocess.Popen([*command, *options], stdout=subprocess.PIPE, stderr=errors, env=env) as process,
    ):
        try:
            yield json.loads(process.stdout.readline() or log.read_text())["url"], process
        finally:
            process.terminate()
    assert process.returncode == 0 and "Traceback" not in log.read_text(), log.read_text()
