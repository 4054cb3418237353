"""A Cobolt laser's end of the line, as it leaves the factory."""

import re
import time

from hw.emulators.beam import Beam
from hw.emulators.terminal import Terminal
from hw.lasers.cobolt import BAUD
from hw.pins import Pins
from hw.settings import LaserSettings

_AUTOSTART_S = 60.0  # of light at the warm-up current, whatever power is set
_WARM_UP_LEVEL = 3.0  # the manual gives no figure
_MAX_W = 0.25
_INTERLOCK_FAULT = 3


class CoboltEmulator:
    def __init__(self, beam: Beam, settings: LaserSettings, pins: Pins) -> None:
        self._beam = beam
        self._set_w = self._nominal_w = settings.power_mw / 1000
        self.has_long_commands = True  # in mW, as newer 06 heads have; older heads take watts
        self._is_on = bool(beam.level)
        self._autostarts = True
        self._warm_at = 0.0
        self._is_stuck = self._interlock_is_open = False
        self._fault_number = 0
        self._typed = b""
        self._line = Terminal(BAUD, self._receive)
        self.port = self._line.port

    def close(self) -> None:
        self._line.close()

    def set_fault(self, fault: str | None) -> None:
        with self._line.lock:
            self._is_stuck = fault == "laser_weak"
            if fault in ("laser_weak", "laser_reset"):
                self._set_w = self._nominal_w / 100
            if fault == "laser_reset":  # units ship with autostart enabled, so power alone lights them
                self._autostarts = True
                self._autostart()
                self._beam.record("replug", self._level())

    def set_interlock(self, is_open: bool) -> None:
        with self._line.lock:
            self._interlock_is_open = is_open
            if is_open:
                self._is_on, self._fault_number = False, _INTERLOCK_FAULT
                self._beam.record("interlock", 0.0)

    def _receive(self, data: bytes) -> None:
        *lines, self._typed = (self._typed + data).split(b"\r")
        for line in lines:
            command = line.decode("ascii", "replace").strip()
            reply = self._obey(command)
            self._beam.record(command, self._level())
            self._line.send(reply.encode("ascii", "replace") + b"\r\n")

    def _autostart(self) -> None:
        self._is_on, self._warm_at = not self._fault_number, time.monotonic() + _AUTOSTART_S

    def _level(self) -> float:
        is_warming = time.monotonic() < self._warm_at
        return self._is_on * (_WARM_UP_LEVEL if is_warming else self._set_w / self._nominal_w)

    def _obey(self, command: str) -> str:
        output_w = self._level() * self._nominal_w
        readings = {
            "l?": f"{self._is_on:d}",
            "ilk?": f"{self._interlock_is_open:d}",
            "f?": str(self._fault_number),
        }
        if self.has_long_commands:
            set_power, per_w, constant_power = "laser:cp:power:setpoint", 1000, "laser:runmode ConstantPower"
            readings["laser:power:reading?"] = f"{1000 * output_w:.2f}"
            readings["laser:cp:power:setpoint? max"] = f"{1000 * _MAX_W:.2f}"
        else:
            set_power, per_w, constant_power = "p", 1, "cp"
            readings["pa?"] = f"{output_w:.4f}"
        if command in readings:
            return readings[command]
        if command == "l0":
            self._is_on, self._warm_at = False, 0.0
        elif command == "l1":
            self._is_on |= not (self._autostarts or self._fault_number)
        elif command == "@cob1":
            self._autostart()
        elif command in ("@cobas 0", "@cobas 1"):
            self._autostarts = command.endswith("1")
        elif command == "cf":
            self._fault_number = _INTERLOCK_FAULT * self._interlock_is_open
        elif power := re.fullmatch(rf"{set_power} (\d+\.?\d*)", command):
            if not self._is_stuck:
                self._set_w = self._nominal_w = min(float(power[1]) / per_w, _MAX_W) or self._nominal_w
        elif command != constant_power:
            return f"Syntax error: {command}"
        return "OK"
