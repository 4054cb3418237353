"""The daemon's memory, idle CPU, response times and commands: with a new store, large photos and 100,000 results."""

import json
import statistics
import subprocess
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path

import psutil
from msgspec.structs import replace

from device.state_folder import StateFolder
from device.store import Store
from models.records.event import RECORD
from tests.benchmarks._memory import memory_mb, peak_mb
from tests.benchmarks.filter_photos import camera_jpeg
from tests.benchmarks.timing import compare, report, time_process
from tests.device.fault_injection import running_first
from tests.device.running import BREATHPRINT, RunningDaemon
from tests.fleet.programme import Programme, served
from tests.releases.released import Released

IDLE_S = 20
# Notes when each capture ends; the monotonic clock is the same in every process.
_NOTE_CAPTURES = """
import sys, time
if "run" in sys.argv:
    from device.acquire import Instruments
    def capture(*args, real=Instruments.capture, **options):
        captured = real(*args, **options)
        with open({path!r}, "w") as note:
            note.write(repr(time.monotonic()))
        return captured
    Instruments.capture = capture
"""


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        state = StateFolder(folder / "state")
        measure(folder, state, "new store", idle=True)
        released = {"PYTHONPATH": str(Released(folder).folder)}
        ours, peer = idle_mb(folder / "ours"), idle_mb(folder / "peer", released)
        compare("idle memory, with whole libraries; peer 0.2.0", ours, peer, times_better=1, unit="MB")
        measure_large_photos(folder)
        fill(state, 100_000)
        measure(folder, state, "100,000 results", idle=False)


def measure(folder, state, name, idle):
    began = time.monotonic()
    with RunningDaemon(state.path, env=noting_captures(folder)) as daemon:
        report(f"{name}: start to ready", time.monotonic() - began)
        for assay in ("filter", "spectrum"):
            report(
                f"{name}: {assay} capture to stored and shown", finish_s(daemon, folder, assay), at_most=0.25
            )
        # Through History and its newest record, then through the first menus of a test, and back.
        daemon.go_home()
        tour = "next select select next next back back back select select select back back back"
        presses = [timed(daemon.press, button) for button in tour.split() * 10]
        report(f"{name}: button to screen, median", statistics.median(presses), at_most=0.05)
        report(f"{name}: button to screen, slowest of {len(presses)}", max(presses), at_most=0.05)
        report(f"{name}: memory of all processes (PSS)", pss_mb(daemon), at_most=110, unit="MB")
        if idle:
            before = cpu_s(daemon)
            time.sleep(IDLE_S)
            report("idle CPU", 100 * (cpu_s(daemon) - before) / IDLE_S, at_most=1, unit="% of a core")
        for command in (
            "status",
            "results --last 20",
            "results",
            "results --json",
            "results --csv",
            "verify",
        ):
            cost = time_process("breathprint", *command.split(), "--state", state.path)
            report(f"{name}: {command} ({cost.peak_mb:.0f} MB)", cost.seconds)


def idle_mb(state, env=None):
    """The most that is held between tests."""
    held_mb = []
    with RunningDaemon(state, env=env) as daemon:
        for assay in ("filter", "spectrum") * 3:
            daemon.test(assay)
            held_mb.append(memory_mb(daemon.processes()))
    return max(held_mb)


def measure_large_photos(folder):
    """On a calibrated device, since the flat field takes memory too. The emulator's blank filter is square."""
    programme, photo = Programme(folder / "programme"), folder / "large.jpg"
    state = programme.enrol().state
    camera_jpeg(photo, (3464, 3464))
    with (
        served(programme.path) as (url, _),
        RunningDaemon(state.path, "--sample", photo, env=noting_captures(folder)) as daemon,
    ):
        processes = daemon.processes()
        child_env = processes[-1].environ()  # a sync gets what the daemon gives its children
        assert daemon.ask("calibrate", assay="filter", operator="OP")["passed"]

        def test(count):
            for _ in range(count):
                daemon.test("filter")

        def sync(place, tests=0):
            command = [BREATHPRINT, "sync", "--state", state.path, place]
            processes.append(child := psutil.Popen(command, env=child_env, stdout=subprocess.DEVNULL))
            test(tests)
            assert child.wait() == 0

        for name, work in {
            "tests": partial(test, 2),
            "a sync to a stick": partial(sync, programme.stick),
            "a sync to a stick that holds them": partial(sync, programme.stick),
            "a sync to a server": partial(sync, url),
            "tests during a sync": partial(sync, url, tests=6),
        }.items():
            report(f"12 MP photos: peak memory in {name}", peak_mb(processes, work), at_most=200, unit="MB")
        report("12 MP photo: capture to stored and shown", finish_s(daemon, folder, "filter"), at_most=0.25)
        report("12 MP photos: memory afterwards", memory_mb(processes), unit="MB")


def noting_captures(folder):
    return running_first(folder, _NOTE_CAPTURES.format(path=str(folder / "captured")))


def finish_s(daemon, folder, assay):
    """The slowest of ten, the first after a start included. The reply is sent after the screen is drawn."""
    seconds = []
    for _ in range(10):
        record = daemon.test(assay)
        seconds.append(time.monotonic() - float((folder / "captured").read_text()))
        assert record["probabilities"], record["message"]
    return max(seconds)


def fill(state, total):
    """Copies of the stored records under other subjects, without their raw samples, in one transaction."""
    with Store(state) as store, store.transaction():
        templates = [event.details | {"sample": None} for event in store.events(RECORD)]
        (last,) = store.select("ORDER BY sequence DESC LIMIT 1")
        for number in range(total - len(templates)):
            text = json.dumps(templates[number % len(templates)] | {"subject": f"B{number // 2}"})
            copy = replace(last, sequence=last.sequence + 1, id=str(uuid.uuid4()), kind=RECORD, text=text)
            last = store.insert(replace(copy, previous=last.hash))


def timed(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def pss_mb(daemon):
    return sum(process.memory_full_info().pss for process in daemon.processes()) / 2**20


def cpu_s(daemon):
    return sum(sum(process.cpu_times()[:2]) for process in daemon.processes())
