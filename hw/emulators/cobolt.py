"""A Cobolt laser's end of the line."""

import re

from hw.emulators.beam import Beam
from hw.emulators.terminal import Terminal
from hw.lasers.cobolt import BAUD
from hw.pins import Pins
from hw.settings import LaserSettings


class CoboltEmulator(Terminal):
    def __init__(self, beam: Beam, settings: LaserSettings, pins: Pins) -> None:
        self._beam = beam
        self._set_w = self._nominal_w = settings.power_mw / 1000
        self._is_on = bool(beam.level)
        self._is_stuck = self._interlock_is_open = False
        self._fault_number = 0
        self._typed = b""
        super().__init__(BAUD)

    def set_fault(self, fault: str | None) -> None:
        with self.lock:
            self._is_stuck = fault == "laser_weak"
            if fault in ("laser_weak", "laser_reset"):
                self._set_w = self._nominal_w / 100
            if fault == "laser_reset":  # units ship with autostart enabled, so power alone lights them
                self._is_on = True
                self._beam.record("replug", self._level())

    def set_interlock(self, is_open: bool) -> None:
        with self.lock:
            self._interlock_is_open = is_open
            if is_open:
                self._is_on, self._fault_number = False, 3
                self._beam.record("interlock", 0.0)

    def receive(self, data: bytes) -> None:
        *lines, self._typed = (self._typed + data).split(b"\r")
        for line in lines:
            command = line.decode("ascii", "replace").strip()
            reply = self._obey(command)
            self._beam.record(command, self._level())
            self.send(reply.encode("ascii", "replace") + b"\r\n")

    def _level(self) -> float:
        return self._is_on * self._set_w / self._nominal_w

    def _obey(self, command: str) -> str:
        readings = {
            "l?": f"{self._is_on:d}",
            "pa?": f"{self._is_on * self._set_w:.4f}",
            "ilk?": f"{self._interlock_is_open:d}",
            "f?": str(self._fault_number),
        }
        if command in readings:
            return readings[command]
        if command == "l0":
            self._is_on = False
        elif command == "@cob1":
            self._is_on = not self._fault_number
        elif command == "cf":
            self._fault_number = 3 * self._interlock_is_open
        elif power := re.fullmatch(r"p (\d+\.?\d*)", command):
            if not self._is_stuck:
                self._set_w = self._nominal_w = float(power[1]) or self._nominal_w
        else:
            return f"Syntax error: {command}"
        return "OK"
