import re

import pytest

from device.acquire import hardware
from device.acquire.emulation import LASER_LOG
from device.config import load_config
from device.doctor import examine
from hw import display
from hw.emulators.beam import read_history
from hw.emulators.panel import open_mock_pins
from tests.device.running import SPECTRUM_ONLY, json_lines


@pytest.fixture
def doctor(breathprint, state):
    def doctor(*options, status=0):
        done = breathprint("doctor", "--state", state.path, "--json", *options, status=status)
        return {check["part"]: check for check in json_lines(done)}

    return doctor


def test_every_part_is_probed_without_light(doctor, state):
    checks = doctor("--emulate")
    for part in ("laser", "lid", "spectrometer", "camera", "display", "buttons", "store", "filter model"):
        assert (checks[part]["verdict"], checks[part]["simulated"]) == ("ok", True)
    assert not any(is_on for _, is_on in read_history(state.path / LASER_LOG))


def test_a_running_daemon_is_asked_and_left_undisturbed(doctor, start_daemon):
    daemon = start_daemon()
    checks = doctor()
    assert (checks["daemon"]["verdict"], checks["store"]["verdict"]) == ("ok", "ok")
    assert "systemctl stop" in checks["parts"]["fix"]
    assert daemon.test("spectrum")["outcome"] != "fault"


def test_a_bad_model_store_and_disk_fail_it(doctor, state, tmp_path):
    state.create()
    (state.models / "filter.bundle").write_bytes(b"PK damaged")
    state.database.write_bytes(b"not a database" * 500)
    (tmp_path / "site.toml").write_text('min_free_mb = 1_000_000_000\n[spectrometer]\nmodel = "none"')
    checks = doctor("--emulate", "--config", tmp_path / "site.toml", status=1)
    faults = {part for part, check in checks.items() if check["verdict"] == "fault" and check["fix"]}
    assert faults == {"disk", "filter model", "store"}


def test_each_missing_part_is_named_with_its_fix(state, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "open_lgpio", lambda _: open_mock_pins())
    monkeypatch.setattr(hardware, "Display", lambda settings: display.Display(settings, lambda _: 1 / 0))
    (tmp_path / "picamera2.py").write_text("def Picamera2(tuning): raise IndexError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    absent = tmp_path / "absent"
    (tmp_path / "site.toml").write_text(
        f'spectrometer.port = "{absent}0"\nlaser.port = "{absent}1"\nscanner.device = "{absent}2"'
    )
    checks = {each.part: each for each in examine(state, load_config(tmp_path / "site.toml"), None)}
    for part, hint in [
        ("spectrometer", "spectrometer.port"),
        ("laser", "laser.port"),
        ("scanner", "scanner.device"),
        ("display", "display.model"),
        ("camera", "ribbon cable"),
    ]:
        assert checks[part].verdict == "fault"
        assert hint in checks[part].fix
    assert checks["lid"].message == "open"
    assert "breathprint qc spectrum --operator" in checks["spectrum control"].fix


def test_the_report_has_each_exchange_and_no_subject(doctor, state, tmp_path, start_daemon, breathprint):
    daemon, report = start_daemon(config=SPECTRUM_ONLY), tmp_path / "report.txt"
    daemon.test("spectrum", subject="SUBJECT77")
    assert (
        "stop the daemon" in breathprint("doctor", "--state", state.path, "--report", report, status=2).stderr
    )
    daemon.stop()
    (tmp_path / "site.toml").write_text(
        'spectrometer.model = "ocean"\nflow_sensor.model = "sensirion"\ncodes.supervisors = ["BOSS77"]'
    )
    checks = doctor("--emulate", "--config", tmp_path / "site.toml", "--report", report)
    assert (checks["spectrometer"]["verdict"], checks["flow sensor"]["verdict"]) == ("ok", "ok")
    text = report.read_text()
    for expected in (
        "simulated",
        "seabreeze 2.",
        r"> b'l0\r' < b'OK",
        "USB write",
        "I2cConnection",
        "AnalogueGain",
    ):
        assert expected in text
    assert re.search(r"ok +\d+\.\d\d s  spectrometer +ocean HDX EMULATED", text)
    assert "SUBJECT77" not in text
    assert "BOSS77" not in text
