"""Faults of instruments, clock and disk, met by the running daemon."""

import resource
import shutil
from datetime import UTC, datetime
from itertools import count

import pytest

from device.errors import DeviceError
from device.store.verify import verify_store
from hw.emulators.beam import read_history
from models.errors import InputError
from tests.device.fault_injection import clock_at, killed_at_write, running_first
from tests.device.running import DEADLINE_S, SPECTRUM_ONLY, in_background, json_lines, wait_for


def measure(daemon, assay, sample, fault="none"):
    daemon.ask("choose", assay=assay, index=sample)
    daemon.ask("inject", fault=fault)
    return daemon.test(assay)


@pytest.fixture(scope="module")
def expected(daemon):
    """What the first sample of each assay gives when nothing is wrong."""
    return {assay: measure(daemon, assay, 0)["probabilities"] for assay in ("filter", "spectrum")}


@pytest.mark.parametrize(
    ("assay", "fault", "code"),
    [
        ("spectrum", "stale_frame", "stale_frame"),
        ("spectrum", "silent", "spectrometer_timeout"),
        ("spectrum", "drip", "spectrometer_timeout"),
        ("spectrum", "garbled", "spectrometer_garbled"),
        ("spectrum", "laser_weak", "laser_power"),
        ("spectrum", "dim", "weak"),
        ("spectrum", "port_busy", "port_busy"),
        ("spectrum", "unplug", "spectrometer_missing"),
        ("spectrum", "lid_opens", "lid_open"),
        ("filter", "camera_hang", "camera_timeout"),
        ("filter", "camera_exposure", "camera_exposure"),
        ("filter", "sensor_crash", "sensor_crashed"),
    ],
)
def test_a_fault_gives_no_label_and_the_next_test_is_right(daemon, expected, assay, fault, code):
    measure(daemon, assay, 1)  # another subject's, which must not come back
    record = measure(daemon, assay, 2, fault)
    assert (record["code"], record["label"], record["probabilities"]) == (code, None, None)
    assert record["outcome"] == ("invalid" if fault == "dim" else "fault")
    assert f"Code: {code}" in daemon.ask("screen")["text"]
    assert daemon.records()[-1] == record
    assert not daemon.laser()[-1][1]
    assert measure(daemon, assay, 0)["probabilities"] == pytest.approx(expected[assay], abs=0.01)


@pytest.mark.parametrize("fault", ["leftover", "laser_reset"])
def test_a_fault_that_the_driver_can_mend_changes_nothing(daemon, expected, fault):
    measure(daemon, "spectrum", 1)
    assert measure(daemon, "spectrum", 0, fault)["probabilities"] == pytest.approx(
        expected["spectrum"], abs=0.01
    )


def test_a_laser_that_lights_when_it_is_replugged_is_put_out_with_no_test(daemon):
    before = len(daemon.laser())
    daemon.ask("inject", fault="laser_reset")
    daemon.ask("inject", fault="none")
    assert ("replug", True) in daemon.laser()[before:]
    wait_for(lambda: not daemon.laser()[-1][1], "darkness")


def test_a_result_that_the_display_fails_to_draw_is_stored_and_shown_again(start_daemon, tmp_path):
    daemon = start_daemon(config=SPECTRUM_ONLY, env=display_fails_on_an_outcome(tmp_path))
    record = daemon.test("spectrum")
    assert daemon.records() == [record]
    assert "Display failed" in daemon.log()
    shown = wait_for(lambda: daemon.ask("screen")["text"], "the redraw")
    assert "S1" in shown[0]
    picture = daemon.picture()
    daemon.press("select")
    daemon.pick("History")
    assert daemon.pick("S1")["text"] == shown
    above_the_buttons = (0, 0, 240, 210)
    assert daemon.picture().crop(above_the_buttons).tobytes() == picture.crop(above_the_buttons).tobytes()


def display_fails_on_an_outcome(folder):
    """The emulator's own fault strikes the next frame, which would be the progress bar."""
    code = """
        import sys
        if "run" in sys.argv:
            from device.daemon.jobs import JobRunner
            def run(self, *args, real=JobRunner.run):
                stored = real(self, args[0], lambda fraction: None, args[2])
                self.rig.emulation.inject("display_bus")
                return stored
            JobRunner.run = run
    """
    return running_first(folder, code)


def test_after_a_kill_in_an_exposure_the_stop_hook_and_the_next_start_turn_the_laser_off(
    start_daemon, tmp_path, breathprint
):
    daemon = start_daemon(config=SPECTRUM_ONLY + "[spectrometer]\nintegration_ms = 1500")
    test = in_background(daemon.test, "spectrum")
    wait_for(lambda: daemon.laser()[-1][1], "the laser")
    daemon.kill()
    with pytest.raises(DeviceError, match="stopped before it answered"):
        test.result()
    before = len(daemon.laser())
    twin = shutil.copytree(daemon.state.path, tmp_path / "twin", ignore=shutil.ignore_patterns("*.sock"))
    breathprint("laser-off", "--emulate", "--state", twin)
    restarted = start_daemon(config=SPECTRUM_ONLY)
    for history in (restarted.laser(), read_history(twin / "emulated-laser.log")):
        assert history[before : before + 2] == [("connect", True), ("l0", False)]
    assert restarted.records() == []


def test_a_boot_at_1970_flags_times_and_revives_no_lot_or_control(start_daemon, tmp_path):
    def start_in(year):
        seconds = datetime(year, 1, 2, tzinfo=UTC).timestamp()
        return start_daemon(
            config=SPECTRUM_ONLY + "[controls]\nrequired = true", env=clock_at(tmp_path, seconds)
        )

    daemon = start_in(2080)
    assert daemon.ask("calibrate", assay="spectrum", operator="OP")["passed"]
    assert daemon.ask("qc", assay="spectrum", operator="OP")["passed"]
    assert daemon.test("spectrum", lot="OLD", expiry="2080-06")["probabilities"]
    daemon.stop()
    start_in(2081).kill()
    daemon = start_in(1970)
    with pytest.raises(InputError, match="expired on 2080-06-30"):
        daemon.test("spectrum", lot="OLD")
    record = daemon.test("spectrum", lot="NEW")
    assert (record["code"], record["time"][:10], record["clock_trusted"]) == (
        "control_due",
        "2081-01-02",
        False,
    )
    assert any("clock unsure" in line for line in daemon.ask("screen")["text"])


def test_a_kill_at_each_write_leaves_a_whole_record_or_none(start_daemon, tmp_path):
    armed, stored = tmp_path / "armed", []
    for write in count(1):
        daemon = start_daemon("--collect", config=SPECTRUM_ONLY, env=killed_at_write(tmp_path, write, armed))
        assert daemon.ask("status")["ready"]
        armed.touch()
        try:
            returned = daemon.test("spectrum", subject=f"W{write}")
        except DeviceError:
            returned = None
            daemon.process.wait(DEADLINE_S)
        armed.unlink()
        assert verify_store(daemon.state) == []
        stored.append(sum(record["subject"] == f"W{write}" for record in daemon.records()))
        if returned:
            break
    # Nothing before the commit; after it, the record stands even though nobody was told.
    assert len(stored) > 6
    assert stored == [0] * (len(stored) - 2) + [1, 1]


def test_a_damaged_page_stops_testing_until_the_nurse_rebuilds(start_daemon, breathprint):
    daemon = start_daemon(config=SPECTRUM_ONLY)
    ids = [daemon.test("spectrum", subject=f"S{number}")["id"] for number in range(6)]
    daemon.stop()
    data = bytearray(daemon.state.database.read_bytes())
    page = data.index(b'"subject": "S3"') // 4096 * 4096
    data[page : page + 4096] = b"\xa5" * 4096
    daemon.state.database.write_bytes(data)

    daemon = start_daemon(config=SPECTRUM_ONLY)
    (status,) = json_lines(breathprint("status", "--state", daemon.state.path, "--json", status=1))
    assert "damaged" in status["problems"][0]
    with pytest.raises(DeviceError, match="damaged"):
        daemon.test("spectrum")
    assert daemon.press("back")["text"][0] == "Store damaged"
    daemon.pick("Rebuild")
    assert "Rebuilt" in daemon.reach("REPORT")["text"]
    assert (daemon.state.path / "damaged-1/store.db").read_bytes() == data
    ids.append(daemon.test("spectrum")["id"])
    saved = [record["id"] for record in daemon.records()]
    assert saved == [name for name in ids if name in saved]
    assert {ids[0], ids[-1]} <= set(saved) and ids[3] not in saved
    assert verify_store(daemon.state) == []


def test_a_store_that_vanishes_under_the_daemon_is_noticed(start_daemon):
    daemon = start_daemon(config=SPECTRUM_ONLY)
    daemon.state.database.unlink()
    with pytest.raises(DeviceError, match="missing or empty"):
        daemon.test("spectrum")
    assert not daemon.ask("status")["ready"]


def test_too_little_disk_stops_a_test_before_the_subject_breathes(start_daemon):
    daemon = start_daemon(config=f"min_free_mb = {1 << 39}\n{SPECTRUM_ONLY}")
    assert daemon.test("spectrum")["code"] == "disk_low"
    daemon.press("select")
    assert "Code: disk_low" in daemon.pick("New test", "OP")["text"]
    assert not any(on for _, on in daemon.laser())


@pytest.mark.parametrize("assay", ["spectrum", "filter"])
def test_a_result_that_cannot_be_written_is_never_shown(daemon, assay):
    """A limit on file size fails writes as a full disk does: a spectrum's in the database, a photo's in its file."""
    daemon.test(assay)
    before = daemon.records()
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    room = (daemon.state.path / "emulated-laser.log").stat().st_size + 30_000
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(DeviceError) as refusal:
            daemon.test(assay)
    finally:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    assert refusal.value.code == "store_failed"
    assert daemon.ask("screen")["text"][1] == "Cannot save results"
    assert daemon.records() == before
    assert daemon.test(assay)["probabilities"]
    assert verify_store(daemon.state) == []


def test_a_disk_that_is_full_at_boot_is_explained_and_recovered_from(start_daemon, tmp_path):
    start_daemon(config=SPECTRUM_ONLY).stop()
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, resource.RLIM_INFINITY))"
    daemon = start_daemon(config=SPECTRUM_ONLY, env=running_first(tmp_path, full))
    status = daemon.ask("status")
    assert not status["ready"] and "cannot use the store" in status["problems"][0]
    assert "Code: store_failed" in daemon.pick("New test")["text"]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert daemon.ask("status")["ready"]
    assert daemon.test("spectrum")["probabilities"]
