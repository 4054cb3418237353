"""A BTC100's end of the line: slow at power-up, deaf during a scan, and upset by stray bytes."""

import re
import time

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.spectrometers import btc100
from hw.spectrometers import btc100_ascii as codec

_BAUDS = (115_200, 38_400, 19_200, 9600, 4800, 2400, 1200, 600)
_DARK_LEVEL = 1200


class Btc100Emulator(SpectrometerEmulator):
    pixels = range(codec.PIXELS)
    saturation = btc100.SATURATION

    def __init__(self, beam: Beam, laser_nm: float, baud: int = 9600) -> None:
        self._typed = b"\xfe"  # power-up leaves junk on the line
        self._integration_ms = 50
        self._scans = 0
        self._last_scan = b""
        self._deaf_until = 0.0
        super().__init__(beam, laser_nm, baud)

    def receive(self, data: bytes) -> None:
        if time.monotonic() < self._deaf_until:
            return
        *lines, self._typed = re.split(rb"[\r\n]", self._typed + data)
        for line in lines:
            if self.fault == "leftover":
                self.send(codec.encode_scan(range(40))[3:])
            if re.fullmatch(rb"a|S|A1|I\d{2,5}|K[0-7]", line):
                self._obey(line.decode())
            else:
                self.send(line + b"\r\n")  # echoed, but not acknowledged

    def _obey(self, command: str) -> None:
        reply = codec.acknowledgement(command)
        if command[0] == "K":
            self.baud = _BAUDS[int(command[1])]
            reply = reply[:-1] + b"\xf8"
        self.send(reply)
        if command[0] == "I":
            self._integration_ms = int(command[1:])
        elif command == "S":
            self._scan()

    def _scan(self) -> None:
        if self.fault == "stale_frame" and self._last_scan:
            self.send(self._last_scan)
            return
        began = time.monotonic()
        self._deaf_until = began + self._integration_ms / 1000
        self._scans += 1
        counts = np.rint(self.detect(*self.expose(began))) + _DARK_LEVEL
        counts[-1] += self._scans % 2  # the least read noise that makes each scan differ from the last
        self._last_scan = codec.encode_scan(np.clip(counts, 0, 0xFFFF).astype(int).tolist())
        self.send_spoilt(self._last_scan, self.line_fault(), self._deaf_until)
