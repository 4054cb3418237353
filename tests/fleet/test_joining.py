"""An enrolment file lets one device join, and is of no use to whoever finds it afterwards."""

import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from device.store import Store
from models.errors import InputError
from models.protocol.assignment import open_assignment
from models.protocol.enrolment import read_enrolment
from models.protocol.packets import TO_DEVICE, TO_FLEET, Channel, PacketError
from tests.fleet.programme import Device, submit
from training.fleet.folder import open_fleet
from training.fleet.sync.intake import identify, receive


@pytest.fixture
def finder(device, tmp_path):
    """A second device, enrolled with the first one's file."""
    second = Device(tmp_path / "finder")
    second.do("enrol", device.file)
    return second


def from_the_file(device):
    found = read_enrolment(device.file)
    return replace(found, device_key=found.join_key)


def test_the_file_opens_no_packet_letter_or_later_release(programme, device):
    first = programme.publish("first")
    programme.visit()
    device.test()
    assert device.sync(programme.stick)["activated"] == {"spectrum": first}
    packet = programme.on_stick("packets/*")[0].read_bytes()
    programme.visit()
    later = programme.publish("later")
    programme.visit()
    found = from_the_file(device)
    assert read_enrolment(device.state.enrolment).device_key not in device.file.read_text()
    for direction, data in ((TO_FLEET, packet), (TO_DEVICE, programme.on_stick("letters/*")[0].read_bytes())):
        assert device.channel().open(direction, data)
        with pytest.raises(PacketError):
            Channel.at_device(found).open(direction, data)
    with pytest.raises(InputError):
        open_assignment(programme.on_stick("repository/targets/*.assignments")[0].read_bytes(), found)
    outcome = device.sync(programme.stick)
    assert (outcome["sent"], outcome["activated"]) == (1, {"spectrum": later})


def test_a_second_claimant_changes_nothing_and_loses_nothing(programme, device, finder):
    programme.gather(device)
    record, before = finder.test(), programme.dump()
    fetch = {"kind": "fetch", "name": "metadata/timestamp.json", "offset": 0}
    with programme.client() as client:
        for channel in (finder.channel(), Channel.at_device(from_the_file(device))):
            assert client.post("/device", data=channel.seal(TO_FLEET, fetch)).status_code == 403
    assert "another device has joined as Clinic" in programme.gather(finder)["refused"][0]
    assert (programme.dump(), finder.sync(programme.stick)["unsent"]) == (before, 1)
    programme.do("enrol", "Second", "--out", programme.folder / "second")
    finder.do("enrol", programme.folder / "second", "--replace")
    programme.gather(finder)
    assert [(item["record"], item["device"]) for item in programme.results()] == [(record, "Second")]


def test_a_claim_that_is_overtaken_is_refused(programme, device, finder):
    packet = finder.packet()
    with open_fleet(programme.path) as fleet:
        caller = identify(fleet, packet)
        for overtake in (lambda: programme.gather(device), lambda: programme.enrol("Clinic", "--replace")):
            overtake()
            with pytest.raises(PacketError):
                receive(fleet, caller, caller.channel.open(TO_FLEET, packet), "network")


def test_no_claim_succeeds_without_the_file(programme, device):
    own, before = read_enrolment(device.state.enrolment), programme.dump()
    report = device.channel().open(TO_FLEET, device.packet()).message
    uninvited = Channel.at_device(replace(own, join_key=own.device_key))
    void_key = replace(uninvited, address=uninvited.address._replace(device_key=bytes(32)))
    with programme.client() as client:
        for channel in (uninvited, void_key):
            assert client.post("/device", data=channel.seal(TO_FLEET, report)).status_code == 403
    assert programme.dump() == before


def test_the_files_key_is_told_only_the_time(programme, device):
    record = device.test()
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{record}/decision", other="Seems early")
    successor = programme.enrol("Clinic", "--replace")
    programme.visit()
    letter = programme.on_stick("letters/*")[0].read_bytes()
    message = Channel.at_device(from_the_file(successor)).open(TO_DEVICE, letter).message
    assert [name for name, value in message.items() if value] == ["time"]


def test_the_files_key_cannot_set_the_clock_of_a_device_that_has_joined(programme, device, monkeypatch):
    monkeypatch.setattr("device.clock._is_vouched_for", lambda: False)
    programme.gather(device)
    device.sync(programme.stick)
    forged = Channel.at_device(from_the_file(device)).seal(TO_DEVICE, {"time": time.time() + 5 * 86400})
    programme.on_stick("letters/*")[0].write_bytes(forged)
    device.sync(programme.stick)
    with Store(device.state) as store:
        assert store.clock.now().utc < datetime.now(UTC) + timedelta(days=1)


def test_a_device_outlasts_enrolling_again_and_a_backup_from_before_it_joined(programme, device, tmp_path):
    backup = shutil.copytree(programme.path, tmp_path / "backup")
    programme.gather(device)
    for options in ([], ["--replace"]):
        device.do("enrol", device.file, *options)
        device.test()
        assert programme.gather(device)["results"] == 1
    shutil.rmtree(programme.path)
    backup.rename(programme.path)
    device.sync(programme.stick, "--all")
    assert programme.visit()["results"] == 2


def test_a_new_card_has_its_receipts_after_one_round_trip(programme, device):
    for _ in range(3):
        programme.gather(device)
    successor = programme.enrol("Clinic", "--replace")
    successor.test()
    (blank := programme.folder / "blank").mkdir()
    successor.sync(blank)
    programme.visit(blank)
    assert successor.sync(blank)["sent"] == 1


def test_a_device_that_loses_count_after_a_rotation_still_gets_receipts(programme, device):
    for _ in range(5):
        programme.gather(device)
    programme.do("rotate")
    programme.visit()
    (device.state.fleet / "notes.json").unlink()
    programme.on_stick("letters/*")[0].unlink()
    device.test()
    for _ in range(2):
        programme.gather(device)
    device.sync(programme.stick)
    assert device.unsent() == 0
