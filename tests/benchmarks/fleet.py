"""`breathprint sync` as a whole process, and the fleet's pages. The server shares the one core.

There is no peer: no other tool speaks this protocol. `fleet_load` times the pages at 100,000 results.
"""

import tempfile
from pathlib import Path

from tests.benchmarks._fleet import add_results, confirm, time_pages
from tests.benchmarks.timing import report, time_process
from tests.fleet.programme import Programme, served

BACKLOG = 2000


def main():
    with tempfile.TemporaryDirectory() as folder:
        programme = Programme(Path(folder))
        device = programme.enrol()

        def sync(place, repeats=1):
            return time_process("breathprint", "sync", "--state", device.state.path, place, repeats=repeats)

        with served(programme.path) as (url, _):
            add_results(device, 1, 0)
            sync(url)
            idle = sync(url, repeats=5)
            report("sync with nothing new", idle.seconds)
            report("its peak memory", idle.peak_mb, unit="MB")
            add_results(device, BACKLOG, 1)
            backlog = sync(url)
            report(f"sync of {BACKLOG:,} spectra to the server", backlog.seconds)
            report("its peak memory", backlog.peak_mb, unit="MB")
            programme.publish("one")
            report("sync that verifies, tests and activates a model", sync(url).seconds)
            add_results(device, BACKLOG, 2)
            report(f"sync of {BACKLOG:,} spectra to a folder", sync(programme.stick).seconds)
            taking = time_process(
                "breathprint-lab", "fleet", "stick", programme.path, programme.stick, repeats=1
            )
            report("fleet stick, taking them", taking.seconds)
            results = programme.results()
            assert len(results) == 2 * BACKLOG + 1
            confirm(programme, {result["subject"] for result in results[::4]})
            name, seconds = max(time_pages(programme, url, 10).items(), key=lambda item: item[1])
            report(f"slowest page at {len(results):,} results ({name})", seconds, at_most=1)
