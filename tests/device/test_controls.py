import signal
import subprocess
import time
from dataclasses import replace

import pytest

from device import clock
from device.acquire.emulation import LASER_LOG
from device.config import CodeSettings, Config, ControlSettings
from device.quality import controls, runs
from device.quality.calibration import current_calibration
from device.quality.controls import control_status
from device.quality.locks import override
from device.requests import OverrideLock
from device.store import Store
from hw.emulators.beam import read_history
from hw.faults import Fault
from models.errors import InputError
from models.records.details import Rebuild
from tests.device.running import BREATHPRINT, json_lines, wait_for
from tests.device.stored import log_json

REAL = Config()


class World:
    """The clocks of a device that can be left running, or switched off and on."""

    def __init__(self, store):
        self.store = store
        self.system_s, self.uptime_s, self.boots, self.trusted = 1.9e9, 100.0, 1, True

    def wait(self, hours):
        self.system_s += 3600 * hours
        self.uptime_s += 3600 * hours

    def reboot(self, *, system_s, trusted):
        self.system_s, self.uptime_s, self.boots, self.trusted = system_s, 100.0, self.boots + 1, trusted

    def log(self, kind, passed=True, config=REAL, assay="spectrum", **details):
        log_json(
            self.store,
            kind,
            runs.start_run(config, assay, "") | {"passed": passed} | details,
        )

    def override(self, config=REAL, reason="the standard is lost", supervisor="N2", operator="N1"):
        return override(self.store, config, OverrideLock("spectrum", operator, reason, supervisor), None)

    def code(self, assay="spectrum"):
        return control_status(self.store, REAL, assay).code


@pytest.fixture
def new_device(state, monkeypatch):
    with Store(state) as store:
        world = World(store)
        monkeypatch.setattr(time, "time", lambda: world.system_s)
        monkeypatch.setattr(time, "monotonic", lambda: world.uptime_s)
        monkeypatch.setattr(clock, "_is_vouched_for", lambda: world.trusted)
        for module in (runs, controls):
            monkeypatch.setattr(module, "boot_id", lambda: f"boot {world.boots}")
        yield world


@pytest.fixture
def world(new_device):
    for assay in ("filter", "spectrum"):
        new_device.log("calibration", assay=assay)
    return new_device


def test_nothing_is_tested_before_a_calibration_and_no_override_helps(new_device):
    new_device.log("calibration", passed=False)
    new_device.log("control")
    new_device.log("override", reason="as release 0.2.0 allowed")
    assert new_device.code() == "not_calibrated"
    with pytest.raises(InputError, match="never calibrated"):
        new_device.override()


@pytest.mark.parametrize("trusted", [True, False])
def test_a_control_unlocks_its_own_assay_for_a_day(world, trusted):
    world.trusted = trusted
    assert world.code() == "control_due"
    world.log("control")
    world.wait(23.9)
    assert (world.code(), world.code("filter")) == (None, "control_due")
    world.wait(0.2)
    assert world.code() == "control_due"


def test_a_rebuild_cannot_revive_the_control_before_a_failed_one(world):
    world.log("control")
    world.store.append(Rebuild(by="T", kept_in="damaged-1", saved=1, missing=1))
    assert world.code() == "control_due"
    world.log("control")
    assert world.code() is None


def test_a_control_outlives_a_reboot_only_by_a_trusted_clock(world):
    world.log("control")
    an_hour_on = world.system_s + 3600
    for system_s, trusted, code in [
        (an_hour_on, True, None),
        (an_hour_on, False, "control_due"),  # as when the time is restored from the last shutdown
        (0, False, "control_due"),
        (0, True, "control_due"),
        (an_hour_on + 86_400, True, "control_due"),
    ]:
        world.reboot(system_s=system_s, trusted=trusted)
        assert world.code() == code


def test_setting_the_clock_neither_revives_nor_voids_a_control(world):
    world.reboot(system_s=0, trusted=False)
    world.log("control")
    world.system_s, world.trusted = 1.9e9, True
    assert world.code() is None
    world.wait(25)
    world.system_s = 0
    assert world.code() == "control_due"


def test_a_failed_control_or_a_new_calibration_locks_at_once(world):
    for kind, passed, code in [
        ("control", True, None),
        ("calibration", False, None),
        ("calibration", True, "control_due"),
        ("control", False, "control_failed"),
        ("control", True, None),
    ]:
        world.log(kind, passed)
        assert world.code() == code


def test_an_override_ends_with_time_a_reboot_or_another_failure(world):
    endings = [
        lambda: world.wait(4.1),
        lambda: world.log("control", passed=False),
        lambda: world.reboot(system_s=0, trusted=False),
    ]
    world.log("control", passed=False)
    for end in endings:
        world.override()
        assert world.code() is None
        end()
        assert world.code() == "control_failed"


def test_an_override_needs_a_reason_a_lock_and_a_supervisor(world):
    listed = replace(REAL, codes=CodeSettings(supervisors=("Chief 1",)))
    for options, complaint in [
        ({"reason": "  "}, "needs a reason"),
        ({"config": replace(REAL, controls=ControlSettings(override_hours=0))}, "allows no overrides"),
        ({"supervisor": None}, "needs a supervisor"),
        ({"supervisor": "n1"}, "second person"),
        ({"config": listed}, "codes.supervisors"),
    ]:
        with pytest.raises(InputError, match=complaint):
            world.override(**options)
        assert world.code() == "control_due"
    assert world.override(listed, operator="Chief 1", supervisor="chief1").supervisor == "chief1"
    with pytest.raises(InputError, match="nothing to override"):
        world.override()


def test_nothing_emulated_counts_on_real_hardware(new_device):
    for kind in ("calibration", "control", "override"):
        new_device.log(kind, config=Config(emulate=True))
    assert new_device.code() == "not_calibrated"
    assert current_calibration(new_device.store, REAL, "spectrum") is None


def test_records_of_a_newer_format_are_not_relied_on(world):
    world.log("calibration", format=2)
    world.log("control", format=2)
    assert world.code() == "control_due"
    with pytest.raises(Fault, match="newer Breathprint"):
        current_calibration(world.store, REAL, "spectrum")


def test_the_commands_work_without_the_daemon_and_through_it(breathprint, state, start_daemon, tmp_path):
    settings = "[controls]\nrequired = true"
    (tmp_path / "site.toml").write_text(settings)

    def run(*command, **options):
        common = ["--state", state.path, "--config", tmp_path / "site.toml", "--emulate", "--json"]
        return json_lines(breathprint(*command, *common, **options))

    def locks():
        return {line["assay"]: line["code"] for line in run("qc")}

    assert run("calibrate", "spectrum", "--operator", "T1")[0]["simulated"]
    assert run("qc", "spectrum", "--operator", "T1")[0]["passed"]
    assert locks() == {"filter": "not_calibrated", "spectrum": None}

    daemon = start_daemon(config=settings)
    assert daemon.test("filter")["code"] == "not_calibrated"
    assert daemon.test("spectrum")["capture"]["shift_correction"]
    daemon.ask("inject", fault="axis_drift")
    assert not run("qc", "spectrum", "--operator", "T2")[0]["passed"]
    assert daemon.test("spectrum")["code"] == locks()["spectrum"] == "control_failed"
    assert "cm⁻¹ off" in breathprint("status", "--state", state.path).stdout
    run("qc", "spectrum", "--override", "standard lost", "--operator", "T2", status=2)
    run("qc", "spectrum", "--override", "standard lost", "--operator", "T2", "--supervisor", "T3")
    assert daemon.test("spectrum")["outcome"] != "fault"
    assert [(each["operator"], each["reason"]) for each in daemon.events("override")] == [
        ("T2", "standard lost")
    ]
    assert run("calibrate", "filter", "--operator", "T2")[0]["passed"]
    assert run("qc", "filter", "--operator", "T2")[0]["passed"]
    assert daemon.test("filter")["outcome"] != "fault"


def test_a_dropped_terminal_leaves_the_laser_off(state, tmp_path):
    (tmp_path / "site.toml").write_text("[spectrometer]\nintegration_ms = 1500")
    log = state.path / LASER_LOG
    options = ["--state", state.path, "--config", tmp_path / "site.toml", "--emulate", "--operator", "T1"]
    with subprocess.Popen([BREATHPRINT, "qc", "spectrum", *options], stderr=subprocess.PIPE) as command:
        wait_for(lambda: log.exists() and any(lit for _, lit in read_history(log)), "the laser to light")
        command.send_signal(signal.SIGHUP)
        assert b"cancelled" in command.stderr.read()
    assert read_history(log)[-1] == ("l?", False)
