"""A BTC100's end of the line: slow at power-up, deaf during a scan, and upset by stray bytes."""

import re
import time

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.emulators.terminal import Terminal
from hw.spectrometers import btc100
from hw.spectrometers import btc100_ascii as codec

_BAUDS = (115_200, 38_400, 19_200, 9600, 4800, 2400, 1200, 600)


class Btc100Emulator(SpectrometerEmulator):
    pixels = range(codec.PIXELS)
    saturation = btc100.SATURATION

    def __init__(self, beam: Beam, laser_nm: float, baud: int = 9600) -> None:
        self._typed = b"\xfe"  # power-up leaves junk on the line
        self._integration_ms = 50
        self._deaf_until = 0.0
        self.line = Terminal(baud, self.receive)
        super().__init__(beam, laser_nm, self.line)

    def receive(self, data: bytes) -> None:
        if time.monotonic() < self._deaf_until:
            return
        *lines, self._typed = re.split(rb"[\r\n]", self._typed + data)
        for line in lines:
            if self.fault == "leftover":
                self.line.send(codec.encode_scan(range(40))[3:])
            if re.fullmatch(rb"a|S|A1|I\d{2,5}|K[0-7]", line):
                self._obey(line.decode())
            else:
                self.line.send(line + b"\r\n")  # echoed, but not acknowledged

    def _obey(self, command: str) -> None:
        reply = codec.acknowledgement(command)
        if command[0] == "K":
            self.line.baud = _BAUDS[int(command[1])]
            reply = reply[:-1] + b"\xf8"
        self.line.send(reply)
        if command[0] == "I":
            self._integration_ms = int(command[1:])
        elif command == "S":
            self._scan()

    def _scan(self) -> None:
        frame, self._deaf_until = self.next_frame(self._integration_ms / 1000)
        scan = codec.encode_scan(np.frombuffer(frame, "<u2").tolist())
        self.line.send_spoilt(scan, self.line_fault(), self._deaf_until)
