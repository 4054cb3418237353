"""One device's life, from a fresh card. Each test goes on from the one before."""

import json
import math

import pytest

from tests.fleet.programme import Programme
from tests.system.analyzer import HOME, STATE
from tests.system.images import Stick, changed_kit
from tests.system.machine import wait_for

_BAD_STEP = '\nMIGRATIONS.append(("DROP TABLE unsent", "DROP TABLE absent"))\n'
_OTHER_FEATURES = """
_extract = SpectrumRecipe.extract
SpectrumRecipe.extract = lambda *given: [Features(item.rows * 1.001, item.measures) for item in _extract(*given)]
"""
FAULTS = {
    "does not start": {"device/daemon/assembly.py": "\nraise RuntimeError('a fault at the start')\n"},
    "cannot take over the stored results": {"device/store/migrations.py": _BAD_STEP},
    "known-answer": {"models/assays/spectrum/recipe.py": _OTHER_FEATURES},
}


def test_the_kit_is_small_and_the_image_holds_no_identity(kit, analyzer):
    assert sum(path.stat().st_size for path in kit.rglob("*")) <= 40e6
    assert analyzer.card.read("/etc/machine-id").strip() in ("", "uninitialized")
    assert analyzer.card.read("/etc/breathprint/config.toml") == (kit / "config.toml").read_text()
    assert "$" not in analyzer.card.read("/etc/shadow")
    for path in ("/var/lib/systemd/random-seed", f"{STATE}/store.db", f"{HOME}/updater.json"):
        assert not analyzer.card.read(path)


def test_two_dropped_files_make_an_enrolled_device(analyzer):
    analyzer.drop_files()
    status = analyzer.start()
    assert (status["ready"], status["enrolled"], status["emulated"]) == (True, True, False), status
    assert "enrolment" not in analyzer.shell("ls -a /boot/firmware")
    assert analyzer.shell("cat /sys/kernel/config/gpio-sim/board/bank6/chip_name") == "gpiochip6"
    process = analyzer.shell("cat /proc/$(systemctl show -P MainPID breathprint)/status")
    assert "NoNewPrivs:\t1" in process and "Seccomp:\t2" in process and "Uid:\t0" not in process


def test_a_model_arrives_on_a_fat_stick(analyzer):
    model = analyzer.publish_model("first")
    analyzer.carry_stick()
    assert analyzer.status()["models"] == {"spectrum": model}


def test_buttons_alone_calibrate_the_device_and_store_a_test(analyzer):
    analyzer.prepare("Calibrate", "Run a control")
    analyzer.load()
    analyzer.pick("New test", "New: ")
    analyzer.spell("A")
    analyzer.pick("None printed")
    assert analyzer.measure()["step"] == "OUTCOME"


def test_buttons_and_scanner_take_a_test_to_the_store(analyzer):
    analyzer.begin_test("P-001")
    assert analyzer.measure()["step"] == "OUTCOME"
    spelt, scanned = analyzer.command("results")
    assert (spelt["operator"], spelt["lot"], spelt["finding"]) == ("OP", "A", "positive")
    assert (scanned["subject"], scanned["lot"], scanned["finding"]) == ("P-001", "L1", "positive")
    assert spelt["capture"]["calibration"] and not analyzer.beam.level


def test_the_result_leaves_on_an_exfat_stick(analyzer):
    stick = Stick(analyzer.folder / "exfat.img", "exfat")
    analyzer.sync_with(stick)
    analyzer.sync_with(stick, copy_to=analyzer.fleet.stick)
    analyzer.fleet.visit()
    assert [result["lot"] for result in analyzer.fleet.results()] == ["A", "L1"]


def test_the_laser_goes_off_when_the_daemon_is_killed_during_an_exposure(analyzer):
    analyzer.begin_test("P-002")
    analyzer.beam.on_light = lambda: analyzer.spectrometer.set_fault("silent")  # so that the exposure lasts
    analyzer.push("select")
    wait_for(lambda: analyzer.beam.level, "the laser", 0.05)
    # Held back from starting again, which would also turn the laser off.
    analyzer.shell("kill -9 $(systemctl show -P MainPID breathprint); systemctl stop breathprint")
    assert not analyzer.beam.level and "The laser is off" in analyzer.journal()
    analyzer.beam.on_light = lambda: None
    analyzer.spectrometer.set_fault(None)
    analyzer.shell("systemctl start breathprint")


def test_software_arrives_by_stick(analyzer, kit):
    analyzer.fleet.do("publish", changed_kit(kit, analyzer.folder / "90.1", "90.1"))
    analyzer.carry_stick()
    assert analyzer.finish_update() is None
    assert (analyzer.version(), analyzer.status()["ready"]) == ("90.1", True)


def test_the_buttons_switch_off_and_bad_dropped_files_are_explained(analyzer):
    config = analyzer.shell("cat /etc/breathprint/config.toml")
    analyzer.switch_off()
    (analyzer.folder / "breathprint.toml").write_text("[laser]\npowr_mw = 20")
    (analyzer.folder / "clinic.enrolment").write_text("{")
    analyzer.card.drop(analyzer.folder / "breathprint.toml", analyzer.folder / "clinic.enrolment")
    status = analyzer.start()
    shown = analyzer.read_alerts("Settings refused", "Enrolment refused")
    assert "laser.powr_mw" in shown and "clinic.enrolment" in shown
    assert (status["ready"], status["enrolled"]) == (True, True)
    assert analyzer.shell("cat /etc/breathprint/config.toml") == config
    analyzer.shell("cd /boot/firmware; rm breathprint.toml clinic.enrolment /run/breathprint-notices/*")


@pytest.mark.long
def test_what_the_daemons_user_stages_is_checked(analyzer, kit):
    analyzer.shell(f"systemctl stop breathprint-update.path; cp -a {STATE}/software /tmp/older")
    analyzer.fleet.do("publish", changed_kit(kit, analyzer.folder / "90.2", "90.2"))
    analyzer.machine.connect_network()
    analyzer.command("sync")
    print("Bytes served:", analyzer.served_bytes)
    assert 1e6 < analyzer.served_bytes < 5e6
    other = Programme(analyzer.folder / "other")
    other.do("publish", kit)
    analyzer.machine.copy_in(other.path / "repository/metadata", "/tmp/foreign")
    analyzer.shell(f"cp -a {STATE}/software /tmp/genuine")
    for harm, code in (
        ("printf harm | dd of=$(ls wheels/*) bs=1 seek=9999 conv=notrunc", "changed"),
        ("cp /tmp/older/metadata/* metadata; cp /tmp/older/targets/* targets", "older"),
        ("cp /tmp/foreign/* metadata", "not_signed"),
        ("""sed -i 's/"signatures":[^]]*]/"signatures":[]/' metadata/timestamp.json""", "not_signed"),
    ):
        analyzer.stage_as_daemon(harm)
        assert analyzer.finish_update()["code"] == code
        assert analyzer.version() == "90.1"


@pytest.mark.long
def test_software_arrives_by_network_and_the_fleet_shows_it(analyzer):
    analyzer.stage_as_daemon("true")
    analyzer.finish_update()
    assert analyzer.version() == "90.2"
    wait_for(lambda: analyzer.fleet.device()["status"]["software"] == "90.2", "the daemon's own sync")


@pytest.mark.long
@pytest.mark.parametrize("reason", FAULTS)
def test_a_faulty_release_is_rolled_back_unattended(analyzer, kit, reason):
    version = f"90.3.{list(FAULTS).index(reason)}"
    analyzer.fleet.do("publish", changed_kit(kit, analyzer.folder / version, version, FAULTS[reason]))
    analyzer.command("sync")
    assert reason in analyzer.finish_update()["message"]
    assert (analyzer.version(), analyzer.status()["ready"]) == ("90.2", True)
    assert version in " ".join(analyzer.screen()["text"])
    analyzer.go_home()
    wait_for(lambda: reason in str(analyzer.fleet.device()["failed_updates"]), "the fleet to hear why")


@pytest.mark.long
def test_a_power_cut_at_each_stage_of_an_update(analyzer, kit):
    def start_sync():
        analyzer.machine.connect_network()
        analyzer.shell("runuser -u breathprint -- /usr/local/bin/breathprint sync >/dev/null 2>&1 &")

    def cut_power_when(is_reached, stage):
        """Returns the release that runs afterwards."""
        wait_for(is_reached, stage, 2)
        analyzer.machine.cut_power()
        analyzer.stall_after_bytes = math.inf
        assert analyzer.start()["ready"]
        return analyzer.version()

    def is_installing():
        return analyzer.is_true(f"test $(ls {HOME}/release.*/bin/python | wc -l) = 3")

    results, served = analyzer.command("results"), analyzer.served_bytes
    (wheel,) = changed_kit(kit, analyzer.folder / "90.4", "90.4").glob("wheels/breathprint-*")
    analyzer.fleet.do("publish", analyzer.folder / "90.4")
    analyzer.stall_after_bytes = served + 1e6
    start_sync()
    assert cut_power_when(lambda: analyzer.is_stalled, "the download") == "90.2"
    start_sync()
    assert cut_power_when(is_installing, "the installation") == "90.2"
    assert analyzer.served_bytes - served < wheel.stat().st_size + 0.2e6, "the download was resumed"
    # From here on, the update goes on by itself.
    assert cut_power_when(lambda: analyzer.is_true(f"test -e {STATE}/trial/store.db"), "the trial") == "90.2"
    assert cut_power_when(lambda: analyzer.version() == "90.4", "the first start") == "90.4"
    analyzer.finish_update()
    assert json.loads(analyzer.machine.call("read", f"{HOME}/updater.json"))["unproven"] is None
    assert (analyzer.version(), analyzer.command("results")) == ("90.4", results)
    assert analyzer.command("verify")[0]["intact"]
