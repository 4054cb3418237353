"""The memory of a group of processes, with each page counted once.

That is their PSS on a machine that runs nothing else. Here, PSS would give a share of each library to the benchmark.
"""

import threading
from collections import Counter
from contextlib import suppress

import psutil

from tests.device.running import in_background


def memory_mb(processes):
    return _data_mb(processes) + _files_mb(processes)


def peak_mb(processes, work):
    """The most that they hold during `work`, looked at every millisecond. It may add to `processes`."""
    done = threading.Event()

    def most(measure, interval_s):
        peak = measure(processes)
        while not done.wait(interval_s):
            peak = max(peak, measure(processes))
        return peak

    # The pages of files are slow to count, and change little.
    peaks = in_background(most, _data_mb, 0.001), in_background(most, _files_mb, 0.2)
    try:
        work()
    finally:
        done.set()
    return sum(peak.result() for peak in peaks)


def _data_mb(processes):
    return sum(info.rss - info.shared for info in _ask(processes, psutil.Process.memory_info)) / 2**20


def _files_mb(processes):
    by_file = Counter()
    for maps in _ask(processes, psutil.Process.memory_maps):
        by_file |= {each.path: each.rss - each.anonymous for each in maps}
    return by_file.total() / 2**20


def _ask(processes, question):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield question(process)
