"""Cuts a virtual machine's power 30 times, and accounts for every result that its display showed. Needs root."""

import contextlib
import io
import random
import tempfile
import time
from collections import Counter
from itertools import count, cycle, islice
from pathlib import Path

from hw.settings import ButtonSettings
from tests.system.analyzer import STATE, open_analyzer
from tests.system.images import make_image, make_kit
from tests.system.machine import wait_for

STUDY = True


class Study:
    """Most of a step is spent loading Python, so each cut comes soon after the step's first write."""

    def __init__(self, analyzer, seed):
        self.analyzer, self.chance, self.numbers = analyzer, random.Random(seed), count(1)
        self.shown, self.models = [], []

    def set_up(self):
        self.analyzer.drop_files()
        self.analyzer.start()
        self.models.append(self.analyzer.publish_model("first"))
        self.analyzer.carry_stick()
        self.analyzer.prepare("Calibrate", "Run a control")

    def cut(self, phase):
        """Returns once the device is ready again."""
        analyzer = self.analyzer
        with contextlib.redirect_stdout(io.StringIO()):
            getattr(self, phase)()
        analyzer.machine.cut_power()
        status = analyzer.start()
        assert status["ready"] and status["models"]["spectrum"] in self.models, status
        assert not analyzer.beam.level

    def exposure(self):
        self._start_test()
        wait_for(lambda: self.analyzer.beam.level, "the laser", 0.01)
        time.sleep(self.chance.uniform(0, 2))

    def result_shown(self):
        subject = self._start_test()
        wait_for(lambda: self.analyzer.screen()["step"] == "OUTCOME", "the result", 0.05)
        self.shown.append(subject)

    def sync(self):
        """The stick brings receipts, and is left as each cut leaves it."""
        place = self._plug_in()
        self._after(f"find {place}/breathprint {STATE}/fleet -newer /tmp/mark | grep -q .", 1)

    def activation(self):
        self.models.append(self.analyzer.publish_model(f"model{next(self.numbers)}"))
        self._plug_in()
        self._after(f"test {STATE}/models/spectrum.previous.bundle -nt /tmp/mark", 0.3)

    def account(self):
        analyzer = self.analyzer
        analyzer.carry_stick()
        stored = [record["subject"] for record in analyzer.command("results")]
        assert set(self.shown) <= set(stored) and len(set(stored)) == len(stored)
        assert [result["subject"] for result in analyzer.fleet.results()] == stored
        assert analyzer.command("verify")[0]["intact"]
        assert analyzer.status()["models"]["spectrum"] == self.models[-1]
        return {"shown": len(self.shown), "stored": len(stored)}

    def _start_test(self):
        subject = f"K{next(self.numbers)}"
        if "Sign in" in str(self.analyzer.screen()["text"]):
            self.analyzer.sign_in()
        self.analyzer.begin_test(subject)
        self.analyzer.machine.call("press", ButtonSettings().select)
        return subject

    def _plug_in(self):
        analyzer = self.analyzer
        analyzer.stick.read(analyzer.fleet.stick)
        analyzer.fleet.visit(status=None)  # it may find half a packet
        analyzer.stick.write(analyzer.fleet.stick)
        analyzer.shell("touch /tmp/mark")
        return analyzer.machine.plug_in(analyzer.stick)

    def _after(self, command, most_s):
        self.analyzer.shell(f"until {command}; do sleep 0.2; done")
        time.sleep(self.chance.uniform(0, most_s))


PHASES = ("result_shown", "sync", "exposure", "result_shown", "activation")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with open_analyzer(make_image(make_kit(folder / "kit")), folder) as analyzer:
            study, phases = Study(analyzer, seed=1), list(islice(cycle(PHASES), 30))
            study.set_up()
            for phase in phases:
                study.cut(phase)
            print(
                "30 cuts, ready after each, nothing lost or doubled:", dict(Counter(phases)), study.account()
            )
