import pytest

from device.acquire import instruments
from device.acquire.emulation import LASER_LOG
from device.config import load_config
from device.doctor import examine
from hw import display
from hw.emulators.beam import read_history
from hw.emulators.panel import open_mock_pins
from tests.device.running import json_lines


@pytest.fixture
def doctor(breathprint, state):
    def doctor(*options, status=0):
        done = breathprint("doctor", "--state", state.path, "--json", *options, status=status)
        return {finding["part"]: finding for finding in json_lines(done)}

    return doctor


def test_every_part_is_probed_without_light(doctor, state):
    findings = doctor("--emulate")
    for part in ("laser", "lid", "spectrometer", "camera", "display", "buttons", "store", "filter model"):
        assert (findings[part]["verdict"], findings[part]["simulated"]) == ("ok", True)
    assert not any(is_on for _, is_on in read_history(state.path / LASER_LOG))


def test_a_running_daemon_is_asked_and_left_undisturbed(doctor, start_daemon):
    daemon = start_daemon()
    findings = doctor()
    assert (findings["daemon"]["verdict"], findings["store"]["verdict"]) == ("ok", "ok")
    assert "systemctl stop" in findings["parts"]["fix"]
    assert daemon.test("spectrum")["outcome"] != "fault"


def test_a_bad_model_store_and_disk_fail_it(doctor, state, tmp_path):
    state.create()
    (state.models / "filter.bundle").write_bytes(b"PK damaged")
    state.database.write_bytes(b"not a database" * 500)
    (tmp_path / "site.toml").write_text('min_free_mb = 1_000_000_000\n[spectrometer]\nmodel = "none"')
    findings = doctor("--emulate", "--config", tmp_path / "site.toml", status=1)
    faults = {part for part, finding in findings.items() if finding["verdict"] == "fault" and finding["fix"]}
    assert faults == {"disk", "filter model", "store"}


def test_each_missing_part_is_named_with_its_fix(state, tmp_path, monkeypatch):
    monkeypatch.setattr(instruments, "open_lgpio", lambda _: open_mock_pins())
    monkeypatch.setattr(instruments, "Display", lambda settings: display.Display(settings, lambda _: 1 / 0))
    (tmp_path / "picamera2.py").write_text("def Picamera2(): raise IndexError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    absent = tmp_path / "absent"
    (tmp_path / "site.toml").write_text(
        f'spectrometer.port = "{absent}0"\nlaser.port = "{absent}1"\nscanner.device = "{absent}2"'
    )
    findings = {each.part: each for each in examine(state, load_config(tmp_path / "site.toml"), None)}
    for part, hint in [
        ("spectrometer", "spectrometer.port"),
        ("laser", "laser.port"),
        ("scanner", "scanner.device"),
        ("display", "display.model"),
        ("camera", "ribbon cable"),
    ]:
        assert findings[part].verdict == "fault"
        assert hint in findings[part].fix
    assert findings["lid"].message == "open"
    assert "breathprint qc spectrum --operator" in findings["spectrum control"].fix
