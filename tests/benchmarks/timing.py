"""What the benchmarks share: timing a call or a process, and printing a figure beside its peer and target."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

missed = []


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def time_call(call, repeats=15):
    """The median seconds of a warm call."""
    call()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def time_in_turns(calls, repeats, turns):
    """The median seconds of each warm call. Taking turns spreads the machine's slow spells over all."""
    seconds = [[time_call(call, repeats) for call in calls] for _ in range(turns)]
    return [statistics.median(each) for each in zip(*seconds, strict=True)]


# A child's peak memory starts from its parent's, so a small go-between starts the command.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def time_process(*command, repeats=3):
    """The median cost of a whole process. The first word may be `python` or one of the two commands."""
    program = [Path(sys.executable).with_name(command[0]), *command[1:]]
    costs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *map(str, program)], capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr.decode()}")
        costs.append([float(word) for word in done.stdout.split()])
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def real_data():
    """The folder of public data, or None."""
    folder = os.environ.get("BREATHPRINT_TEST_DATA")
    return Path(folder).resolve() if folder else None


def compare(work, ours, peer, *, times_better=None, unit="s"):
    """`times_better` is the target for peer / ours: 0.4 allows 2.5 times the peer's cost."""
    ratio = peer / ours
    line = f"{work}: {_show(ours, unit)}, peer {_show(peer, unit)}, {ratio:.2f}x"
    _print(work, line, times_better and (f"{times_better:.3g}x", ratio >= times_better))


def report(work, value, *, at_most=None, unit="s"):
    _print(work, f"{work}: {_show(value, unit)}", at_most and (_show(at_most, unit), value <= at_most))


def _print(work, line, target):
    if target:
        line += f" (target {target[0]}: {'met' if target[1] else 'MISSED'})"
        if not target[1]:
            missed.append(work)
    print(line, flush=True)


def _show(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:.3g} {unit}" if value < 1000 else f"{value:,.0f} {unit}"
