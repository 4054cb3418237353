"""A Cobolt laser on a serial line.

It is switched directly, with autostart disabled. The autostart command `@cob1` would light the sample for a minute at
the warm-up current, whatever power is set.
"""

import math
import re
import threading
import time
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
        self._quiet_until = 0.0
        self._has_long_commands = False

    def arm(self, power_mw: float) -> None:
        with self._connected() as line:
            if decode_number(self._ask(line, "ilk?")):
                raise Fault("lid_open", "the laser's own interlock is open")
            fault = decode_number(self._ask(line, "f?"))
            if fault == _INTERLOCK_FAULT:  # latched since the lid was last opened
                self._tell(line, "cf")
                fault = decode_number(self._ask(line, "f?"))
            if fault:
                raise Fault("laser_error", f"it reports a {_FAULTS.get(fault, f'number {fault:g}')} fault")
            self._tell(line, "@cobas 0")
            self._set_power(line, power_mw)
        time.sleep(
            self._settings.command_gap_s
        )  # now, so that no time passes between the lid's check and the light

    def start(self) -> None:
        with self._connected() as line:
            self._tell(line, "l1")

    def stop(self) -> None:
        with self._connected() as line:
            self._quiet_until = 0.0  # "off" waits for nothing
            # Bytes left by a killed process spoil the first command, and its last reply may still be on the way.
            for _ in range(3):
                if self._ask(line, "l0") == "OK" and self._ask(line, "l?") == "0":
                    return
        raise Fault("laser_error", "it did not confirm that it is off")

    def power_mw(self) -> float:
        with self._connected() as line:
            if self._has_long_commands:
                return decode_number(self._ask(line, "laser:power:reading?"))
            return 1000 * decode_number(self._ask(line, "pa?"))

    def _set_power(self, line: Line, power_mw: float) -> None:
        """Newer 06 heads take long commands in mW. Older heads refuse those, and take watts."""
        reply = self._ask(line, "laser:cp:power:setpoint? max")
        self._has_long_commands = "error" not in reply.lower()
        if not self._has_long_commands:
            self._tell(line, f"p {power_mw / 1000:.4f}")
            self._tell(line, "cp")
        elif power_mw <= decode_number(reply):  # this also stops a head that counts in watts
            self._tell(line, f"laser:cp:power:setpoint {power_mw:.2f}")
            self._tell(line, "laser:runmode ConstantPower")
        else:
            raise Fault("laser_power", f"it gives at most {reply} mW, not {power_mw:g}")

    def _ask(self, line: Line, command: str) -> str:
        time.sleep(max(self._quiet_until - time.monotonic(), 0))
        self._quiet_until = time.monotonic() + self._settings.command_gap_s
        return line.exchange(command.encode("ascii") + b"\r", decode_reply, _REPLY_S)

    def _tell(self, line: Line, command: str) -> None:
        if (reply := self._ask(line, command)) != "OK":
            raise Fault("laser_error", f"it answered {reply[:40]!r} to {command!r}")

    @contextmanager
    def _connected(self) -> Iterator[Line]:
        """Opened afresh each time, to follow a replug; not exclusively, so that "off" is never locked out."""
        with self._talking:
            line = Line(
                self._settings.port, BAUD, missing="laser_missing", silent="laser_missing", exclusive=False
            )
            with closing(line):
                yield line
