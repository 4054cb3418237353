"""Cuts a virtual machine's power 30 times, and accounts for every result that its display showed. Needs root."""

import contextlib
import io
import random
import tempfile
import time
from itertools import count, cycle, islice
from pathlib import Path

from hw.settings import ButtonSettings
from tests.system.analyzer import STATE, open_analyzer
from tests.system.images import make_image, make_kit
from tests.system.machine import wait_for

STUDY = True
CUTS = 30


class Study:
    """Most of a step is spent loading Python, so each cut comes soon after one of the step's writes."""

    def __init__(self, analyzer, seed):
        self.analyzer, self.chance, self.numbers = analyzer, random.Random(seed), count(1)
        self.shown, self.models = [], []

    def set_up(self):
        self.analyzer.drop_files(has_server=False)
        self.analyzer.start()
        self.models.append(self.analyzer.publish_model("first"))
        self.analyzer.carry_stick()
        self.analyzer.prepare("Calibrate", "Run a control")

    def cut(self, phase):
        """Returns the step that the display showed at the cut, and the status after the next start."""
        analyzer, number = self.analyzer, next(self.numbers)
        with contextlib.redirect_stdout(io.StringIO()):
            getattr(self, phase)(f"K{number}")
        step = analyzer.screen()["step"]
        analyzer.machine.cut_power()
        if step == "OUTCOME":
            self.shown.append(f"K{number}")
        return step, analyzer.start()

    def measurement(self, subject):
        """Between the first light of the laser and the storing of the result."""
        self._start_test(subject)
        wait_for(lambda: self.analyzer.beam.level, "the laser", 0.01)
        time.sleep(self.chance.uniform(0, 2))

    def result(self, subject):
        self._start_test(subject)
        wait_for(lambda: self.analyzer.screen()["step"] == "OUTCOME", "the result", 0.05)

    def sync(self, _):
        """The stick brings receipts, and the fleet reads it as each cut leaves it."""
        place = self._plug_in()
        self._after(f"find {place}/breathprint {STATE}/fleet -newer /tmp/mark | grep -q .", 0.5)

    def activation(self, mark):
        """During the new model's self-test, or as it takes the old one's place."""
        self.models.append(self.analyzer.publish_model(mark))
        self._plug_in()
        name = self.chance.choice(("staged", "spectrum.previous"))
        self._after(f"test {STATE}/models/{name}.bundle -nt /tmp/mark", 0.1)

    def account(self):
        analyzer = self.analyzer
        with contextlib.redirect_stdout(io.StringIO()):
            self._visit_fleet()
            analyzer.carry_stick()
        stored = [record["subject"] for record in analyzer.command("results")]
        at_fleet = [result["subject"] for result in analyzer.fleet.results()]
        print(f"Results shown: {self.shown}\nStored: {stored}\nAt the fleet: {at_fleet}")
        assert set(self.shown) <= set(stored) and len(set(stored)) == len(stored)
        assert at_fleet == stored
        assert analyzer.command("verify")[0]["intact"]
        assert analyzer.status()["models"]["spectrum"] == self.models[-1]

    def _start_test(self, subject):
        self.analyzer.go_home()
        if "Sign in" in str(self.analyzer.screen()["text"]):
            self.analyzer.sign_in()
        self.analyzer.begin_test(subject)
        self.analyzer.machine.call("press", ButtonSettings().select)

    def _visit_fleet(self):
        self.analyzer.stick.read(self.analyzer.fleet.stick)
        self.analyzer.fleet.visit(status=None)  # it may find half a packet

    def _plug_in(self):
        analyzer = self.analyzer
        self._visit_fleet()
        analyzer.stick.write(analyzer.fleet.stick)
        place = analyzer.machine.plug_in(analyzer.stick)
        analyzer.shell("touch /tmp/mark")
        return place

    def _after(self, command, most_s):
        self.analyzer.shell(f"until {command}; do sleep 0.2; done")
        time.sleep(self.chance.uniform(0, most_s))


PHASES = ("result", "sync", "measurement", "result", "activation")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with open_analyzer(make_image(make_kit(folder / "kit")), folder) as analyzer:
            study, ready = Study(analyzer, seed=1), 0
            with contextlib.redirect_stdout(io.StringIO()):
                study.set_up()
            print("cut  during       display  then ready  model  problems")
            for number, phase in enumerate(islice(cycle(PHASES), CUTS), 1):
                step, status = study.cut(phase)
                model = study.models.index(status["models"]["spectrum"])
                is_ready = status["ready"] and not analyzer.beam.level
                ready += is_ready
                print(
                    f"{number:3}  {phase:12} {step:8} {is_ready!s:11} {model:<6}",
                    status["problems"],
                    flush=True,
                )
            print(f"Ready, with the laser off, after {ready} of {CUTS} cuts")
            study.account()
            assert ready == CUTS
