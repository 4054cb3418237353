"""A Cobolt laser on a serial line."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hw.faults import Fault
from hw.pins import Pins
from hw.serial_line import Line
from hw.settings import LaserSettings

BAUD = 115_200
_REPLY_S = 2.0
_REPLY = re.compile(rb"([^\r\n]+)\r")
_INTERLOCK_FAULT = 3
_FAULTS: dict[float, str] = {1: "temperature", _INTERLOCK_FAULT: "interlock", 4: "constant-power"}


def decode_reply(received: bytes) -> str | None:
    """The first line that is not empty, or None until it has ended."""
    found = _REPLY.search(received)
    return found[1].decode("ascii", "replace").strip() if found else None


def decode_number(reply: str) -> float:
    try:
        if math.isfinite(number := float(reply)):
            return number
    except ValueError:
        pass
    raise Fault("laser_error", f"it answered {reply[:40]!r} where a number was due")


class Cobolt:
    def __init__(self, settings: LaserSettings, pins: Pins) -> None:
        self._settings = settings
        self._talking = threading.Lock()

    def start(self) -> None:
        with self._connected() as line:
            if decode_number(_ask(line, "ilk?")):
                raise Fault("lid_open", "the laser's own interlock is open")
            if decode_number(_ask(line, "f?")) == _INTERLOCK_FAULT:  # latched since the lid was last opened
                _tell(line, "cf")
            if fault := decode_number(_ask(line, "f?")):
                raise Fault("laser_error", f"it reports a {_FAULTS.get(fault, f'number {fault:g}')} fault")
            _tell(line, f"p {self._settings.power_mw / 1000:.4f}")
            _tell(line, "@cob1")

    def stop(self) -> None:
        with self._connected() as line:
            # Bytes left by a killed process spoil the first command, and its last reply may still be on the way.
            for _ in range(3):
                if _ask(line, "l0") == "OK" and _ask(line, "l?") == "0":
                    return
        raise Fault("laser_error", "it did not confirm that it is off")

    def power_mw(self) -> float:
        with self._connected() as line:
            return 1000 * decode_number(_ask(line, "pa?"))

    @contextmanager
    def _connected(self) -> Iterator[Line]:
        """Opened afresh each time, to follow a replug; not exclusively, so that "off" is never locked out."""
        with self._talking:
            line = Line(
                self._settings.port, BAUD, missing="laser_missing", silent="laser_missing", exclusive=False
            )
            with closing(line):
                yield line


def _ask(line: Line, command: str) -> str:
    return line.exchange(command.encode("ascii") + b"\r", decode_reply, _REPLY_S)


def _tell(line: Line, command: str) -> None:
    if (reply := _ask(line, command)) != "OK":
        raise Fault("laser_error", f"it answered {reply[:40]!r} to {command!r}")
