"""An installed analyzer: the virtual machine, with emulated instruments on its serial lines and a fleet to join."""

import json
import math
import shlex
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import numpy as np

from device.config import ControlSettings
from device.quality.measure import REFERENCES
from hw.emulators.beam import Beam
from hw.emulators.cobolt import CoboltEmulator
from hw.emulators.qepro import QEProEmulator
from hw.settings import ButtonSettings, LaserSettings
from models.demo import FOLDER
from models.io.readers import read_entries
from tests.device.hands import PACK, Hands
from tests.fleet.programme import Programme
from tests.system.images import Card, Stick
from tests.system.machine import DEADLINE_S, SERVER, Machine, wait_for

STATE, HOME = "/var/lib/breathprint", "/opt/breathprint"
_REDRAW_S = 20  # a press that changes nothing costs this long
_CONFIG = """
[spectrometer]
model = "qepro"
integration_ms = 100
acquisitions = 1
margin_s = 20
usable_pixels = [0, {last_pixel}]
intensity_scale = {scale}
wavelength_table_nm = {table}
[laser]
model = "cobolt"
port = "/dev/ttyS1"
[camera]
model = "none"
[scanner]
device = "/dev/input/by-id/usb-QEMU_QEMU_USB_Keyboard_1-event-kbd"
[sync]
poll_minutes = 600
"""


def _content(screen):
    """Without the line that comes and goes by itself, which would pass for the answer to a press."""
    return screen["step"], screen["keys"], [line for line in screen["text"] if not line.startswith("Syncing")]


@contextmanager
def open_analyzer(image, folder):
    """It is switched off, and its card is fresh."""
    with ExitStack() as stack:
        analyzer = Analyzer(image, folder, stack)
        stack.callback(analyzer.machine.cut_power)
        yield analyzer


class Analyzer(Hands):
    def __init__(self, image, folder, stack):
        self.folder, self.card = folder, Card(image, folder / "card.img")
        self.fleet, self.stick = Programme(folder / "host"), Stick(folder / "stick.img")
        self.served_bytes, self.stall_after_bytes, self.is_stalled = 0, math.inf, False
        url = stack.enter_context(self.fleet.serving(self._counting))
        self.beam = stack.enter_context(closing(Beam(folder / "laser.log")))
        laser = stack.enter_context(closing(CoboltEmulator(self.beam, LaserSettings(), None)))
        self.spectrometer = stack.enter_context(closing(QEProEmulator(self.beam, 785.0)))
        self.machine = Machine(self.card, folder, self.spectrometer.port, laser.port, url.rpartition(":")[2])
        self.shell = self.machine.shell
        self._sample = read_entries(FOLDER / "spectrum/advanced.csv")[0].load()

    def drop_files(self, has_server=True):
        """The configuration and an enrolment, on the boot partition."""
        self.spectrometer.load(self._sample.shift_cm1, self._sample.counts)
        scene = self.spectrometer.scene
        config = _CONFIG.format(
            last_pixel=scene.used_pixels - 1,
            scale=1 / scene.gain,
            table=list(map(float, scene.wavelength_table_nm)),
        )
        (self.folder / "breathprint.toml").write_text(config)
        if has_server:
            self.fleet.do("renew", "--url", f"http://{SERVER}")
        self.fleet.do("enrol", "Clinic", "--out", self.folder / "clinic.enrolment")
        self.card.drop(self.folder / "breathprint.toml", self.folder / "clinic.enrolment")

    def publish_model(self, mark):
        """The demo model without its `simulated` mark, since the guest takes its instruments for real ones."""
        return self.fleet.json("publish", self.fleet.bundle(mark, simulated=False))["model"]

    def start(self):
        self.machine.power_on()
        return self.status()

    def status(self):
        """Waits for the daemon."""
        return wait_for(lambda: self.machine.call("ask", "status"), "the daemon")

    def load(self, standard=False):
        """Puts the sample or the shift standard in the holder, and closes the lid."""
        shift_cm1, counts = self._sample.shift_cm1, self._sample.counts
        if standard:
            reference = REFERENCES["spectrum"](ControlSettings()).emulated()
            counts = np.interp(shift_cm1, reference.shift_cm1, reference.counts[0])[None]
        self.spectrometer.load(shift_cm1, counts)
        self.machine.call("ground", LaserSettings().lid_pin, True)

    def prepare(self, *services):
        """With buttons alone, signs in and runs each of these entries of the Controls menu."""
        self.go_home()
        self.pick("Sign in")
        if self.spell("OP")["step"] == "NEW_OPERATOR":
            self.push("select")
        self.load(standard=True)
        for entry in services:
            screen = self.service(entry, "spectrum")
            assert screen["step"] == "REPORT", screen
            self.go_home()

    def begin_test(self, subject):
        """As far as the last screen before the exposure."""
        self.go_home()
        self.load()
        self.pick("New test")
        if "Lot L1" not in self.scan(subject)["text"]:
            self.scan(PACK)
        assert self.push("select")["step"] == "PREPARE"

    def command(self, words):
        """What `breathprint WORDS --json` prints."""
        output = self.shell(
            f"runuser -u breathprint -- /usr/local/bin/breathprint {words} --json 2>/dev/null"
        )
        return [json.loads(line) for line in output.splitlines()]

    def carry_stick(self):
        """From the host to the device and back. Returns once the host has read it."""
        self.fleet.visit()
        self.stick.write(self.fleet.stick)
        self.sync_with(self.stick)
        self.stick.read(self.fleet.stick)
        self.fleet.visit()

    def sync_with(self, stick, copy_to=None):
        """The daemon does it unasked. `copy_to` is for exFAT, which the host cannot read without a loop device."""
        self.go_home()
        place = self.machine.plug_in(stick)
        wait_for(lambda: self.screen()["step"] == "NOTICE", "the sync to end", 2)
        if copy_to:
            self.machine.copy_out(place, copy_to)
        self.machine.pull_out()
        self.go_home()

    def is_true(self, command):
        return self.machine.call("shell", command)[0] == 0

    def version(self):
        return self.shell(f"cd {HOME}/current/wheels && echo breathprint-*").split("-")[1]

    def stage_as_daemon(self, command):
        """Stages the copy in /tmp/genuine, after the daemon's user has run a command in it."""
        self.shell(f"rm -rf {STATE}/software && cp -a /tmp/genuine {STATE}/software")
        script = f"cd {STATE}/software && {command} && touch ../software.ready"
        self.shell(f"runuser -u breathprint -- sh -c {shlex.quote(script)}")
        self.shell("systemctl start breathprint-update.path")

    def finish_update(self):
        """Waits for the privileged step. Returns its last failure."""
        wait_for(
            lambda: self.is_true(f"test ! -e {STATE}/software.ready -a ! -e {HOME}/unfinished"),
            "the update",
            3,
        )
        return json.loads(self.machine.call("read", f"{HOME}/updater.json"))["failure"]

    def read_alerts(self, *entries):
        """The text behind these warnings on the first screen."""
        self.go_home()
        texts = []
        for entry in entries:
            texts += self.pick(f"! {entry}")["text"]
            self.go_home()
        return " ".join(texts)

    def switch_off(self):
        self.go_home()
        self.pick("Switch off")
        self.machine.call("press", ButtonSettings().select)
        assert self.machine.process.wait(DEADLINE_S) == 0
        self.machine.cut_power()

    def journal(self):
        with suppress(OSError, ValueError):
            return self.shell(
                "journalctl --boot --no-pager --output short-monotonic --unit 'breathprint*' -n 80"
            )
        return "The machine is off."

    def screen(self):
        return wait_for(lambda: self.machine.call("ask", "screen"), "the display")

    def push(self, button):
        return self._after(lambda: self.machine.call("press", getattr(ButtonSettings(), button)))

    def scan(self, text):
        return self._after(lambda: self.machine.type(f"{text}\n"))

    def wait(self):
        time.sleep(0.5)

    def _after(self, action):
        before, deadline = _content(self.screen()), time.monotonic() + _REDRAW_S
        action()
        while _content(screen := self.screen()) == before and time.monotonic() < deadline:
            time.sleep(0.1)
        print(screen["step"], screen["text"])  # pytest shows the way that led to a failure
        return screen

    def _counting(self, app):
        def serve(environ, start):
            if self.served_bytes > self.stall_after_bytes:
                self.is_stalled = True
                wait_for(lambda: self.stall_after_bytes == math.inf, "the stall to end")
                start("503 Service Unavailable", [])
                return []
            body = b"".join(app(environ, start))
            self.served_bytes += len(body)
            return [body]

        return serve
