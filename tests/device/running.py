"""A real `breathprint run` process, and ways to work it."""

import base64
import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from PIL import Image

from device.control import NotRunning, exchange
from device.state_folder import StateFolder
from device.store import Store
from device.store.records import all_records_as_json
from hw.emulators.beam import read_history
from tests.device.hands import DEADLINE_S, Hands, wait_for

BREATHPRINT = Path(sys.executable).with_name("breathprint")
SPECTRUM_ONLY = '[camera]\nmodel = "none"\n'  # starts sooner


class RunningDaemon(Hands):
    expects_traceback = False

    def __init__(self, folder, *options, config="", emulate=True, env=None, wait=True):
        self.state = StateFolder(Path(folder))
        self.state.path.parent.mkdir(parents=True, exist_ok=True)
        self._log = self.state.path.with_suffix(".log")
        settings = self.state.path.with_suffix(".toml")
        settings.write_text(f"{config}\n")
        command = [BREATHPRINT, "run", "--state", folder, "--config", settings, *options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--emulate"] if emulate else command,
                stdin=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | (env or {}),
                start_new_session=True,
            )
        if wait:
            try:
                wait_for(self._answers, "the daemon to start")
            except BaseException:
                self.kill()
                raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def ask(self, command, **fields):
        return exchange(self.state, {"command": command, **fields}, DEADLINE_S)

    def test(self, assay, **fields):
        return self.ask("test", assay=assay, **{"subject": "S1", "operator": "OP", "lot": "L1"} | fields)

    def screen(self):
        return self.ask("screen")

    def push(self, button):
        return self.ask("press", button=button)

    def scan(self, text):
        return self.ask("scan", text=text)

    def picture(self):
        """What the emulated display holds."""
        return Image.open(io.BytesIO(base64.b64decode(self.ask("screen", png_unless_frame=-1)["png"])))

    def records(self):
        with Store(self.state, create=False) as store:
            return [json.loads(line) for line in all_records_as_json(store)]

    def events(self, kind):
        with Store(self.state, create=False) as store:
            return [event.details for event in store.events(kind)]

    def laser(self):
        """Each command that the emulated laser got, and whether it was on afterwards."""
        return read_history(self.state.path / "emulated-laser.log")

    def processes(self):
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def log(self):
        return self._log.read_text()

    def kill(self):
        """As a power cut would: the daemon and its children, with no clean-up."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                assert self.process.wait(DEADLINE_S) == 0, self.log()
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        assert self.expects_traceback or "Traceback" not in self.log(), self.log()

    def _answers(self):
        assert self.process.poll() is None, self.log()
        with suppress(NotRunning):
            return self.ask("status")


@contextmanager
def daemon_starter(folder):
    """Starts daemons on `folder`, or on the `state` given, and stops them all at the end."""
    with ExitStack() as stack:
        yield lambda *options, state=folder, **settings: stack.enter_context(
            RunningDaemon(state, *options, **settings)
        )


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def in_background(call, *args, **fields):
    """A future for the call."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call, *args, **fields)
    pool.shutdown(wait=False)
    return future
