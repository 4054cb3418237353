"""`train` on 200,000 simulated spectra: on this machine's cores, and then on a Dask cluster of two workers."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from distributed import LocalCluster

from models.io.cohort_writer import write_cohort
from tests.benchmarks.timing import report
from training.simulate.spectrum import simulate_cohort

STUDY = True


def main(spectra=200_000):
    with tempfile.TemporaryDirectory() as name:
        cohort = write_cohort(Path(name), simulate_cohort(1, [spectra // 4] * 4))
        here = train("Locally", cohort)
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            there = train("On two Dask workers", cohort, "--dask", cluster.scheduler_address)
    report(f"Models that differ, of {here} and {there}", int(here != there), at_most=0.5, unit="")


def train(where, cohort, *options):
    """Returns the model's id. The memory is that of the command and the workers together."""
    program = Path(sys.executable).with_name("breathprint-lab")
    command = [program, "train", cohort, "--out", cohort.with_suffix(".bundle"), "--json", *options]
    start, peak_bytes = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output, subprocess.Popen(command, stdout=output) as training:
        while training.poll() is None:
            peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in psutil.Process().children()))
            time.sleep(0.2)
        output.seek(0)
        model = json.load(output)["model"]
    report(f"{where}, time", time.perf_counter() - start)
    report(f"{where}, peak memory", peak_bytes / 1e6, unit="MB")
    return model


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
