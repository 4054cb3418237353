"""The daemon's memory, idle CPU and response times, and its commands, with a new store and with 100,000 results."""

import json
import statistics
import tempfile
import time
import uuid
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from device.state_folder import StateFolder
from device.store import Store
from models.demo import demo_samples
from models.records.event import RECORD
from tests.benchmarks.timing import report, time_process
from tests.device.fault_injection import running_first
from tests.device.running import RunningDaemon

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
        with Image.open(demo_samples("filter")[0]) as photo:
            side = 2464 * photo.width // photo.height
            large = Image.new("L", (3280, 2464), photo.getpixel((2, 2)))
            large.paste(photo.resize((side, 2464), Image.Resampling.BICUBIC), ((3280 - side) // 2, 0))
            large.save(folder / "large.png", compress_level=1)
        with RunningDaemon(
            folder / "large", "--sample", folder / "large.png", env=noting_captures(folder)
        ) as daemon:
            report(
                "8 MP photo: capture to stored and shown", finish_s(daemon, folder, "filter"), at_most=0.25
            )
            report("8 MP photo: memory (PSS)", pss_mb(daemon), at_most=150, unit="MB")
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
        report(f"{name}: memory of all processes (PSS)", pss_mb(daemon), at_most=150, unit="MB")
        resident = sum(process.memory_info().rss for process in daemon.processes()) / 2**20
        report(f"{name}: the same if no page were shared (RSS)", resident, unit="MB")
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
