"""Making and keeping a fleet: its folder, keys, enrolments and what it agrees to publish."""

import itertools
import json
import os
import pty
import sqlite3
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from models.analysis.manifest import Evaluation, Objection
from tests.fleet.programme import PASSPHRASE, Device, Programme
from training.fleet import keys
from training.fleet.folder import open_fleet
from training.fleet.releases import repository
from training.fleet.releases.signing import Signer


def sql(programme, statement):
    with closing(sqlite3.connect(programme.path / "fleet.db", isolation_level=None)) as database:
        database.execute(statement)


def test_the_folder_is_private_and_holds_no_signing_key_or_model_in_clear(programme, device):
    programme.publish("one")
    with open_fleet(programme.path) as fleet:
        secrets = [
            *fleet.keys.unlock("signing", PASSPHRASE).values(),
            *fleet.keys.unlock("root", PASSPHRASE).values(),
        ]
    own = json.loads(device.state.enrolment.read_text())
    secrets += [bytes.fromhex(own[name]) for name in ("join_key", "device_key")]
    everything = b"".join(path.read_bytes() for path in programme.path.rglob("*") if path.is_file())
    assert not [secret for secret in secrets if secret in everything or secret.hex().encode() in everything]
    assert b"manifest.json" not in everything and PASSPHRASE.encode() not in everything
    for path in (programme.path, *programme.path.glob("keys/*"), device.file, device.state.enrolment):
        assert path.stat().st_mode & 0o077 == 0


def test_a_wrong_or_missing_passphrase_changes_nothing(programme, device):
    before = programme.dump()
    for given, cause in (("wrong", "does not open"), (None, "set BREATHPRINT_PASSPHRASE")):
        for command in (["renew"], ["rotate"], ["enrol", "New", "--out", programme.folder / "new"]):
            assert cause in programme.do(*command, env={"BREATHPRINT_PASSPHRASE": given}, status=2).stderr
    assert "not empty" in programme.do("init", status=2).stderr
    assert programme.dump() == before


def test_the_passphrase_is_asked_for_on_a_terminal(programme):
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("breathprint-lab"), "fleet", "renew", programme.path]
    env = {name: value for name, value in os.environ.items() if name != "BREATHPRINT_PASSPHRASE"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    ) as child:
        os.close(theirs)
        assert b"Passphrase" in os.read(ours, 1000)
        while termios.tcgetattr(ours)[3] & termios.ECHO:
            assert child.poll() is None
        os.write(ours, f"{PASSPHRASE}\n".encode())
    assert child.returncode == 0 and PASSPHRASE.encode() not in os.read(ours, 1000)
    os.close(ours)


def test_the_root_key_is_needed_only_to_rotate(programme, device):
    (programme.path / "keys/root.json").unlink()
    model = programme.publish("one")
    assert "root.json" in programme.do("rotate", status=2).stderr
    programme.visit()
    assert device.sync(programme.stick)["activated"] == {"spectrum": model}


def test_a_rotation_cut_short_at_any_write_is_mended_by_repeating_it(programme, device, monkeypatch):
    write, current = keys.write_atomically, PASSPHRASE
    for step in range(9):
        writes = itertools.count()

        def fail_in_turn(*args, writes=writes, step=step):
            if next(writes) == step:
                raise OSError("power cut")
            write(*args)

        env = {"BREATHPRINT_PASSPHRASE": current, "BREATHPRINT_NEW_PASSPHRASE": f"passphrase number {step}"}
        with monkeypatch.context() as patch:
            for module in (keys, repository):
                patch.setattr(module, "write_atomically", fail_in_turn)
            programme.do("rotate", "--new-passphrase", env=env, status=1)
        programme.do("rotate", "--new-passphrase", env=env)
        current = env["BREATHPRINT_NEW_PASSPHRASE"]
    programme.do(
        "publish", programme.bundle("one"), "--allow-simulated", env={"BREATHPRINT_PASSPHRASE": current}
    )
    programme.visit()
    assert device.sync(programme.stick)["activated"]


def test_a_change_that_was_never_signed_is_pointed_out(programme, device, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(repository, "write_version", lambda *_: None)
        model = programme.publish("one")
    assert "cut short" in programme.do("status").stderr
    programme.do("renew")
    assert programme.do("stick", programme.stick).stderr == ""
    assert device.sync(programme.stick)["activated"] == {"spectrum": model}


def test_changes_made_at_once_are_all_signed(programme, tmp_path):
    def enrol(number):
        with open_fleet(programme.path) as fleet:
            return Signer(fleet, PASSPHRASE).enrol(f"Site {number}").device

    with ThreadPoolExecutor(4) as pool:
        enrolled = set(pool.map(enrol, range(8)))
    programme.visit()
    assert set(json.loads(programme.on_stick("repository/targets/*")[0].read_text())["devices"]) == enrolled
    assert len(list(programme.path.glob("repository/*/*"))) == 8  # a root, a timestamp and two versions


def test_publish_refuses_a_doubtful_model_unless_told(programme):
    for changes, option in (
        ({"simulated": True}, "--allow-simulated"),
        ({"contains_subjects": True}, "--allow-subjects"),
        ({"evaluation": Evaluation(beats_chance=False)}, "--allow-chance"),
        ({"evaluation": Evaluation()}, "--allow-chance"),
        ({"evaluation": Evaluation(objections=(Objection("confounded", "By site."),))}, "--allow-confounded"),
    ):
        path, published = programme.bundle("one", **{"simulated": False} | changes), programme.json("status")
        assert option in programme.do("publish", path, status=2).stderr
        assert programme.json("status") == published
        programme.do("publish", path, option)
    programme.do("publish", programme.bundle("sound", simulated=False))
    assert (
        "known-answer" in programme.do("publish", programme.bundle("bare", known_answers={}), status=2).stderr
    )
    assert "does not name" in programme.do("withdraw", "nothing", status=2).stderr


def test_a_release_forged_in_the_database_is_not_signed(programme, device):
    programme.publish("one")
    sql(programme, "UPDATE releases SET sealed = randomblob(200)")
    assert "not published with this fleet's keys" in programme.do("renew", status=2).stderr


def test_newer_formats_and_a_lost_database_are_refused_clearly(programme, device):
    for path, command in (
        (programme.path / "fleet.json", lambda: programme.do("status", status=2)),
        (programme.path / "keys/signing.json", lambda: programme.do("renew", status=2)),
        (device.file, lambda: device.do("enrol", device.file, status=2)),
    ):
        sound = path.read_text()
        for content, cause in (
            (json.dumps(json.loads(sound) | {"format": 2}), "upgrade"),
            (sound[:40], path.name),
        ):
            path.write_text(content)
            assert cause in command().stderr
        path.write_text(sound)
    sql(programme, "UPDATE settings SET schema_version = 99")
    assert "database has the newer format" in programme.do("status", status=2).stderr
    (programme.path / "fleet.db").write_bytes(b"junk" * 1000)
    assert "not a database" in programme.do("status", status=1).stderr
    (programme.path / "fleet.db").unlink()
    assert "missing" in programme.do("serve", "--port", "0", status=1).stderr


def test_enrolment_mistakes_are_caught(programme, device, tmp_path):
    assert "already a device" in programme.do("enrol", " CLINIC", "--out", tmp_path / "x", status=2).stderr
    assert "file exists" in programme.do("enrol", "Second", "--out", device.file, status=2).stderr
    assert (
        "folder that exists" in programme.do("enrol", "Second", "--out", tmp_path / "no/x", status=2).stderr
    )
    assert "no device named" in programme.do("revoke", "Second", status=2).stderr
    assert "in no fleet" in Device(tmp_path / "alone").do("sync", programme.stick, status=2).stderr

    programme.do("enrol", "Clinic", "--replace", "--out", tmp_path / "newer")
    device.do("enrol", tmp_path / "newer")
    assert "older" in device.do("enrol", device.file, status=2).stderr

    other = Programme(tmp_path / "other")
    other.do("enrol", "Adopted", "--out", tmp_path / "adopted")
    assert "--replace" in device.do("enrol", tmp_path / "adopted", status=2).stderr
    device.test()
    device.do("enrol", tmp_path / "adopted", "--replace")
    assert other.gather(device)["results"] == 1


@pytest.mark.parametrize("loss", ["missing", "emptied"])
def test_a_damaged_repository_is_named_and_the_results_can_still_be_exported(programme, device, loss):
    record = device.test()
    programme.gather(device)
    for path in (programme.path / "repository/metadata").iterdir():
        path.unlink() if loss == "missing" else path.write_bytes(b"")
    for command in (["status"], ["renew"], ["rotate"], ["stick", programme.stick]):
        assert "restore it from a backup" in programme.do(*command, status=2).stderr
    assert [result["record"] for result in programme.results()] == [record]
