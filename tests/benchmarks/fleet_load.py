"""200 devices send 500 simulated results each to one server on loopback, and then every page is timed.

Each device is a real state folder and a real `breathprint sync` process, 16 at a time. Every tenth has its first
sync killed, and every tenth sends everything twice. BREATHPRINT_LOAD_POSTGRESQL=1 runs it on PostgreSQL.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
from sqlalchemy import func, select

from device.sync.membership import enrol
from models.analysis.bundle import read_bundle
from tests.benchmarks._fleet import add_results, confirm, time_pages
from tests.benchmarks.timing import report
from tests.device.running import BREATHPRINT
from tests.fleet.postgresql import find_programs, postgresql
from tests.fleet.programme import PASSPHRASE, Device, Programme, served
from training.fleet.db import schema
from training.fleet.folder import open_fleet
from training.fleet.releases.signing import Signer

STUDY = True
DEVICES, RESULTS, AT_ONCE = 200, 500, 16
DEADLINE_S = 600  # for one sync


def main():
    with ExitStack() as stack:
        folder, options = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        if os.environ.get("BREATHPRINT_LOAD_POSTGRESQL"):
            options = ["--database", stack.enter_context(postgresql(find_programs()))[0]]
        programme = Programme(folder, *options)
        devices, made = [Device(folder / f"device{site}") for site in range(DEVICES)], []
        model = read_bundle(programme.bundle("one")).id
        with open_fleet(programme.path) as fleet:
            signer = Signer(fleet, PASSPHRASE)
            for site, device in enumerate(devices):
                enrol(device.state, signer.enrol(f"site-{site}"), leave=False)
                made += add_results(device, RESULTS, site, model)
        url, server = stack.enter_context(served(programme.path))

        start = time.perf_counter()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            retries = sum(pool.map(lambda site: send(devices[site], site, url), range(DEVICES)))
        report(f"{len(made):,} results from {DEVICES} devices", time.perf_counter() - start)
        usage = psutil.Process(server.pid)
        report("the server's processor time", sum(usage.cpu_times()[:2]))
        report("its memory", usage.memory_info().rss / 2**20, unit="MB")
        print(f"syncs that failed and were repeated: {retries}")

        results = programme.results()
        copies = Counter(result["record"] for result in results)
        with open_fleet(programme.path) as fleet, fleet.database.reading() as connection:
            kept = connection.scalar(
                select(func.count()).join_from(schema.results, schema.samples, _HAS_SAMPLE)
            )
        faults = {
            "lost": len(set(made) - set(copies)),
            "duplicated": len(results) - len(copies),
            "without their sample": sum(result["outcome"] != "fault" for result in results) - kept,
            "still unsent": sum(device.unsent() for device in devices),
        }
        print(", ".join(f"{name}: {count}" for name, count in faults.items()))
        assert not any(faults.values())

        confirm(programme, {result["subject"] for result in results[::10]})
        programme.publish("one")
        for name, seconds in time_pages(programme, url, 390).items():
            report(f"page: {name}", seconds, at_most=0.5)


_HAS_SAMPLE = schema.results.c.sample == schema.samples.c.digest


def send(device, site, url):
    """Returns how many syncs failed by themselves."""
    command = [BREATHPRINT, "sync", "--state", device.state.path, url]
    if site % 10 == 0:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as doomed:
            while doomed.poll() is None and device.unsent() == RESULTS:
                time.sleep(0.1)
            doomed.kill()
    failures = 0
    for options in ([], ["--all"]) if site % 10 == 5 else ([],):
        while subprocess.run([*command, *options], stdout=subprocess.DEVNULL, timeout=DEADLINE_S).returncode:
            failures += 1
            assert failures < 5
    shutil.rmtree(device.state.samples)
    return failures
