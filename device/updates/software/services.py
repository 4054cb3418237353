"""What the privileged step asks of systemd."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

DAEMON, TRIAL = "breathprint.service", "breathprint-trial.service"
TRIAL_OUTPUT = Path("/run/breathprint-trial.txt")  # as the trial's unit names it
_ASK_EVERY_S = 3
_MAX_REASON = 300


class Services:
    def stop_between_tests(self, give_up: Callable[[], bool]) -> bool:
        """The daemon ends by itself once nobody is using it. Returns False if `give_up` came true first."""
        while _systemctl("is-active", DAEMON):
            if give_up():
                return False
            _systemctl("kill", "--kill-whom=main", "--signal=USR1", DAEMON)
            time.sleep(_ASK_EVERY_S)
        self.stop()  # one that keeps crashing is never active, and must not start again now
        return True

    def stop(self) -> None:
        _systemctl("stop", DAEMON)

    def start(self) -> bool:
        """Returns once the daemon is ready, or has failed."""
        return _systemctl("start", DAEMON)

    def try_next(self) -> str | None:
        """Runs the trial of the release that `next` points at. Returns why it failed, if it did."""
        if _systemctl("start", TRIAL):
            return None
        last_line = TRIAL_OUTPUT.read_text(errors="replace").strip().rpartition("\n")[2]
        return last_line.removeprefix("Error: ")[:_MAX_REASON] or "it crashed, or did not end in time"


def _systemctl(*words: str) -> bool:
    return subprocess.run(["systemctl", "--quiet", *words], stdin=subprocess.DEVNULL).returncode == 0
