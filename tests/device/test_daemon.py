import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pytest

from device.control import socket_address
from device.daemon.systemd import power_off
from device.errors import DeviceError
from device.store import Store
from device.store.samples import read_sample
from models.analysis.bundle import encode_bundle, read_bundle
from models.analysis.model import load_model
from models.demo import demo_bundle, demo_samples
from models.errors import InputError
from models.io.cohort_writer import write_sample
from models.io.readers import read_entries
from models.records.raw_sample import decode_sample
from tests.device.fault_injection import running_first
from tests.device.running import BREATHPRINT, DEADLINE_S, SPECTRUM_ONLY, in_background, json_lines, wait_for

WHO = ("--subject", "S1", "--operator", "OP", "--lot", "L1")
SLOW = SPECTRUM_ONLY + "[spectrometer]\nintegration_ms = 1500"


@pytest.fixture
def at_home(daemon):
    daemon.go_home()
    daemon.sign_in("Nurse-7")
    return daemon


@pytest.mark.parametrize("assay", ["filter", "spectrum"])
def test_emulation_needs_no_set_up_and_a_result_can_be_recomputed(daemon, breathprint, assay):
    where = ("--state", daemon.state.path, "--json")
    (status,) = json_lines(breathprint("status", *where))
    (record,) = json_lines(breathprint("test", assay, *WHO, *where))
    model = load_model(demo_bundle(assay))
    assert record["model"] == status["models"][assay] == model.bundle.id
    assert (record["subject"], record["operator"], record["lot"], record["simulated"]) == (
        "S1",
        "OP",
        "L1",
        True,
    )
    assert json_lines(breathprint("results", *where))[-1] == record
    assert daemon.ask("status")["unsent"] == status["unsent"] + 1
    (again,) = model.analyze([decode_sample(read_sample(daemon.state, record["sample"]))])
    assert again.probabilities == record["probabilities"]
    assert not list(daemon.state.models.iterdir())


@pytest.mark.parametrize("assay", ["filter", "spectrum"])
def test_an_export_recomputes_the_stored_outcomes(daemon, breathprint, tmp_path, assay):
    daemon.test(assay, flow_l_min=120)
    breathprint("export", assay, tmp_path, "--all", "--state", daemon.state.path)
    again = json_lines(breathprint("analyze", "--model", "demo", "--json", tmp_path / "cohort.csv"))
    stored = [record for record in daemon.records() if record["assay"] == assay and record["sample"]]
    for before, after in zip(stored, again, strict=True):
        assert (after["label"], after["code"]) == (before["label"], before["code"])
        assert after["probabilities"] == pytest.approx(before["probabilities"], abs=1e-4)


def test_ctrl_c_cancels_a_test_or_a_calibration_and_then_stops_the_daemon_quietly(start_daemon):
    daemon = start_daemon(config=SLOW)
    # A shell's background job ignores SIGINT, and so would its children.
    hears_it = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    for job in (("test", "spectrum", *WHO), ("calibrate", "spectrum", "--operator", "OP")):
        command = [BREATHPRINT, *job, "--state", daemon.state.path]
        with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hears_it) as client:
            wait_for(lambda: daemon.laser()[-1][1], "the laser")
            client.send_signal(signal.SIGINT)
            assert b"Traceback" not in client.communicate()[1]
        wait_for(lambda: not daemon.ask("status")["busy"], "the job to end")
        assert "Code: cancelled" in daemon.ask("screen")["text"]
    assert daemon.events("calibration") == []
    os.killpg(daemon.process.pid, signal.SIGINT)
    assert daemon.process.wait(DEADLINE_S) == 0


def test_everything_in_the_state_folder_is_private(daemon):
    daemon.test("spectrum")
    assert not [
        path for path in (daemon.state.path, *daemon.state.path.rglob("*")) if path.stat().st_mode & 0o077
    ]


def test_a_nurse_runs_a_filter_test_corrects_it_and_finds_its_review_in_history(at_home, breathprint):
    daemon = at_home
    daemon.enter_test("filter", "P-124", "(17)491200(10)F-22")
    assert "Set the flow to 30 L/min." in daemon.press("select")["text"]
    daemon.press("select", "select")
    daemon.reach("FLOW")
    with pytest.raises(DeviceError, match="someone is using its buttons"):
        daemon.test("spectrum")
    daemon.press("next")
    daemon.pick("Lower", "29")
    shown = daemon.measure()["text"]
    record = daemon.records()[-1]
    entered = [record[name] for name in ("operator", "subject", "lot", "expiry", "flow_l_min")]
    assert entered == ["Nurse-7", "P-124", "F-22", "2049-12-31", 29]
    assert shown[:2] == ["Result P-124", record["finding"].title()]

    daemon.go_home()
    daemon.pick("History", "P-124")
    daemon.press("select")
    daemon.pick("Correct the subject")
    daemon.scan("P-142")
    daemon.pick("Wrong code")
    assert daemon.measure()["text"][0] == "Corrected P-142"
    (amendment,) = daemon.records()[-1]["amendments"]
    assert (amendment["by"], amendment["reason"]) == ("Nurse-7", "Wrong code entered")

    review = ("--operator", "Dr B", "--reason", "review", "--decision", "D1")
    breathprint("amend", record["id"], "--state", daemon.state.path, *review)
    daemon.go_home()
    assert daemon.pick("History", "P-142 Reviewed")["text"][1:3] == ["Reviewed", "D1"]


def test_a_generated_code_is_kept_until_a_record_has_it(at_home):
    def offered():
        daemon.go_home()
        if daemon.pick("New test")["step"] == "ASSAY":
            daemon.pick("Spectrum")
        return next(line for line in daemon.screen()["text"] if "New: " in line).split()[-1]

    daemon = at_home
    daemon.test("spectrum")
    code = offered()
    assert offered() == code
    daemon.pick("New: ")
    daemon.ask("inject", fault="lid_open")
    daemon.measure()
    assert daemon.records()[-1]["subject"] == code != offered()
    daemon.go_home()


def test_an_invalid_sample_is_retaken_for_the_same_subject_in_two_presses(at_home):
    daemon = at_home
    daemon.enter_test("spectrum", "P-7")
    daemon.ask("inject", fault="dim")
    assert daemon.measure()["keys"]["back"] == "Retake"
    daemon.press("back", "select")
    assert daemon.reach("OUTCOME")["keys"]["back"] == ""
    first, second = daemon.records()[-2:]
    assert first["outcome"] == "invalid" and second["probabilities"]
    assert all(first[name] == second[name] for name in ("subject", "operator", "lot", "expiry"))


def test_a_lot_that_the_buttons_refused_stays_refused_and_a_name_is_no_code(at_home):
    daemon = at_home
    assert daemon.enter_test("spectrum", "P-8", "(17)250101(10)LOT7")["step"] == "EXPIRED"
    assert daemon.scan("lot7")["step"] == "EXPIRED"
    daemon.go_home()
    assert "Code not accepted" in daemon.scan("DOE^JANE^19800101")["text"]
    daemon.go_home()
    with pytest.raises(InputError, match="expired"):
        daemon.test("spectrum", lot="LOT7")


def test_the_first_screen_leads_a_new_device_through_calibration_controls_and_an_override(start_daemon):
    daemon = start_daemon(config=SPECTRUM_ONLY + "[controls]\nrequired = true")
    daemon.pick("! Spectrum: Not calibrated")
    daemon.press("select")
    assert "polystyrene" in daemon.spell("T1")["text"][2]
    assert "Calibrated" in daemon.measure()["text"]
    daemon.ask("inject", fault="dim")
    daemon.press("select")
    daemon.pick("! Spectrum: Control is due")
    daemon.press("select")
    reason = daemon.measure()["text"][2]
    daemon.go_home()
    assert (
        daemon.pick("! Spectrum: Control failed")["text"][2]
        == reason
        == daemon.events("control")[0]["message"]
    )
    daemon.go_home()
    daemon.pick("Controls", "Override", "No control material")
    assert "Code: own_badge" in daemon.scan("t1")["text"]
    assert "Code: unknown_badge" in daemon.scan("BOSS")["text"]
    daemon.go_home()
    daemon.sign_in("BOSS")
    daemon.sign_in("T1")
    daemon.pick("Controls", "Override", "No control material")
    daemon.scan("BOSS")
    assert "Lock overridden" in daemon.measure()["text"]
    (override,) = daemon.events("override")
    assert (override["operator"], override["supervisor"]) == ("T1", "BOSS")
    assert daemon.test("spectrum")["probabilities"]


def test_a_measured_breath_is_repeated_if_poor_and_a_missing_sensor_shows_on_the_first_screen(start_daemon):
    daemon = start_daemon(
        config='inhale_s = 1\n[spectrometer]\nmodel = "none"\n[flow_sensor]\nmodel = "sensirion"'
    )
    daemon.sign_in()
    daemon.enter_test("filter")
    daemon.ask("inject", fault="weak_breath")
    assert "Breath too gentle" in daemon.measure()["text"]
    assert daemon.records() == []
    daemon.press("select")
    daemon.measure()
    (record,) = daemon.records()
    assert record["flow_l_min"] == pytest.approx(30, abs=2) and record["volume_l"] > 0
    daemon.go_home()
    daemon.ask("inject", fault="no_flow_sensor")
    wait_for(lambda: "> ! Filter: No flow sensor" in daemon.screen()["text"], "the alert")
    assert not daemon.ask("status")["ready"]


def test_a_drift_alarm_shows_on_the_display_until_each_thing_that_clears_it(start_daemon, tmp_path):
    (one,) = (entry.load() for entry in read_entries(demo_samples("spectrum")[0]))
    foreign = write_sample(tmp_path / "foreign", replace(one, counts=one.counts[:1, ::-1]))
    start = partial(
        start_daemon, "--sample", foreign, config=f'{SPECTRUM_ONLY}[codes]\nsupervisors = ["BOSS"]'
    )
    daemon, subjects = start(), (f"P{number}" for number in range(200))
    line, warning = "! Spectrum: Samples have changed", "! This lot gets no results, only referrals."

    def fire():
        assert any(daemon.test("spectrum", subject=next(subjects))["code"] == "drift" for _ in range(40))
        assert daemon.screen()["text"][1] == "Samples have changed"

    def warns(pack):
        daemon.go_home()
        daemon.scan(next(subjects))
        shown = daemon.scan(pack)
        daemon.go_home()
        assert shown["step"] == "CONFIRM"
        return warning in shown["text"]

    fire()
    daemon.stop()
    daemon = start()
    assert line in daemon.sign_in()["text"] and daemon.ask("status")["drift"]["spectrum"]["lots"] == ["L1"]
    assert warns("l1") and not warns("(17)491231(10)L2")
    assert "Lot L1 gets no results." in daemon.pick("Status")["text"]
    daemon.go_home()
    daemon.pick(line)
    daemon.press("select", "select")
    daemon.scan("BOSS")
    daemon.measure()
    assert not warns("L1") and line not in daemon.screen()["text"]
    fire()
    daemon.go_home()
    assert "Calibrated" in daemon.service("Calibrate", "spectrum")["text"]
    assert not warns("L1") and line not in daemon.screen()["text"]


def test_a_model_from_a_stick_has_the_chip_moved_with_the_laser_off(start_daemon, tmp_path):
    (stick := tmp_path / "media/sda1").mkdir(parents=True)
    demo = read_bundle(demo_bundle("spectrum"))
    spots = replace(demo, capture=replace(demo.capture, separate_spots=True))
    (stick / "spots.bundle").write_bytes(encode_bundle(spots))
    (one,) = (entry.load() for entry in read_entries(demo_samples("spectrum")[0]))
    three = write_sample(tmp_path / "three", replace(one, counts=one.counts[[0, 0, 0]]))
    daemon = start_daemon(
        "--sample", three, config=f'{SPECTRUM_ONLY}[sync]\nstick_folders = ["{stick.parent}"]'
    )
    daemon.sign_in("BOSS")
    daemon.sign_in()
    daemon.pick("Controls", "Install a model")
    daemon.scan("BOSS")
    assert "Model installed" in daemon.measure()["text"]
    daemon.go_home()
    daemon.enter_test("spectrum")
    daemon.press("select", "select")
    assert daemon.reach("MOVE_CHIP", "OUTCOME")["text"][0].startswith("Spot 2 of")
    assert not daemon.laser()[-1][1]
    daemon.press("back")
    assert daemon.reach("OUTCOME")["text"][0] == "Cancelled S1"
    daemon.press("back")
    assert daemon.measure()["text"][0] == "Result S1"
    assert daemon.records()[-1]["capture"]["separate_spots"]
    daemon.go_home()
    daemon.pick("Controls", "Export to a stick")
    daemon.scan("BOSS")
    assert daemon.measure()["text"][1:3] == ["Exported", "Samples: 1"]


def test_a_refused_file_is_explained_at_start_and_a_shift_ends_by_itself(start_daemon, tmp_path):
    (tmp_path / "config_refused").write_text("there is no setting 'langauge'")
    notices = f"import pathlib, device.updates.notices as n; n.FOLDER = pathlib.Path('{tmp_path}')"
    daemon = start_daemon(
        config=f"shift_hours = 0.0005\n{SPECTRUM_ONLY}", env=running_first(tmp_path, notices)
    )
    assert {"Settings refused", "there is no setting 'langauge'"} <= set(daemon.screen()["text"])
    status = daemon.ask("status")
    assert status["ready"] and "langauge" in status["problems"][0]
    assert "! Settings refused" in daemon.press("select")["text"]
    daemon.sign_in()
    wait_for(lambda: "Sign in" in daemon.screen()["text"], "the end of the shift")


def test_the_display_speaks_french_and_stops_for_an_update_only_once_the_result_was_read(start_daemon):
    daemon = start_daemon(config='language = "fr"\ntime_zone = "Africa/Nairobi"\n' + SPECTRUM_ONLY)
    assert "For research use only" in daemon.test("spectrum")["message"]
    daemon.process.send_signal(signal.SIGUSR1)
    text = daemon.press("next", "next")["text"]
    assert text[0] == "Résultat S1" and any(" EAT" in line for line in text)
    daemon.press("select")
    daemon.process.send_signal(signal.SIGUSR1)
    assert daemon.process.wait(DEADLINE_S) == 0


def test_a_flow_that_the_model_never_saw_is_invalid(daemon):
    record = daemon.test("filter", flow_l_min=120)
    assert (record["outcome"], record["code"], record["flow_l_min"]) == ("invalid", "flow_range", 120)


def test_a_repeat_filter_test_is_explained_against_the_subjects_first(daemon):
    daemon.test("filter", subject="R1", flow_l_min=120)
    first, other, second, third = (daemon.test("filter", subject=name) for name in ("R1", "R2", "R1", "R1"))
    assert "first_test" not in first["explanation"] | other["explanation"]
    assert second["explanation"]["reference"] == "first_test"
    assert second["explanation"]["first_test"] == third["explanation"]["first_test"] == first["id"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"subject": "Jane Doe"}, "never names"),
        ({"lot": ""}, "lot code"),
        ({"operator": 7}, "operator"),
        ({"expiry": "2020-01"}, "expired on 2020-01-31"),
        ({"expiry": "01/02/2030"}, "not a date"),
        ({"flow_l_min": float("nan")}, "flow"),
        ({"flow_l_min": -3}, "flow"),
    ],
)
def test_a_bad_request_is_refused_and_stores_nothing(daemon, fields, cause):
    before = daemon.records()
    with pytest.raises(InputError, match=cause):
        daemon.test("filter", **fields)
    assert daemon.records() == before


@pytest.mark.parametrize(
    "line", [b"\xff", b"[1]", b"[" * 5000, b'{"command": "x"}', b'{"command": "status", "protocol": 2}']
)
def test_nonsense_and_silence_on_the_socket_do_no_harm(daemon, line):
    with ExitStack() as stack, socket_address(daemon.state) as address:
        silent, client = (stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(2))
        silent.connect(address)
        client.connect(address)
        client.sendall(line + b"\n")
        assert json.loads(client.recv(4096))["error"]
        assert daemon.ask("status")["ready"]


def test_a_second_daemon_is_refused_only_on_the_same_state(daemon, start_daemon, breathprint):
    done = breathprint("run", "--emulate", "--state", daemon.state.path, status=1, timeout=DEADLINE_S)
    assert "already running" in done.stderr
    assert [command for command, _ in daemon.laser()].count("connect") == 1
    panel = daemon.ask("status")["panel"]
    other = start_daemon("--panel-port", panel.strip("/").rpartition(":")[2], config=SPECTRUM_ONLY)
    assert other.ask("status")["panel"] not in (None, panel)


def test_a_second_client_is_refused_and_cancel_or_stop_ends_the_exposure(start_daemon, breathprint):
    daemon = start_daemon(config=SLOW)
    for interrupt in (lambda: daemon.press("back"), daemon.stop):
        first = in_background(daemon.test, "spectrum")
        daemon.reach("RUNNING")
        with pytest.raises(DeviceError, match="busy"):
            daemon.test("spectrum", subject="S2")
        wait_for(lambda: daemon.laser()[-1][1], "the laser")
        interrupt()
        assert first.result()["code"] == "cancelled"
        assert not daemon.laser()[-1][1]
    assert [record["subject"] for record in daemon.records()] == ["S1", "S1"]
    assert "no daemon" in breathprint("status", "--state", daemon.state.path, status=1).stderr


def test_a_real_device_with_no_sensor_faults_and_uses_no_demo_model(start_daemon, tmp_path, breathprint):
    start_daemon(config=SPECTRUM_ONLY).stop()
    absent = f'[spectrometer]\nport = "{tmp_path}/none-1"\n[laser]\nport = "{tmp_path}/none-2"\n'
    daemon = start_daemon(emulate=False, config=SPECTRUM_ONLY + absent + '[display]\nmodel = "none"')
    status = daemon.ask("status")
    assert (status["models"], status["panel"]) == ({"spectrum": None}, None)
    assert not status["ready"] and "! Spectrum" in daemon.screen()["text"][1]
    record = daemon.test("spectrum")
    assert (record["outcome"], record["label"], record["simulated"]) == ("fault", None, False)
    assert record["sample"] is None
    assert "--flow" in breathprint("test", "filter", *WHO, "--state", daemon.state.path, status=2).stderr
    with pytest.raises(InputError, match="--emulate"):
        daemon.press("select")


def test_replay_options_need_emulation_and_sound_files(state, tmp_path, breathprint):
    (tmp_path / "cut.png").write_bytes(demo_samples("filter")[0].read_bytes()[:5000])
    run = ("run", "--state", state.path)
    assert "--emulate" in breathprint(*run, "--model", demo_bundle("filter"), status=2).stderr
    for option in ("--model", "--sample"):
        done = breathprint(*run, "--emulate", option, tmp_path / "cut.png", status=2, timeout=DEADLINE_S)
        assert "cut.png" in done.stderr


def test_a_failing_analysis_is_a_fault_that_keeps_the_sample(start_daemon, tmp_path):
    broken = "import sys\nif 'run' in sys.argv:\n  import models.analysis.model\n  models.analysis.model.collect = None"
    daemon = start_daemon("--collect", config=SPECTRUM_ONLY, env=running_first(tmp_path, broken))
    daemon.expects_traceback = True
    record = daemon.test("spectrum")
    assert (record["outcome"], record["code"]) == ("fault", "internal_error")
    assert read_sample(daemon.state, record["sample"])


@pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets are Linux's")
def test_systemd_hears_ready_then_the_watchdog_during_an_exposure_then_stopping(start_daemon, tmp_path):
    name = f"breathprint-{abs(hash(tmp_path))}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(DEADLINE_S)
        daemon = start_daemon(config=SLOW, env={"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "300000"})
        assert systemd.recv(64) == b"READY=1"
        test = in_background(daemon.test, "spectrum")
        lit = 0
        while lit < 3:
            assert systemd.recv(64) == b"WATCHDOG=1"
            lit += daemon.laser()[-1][1]
            assert not test.done()
        daemon.process.terminate()
        while systemd.recv(64) != b"STOPPING=1":
            pass
        assert daemon.process.wait(DEADLINE_S) == 0


def test_switching_off_an_emulator_stops_only_the_daemon(start_daemon, tmp_path):
    daemon = start_daemon(config=f'shutdown_command = ["touch", "{tmp_path}/off"]\n{SPECTRUM_ONLY}')
    daemon.pick("Switch off")
    with pytest.raises(DeviceError):
        while True:
            daemon.press("select")
    assert daemon.process.wait(DEADLINE_S) == 0
    assert not (tmp_path / "off").exists()
    with Store(daemon.state) as store:
        assert any(store.events("stopped"))


def test_a_shutdown_command_that_fails_is_noticed(tmp_path):
    assert [power_off(command) for command in (["true"], ["false"], [tmp_path / "none"], [])] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize("text", ["", "Ünal-3", "\0\n", "x" * 5000, "\ud800"])
def test_a_code_that_no_scanner_could_type_is_explained(at_home, text):
    with pytest.raises(InputError, match="US keyboard"):
        at_home.ask("scan", text=text)
    assert at_home.ask("screen")["step"] == "HOME"
