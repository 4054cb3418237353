"""What a device takes from its fleet, and what it refuses with the old model still working."""

import json
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from device import clock
from device.cli import main
from device.store import Store
from device.updates import activation, fleet_models
from models.analysis.bundle import read_bundle
from models.assays.spectrum.recipe import SpectrumRecipe
from models.errors import InputError
from models.protocol.assignment import open_assignment
from models.protocol.enrolment import read_enrolment
from models.records import archive
from tests.fleet.programme import PASSPHRASE, Device, Programme, run
from training.fleet.folder import open_fleet
from training.fleet.releases import repository
from training.fleet.releases.signing import Signer
from training.fleet.sync import replies

REAL_SELF_TEST = activation.self_test
DAY_S = 86400


@pytest.fixture
def old(programme, device):
    """The id of the model that the device runs."""
    model = programme.publish("old")
    programme.visit()
    assert device.sync(programme.stick)["activated"] == {"spectrum": model}
    return model


@pytest.fixture
def set_clocks(monkeypatch):
    """Moves the host's clock, or the device's, by so many days."""

    def set_clocks(*, host=None, device=None, trusted=False):
        if host is not None:
            moved = SimpleNamespace(
                now=lambda zone: datetime.now(zone) + timedelta(host), fromisoformat=datetime.fromisoformat
            )
            monkeypatch.setattr(repository, "datetime", moved)
            monkeypatch.setattr(replies, "time", SimpleNamespace(time=lambda: time.time() + host * DAY_S))
        if device is not None:
            moved = SimpleNamespace(time=lambda: time.time() + device * DAY_S, monotonic=time.monotonic)
            monkeypatch.setattr(clock, "time", moved)
            monkeypatch.setattr(clock, "_is_vouched_for", lambda: trusted)

    return set_clocks


def bring(programme, device, **options):
    programme.visit()
    return device.sync(programme.stick, **options)


def told(programme, device):
    """The failure that the fleet hears of."""
    programme.gather(device)
    return programme.device()["failed_updates"]


def device_time(device):
    with Store(device.state) as store:
        return store.clock.now()


@pytest.mark.parametrize(
    "name", ["*.model", "*.assignments", "*.targets.json", "*.snapshot.json", "timestamp.json"]
)
@pytest.mark.parametrize("harm", ["changed", "cut", "missing"])
def test_a_harmed_file_is_refused_and_the_host_mends_it(programme, device, old, name, harm):
    new = programme.publish("new")
    programme.visit()
    (path,) = programme.on_stick(f"repository/*/{name}")
    data = path.read_bytes()
    changed = data.replace(b'"version":1', b'"version":2') if name.endswith("json") else b"\0\0" + data[2:]
    path.unlink() if harm == "missing" else path.write_bytes(changed if harm == "changed" else data[:-40])
    record = device.test()
    assert "refused" in device.sync(programme.stick, status=1)["problems"][0]
    device.sync(programme.stick, status=1)
    assert device.model() == old
    assert bring(programme, device)["activated"] == {"spectrum": new}
    assert programme.device()["failed_updates"]["count"] == 1
    assert [result["record"] for result in programme.results()] == [record]


def test_another_fleets_signature_is_refused(programme, device, old, tmp_path):
    other = Programme(tmp_path / "other")
    other.enrol()
    other.publish("theirs")
    (ours,) = programme.on_stick("repository")
    shutil.copytree(other.path / "repository", ours, dirs_exist_ok=True)
    assert "not signed by this fleet" in device.sync(programme.stick, status=1)["problems"][0]
    other.do("rotate")  # so that it offers a next root too
    shutil.copytree(other.path / "repository", ours, dirs_exist_ok=True)
    assert "not signed by this fleet" in device.sync(programme.stick, status=1)["problems"][0]
    assert device.model() == old


def test_an_older_stick_is_refused_whatever_else_the_device_forgets(programme, device, old, tmp_path):
    older = shutil.copytree(programme.stick, tmp_path / "older")
    new = programme.publish("new")
    with programme.serving() as url:
        device.sync(url)
    (device.state.fleet / "notes.json").write_text("")
    device.do("enrol", device.file)
    device.test()
    outcome = device.sync(older)
    assert (outcome["stale"], outcome["carried"], device.model()) == (True, 1, new)


def test_a_download_that_is_cut_leaves_the_old_model(programme, device, old):
    new = programme.publish("new")

    def cut_long_replies(app):
        def answer(environ, start_response):
            def start(status, headers):
                return start_response(status, [item for item in headers if item[0] != "Content-Length"])

            return [b"".join(app(environ, start))[:50_000]]

        return answer

    with programme.serving(cut_long_replies) as url:
        assert "did not arrive" in device.sync(url, status=1)["problems"][0]
    assert device.model() == old
    with programme.serving() as url:
        assert device.sync(url)["activated"] == {"spectrum": new}


def test_a_model_larger_than_one_reply_arrives_whole(programme, device, monkeypatch):
    model = programme.publish("one")
    (path,) = programme.path.glob("repository/targets/*.model")
    for module in ("device.sync.network", "training.fleet.web.endpoint"):
        monkeypatch.setattr(f"{module}.CHUNK_BYTES", path.stat().st_size // 4)
    with programme.serving() as url:
        assert device.sync(url)["activated"] == {"spectrum": model}


def test_a_kill_at_each_step_leaves_a_working_model(programme, device, old, tmp_path):
    older = shutil.copytree(programme.stick, tmp_path / "older")
    new = programme.publish("new")
    programme.visit()
    command = [sys.executable, "-m", "tests.fleet.quick", device.state.path, programme.stick]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], stdout=subprocess.DEVNULL)
    survivors = [Device(path) for path in tmp_path.glob("*.killed*")]
    models = [survivor.model() for survivor in survivors]
    assert set(models) == {old, new} and len(survivors) > 15
    for survivor, model in zip(survivors, models, strict=True):
        survivor.sync(older)
        assert survivor.model() == model
        survivor.sync(programme.stick)
        assert survivor.model() == survivor.events("model_activated")[-1]["model"] == new


def test_features_that_differ_on_the_device_fail_the_known_answers(programme, device, old, monkeypatch):
    programme.publish("new")
    extract = SpectrumRecipe.extract

    def slightly_off(recipe, samples):
        return [type(item)(item.rows * 1.001, item.measures) for item in extract(recipe, samples)]

    with monkeypatch.context() as patch:
        patch.setattr(SpectrumRecipe, "extract", slightly_off)
        assert "known-answer" in bring(programme, device, status=1)["problems"][0]
    assert device.model() == old


def test_a_signed_model_in_a_newer_format_waits_for_an_upgrade(programme, device, old, monkeypatch):
    path = programme.bundle("future")
    members = archive.unpack(path.read_bytes(), 1 << 30)
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | {"format": 99}).encode()
    with open_fleet(programme.path) as fleet:
        Signer(fleet, PASSPHRASE).publish(read_bundle(path), archive.pack(members))
    with programme.serving() as url:
        assert device.sync(url)["waiting"] == ["spectrum"]
        assert "newer bundle format" in programme.device()["failed_updates"]["message"]
        device.sync(url)
        assert len(device.events("model_refused")) == 1
        monkeypatch.setattr(fleet_models, "software_version", lambda: "99")
        assert device.sync(url)["waiting"] == ["spectrum"]
    assert (device.model(), len(device.events("model_refused"))) == (old, 2)


def test_a_self_test_that_dies_of_an_illegal_instruction_is_a_failed_update(
    programme, device, old, monkeypatch
):
    new = programme.publish("new")
    dying = programme.folder / "python"
    dying.write_text("#!/bin/sh\nulimit -c 0\nkill -ILL $$\n")
    dying.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(activation, "self_test", REAL_SELF_TEST)
        patch.setattr(sys, "executable", str(dying))
        bring(programme, device, status=1)
    assert "Illegal instruction" in told(programme, device)["message"]
    assert device.model() == old
    programme.do("renew")
    assert bring(programme, device)["activated"] == {"spectrum": new}


def test_a_model_damaged_on_the_device_is_fetched_again(programme, device, old):
    activation.slots(device.state, "spectrum")[0].write_bytes(b"rot")
    with programme.serving() as url:
        assert device.sync(url)["activated"] == {"spectrum": old}


@pytest.mark.parametrize("days", [90, 500])
def test_a_stick_is_accepted_after_months_offline(programme, device, old, set_clocks, days):
    new = programme.publish("new")
    programme.visit()
    set_clocks(device=days, trusted=True)
    assert device.model() == old
    assert device.sync(programme.stick)["activated"] == {"spectrum": new}


@pytest.mark.parametrize("route", ["network", "stick"])
@pytest.mark.parametrize("days", [-time.time() / DAY_S, 30_000], ids=["1970", "far ahead"])
def test_a_wrong_clock_blocks_no_update(programme, device, set_clocks, route, days):
    set_clocks(device=days)
    model, record = programme.publish("one"), device.test()
    programme.visit()
    with programme.serving() as url:
        assert device.sync(url if route == "network" else programme.stick)["activated"] == {"spectrum": model}
    programme.visit()
    assert [(item["record"], item["clock_trusted"]) for item in programme.results()] == [(record, False)]
    now = device_time(device)
    assert not now.trusted and now.utc > datetime.now(UTC) - timedelta(hours=1)


def test_the_fleets_time_is_taken_at_1970_once_confirmed_unless_it_is_absurd(programme, tmp_path, set_clocks):
    set_clocks(device=-time.time() / DAY_S)
    device = programme.enrol()
    set_clocks(host=30_000)
    bring(programme, device, status=1)
    assert device_time(device).utc < datetime.now(UTC) - timedelta(days=30)
    device.do("clock", "--accept", "--operator", "OP", status=2)
    set_clocks(host=0)
    assert bring(programme, device)["pending_time"]
    assert device_time(device).utc < datetime.now(UTC) - timedelta(days=30)
    device.do("clock", "--accept", "--operator", "OP")
    assert abs(device_time(device).utc - datetime.now(UTC)) < timedelta(hours=1)


def test_expired_signatures_are_refused_until_they_are_renewed(programme, device, old, set_clocks):
    set_clocks(host=-800)
    new = programme.publish("new")
    programme.visit()
    set_clocks(host=0, device=0, trusted=True)
    assert "expired" in device.sync(programme.stick, status=1)["problems"][0]
    assert "fleet renew" in programme.do("stick", programme.stick).stderr
    set_clocks(device=0, trusted=False)  # the fleet's own time, on the stick or in a reply, says so too
    device.sync(programme.stick, status=1)
    with programme.serving() as url:
        device.sync(url, status=1)
    assert device.model() == old
    programme.do("renew")
    assert bring(programme, device)["activated"] == {"spectrum": new}


def test_a_wrong_clock_that_is_trusted_blocks_a_stick_only_until_it_is_put_right(
    programme, device, set_clocks
):
    model = programme.publish("one")
    set_clocks(device=30_000, trusted=True)
    assert "check the clocks" in bring(programme, device, status=1)["problems"][0]
    set_clocks(device=0, trusted=True)
    assert device.sync(programme.stick)["activated"] == {"spectrum": model}


def test_a_withdrawn_model_is_replaced_and_never_fallen_back_to(programme, device, old, tmp_path):
    bad = programme.publish("bad")
    bring(programme, device)
    with_bad = shutil.copytree(programme.stick, tmp_path / "with_bad")
    assert programme.json("withdraw", bad[:8])["model"] == old
    bring(programme, device)
    assert device.sync(with_bad)["stale"]
    assert {read_bundle(path).id for path in device.state.models.glob("*.bundle")} == {old}
    programme.do("withdraw", old)
    assert bring(programme, device)["removed"] == ["spectrum"]
    assert not list(device.state.models.glob("*.bundle"))
    assert programme.publish("bad") == bad
    assert bring(programme, device)["activated"] == {"spectrum": bad}


def test_a_withdrawn_model_stops_even_if_its_replacement_does_not_arrive(programme, device, old):
    bad = programme.publish("bad")
    bring(programme, device)
    programme.do("withdraw", bad)
    programme.visit()
    programme.on_stick("repository/targets/*.model")[0].unlink()
    device.sync(programme.stick, status=1)
    assert device.model() == old


def test_groups_get_releases_first_and_devices_move_freely(programme, device, old):
    pilot = programme.enrol("Pilot", "--group", "First wave")
    trial = programme.publish("trial", "--group", "first WAVE")

    def models():
        for member in (device, pilot):
            bring(programme, member)
        return device.model(), pilot.model()

    assert models() == (old, trial)
    programme.do("group", "pilot", "--none")
    programme.do("group", "Clinic", "--to", "First wave")
    assert models() == (trial, old)
    everyone = programme.publish("everyone")
    assert models() == (everyone, everyone)
    assert (
        "no device is in"
        in programme.do(
            "publish", programme.bundle("x"), "--allow-simulated", "--group", "typo", status=2
        ).stderr
    )


def test_a_revoked_device_cannot_read_a_later_model(programme, device, old):
    loyal = programme.enrol("Loyal")

    def assignment(member):
        own = read_enrolment(member.state.enrolment)
        (path,) = programme.on_stick("repository/targets/*.assignments")
        return open_assignment(path.read_bytes(), own)

    known_key = assignment(device).models["spectrum"].key
    programme.do("revoke", "Clinic", env={"BREATHPRINT_PASSPHRASE": None})
    new = programme.publish("new")
    assert "revoked" in bring(programme, device, status=1)["problems"][0]
    (sealed,) = programme.on_stick("repository/targets/*.model")
    with pytest.raises(InputError):
        assignment(device)
    with pytest.raises(CryptoError):
        Aead(bytes.fromhex(known_key)).decrypt(sealed.read_bytes())
    assert loyal.sync(programme.stick)["activated"] == {"spectrum": new}
    assert device.model() == old


def test_rotated_keys_reach_a_device_and_shut_out_the_old_ones(programme, device, old, tmp_path):
    thief = shutil.copytree(programme.path, tmp_path / "stolen" / "fleet")
    early_packet = device.packet()
    programme.do("rotate")
    programme.do("rotate", "--new-passphrase", env={"BREATHPRINT_NEW_PASSPHRASE": "quite another passphrase"})
    programme.do("renew", status=2)
    new = programme.json(
        "publish",
        programme.bundle("new"),
        "--allow-simulated",
        env={"BREATHPRINT_PASSPHRASE": "quite another passphrase"},
    )["model"]
    with programme.serving() as url:
        assert device.sync(url)["activated"] == {"spectrum": new}
    with programme.client() as client:
        assert client.post("/device", data=early_packet).status_code == 403

    programme.visit()
    (ours,) = programme.on_stick("repository")
    with open_fleet(thief) as fleet:
        path = programme.bundle("evil")
        Signer(fleet, PASSPHRASE).publish(read_bundle(path), path.read_bytes())
    shutil.copytree(thief / "repository", ours, dirs_exist_ok=True)
    assert "not signed" in device.sync(programme.stick, status=1)["problems"][0]
    assert device.model() == new


def test_an_enrolled_device_installs_nothing_unsigned(programme, device):

    run(main, "model", "install", "--state", device.state.path, programme.bundle("local"), status=2)
    assert device.model() is None


def test_a_withdrawal_that_is_interrupted_is_finished_at_the_next_poll(programme, device, old, monkeypatch):
    def fail(*_):
        raise OSError("interrupted")

    programme.do("withdraw", old)
    with programme.serving() as url:
        with monkeypatch.context() as patch:
            patch.setattr(fleet_models.Updates, "_retire", fail)
            device.sync(url, status=1)
        assert (device.sync(url)["removed"], device.model()) == (["spectrum"], None)


def test_a_device_can_rejoin_a_fleet_restored_from_before_a_rotation(programme, device, old, tmp_path):
    backup = shutil.copytree(programme.path, tmp_path / "backup")
    programme.do("rotate")
    bring(programme, device)
    shutil.rmtree(programme.path)
    backup.rename(programme.path)
    new = programme.publish("new")
    programme.do("enrol", "Clinic", "--replace", "--out", device.file)
    assert "--replace" in device.do("enrol", device.file, status=2).stderr
    device.do("enrol", device.file, "--replace")
    assert bring(programme, device)["activated"] == {"spectrum": new}


def test_a_rotation_mends_a_counter_that_a_wrong_host_clock_ran_up(programme, device, tmp_path, monkeypatch):
    backup = shutil.copytree(programme.path, tmp_path / "backup")
    with monkeypatch.context() as patch:
        patch.setattr(
            "training.fleet.releases.signing.time", SimpleNamespace(time=lambda: time.time() + 900 * DAY_S)
        )
        programme.do("renew")
    bring(programme, device)
    shutil.rmtree(programme.path)
    backup.rename(programme.path)
    new = programme.publish("new")
    assert bring(programme, device)["stale"]
    programme.do("rotate")
    assert bring(programme, device)["activated"] == {"spectrum": new}
