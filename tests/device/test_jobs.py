"""Lots, corrections, pruning, drift and the stick, through the daemon's own checks and jobs on emulated hardware."""

import csv
import shutil
import threading
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest

from device.acquire import open_instruments
from device.config import CodeSettings, load_config
from device.daemon.active_models import ActiveModels
from device.daemon.checks import checked_job
from device.daemon.jobs import JobRunner
from device.errors import DeviceError
from device.export import export_cohort
from device.requests import AmendRecord, ExportToStick, InstallFromStick, Prune, RunTest
from device.state_folder import StateFolder
from device.store import Store
from device.store.lots import Lot, recent_lots
from device.store.verify import rebuild_store, verify_store
from models.analysis.bundle import read_bundle
from models.analysis.manifest import CaptureSettings
from models.analysis.model import Model
from models.demo import demo_bundle, demo_samples
from models.errors import InputError
from models.io.cohort_writer import write_sample
from models.io.readers import read_entries
from models.records.samples import Entry
from tests.device.running import json_lines
from tests.device.stored import add_records


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with open_instruments(load_config(emulate=True), tmp_path_factory.mktemp("rig")) as rig:
        yield rig


class Device:
    def __init__(self, state, rig, monkeypatch):
        self.state, self.rig, self._monkeypatch = state, rig, monkeypatch
        self.models = ActiveModels(state, rig.config, given={}, defaults={})

    def configure(self, **settings):
        self._monkeypatch.setattr(self.rig, "config", replace(self.rig.config, **settings))

    def run(self, job, next_spot=None):
        runner = JobRunner(self.state, self.rig.config, self.rig, self.models)
        return runner.run(checked_job(job, self.rig.config), lambda _: None, threading.Event(), next_spot)

    def test(self, subject="S1", lot="L1", expiry=None, operator="N001", **fields):
        return self.run(RunTest("spectrum", operator, subject, lot, expiry, **fields))

    def acknowledge(self, *records):
        with Store(self.state) as store:
            store.mark_sent(record.id for record in records)

    def samples(self):
        return {path.stem for path in self.state.samples.rglob("*.sample")}


@pytest.fixture
def device(state, rig, monkeypatch):
    rig.emulation.replay(
        "spectrum", [entry for path in demo_samples("spectrum") for entry in read_entries(path)]
    )
    return Device(state, rig, monkeypatch)


def test_a_refused_lot_stays_refused_in_any_spelling_until_a_supervisor_dates_it_again(device):
    for lot, expiry in [("OLD1", "2020-01"), ("OLD1", None), ("old 1", None), ("(10)OLD1", None)]:
        with pytest.raises(InputError, match="expired on 2020-01-31"):
            device.test(lot=lot, expiry=expiry)
    with pytest.raises(InputError, match="needs a supervisor"):
        device.test(lot="OLD1", expiry="2090-01")
    assert not device.samples()
    device.test(lot="OLD1", expiry="2090-01", supervisor="N002")
    assert device.test(lot="old1").expiry == date(2090, 1, 31)


def test_a_lot_is_good_until_its_last_day_ends_in_local_time(device, monkeypatch):
    monkeypatch.setattr("time.time", lambda: datetime(2060, 1, 31, 20, tzinfo=UTC).timestamp())
    assert device.test(lot="(01)09506000134352(17)600100(10)A1").lot == "A1"
    device.configure(time_zone="Asia/Tokyo")
    with pytest.raises(InputError, match="expired"):
        device.test(lot="A1")


def test_a_corrected_lot_brings_its_own_expiry_and_a_wrong_expiry_is_mended(device, breathprint):
    device.test(lot="A", expiry="2090-01")
    record = device.test(lot="B", expiry="2091-02")

    def amend(**changes):
        return device.run(AmendRecord(record.id, "N001", "a slip", **changes))

    with pytest.raises(InputError, match="own badge"):
        amend(subject=record.operator.lower())
    assert amend(lot="a").expiry == date(2090, 1, 31)
    assert amend(lot="C").expiry is None
    mended = amend(expiry="2092-03-04")
    assert (mended.lot, mended.expiry, mended.amendments[0].was.expiry) == (
        "C",
        date(2092, 3, 4),
        date(2091, 2, 28),
    )
    assert device.test(lot="C").expiry == date(2092, 3, 4)
    with Store(device.state) as store:
        assert recent_lots(store, "spectrum", 2) == [Lot("C", date(2092, 3, 4)), Lot("B", date(2091, 2, 28))]
    assert [
        lot["lot"] for lot in json_lines(breathprint("lots", "--state", device.state.path, "--json"))
    ] == list("CBA")
    assert verify_store(device.state) == []


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"subject": "DOE^JANE"}, "never names"),
        ({"subject": "N002"}, "that of a badge"),
        ({"subject": "(01)09506000134352(10)A"}, "that of a pack"),
        ({"operator": "S1", "subject": "S2"}, "codes.badge"),
        ({"lot": "N002"}, "that of a badge"),
        ({"lot": "(17)700101(10)A", "expiry": "2090-01"}, "the barcode says"),
    ],
)
def test_a_code_of_the_wrong_kind_is_refused(device, fields, complaint):
    device.configure(codes=CodeSettings(badge=r"N\d{3}"))
    with pytest.raises(InputError, match=complaint):
        device.test(**fields)


def test_only_samples_with_a_copy_elsewhere_are_pruned(state, breathprint, monkeypatch):
    with Store(state) as store:
        records = add_records(store, 4)
        store.append_text("record", records[1].text)  # the same sample, in a record that is still unsent
        store.mark_sent(record.id for record in records[:3])
    where = ("--state", state.path, "--json")
    listed = breathprint("results", *where).stdout
    assert json_lines(breathprint("prune", *where, "--dry-run"))[0]["samples"] == 2
    assert json_lines(breathprint("prune", *where))[0]["samples"] == 2
    assert {path.read_bytes() for path in state.samples.rglob("*.sample")} == {b"raw 1", b"raw 3"}
    assert breathprint("results", *where).stdout == listed
    rebuild_store(state, "T")
    assert verify_store(state) == []
    next(state.samples.rglob("*.sample")).unlink()
    assert "unreadable" in verify_store(state)[0]


def test_an_export_is_a_copy_while_it_exists_and_the_device_is_in_no_fleet(device, tmp_path):
    device.test("S1"), device.test("S2")

    def export(name):
        with Store(device.state) as store:
            return export_cohort(store, "spectrum", tmp_path / name)

    export("lost").table.unlink()
    assert device.run(Prune("N001")).samples == 0
    export("kept")
    later = device.test("S3")
    device.state.fleet.mkdir()
    device.state.enrolment.touch()
    assert device.run(Prune("N001")).samples == 0
    device.state.enrolment.unlink()
    assert device.run(Prune("N001")).samples == 2
    again = export("again")
    assert (again.samples, again.pruned, again.unreadable) == ([later.sample], 2, [])


def test_a_device_that_runs_low_prunes_the_oldest_acknowledged_samples(device, monkeypatch):
    records = [device.test(f"S{number}") for number in range(4)]
    monkeypatch.setattr(StateFolder, "free_mb", lambda _: 430 - 60 * len(device.samples()))
    monkeypatch.setattr("device.store.prune.sample_bytes", lambda *_: 60 << 20)
    assert device.test().code == "disk_low"
    device.acknowledge(*records)
    new = device.test()
    assert (new.code, device.samples()) == ("collected", {record.sample for record in (*records[2:], new)})


def test_samples_from_another_instrument_raise_the_alarm_and_can_then_be_exported(device, tmp_path):
    usual = read_entries(demo_samples("spectrum")[0])[0].load()
    band = 0.1 * usual.counts.max() * np.exp(-(((usual.shift_cm1 - 1100) / 15) ** 2))
    device.rig.emulation.replay(
        "spectrum", read_entries(write_sample(tmp_path / "odd", replace(usual, counts=usual.counts + band)))
    )
    device.models = ActiveModels(
        device.state, device.rig.config, given={}, defaults={"spectrum": demo_bundle("spectrum")}
    )
    stopped = next(record for number in range(30) if (record := device.test(f"S{number}")).code == "drift")
    with Store(device.state) as store:
        assert stopped.sample in export_cohort(store, "spectrum", tmp_path / "local").samples


def test_a_model_s_own_settings_and_separate_spots_are_used(device):
    capture = CaptureSettings(acquisitions=3, separate_spots=True, integration_ms=12)
    model = Model(replace(read_bundle(demo_bundle("spectrum")), capture=capture))
    device.models = ActiveModels(device.state, device.rig.config, given={"spectrum": model}, defaults={})
    sample = read_entries(demo_samples("spectrum")[0])[0].load()
    three = Entry(
        "three spots", "spectrum", lambda: replace(sample, counts=np.tile(sample.counts[0], (3, 1)))
    )
    device.rig.emulation.replay("spectrum", [three])
    moves = []
    taken = device.run(RunTest("spectrum", "N001", "S1", "L1"), lambda *spot: moves.append(spot)).capture
    assert (moves, taken.separate_spots, taken.integration_ms) == ([(2, 3), (3, 3)], True, 12)


def test_joined_exports_keep_their_tests_apart_and_say_how_they_were_captured(rig, tmp_path, monkeypatch):
    rows = []
    for name in ("north", "south"):
        device = Device(StateFolder(tmp_path / name), rig, monkeypatch)
        device.test("001")
        with Store(device.state) as store:
            table = export_cohort(store, "spectrum", tmp_path / f"{name}-export").table
        header, *own = table.read_text().splitlines()
        rows += own
    (tmp_path / "joined.csv").write_text("\n".join([header, *rows]))
    entries = read_entries(tmp_path / "joined.csv")
    assert [(entry.columns["instrument_model"], entry.columns["laser_nm"]) for entry in entries] == [
        ("qepro", "785")
    ] * 2


def test_a_supervisor_moves_samples_and_a_model_by_stick(device, tmp_path):
    def refusal(job):
        with pytest.raises((DeviceError, InputError)) as caught:
            device.run(job)
        return caught.value.code

    export, install = ExportToStick("N001", "N002"), InstallFromStick("N001", "N002")
    device.configure(sync=replace(device.rig.config.sync, stick_folders=(tmp_path / "media",)))
    assert refusal(export) == "no_stick"
    (stick := tmp_path / "media/sda1").mkdir(parents=True)
    assert (refusal(export), refusal(install)) == ("no_samples", "no_bundle")
    assert refusal(ExportToStick("N001")) == refusal(InstallFromStick("N001")) == "needs_supervisor"
    record = device.test()
    with (stick / device.run(export).folder / "spectrum/cohort.csv").open() as table:
        assert {row["record"] for row in csv.DictReader(table)} == {record.id}
    (stick / "study.bundle").write_bytes(b"cut short")
    assert refusal(install) == "model_refused"
    shutil.copy(demo_bundle("spectrum"), stick / "study.bundle")
    (stick / "._study.bundle").touch()
    assert device.run(install).model == device.test().model
