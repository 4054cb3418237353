"""Release 0.2.0 and today's code, each behind the same commands."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from device.cli import main as device_main
from tests.fleet.programme import SECRETS, run, serving
from training.cli import main as lab_main
from training.fleet.folder import open_fleet
from training.fleet.web.app import create_app

COMMIT = "0b74c2e503b12962a8672912f08740c334c92784"
_PACKAGES = {"breathprint": "device", "breathprint-lab": "training"}


def check_out(folder, *paths):
    """Writes release 0.2.0 from the repository's history."""
    archive = subprocess.run(
        ["git", "archive", COMMIT, *paths], cwd=Path(__file__).parents[2], capture_output=True
    )
    assert archive.returncode == 0, f"these tests need a clone with its whole history: {archive.stderr}"
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


class _Commands:
    def json(self, line):
        """The objects that a command line prints."""
        return [json.loads(text) for text in self.run(f"{line} --json").splitlines()]


class Today(_Commands):
    def run(self, line):
        program, *args = line.split()
        return run({"breathprint": device_main, "breathprint-lab": lab_main}[program], *args).stdout

    @contextmanager
    def serving(self, path):
        with open_fleet(Path(path)) as fleet, serving(create_app(fleet)) as url:
            yield url


class Released(_Commands):
    def __init__(self, folder):
        check_out(folder, "device", "hw", "models", "training")
        self.folder = folder
        self._env = os.environ | SECRETS | {"PYTHONPATH": str(folder)}

    def run(self, line):
        done = subprocess.run(self._command(line), env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def serving(self, path):
        command = self._command(f"breathprint-lab fleet serve {path} --port 0 --json")
        with subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE) as server:
            try:
                yield json.loads(server.stdout.readline())["url"]
            finally:
                server.terminate()

    def _command(self, line):
        program, *args = line.split()
        # Only 0.2.0 has models.files, so this cannot run today's code by mistake.
        start = f"import models.files; from {_PACKAGES[program]}.cli import main; main()"
        return [sys.executable, "-P", "-c", start, *args]
