"""The self-test without its child process, and (as a program) a sync that is killed at each of its writes."""

import importlib
import itertools
import os
import shutil
import signal
import sys

from device.cli import main
from device.store import Store
from device.updates import activation, fleet_models
from device.updates.self_test import load_checked


def self_test_here(path, device=None):
    bundle = load_checked(path).bundle
    return activation.CheckedModel(model=bundle.id, assay=bundle.assay, simulated=bundle.simulated)


def sync_until(step, state, stick):
    steps = itertools.count()

    def deadly(function):
        def call(*args, **options):
            # The stick and python-tuf's scratch folder have no bearing on which model runs.
            elsewhere = function.__name__ in ("replace", "unlink") and not str(args[0]).startswith(state)
            if not elsewhere and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **options)

        return call

    os.fsync, os.replace, os.unlink, Store.append = map(
        deadly, (os.fsync, os.replace, os.unlink, Store.append)
    )
    activation.self_test = fleet_models.self_test = deadly(self_test_here)
    main(["sync", "--state", state, stick])


if __name__ == "__main__":
    for module in (
        "device.sync.by_stick",
        "device.updates.signed",
        "models.assays.spectrum.recipe",
        "onnxruntime",
    ):
        importlib.import_module(module)  # once, for all the children
    state, stick = sys.argv[1:]
    for step in range(200):
        copy = shutil.copytree(state, f"{state}.killed{step}")
        if not os.fork():
            sync_until(step, copy, stick)
        if not os.WIFSIGNALED(status := os.wait()[1]):
            sys.exit(os.waitstatus_to_exitcode(status))
    sys.exit("the sync never ended")
