"""When the daemon starts `breathprint sync`, with a stand-in for that command and for the clock."""

import textwrap
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest

from device.config import SyncSettings, load_config
from device.daemon import sync_launcher
from device.daemon.sync_launcher import MAX_RUN_S, SyncLauncher
from tests.device.fault_injection import running_first
from tests.device.running import SPECTRUM_ONLY, wait_for


class Bench:
    def __init__(self, state, sticks, monkeypatch):
        self.now, self.status, self.calls = 0.0, 0, []
        monkeypatch.setattr(sync_launcher, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.has_address = True
        monkeypatch.setattr(sync_launcher, "has_address", lambda _: self.has_address)
        monkeypatch.setattr("subprocess.Popen", self._start)
        self.launcher = SyncLauncher(
            state, replace(load_config(emulate=True), sync=SyncSettings(10, (sticks,)))
        )

    def _start(self, command, **_):
        self.calls.append((self.now, command[command.index("--state") + 2 :]))
        child = SimpleNamespace(returncode=self.status, poll=lambda: child.returncode)
        child.kill = lambda: setattr(child, "returncode", -9)
        return child

    def run(self, seconds, may_start=True):
        news = []
        for _ in range(seconds // 2):
            self.now += 2
            news.append(self.launcher.look(may_start=may_start))
        return list(filter(None, news))


def enrol(state):
    state.fleet.mkdir(parents=True)
    state.enrolment.touch()


@pytest.fixture
def bench(state, tmp_path, monkeypatch):
    return Bench(state, tmp_path / "media", monkeypatch)


def test_nothing_starts_before_enrolment_or_during_a_test(state, bench):
    bench.run(2000)
    enrol(state)
    bench.run(2000, may_start=False)
    assert bench.calls == []


def test_polling_backs_off_quietly_and_recovers(state, bench):
    enrol(state)
    bench.status = 1
    assert bench.run(5000) == []
    bench.status = 0
    bench.run(7000)
    times = [time for time, _ in bench.calls]
    gaps = [later - earlier for earlier, later in pairwise(times[:6])]
    assert gaps == pytest.approx([600, 1200, 2400, 4800, 600], rel=0.11)


def test_a_stick_is_synced_once_each_time_it_is_plugged_in(state, bench, tmp_path):
    enrol(state)
    bench.has_address = False
    (tmp_path / "media/holiday photos").mkdir(parents=True)
    mark = tmp_path / "media/sda1/breathprint"
    for status, news in ((0, "synced"), (1, "sync_failed")):
        bench.status = status
        mark.mkdir(parents=True)
        assert bench.run(60) == [news]
        mark.rmdir()
        bench.run(4)
    assert [arguments for _, arguments in bench.calls] == [[str(mark.parent)]] * 2


def test_a_sync_that_hangs_is_ended(state, bench):
    enrol(state)
    bench.status = None
    bench.launcher.ask()
    assert bench.run(MAX_RUN_S + 10) == ["sync_failed"]


def test_a_hung_sync_blocks_no_test_and_the_daemon_never_loads_the_network(state, start_daemon, tmp_path):
    enrol(state)
    code = f"""
        import sys, time
        if "sync" in sys.argv:
            open("{tmp_path}/syncing", "w").close()
            time.sleep(600)
        sys.modules.update(tuf=None, nacl=None, urllib3=None)
    """
    daemon = start_daemon(config=SPECTRUM_ONLY, env=running_first(tmp_path, code))
    daemon.pick("Sync now")
    wait_for((tmp_path / "syncing").exists, "the sync")
    assert "Syncing: leave the stick in." in daemon.ask("screen")["text"]
    assert daemon.test("spectrum")["probabilities"]


def test_a_stick_s_verdict_waits_for_the_first_screen_and_is_never_the_last_stick_s(
    state, start_daemon, tmp_path
):
    enrol(state)
    code = """
        import os, sys, time
        if "sync" in sys.argv:
            while not os.path.exists(sys.argv[-1] + "/done"):
                time.sleep(0.05)
            os._exit(sys.argv[-1].endswith("bad"))
    """
    sticks = tmp_path / "media"
    config = f'{SPECTRUM_ONLY}[sync]\nstick_folders = ["{sticks}"]'
    faster = "import device.daemon.sync_launcher as s; s.LOOK_S = 0.05; s.has_address = lambda state: False"
    env = running_first(tmp_path, f"{textwrap.dedent(code)}if 'run' in sys.argv: {faster}")
    daemon = start_daemon(config=config, env=env)

    def is_syncing():
        return any("sync" in child.cmdline() for child in daemon.processes())

    def see(text):
        wait_for(lambda: text in daemon.ask("screen")["text"], text)

    daemon.pick("History")
    (sticks / "good/breathprint").mkdir(parents=True)
    wait_for(is_syncing, "the sync")
    running = len(daemon.processes())
    (sticks / "good/done").touch()
    wait_for(lambda: len(daemon.processes()) < running, "its end")
    assert "Sync finished" in daemon.press("back")["text"]
    (sticks / "bad/breathprint").mkdir(parents=True)
    see("Syncing: leave the stick in.")
    (sticks / "bad/done").touch()
    see("Sync failed")
