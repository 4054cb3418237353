"""Memory and open files of the daemon and its children over 2,000 tests."""

import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.timing import report
from tests.device.running import RunningDaemon

STUDY = True
TESTS, WARM_UP, EVERY = 2000, 200, 200
FAULTS = {"spectrum": "unplug", "filter": "sensor_crash"}


def main():
    outcomes, readings = Counter(), []
    with tempfile.TemporaryDirectory() as folder, RunningDaemon(Path(folder) / "state") as daemon:
        for number in range(1, TESTS + 1):
            assay = ("filter", "spectrum")[number % 2]
            if number % 100 in (50, 51):
                daemon.ask("inject", fault=FAULTS[assay])
            outcomes[daemon.test(assay, subject=f"E{number % 700}")["outcome"]] += 1
            if number >= WARM_UP and number % EVERY == 0:
                processes = daemon.processes()
                # Unlike PSS, this does not move with what other programs have loaded.
                memory = sum(process.memory_full_info().rss for process in processes) / 2**20
                # The least of several looks, as the laser's port is opened now and then between tests.
                handles = min(
                    sum(process.num_fds() + process.num_threads() for process in processes) for _ in range(50)
                )
                readings.append((memory, handles))
                print(
                    f"after {number} tests: {memory:.1f} MB resident, {readings[-1][1]} open files and threads"
                )
        assert len(daemon.records()) == TESTS
    print(dict(outcomes))
    report("growth in memory", readings[-1][0] - readings[0][0], at_most=5, unit="MB")
    report("growth in open files and threads", readings[-1][1] - readings[0][1], at_most=2, unit="")
