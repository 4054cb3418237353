"""Kills the daemon at 200 random moments while it tests, and accounts for every result."""

import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

from device.errors import DeviceError
from device.store.verify import verify_store
from tests.device.running import RunningDaemon, in_background

STUDY = True
CONFIG = "[spectrometer]\nintegration_ms = 40"  # long enough that many kills find the laser on


def soak(folder, kills, seed):
    """Raises AssertionError at the first thing lost or doubled. Returns what happened."""
    chance, subjects = random.Random(seed), count()
    returned, shown, tally = {}, {}, Counter()

    def test_until_killed(daemon):
        with suppress(DeviceError):
            for number in subjects:
                record = daemon.test(("spectrum", "spectrum", "filter")[number % 3], subject=f"K{number}")
                returned[record["subject"]] = record

    def watch_until_killed(daemon):
        with suppress(DeviceError):
            while True:
                screen = daemon.ask("screen")
                if screen["step"] == "OUTCOME":
                    shown[screen["text"][0].split()[1]] = screen["text"][:2]
                time.sleep(0.005)

    start_s = None
    for _ in range(kills):
        while_starting = start_s is not None and chance.random() < 0.15
        began = time.monotonic()
        daemon = RunningDaemon(folder, config=CONFIG, wait=not while_starting)
        try:
            clients = []
            if while_starting:
                time.sleep(chance.uniform(0, start_s))
            else:
                start_s = time.monotonic() - began
                assert daemon.ask("status")["ready"]
                clients = [
                    in_background(client, daemon) for client in (test_until_killed, watch_until_killed)
                ]
                time.sleep(chance.uniform(0, 2 * start_s))
        finally:
            daemon.kill()
        for client in clients:
            client.result()
        tally["kills while starting"] += while_starting
        tally["kills with the laser on"] += daemon.laser()[-1][1] and not while_starting

    with RunningDaemon(folder, config=CONFIG) as daemon:
        records, laser = daemon.records(), daemon.laser()
    stored = {record["subject"]: record for record in records}
    assert len(stored) == len(records)
    assert all(stored[subject] == record for subject, record in returned.items())
    for subject, (title, headline) in shown.items():
        assert title.lower().startswith(stored[subject]["outcome"])
        assert stored[subject]["finding"] in (None, headline.lower())
    assert verify_store(daemon.state) == []
    first_commands = {
        then for (command, _), then in pairwise(laser) if command == "connect" and then[0] != "connect"
    }
    assert first_commands == {("l0", False)}
    return dict(tally) | {"stored": len(stored), "returned": len(returned), "seen on the display": len(shown)}


def main():
    with tempfile.TemporaryDirectory() as folder:
        print("200 kills, nothing lost or doubled:", soak(Path(folder) / "state", 200, seed=1))
